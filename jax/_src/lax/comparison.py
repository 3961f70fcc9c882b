"""Elementwise predicates, and selection by their results."""

from typing import Any

import numpy as np

from jax._src.lax import families
from jax._src.lax.families import (
    BOOLEAN,
    EXTENDED,
    FLOAT,
    LOGICAL,
    ORDERED,
    PLAIN,
    elementwise,
    primitive,
)
from jax._src.tracing.avals import ShapedArray
from jax._src.typing import Array, ArrayLike


def _boolean(_: Any) -> np.dtype:
    return np.dtype(bool)


eq_p = elementwise("eq", PLAIN | EXTENDED, _boolean)


def eq(x: ArrayLike, y: ArrayLike) -> Array:
    """`x == y`."""
    return eq_p.bind(x, y)


ne_p = elementwise("ne", PLAIN | EXTENDED, _boolean)


def ne(x: ArrayLike, y: ArrayLike) -> Array:
    """`x != y`."""
    return ne_p.bind(x, y)


lt_p = elementwise("lt", ORDERED, _boolean)


def lt(x: ArrayLike, y: ArrayLike) -> Array:
    """`x < y`."""
    return lt_p.bind(x, y)


le_p = elementwise("le", ORDERED, _boolean)


def le(x: ArrayLike, y: ArrayLike) -> Array:
    """`x <= y`."""
    return le_p.bind(x, y)


gt_p = elementwise("gt", ORDERED, _boolean)


def gt(x: ArrayLike, y: ArrayLike) -> Array:
    """`x > y`."""
    return gt_p.bind(x, y)


ge_p = elementwise("ge", ORDERED, _boolean)


def ge(x: ArrayLike, y: ArrayLike) -> Array:
    """`x >= y`."""
    return ge_p.bind(x, y)


is_finite_p = elementwise("is_finite", FLOAT, _boolean)


def is_finite(x: ArrayLike) -> Array:
    """Whether `x` is neither infinite nor NaN."""
    return is_finite_p.bind(x)


@primitive("select_n")
def select_n_p(which: ShapedArray, *cases: ShapedArray) -> ShapedArray:
    families.check_kind("select's `which`", which.dtype, LOGICAL)
    if families.is_kind(which.dtype, BOOLEAN) and len(cases) > 2:
        raise TypeError(
            f"A boolean `which` selects among at most 2 cases, got {len(cases)}."
        )
    shape = cases[0].shape
    if any(case.shape != shape for case in cases):
        found = ", ".join(str(case.shape) for case in cases)
        raise TypeError(f"select cases must have the same shapes, got {found}.")
    if which.shape not in ((), shape):
        raise TypeError(
            f"select's `which` must be a scalar or of the cases' shape {shape}, "
            f"got {which.shape}."
        )
    dtype = families.common_dtype("select", *cases)
    return ShapedArray(shape, dtype, families.all_weak(*cases))


def select_n(which: ArrayLike, *cases: ArrayLike) -> Array:
    """For each element, that of `cases[which]`; a `which` out of range is clipped."""
    if not cases:
        raise ValueError("select_n() must have at least one case")
    return select_n_p.bind(which, *cases)


def select(pred: ArrayLike, on_true: ArrayLike, on_false: ArrayLike) -> Array:
    """`on_true` where `pred` holds, else `on_false`. Only `pred` may be a scalar."""
    return select_n_p.bind(pred, on_false, on_true)
