"""Real powers and cube roots, with the special cases of C's `pow` and `cbrt`."""

import math

from jaxlib.compiler.scalar import exponentials, extended, floats, logarithms
from jaxlib.compiler.scalar.subroutines import shared
from jaxlib.compiler.scalar.vector import Vector, select

# Any base but 1 overflows or vanishes long before this exponent.
_HUGE_EXPONENT = 1e30


def _positive_power(x: Vector, y: Vector) -> Vector:
    """exp(y log x), with enough extra bits that the product loses none that matter."""
    if x.element == "float":
        wide = logarithms.log(x.cast("fpext", "double")) * y.cast("fpext", "double")
        high = wide.cast("fptrunc", "float")
        low = (wide - high.cast("fpext", "double")).cast("fptrunc", "float")
    else:
        y = floats.at_least(floats.at_most(y, _HUGE_EXPONENT), -_HUGE_EXPONENT)
        log_high, log_low = logarithms.extended_log(x)
        log_high = select(x.equals(0.0), -math.inf, select(x < math.inf, log_high, x))
        high, low = extended.product(log_high, y)
        low = floats.multiply_add(log_low, y, low)
    limit = exponentials.SATURATION[x.element]
    bounded = floats.at_least(floats.at_most(high, limit), -limit)
    return exponentials.bounded_exp(bounded, select(abs(high) < limit, low, 0.0))


@shared
def power(x: Vector, y: Vector) -> Vector:
    size = abs(x)
    result = select(size.equals(1.0), 1.0, _positive_power(size, y))
    whole = floats.round_nearest_even(y).equals(y)
    half = y * 0.5
    odd = whole & floats.round_nearest_even(half).differs(half)
    result = select(odd, floats.copy_sign(result, x), result)
    result = select((x < 0.0) & (x > -math.inf) & ~whole, math.nan, result)
    return select(y.equals(0.0), 1.0, result)


@shared
def cbrt(x: Vector) -> Vector:
    size = abs(x)
    guess = exponentials.exp(logarithms.log(size) * (1 / 3))
    # One step of Newton's method removes the error that the logarithm's size causes.
    root = floats.multiply_add(size / (guess * guess) - guess, 1 / 3, guess)
    return select((size > 0.0) & (size < math.inf), floats.copy_sign(root, x), x)
