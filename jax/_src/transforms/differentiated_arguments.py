"""What `grad` and the Jacobians share: selecting by `argnums`, and checking dtypes."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from jax._src import dtypes, util
from jax._src.higher_order import static_arguments
from jax._src.lib import native
from jax._src.tracing import avals

Argnums = int | Sequence[int]


def normalize(argnums: Any) -> int | tuple[int, ...]:
    """One position or a tuple of them: which it is decides the result's structure."""
    try:
        return operator.index(argnums)
    except TypeError:
        return static_arguments.as_positions(argnums)


def restrict(
    fun: Callable[..., Any],
    argnums: Argnums,
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """`fun` as a function of the chosen arguments alone, and their values."""
    given = (argnums,) if isinstance(argnums, int) else argnums
    count = len(args)
    if not given:
        raise ValueError("argnums is empty; name at least one argument.")
    if any(not -count <= position < count for position in given):
        raise (TypeError if max(given) >= count else ValueError)(
            f"Differentiating with respect to argnums={argnums} needs more positional "
            f"arguments than the {count} that the call has."
        )
    positions = [position % count for position in given]
    if len(set(positions)) != len(positions):
        raise ValueError(f"argnums={argnums} names an argument twice.")

    def restricted(*chosen: Any) -> Any:
        merged = list(args)
        for position, value in zip(positions, chosen):
            merged[position] = value
        return fun(*merged, **kwargs)

    restricted.__name__ = util.function_name(fun)
    return restricted, tuple(args[position] for position in positions)


def per_argnums(argnums: Argnums, results: tuple[Any, ...]) -> Any:
    return results[0] if isinstance(argnums, int) else results


_KIND_NAMES = {
    "c": "complex",
    "f": "real floating-point",
    "fc": "real- or complex-valued",
}


def check_kinds(name: str, what: str, tree: Any, kinds: str, advice: str) -> None:
    """Raises TypeError unless every leaf's dtype is of one of NumPy's `kinds`."""
    for leaf in native.flatten(tree)[0]:
        dtype = avals.get_aval(leaf).dtype
        if dtypes.kind(dtype) not in kinds:
            raise TypeError(
                f"{name} requires {_KIND_NAMES[kinds]} {what}, but got {dtype}. "
                f"{advice}"
            )


def check_holomorphic(name: str, what: str, tree: Any) -> None:
    check_kinds(
        f"{name} with holomorphic=True", what, tree, "c", "Convert them with astype."
    )


def check_reverse_inputs(
    name: str, tree: Any, holomorphic: bool, allow_int: bool
) -> None:
    if holomorphic:
        check_holomorphic(name, "inputs", tree)
    elif not allow_int:
        advice = (
            "Pass floats (1.0, not 1), or set allow_int=True to get float0 "
            "for the others."
        )
        check_kinds(name, "inputs", tree, "fc", advice)


def check_reverse_outputs(name: str, tree: Any, holomorphic: bool) -> None:
    if holomorphic:
        check_holomorphic(name, "outputs", tree)
    else:
        advice = (
            "For a complex-differentiable function set holomorphic=True; "
            "otherwise use jax.vjp."
        )
        check_kinds(name, "outputs", tree, "f", advice)
