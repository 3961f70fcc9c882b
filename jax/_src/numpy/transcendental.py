"""Elementwise roots, exponentials, logarithms and trigonometry."""

import math

import numpy as np

from jax._src import dtypes
from jax._src.basearray import Array
from jax._src.lax import arithmetic as lax_arithmetic
from jax._src.lax import bitwise as lax_bitwise
from jax._src.lax import comparison as lax_comparison
from jax._src.lax import complex_numbers as lax_complex_numbers
from jax._src.lax import rounding as lax_rounding
from jax._src.lax import transcendental as lax_transcendental
from jax._src.lax.creation import full_like, scalar_like
from jax._src.numpy import promotion
from jax._src.numpy.arguments import compiled
from jax._src.numpy.promotion import choose
from jax._src.typing import ArrayLike


@compiled
def sqrt(x: ArrayLike, /) -> Array:
    """Returns the square root."""
    return lax_transcendental.sqrt(*promotion.inexact("sqrt", x))


@compiled
def cbrt(x: ArrayLike, /) -> Array:
    """Returns the real cube root."""
    return lax_transcendental.cbrt(*promotion.inexact("cbrt", x))


@compiled
def exp(x: ArrayLike, /) -> Array:
    """Returns `e ** x`."""
    return lax_transcendental.exp(*promotion.inexact("exp", x))


@compiled
def exp2(x: ArrayLike, /) -> Array:
    """Returns `2 ** x`."""
    return lax_transcendental.exp2(*promotion.inexact("exp2", x))


@compiled
def expm1(x: ArrayLike, /) -> Array:
    """Returns `exp(x) - 1`, accurately for small `x`."""
    return lax_transcendental.expm1(*promotion.inexact("expm1", x))


@compiled
def log(x: ArrayLike, /) -> Array:
    """Returns the natural logarithm."""
    return lax_transcendental.log(*promotion.inexact("log", x))


@compiled
def log1p(x: ArrayLike, /) -> Array:
    """Returns `log(1 + x)`, accurately for small `x`."""
    return lax_transcendental.log1p(*promotion.inexact("log1p", x))


@compiled
def sin(x: ArrayLike, /) -> Array:
    """Returns the sine of an angle in radians."""
    return lax_transcendental.sin(*promotion.inexact("sin", x))


@compiled
def cos(x: ArrayLike, /) -> Array:
    """Returns the cosine of an angle in radians."""
    return lax_transcendental.cos(*promotion.inexact("cos", x))


@compiled
def tan(x: ArrayLike, /) -> Array:
    """Returns the tangent of an angle in radians."""
    return lax_transcendental.tan(*promotion.inexact("tan", x))


@compiled
def arcsin(x: ArrayLike, /) -> Array:
    """Returns the inverse sine, in radians."""
    return lax_transcendental.asin(*promotion.inexact("arcsin", x))


@compiled
def arccos(x: ArrayLike, /) -> Array:
    """Returns the inverse cosine, in radians."""
    return lax_transcendental.acos(*promotion.inexact("arccos", x))


@compiled
def arctan(x: ArrayLike, /) -> Array:
    """Returns the inverse tangent, in radians."""
    return lax_transcendental.atan(*promotion.inexact("arctan", x))


@compiled
def arctan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns the angle of the point with ordinate `x1` and abscissa `x2`."""
    return lax_transcendental.atan2(*promotion.inexact("arctan2", x1, x2))


@compiled
def sinh(x: ArrayLike, /) -> Array:
    """Returns the hyperbolic sine."""
    return lax_transcendental.sinh(*promotion.inexact("sinh", x))


@compiled
def cosh(x: ArrayLike, /) -> Array:
    """Returns the hyperbolic cosine."""
    return lax_transcendental.cosh(*promotion.inexact("cosh", x))


@compiled
def tanh(x: ArrayLike, /) -> Array:
    """Returns the hyperbolic tangent."""
    return lax_transcendental.tanh(*promotion.inexact("tanh", x))


@compiled
def arcsinh(x: ArrayLike, /) -> Array:
    """Returns the inverse hyperbolic sine."""
    return lax_transcendental.asinh(*promotion.inexact("arcsinh", x))


@compiled
def arccosh(x: ArrayLike, /) -> Array:
    """Returns the inverse hyperbolic cosine."""
    return lax_transcendental.acosh(*promotion.inexact("arccosh", x))


@compiled
def arctanh(x: ArrayLike, /) -> Array:
    """Returns the inverse hyperbolic tangent."""
    return lax_transcendental.atanh(*promotion.inexact("arctanh", x))


def _scaled(x: Array, factor: float) -> Array:
    return lax_arithmetic.mul(x, scalar_like(x, factor))


def _logarithm(x: Array, base: int) -> Array:
    return lax_arithmetic.div(
        lax_transcendental.log(x), np.array(math.log(base), x.dtype)
    )


@compiled
def log2(x: ArrayLike, /) -> Array:
    """Returns the logarithm to base 2."""
    return _logarithm(promotion.inexact("log2", x)[0], 2)


@compiled
def log10(x: ArrayLike, /) -> Array:
    """Returns the logarithm to base 10."""
    return _logarithm(promotion.inexact("log10", x)[0], 10)


@compiled
def deg2rad(x: ArrayLike, /) -> Array:
    """Converts degrees to radians."""
    [x] = promotion.inexact("deg2rad", x)
    return promotion.strong_unless_scalar(_scaled(x, math.pi / 180))


@compiled
def rad2deg(x: ArrayLike, /) -> Array:
    """Converts radians to degrees."""
    [x] = promotion.inexact("rad2deg", x)
    return promotion.strong_unless_scalar(_scaled(x, 180 / math.pi))


def _log_of_sum(x: Array, y: Array, log_base: float) -> Array:
    # Ordering by `select`, not by `max` and `abs`, leaves a smooth identity on either
    # side of a tie, so that derivatives of every order are right there without a rule
    # of their own.
    is_complex = dtypes.kind(x.dtype) == "c"
    ordered = (
        lax_comparison.ge(lax_complex_numbers.real(x), lax_complex_numbers.real(y))
        if is_complex
        else lax_comparison.ge(x, y)
    )
    high, low = choose(ordered, x, y), choose(ordered, y, x)
    gap = lax_arithmetic.sub(low, high)
    equal_infinities = lax_bitwise.bitwise_and(
        lax_comparison.eq(low, high), lax_comparison.ne(gap, gap)
    )
    gap = choose(equal_infinities, scalar_like(gap, 0), gap)
    if log_base == 1:
        total = lax_arithmetic.add(
            high, lax_transcendental.log1p(lax_transcendental.exp(gap))
        )
    else:
        total = lax_arithmetic.add(
            high,
            _scaled(
                lax_transcendental.log1p(
                    lax_transcendental.exp(_scaled(gap, log_base))
                ),
                1 / log_base,
            ),
        )
    if not is_complex:
        return total
    phase, turn = (
        promotion.strong(lax_complex_numbers.imag(total)),
        2 * math.pi / log_base,
    )
    phase = lax_arithmetic.sub(
        phase, _scaled(lax_rounding.round(_scaled(phase, 1 / turn)), turn)
    )
    return lax_complex_numbers.complex(lax_complex_numbers.real(total), phase)


@compiled
def logaddexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `log(exp(x1) + exp(x2))` without overflow."""
    x, y = promotion.inexact("logaddexp", x1, x2)
    return _log_of_sum(x, y, 1)


@compiled
def logaddexp2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `log2(2 ** x1 + 2 ** x2)` without overflow."""
    x, y = promotion.inexact("logaddexp2", x1, x2)
    return promotion.strong(_log_of_sum(x, y, math.log(2)))


@compiled
def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Returns `sqrt(x1 ** 2 + x2 ** 2)` without overflow."""
    x, y = (lax_arithmetic.abs(side) for side in promotion.inexact("hypot", x1, x2))
    ordered = lax_comparison.ge(x, y)
    long, short = choose(ordered, x, y), choose(ordered, y, x)
    zero, one, infinity = (scalar_like(long, value) for value in (0, 1, np.inf))
    origin = lax_comparison.eq(long, zero)
    ratio = lax_arithmetic.div(short, choose(origin, one, long))
    stretch = lax_transcendental.sqrt(
        lax_arithmetic.add(one, lax_arithmetic.mul(ratio, ratio))
    )
    # The origin has no derivative; `max` gives both sides the same share of one.
    length = choose(origin, lax_arithmetic.max(x, y), lax_arithmetic.mul(long, stretch))
    infinite = lax_bitwise.bitwise_or(
        lax_comparison.eq(x, infinity), lax_comparison.eq(y, infinity)
    )
    return promotion.strong_unless_scalar(choose(infinite, infinity, length))


# Near zero the derivatives of sin(t) / t cancel badly, so its Taylor series is used
# there. With this many terms and this radius, the series is exact to double precision.
_SINC_TERMS = 9
_SINC_RADIUS = 0.5


@compiled
def sinc(x: ArrayLike, /) -> Array:
    """Returns `sin(pi * x) / (pi * x)`, which is 1 at zero."""
    [x] = promotion.inexact("sinc", x)
    angle = _scaled(promotion.strong_unless_scalar(x), math.pi)
    magnitude = lax_arithmetic.abs(angle)
    near = lax_comparison.lt(magnitude, scalar_like(magnitude, _SINC_RADIUS))
    small = choose(near, angle, scalar_like(angle, 0))
    large = choose(near, scalar_like(angle, 1), angle)
    squared = lax_arithmetic.mul(small, small)
    series = full_like(angle, 0)
    for k in reversed(range(_SINC_TERMS)):
        coefficient = scalar_like(angle, (-1) ** k / math.factorial(2 * k + 1))
        series = lax_arithmetic.add(lax_arithmetic.mul(series, squared), coefficient)
    return lax_comparison.select(
        near, series, lax_arithmetic.div(lax_transcendental.sin(large), large)
    )


acos = arccos
acosh = arccosh
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
degrees = rad2deg
radians = deg2rad
