"""The kinds of pytree node: how to register one, and the keys naming its children."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Self, TypeAlias, TypeVar

from jax._src.lib import native

_T = TypeVar("_T")
_Class = TypeVar("_Class", bound=type)


@dataclasses.dataclass(frozen=True)
class SequenceKey:
    """Names a child of a list or a tuple."""

    idx: int

    def __str__(self) -> str:
        return f"[{self.idx!r}]"


@dataclasses.dataclass(frozen=True)
class DictKey:
    """Names a child of a dictionary."""

    key: Hashable

    def __str__(self) -> str:
        return f"[{self.key!r}]"


@dataclasses.dataclass(frozen=True)
class GetAttrKey:
    """Names a child that is an attribute, such as a field of a namedtuple."""

    name: str

    def __str__(self) -> str:
        return f".{self.name}"


@dataclasses.dataclass(frozen=True)
class FlattenedIndexKey:
    """Names a child of a class that was registered without keys, by its position."""

    key: int

    def __str__(self) -> str:
        return f"[<flat index {self.key}>]"


KeyPath: TypeAlias = tuple[Any, ...]
_KeyedChildren: TypeAlias = Iterable[tuple[Any, Any]]

_KEYED_FLATTENERS: dict[type, Callable[[Any], tuple[_KeyedChildren, Any]]] = {}


def keyed_children(node: Any) -> list[tuple[Any, Any]] | None:
    """The (key, child) pairs of `node` in flattening order, or None for a leaf."""
    if flatten_with_keys := _KEYED_FLATTENERS.get(type(node)):
        return list(flatten_with_keys(node)[0])
    level = native.flatten_one_level(node)
    if level is None:
        return None
    children, metadata = level
    if type(node) is dict:
        keys = map(DictKey, metadata)
    elif type(node) in (list, tuple):
        keys = map(SequenceKey, range(len(children)))
    elif isinstance(node, tuple) and len(getattr(node, "_fields", ())) == len(children):
        keys = map(GetAttrKey, getattr(node, "_fields", ()))
    else:
        keys = map(FlattenedIndexKey, range(len(children)))
    return list(zip(keys, children))


def register_pytree_node(
    nodetype: type[_T],
    flatten_func: Callable[[_T], tuple[Iterable[Any], Any]],
    unflatten_func: Callable[[Any, Any], _T],
) -> None:
    """Makes instances of exactly `nodetype` containers that transformations look into.

    Args:
      nodetype: A class that is not registered yet.
      flatten_func: Returns a node's `(children, metadata)`. The metadata is static: it
        is compared when structures are, so it must hold no arrays.
      unflatten_func: Rebuilds a node from `(metadata, children)`. It should accept
        children of any type, because transformations put placeholders there.
    """
    native.register_node(nodetype, flatten_func, unflatten_func)


def register_pytree_node_class(cls: _Class) -> _Class:
    """For a class with method `tree_flatten` and class method `tree_unflatten`."""
    members: Any = cls
    register_pytree_node(cls, lambda node: node.tree_flatten(), members.tree_unflatten)
    return cls


def register_pytree_with_keys(
    nodetype: type[_T],
    flatten_with_keys: Callable[[_T], tuple[_KeyedChildren, Any]],
    unflatten_func: Callable[[Any, Any], _T],
    flatten_func: Callable[[_T], tuple[Iterable[Any], Any]] | None = None,
) -> None:
    """Like `register_pytree_node`, but each child is a (key, child) pair.

    `flatten_func`, if given, is a quicker way to the same children without their keys.
    """

    def drop_keys(node: _T) -> tuple[list[Any], Any]:
        pairs, metadata = flatten_with_keys(node)
        return [child for _, child in pairs], metadata

    register_pytree_node(nodetype, flatten_func or drop_keys, unflatten_func)
    _KEYED_FLATTENERS[nodetype] = flatten_with_keys


def register_pytree_with_keys_class(cls: _Class) -> _Class:
    """Like `register_pytree_node_class`, for a class with `tree_flatten_with_keys`."""
    members: Any = cls
    register_pytree_with_keys(
        cls,
        members.tree_flatten_with_keys,
        members.tree_unflatten,
        getattr(cls, "tree_flatten", None),
    )
    return cls


def register_static(cls: _Class) -> _Class:
    """Makes instances of a hashable class childless nodes, static under `jit`."""
    register_pytree_node(cls, lambda node: ((), node), lambda node, _: node)
    return cls


def register_dataclass(
    nodetype: _Class,
    data_fields: Sequence[str] | None = None,
    meta_fields: Sequence[str] | None = None,
) -> _Class:
    """Registers a class whose constructor takes its attributes as keywords.

    `data_fields` are the children and `meta_fields` the static metadata. If both are
    left out, the class must be a dataclass, and fields declared with
    `metadata={"static": True}` are static.
    """
    if (
        data_fields is None
        and meta_fields is None
        and dataclasses.is_dataclass(nodetype)
    ):
        fields = [field for field in dataclasses.fields(nodetype) if field.init]
        meta_fields = [field.name for field in fields if field.metadata.get("static")]
        data_fields = [field.name for field in fields if field.name not in meta_fields]
    if data_fields is None or meta_fields is None:
        raise TypeError(
            "Give both data_fields and meta_fields; for a dataclass, neither will do."
        )
    data, meta = tuple(data_fields), tuple(meta_fields)
    keys = [GetAttrKey(name) for name in data]

    def flatten(node: Any) -> tuple[list[Any], tuple[Any, ...]]:
        return [getattr(node, n) for n in data], tuple(getattr(node, n) for n in meta)

    def flatten_with_keys(node: Any) -> tuple[_KeyedChildren, Any]:
        children, metadata = flatten(node)
        return list(zip(keys, children)), metadata

    def unflatten(metadata: tuple[Any, ...], children: Iterable[Any]) -> Any:
        return nodetype(**dict(zip(meta + data, (*metadata, *children))))

    register_pytree_with_keys(nodetype, flatten_with_keys, unflatten, flatten)
    return nodetype


def _entries(mapping: Any, keys: Iterable[Any]) -> _KeyedChildren:
    return [(DictKey(key), mapping[key]) for key in keys]


register_pytree_with_keys(
    collections.OrderedDict,
    lambda node: (_entries(node, node), tuple(node)),
    lambda keys, children: collections.OrderedDict(zip(keys, children)),
)
register_pytree_with_keys(
    collections.defaultdict,
    lambda node: (
        _entries(node, sorted(node)),
        (node.default_factory, tuple(sorted(node))),
    ),
    lambda metadata, children: collections.defaultdict(
        metadata[0], zip(metadata[1], children)
    ),
)


class _Opaque:
    """Hides a `functools.partial` from another, which would absorb its arguments."""

    def __init__(self, wrapped: functools.partial) -> None:
        self.wrapped = wrapped

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.wrapped(*args, **kwargs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Opaque) and self.wrapped == other.wrapped

    def __hash__(self) -> int:
        return hash(self.wrapped)


class Partial(functools.partial):
    """A `functools.partial` that is a pytree, so it can be passed to a jitted function.

    The bound arguments are its children, and the function is static.
    """

    def __new__(cls, func: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Self:
        hidden = _Opaque(func) if isinstance(func, functools.partial) else func
        return super().__new__(cls, hidden, *args, **kwargs)


register_pytree_node(
    Partial,
    lambda node: ((node.args, node.keywords), node.func),
    lambda func, bound: Partial(func, *bound[0], **bound[1]),
)
