"""Elementwise steps to a neighbouring integer or floating-point number."""

import enum

from jax._src.lax.families import FLOAT, elementwise
from jax._src.typing import Array, ArrayLike


class RoundingMethod(enum.IntEnum):
    """Where `round` sends a value halfway between two integers."""

    AWAY_FROM_ZERO = 0
    TO_NEAREST_EVEN = 1


floor_p = elementwise("floor", FLOAT)


def floor(x: ArrayLike) -> Array:
    """The greatest integer not above `x`."""
    return floor_p.bind(x)


ceil_p = elementwise("ceil", FLOAT)


def ceil(x: ArrayLike) -> Array:
    """The least integer not below `x`."""
    return ceil_p.bind(x)


nextafter_p = elementwise("nextafter", FLOAT)


def nextafter(x1: ArrayLike, x2: ArrayLike) -> Array:
    """The representable number next to `x1` on the side of `x2`."""
    return nextafter_p.bind(x1, x2)


round_p = elementwise("round", FLOAT)


def round(
    x: ArrayLike, rounding_method: RoundingMethod = RoundingMethod.AWAY_FROM_ZERO
) -> Array:
    """The nearest integer."""
    return round_p.bind(x, rounding_method=RoundingMethod(rounding_method))
