"""Between functions of pytrees, and the flat ones that interpreters take."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from jax._src import tree_util, util
from jax._src.lib import native
from jax._src.tracing import avals, trace


def check_callable(fun: Any) -> None:
    if not callable(fun):
        raise TypeError(f"Expected a callable value, got {fun!r}.")
    if inspect.isgeneratorfunction(fun):
        raise TypeError(f"Expected a function, got a generator function: {fun!r}.")


def describe(fun: Callable[..., Any], transformation: str) -> str:
    """Names a trace for error messages: `jit of the function f`."""
    return f"{transformation} of the function {util.function_name(fun)}"


def leaf_paths(tree: Any) -> list[str]:
    """How to reach each leaf, such as `['w'][0]`."""
    return [
        tree_util.keystr(path) for path, _ in tree_util.tree_flatten_with_path(tree)[0]
    ]


def argument_names(
    fun: Callable[..., Any], args: dict[int, Any], kwargs: dict[str, Any]
) -> list[str]:
    """A name for each leaf of some arguments: positional ones, then keyword ones."""
    try:
        parameters = list(inspect.signature(fun).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [
        p.name
        for p in parameters
        if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
    ]
    named = [
        (names[i] if i < len(names) else f"args[{i}]", arg) for i, arg in args.items()
    ]
    named += [(key, kwargs[key]) for key in sorted(kwargs)]
    return [name + path for name, arg in named for path in leaf_paths(arg)]


def argument_avals(
    leaves: Sequence[Any],
    names: Callable[[], Sequence[str]],
    place: str,
    advice: str = "",
) -> tuple[avals.ShapedArray, ...]:
    """The leaves' abstract values, or a TypeError that names one that is no array."""
    try:
        return tuple(map(avals.get_aval, leaves))
    except TypeError as error:
        bad = next(
            index for index, leaf in enumerate(leaves) if not avals.valid_jaxtype(leaf)
        )
        raise TypeError(
            f"In {place}, the argument {names()[bad]} is not an array. "
            f"{error}. {advice}".rstrip()
        ) from None


class FlatFunction:
    """`fun`, from the leaves of its positional arguments to those of its result.

    A call sets `out_tree`.
    """

    out_tree: native.PyTreeDef

    def __init__(
        self, fun: Callable[..., Any], in_tree: native.PyTreeDef, place: str
    ) -> None:
        self._fun = fun
        self._in_tree = in_tree
        self.place = place

    def __call__(self, *leaves: Any) -> list[Any]:
        return self._flatten_result(self._fun(*self._in_tree.unflatten(leaves)))

    def _flatten_result(self, result: Any) -> list[Any]:
        leaves, self.out_tree = native.flatten(result)
        for index, leaf in enumerate(leaves):
            if not avals.valid_jaxtype(leaf):
                raise TypeError(
                    f"In {self.place}, the result{leaf_paths(result)[index]} is "
                    f"{leaf!r}, of type {type(leaf)}, which is not a valid JAX type. "
                    "Return arrays, or pytrees of them."
                )
        return leaves

    def rebuild(self, leaves: Sequence[Any]) -> Any:
        """What `fun` returned, with `leaves` in place of those that the call gave."""
        return self.out_tree.unflatten(leaves)


class FlatFunctionWithAux(FlatFunction):
    """For a `fun` that returns `(result, aux)`. `out_tree` is the result's structure.

    `aux` may hold anything. Its tracers follow the result's leaves, to be unwrapped
    with them.
    """

    def _flatten_result(self, result: Any) -> list[Any]:
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise TypeError(
                f"In {self.place}, has_aux=True needs the function to return a pair "
                f"(result, aux), but it returned {type(result).__name__}: {result!r}."
            )
        aux, self._aux_tree = native.flatten(result[1])
        self._is_traced = [isinstance(leaf, trace.Tracer) for leaf in aux]
        self._untraced, traced = util.partition_list(self._is_traced, aux)
        return super()._flatten_result(result[0]) + traced

    def rebuild(self, leaves: Sequence[Any]) -> Any:
        count = self.out_tree.num_leaves
        aux = util.merge_lists(self._is_traced, self._untraced, leaves[count:])
        return super().rebuild(leaves[:count]), self._aux_tree.unflatten(aux)
