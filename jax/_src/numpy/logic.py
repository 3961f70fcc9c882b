"""Elementwise comparisons, logic and operations on bits."""

from typing import Any

import numpy as np

from jax._src import dtypes
from jax._src.basearray import Array
from jax._src.lax import arithmetic as lax_arithmetic
from jax._src.lax import bitwise as lax_bitwise
from jax._src.lax import comparison as lax_comparison
from jax._src.numpy import (
    arguments,
    complex_parts,
    construction,
    floating,
    promotion,
    reductions,
)
from jax._src.numpy.arguments import compiled, compiled_with
from jax._src.typing import ArrayLike


@compiled
def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 == x2`."""
    return lax_comparison.eq(*promotion.operands("equal", x1, x2))


@compiled
def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 != x2`."""
    return lax_comparison.ne(*promotion.operands("not_equal", x1, x2))


@compiled
def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 < x2`."""
    return complex_parts.order(lax_comparison.lt, *promotion.operands("less", x1, x2))


@compiled
def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 <= x2`."""
    return complex_parts.order(
        lax_comparison.le, *promotion.operands("less_equal", x1, x2)
    )


@compiled
def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 > x2`."""
    return complex_parts.order(
        lax_comparison.gt, *promotion.operands("greater", x1, x2)
    )


@compiled
def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 >= x2`."""
    return complex_parts.order(
        lax_comparison.ge, *promotion.operands("greater_equal", x1, x2)
    )


def _truths(name: str, *args: Any) -> list[Array]:
    return promotion.operands(
        name, *map(promotion.truth, arguments.arrays(name, *args))
    )


@compiled
def logical_not(x: ArrayLike, /) -> Array:
    """Says where an element is zero."""
    return lax_bitwise.bitwise_not(promotion.truth(arguments.array("logical_not", x)))


@compiled
def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Says where both elements are not zero."""
    return lax_bitwise.bitwise_and(*_truths("logical_and", x1, x2))


@compiled
def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Says where either element is not zero."""
    return lax_bitwise.bitwise_or(*_truths("logical_or", x1, x2))


@compiled
def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Says where exactly one element is not zero."""
    return lax_bitwise.bitwise_xor(*_truths("logical_xor", x1, x2))


@compiled
def invert(x: ArrayLike, /) -> Array:
    """Returns `~x`."""
    return lax_bitwise.bitwise_not(*promotion.operands("invert", x))


@compiled
def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 & x2`."""
    return lax_bitwise.bitwise_and(*promotion.operands("bitwise_and", x1, x2))


@compiled
def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns the bitwise or of `x1` and `x2`."""
    return lax_bitwise.bitwise_or(*promotion.operands("bitwise_or", x1, x2))


@compiled
def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 ^ x2`."""
    return lax_bitwise.bitwise_xor(*promotion.operands("bitwise_xor", x1, x2))


@compiled
def left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 << x2`."""
    return lax_bitwise.shift_left(*promotion.numeric("left_shift", x1, x2))


@compiled
def right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `x1 >> x2`, which keeps the sign of a signed integer."""
    x, y = promotion.numeric("right_shift", x1, x2)
    if dtypes.kind(x.dtype) == "u":
        return lax_bitwise.shift_right_logical(x, y)
    return lax_bitwise.shift_right_arithmetic(x, y)


@compiled
def bitwise_count(x: ArrayLike, /) -> Array:
    """Counts the bits that are set in the magnitude of each integer."""
    [x] = promotion.numeric("bitwise_count", x)
    magnitude = lax_arithmetic.abs(x) if dtypes.kind(x.dtype) == "i" else x
    return promotion.cast(lax_bitwise.population_count(magnitude), np.dtype("uint8"))


@compiled_with("equal_nan")
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> Array:
    """Says where `abs(a - b) <= atol + rtol * abs(b)`; infinities must be equal."""
    x, y = promotion.inexact("isclose", a, b)
    distance, size = lax_arithmetic.abs(lax_arithmetic.sub(x, y)), lax_arithmetic.abs(y)
    tolerances = [
        promotion.cast(t, size.dtype) for t in arguments.arrays("isclose", rtol, atol)
    ]
    distance, size, relative, absolute = promotion.common_shape(
        [distance, size, *tolerances]
    )
    within = lax_comparison.le(
        distance, lax_arithmetic.add(absolute, lax_arithmetic.mul(relative, size))
    )
    finite = logical_and(floating.isfinite(x), floating.isfinite(y))
    return logical_or(logical_and(within, finite), _same(x, y, equal_nan))


def _same(x: Any, y: Any, equal_nan: bool) -> Array:
    same = equal(x, y)
    if equal_nan:
        return logical_or(same, logical_and(floating.isnan(x), floating.isnan(y)))
    return same


def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> Array:
    """Says whether `isclose` holds everywhere."""
    return reductions.all(isclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> Array:
    """Says whether two arrays have the same shape and elements."""
    x, y = construction.asarray(a1), construction.asarray(a2)
    if x.shape != y.shape:
        return construction.asarray(False)
    return reductions.all(_same(x, y, equal_nan))


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> Array:
    """Says whether two arrays have the same elements once broadcast together."""
    x, y = construction.asarray(a1), construction.asarray(a2)
    if any(m != n and 1 not in (m, n) for m, n in zip(x.shape[::-1], y.shape[::-1])):
        return construction.asarray(False)
    return reductions.all(equal(x, y))


bitwise_invert = invert
bitwise_not = invert
bitwise_left_shift = left_shift
bitwise_right_shift = right_shift
