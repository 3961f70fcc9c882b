"""Sums and products together with their rounding errors (Knuth's and Dekker's)."""

from jaxlib.compiler.scalar import floats
from jaxlib.compiler.scalar.vector import Vector


def ordered_sum(larger: Vector, smaller: Vector) -> tuple[Vector, Vector]:
    """Sum and error, if `larger` is zero or has at least the other's exponent."""
    total = larger + smaller
    return total, smaller - (total - larger)


def product(x: Vector, y: Vector) -> tuple[Vector, Vector]:
    """The product and its error, for operands far from overflow."""
    rounded = x * y
    if floats.has_fma(x):
        return rounded, floats.multiply_add(x, y, -rounded)
    (x_high, x_low), (y_high, y_low) = _split(x), _split(y)
    error = (x_high * y_high - rounded) + x_high * y_low + x_low * y_high
    return rounded, error + x_low * y_low


def _split(x: Vector) -> tuple[Vector, Vector]:
    spread = x * (2.0 ** (floats.format_of(x).fraction_bits // 2 + 1) + 1)
    high = spread - (spread - x)
    return high, x - high
