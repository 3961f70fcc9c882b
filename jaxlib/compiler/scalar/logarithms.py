"""Logarithms and the inverse hyperbolic functions, without branches."""

import math

from jaxlib.compiler.scalar import coefficients, extended, floats, scaling
from jaxlib.compiler.scalar.exponentials import LOG_2, LOG_2_PARTS
from jaxlib.compiler.scalar.floats import multiply_add, polynomial
from jaxlib.compiler.scalar.subroutines import shared
from jaxlib.compiler.scalar.vector import Vector, select

# What a double leaves out of 2/3.
_TWO_THIRDS_ERROR = 2.0**-53 / 3


@shared
def log(x: Vector) -> Vector:
    m, e = scaling.decompose(x)
    f = m - 1.0
    if x.element == "float":
        near_one = multiply_add(f * f, polynomial(f, coefficients.LOG1P["float"]), f)
    else:
        # A division saves twelve terms. As 2 s = f - s f, the leading term is exact.
        s = f / (m + 1.0)
        z = s * s
        tail = polynomial(z, coefficients.LOG_RATIO["double"])
        near_one = multiply_add(s, multiply_add(z, tail, -f), f)
    return multiply_add(e, LOG_2, near_one)


def extended_log(x: Vector) -> tuple[Vector, Vector]:
    """The logarithm of a positive, finite double as a sum of two, to about 63 bits."""
    m, e = scaling.decompose(x)
    f = m - 1.0
    divisor, divisor_low = extended.ordered_sum(f.like(2.0), f)
    s = f / divisor
    back, back_low = extended.product(s, divisor)
    s_low = ((f - back) - back_low - s * divisor_low) / divisor

    z, z_low = extended.product(s, s)
    cube, cube_low = extended.product(z, s)
    cube_low = multiply_add(z_low, s, cube_low)
    tail = z * polynomial(z, coefficients.LOG_RATIO_TAIL["double"])
    factor, factor_low = extended.ordered_sum(z.like(2 / 3), tail)
    odd, low = extended.product(cube, factor)
    low = low + cube_low * factor + cube * (factor_low + _TWO_THIRDS_ERROR)
    # The series has the derivative 2 / (1 - z).
    low = multiply_add(s_low, polynomial(z, (2.0, 2.0, 2.0, 2.0)), low)

    log_2_high, log_2_low = LOG_2_PARTS["double"]
    near_one, first_error = extended.ordered_sum(s + s, odd)
    high, second_error = extended.ordered_sum(e * log_2_high, near_one)
    low = multiply_add(e, log_2_low, low + first_error + second_error)
    return extended.ordered_sum(high, low)


@shared
def log1p(x: Vector) -> Vector:
    rounded = x + 1.0
    # To first order, this restores what the sum lost. It is NaN at -1 and infinity.
    lost = (x - (rounded - 1.0)) / rounded
    return floats.copy_sign(log(rounded) + select(lost.is_nan(), 0.0, lost), x)


def _log1p_or_doubled(size: Vector, argument: Vector) -> Vector:
    """log1p(argument), or log(2 size) where `size` is so large that they agree."""
    huge = size > 1 / floats.format_of(size).epsilon
    result = log1p(select(huge, size, argument))
    return select(huge, result + LOG_2, result)


@shared
def asinh(x: Vector) -> Vector:
    size, square = abs(x), x * x
    argument = size + square / (floats.sqrt(square + 1.0) + 1.0)
    return floats.copy_sign(_log1p_or_doubled(size, argument), x)


@shared
def acosh(x: Vector) -> Vector:
    t = x - 1.0
    argument = t + floats.sqrt(multiply_add(t, t, t + t))
    return select(x < 1.0, math.nan, _log1p_or_doubled(x, argument))


@shared
def atanh(x: Vector) -> Vector:
    size = abs(x)
    return floats.copy_sign(log1p((size + size) / (1.0 - size)) * 0.5, x)
