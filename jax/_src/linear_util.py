"""Functions wrapped in generators, for libraries that write transformations that way.

    @transformation
    def scaled(factor, *args):
        result = yield args, {}      # What to call the inner function with.
        yield result * factor        # What to return in its place.

    scaled(wrap_init(abs), 2).call_wrapped(-3)  # 6

jax's own transformations do not use this module.
"""

import contextlib
import dataclasses
import functools
import weakref
from collections.abc import Callable, Generator, Hashable, Mapping
from typing import Any

from jax._src import config, util

Wrapper = Callable[..., Generator[Any, Any, Any]]

_RESULTS_PER_FUNCTION = 4096


class StoreException(Exception):
    """An auxiliary result was read before the call, or produced twice."""


class _Store:
    """Holds the auxiliary result of one call."""

    def __init__(self) -> None:
        self.contents: list[Any] = []

    def put(self, value: Any) -> None:
        if self.contents:
            raise StoreException(
                "A function with an auxiliary result can be called only once."
            )
        self.contents.append(value)

    def get(self) -> Any:
        if not self.contents:
            raise StoreException(
                "The auxiliary result does not exist until the function is called."
            )
        return self.contents[0]


@dataclasses.dataclass(frozen=True)
class WrappedFun:
    """A function in its wrappers. Two that are built alike are equal.

    Attributes:
      f: the innermost function.
      transforms: each wrapper and its fixed arguments, outermost first.
      stores: for each wrapper, where its auxiliary result goes, or None.
      params: the keyword arguments that `f` always gets, as sorted pairs.
    """

    f: Callable[..., Any]
    transforms: tuple[tuple[Wrapper, tuple[Any, ...]], ...]
    stores: tuple[_Store | None, ...] = dataclasses.field(compare=False)
    params: tuple[tuple[str, Any], ...]

    @property
    def __name__(self) -> str:
        return util.function_name(self.f)

    def wrap(
        self, gen: Wrapper, gen_static_args: tuple[Any, ...], out_store: _Store | None
    ) -> "WrappedFun":
        transforms = ((gen, gen_static_args), *self.transforms)
        return WrappedFun(self.f, transforms, (out_store, *self.stores), self.params)

    def call_wrapped(self, /, *args: Any, **kwargs: Any) -> Any:
        """Calls the function. If it raises, the wrappers close, innermost first."""
        return self._call_from(0, args, kwargs)

    def _call_from(self, depth: int, args: Any, kwargs: dict[str, Any]) -> Any:
        if depth == len(self.transforms):
            return self.f(*args, **{**dict(self.params), **kwargs})
        wrapper, fixed = self.transforms[depth]
        with contextlib.closing(wrapper(*fixed, *args, **kwargs)) as running:
            result = running.send(self._call_from(depth + 1, *next(running)))
        if (store := self.stores[depth]) is not None:
            result, aux = result
            store.put(aux)
        return result


def wrap_init(
    f: Callable[..., Any], params: Mapping[str, Any] | None = None
) -> WrappedFun:
    """`f` with no wrapper yet. It will get `params` as keyword arguments."""
    return WrappedFun(f, (), (), tuple(sorted((params or {}).items())))


def transformation(gen: Wrapper) -> Callable[..., WrappedFun]:
    """Makes of a generator a function `(fun, *fixed)` that wraps `fun` in it."""

    def apply(fun: WrappedFun, *fixed: Any) -> WrappedFun:
        return fun.wrap(gen, fixed, None)

    return apply


def transformation_with_aux(
    gen: Wrapper,
) -> Callable[..., tuple[WrappedFun, Callable[[], Any]]]:
    """As `transformation`, for a generator that yields `(result, aux)` last.

    Wrapping also gives a function that returns `aux` once the call is over.
    """

    def apply(fun: WrappedFun, *fixed: Any) -> tuple[WrappedFun, Callable[[], Any]]:
        store = _Store()
        return fun.wrap(gen, fixed, store), store.get

    return apply


def merge_linear_aux(
    aux1: Callable[[], Any], aux2: Callable[[], Any]
) -> tuple[bool, Any]:
    """Of two auxiliary results only one exists: whether it is the first, and it."""
    found = []
    for is_first, read in ((True, aux1), (False, aux2)):
        with contextlib.suppress(StoreException):
            found.append((is_first, read()))
    if len(found) != 1:
        raise StoreException(f"Expected one auxiliary result, found {len(found)}.")
    return found[0]


def cache(call: Callable[..., Any]) -> Callable[..., Any]:
    """Memoises `call(fun, *args)`, with the auxiliary results of the `WrappedFun`."""
    tables: weakref.WeakKeyDictionary[Any, util.BoundedCache]
    tables = weakref.WeakKeyDictionary()

    @functools.wraps(call)
    def memoised(fun: WrappedFun, *args: Hashable) -> Any:
        with util.cache_lock:
            if fun.f not in tables:
                tables[fun.f] = util.BoundedCache(_RESULTS_PER_FUNCTION)
            table = tables[fun.f]
        key = (fun.transforms, fun.params, args, config.trace_context())
        known = table.get(key)
        if known is None:
            return table.put(key, (call(fun, *args), fun.stores))[0]
        result, filled = known
        for store, source in zip(fun.stores, filled):
            if store is not None and source.contents:
                store.put(source.get())
        return result

    vars(memoised)["cache_clear"] = tables.clear
    return memoised
