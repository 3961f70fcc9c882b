"""Elementwise operations on the bits of integers and booleans."""

from jax._src.lax.families import INTEGER, LOGICAL, elementwise
from jax._src.typing import Array, ArrayLike

not_p = elementwise("not", LOGICAL)


def bitwise_not(x: ArrayLike) -> Array:
    """Every bit flipped."""
    return not_p.bind(x)


and_p = elementwise("and", LOGICAL)


def bitwise_and(x: ArrayLike, y: ArrayLike) -> Array:
    """The bits set in both."""
    return and_p.bind(x, y)


or_p = elementwise("or", LOGICAL)


def bitwise_or(x: ArrayLike, y: ArrayLike) -> Array:
    """The bits set in either."""
    return or_p.bind(x, y)


xor_p = elementwise("xor", LOGICAL)


def bitwise_xor(x: ArrayLike, y: ArrayLike) -> Array:
    """The bits set in exactly one."""
    return xor_p.bind(x, y)


population_count_p = elementwise("population_count", INTEGER)


def population_count(x: ArrayLike) -> Array:
    """How many bits are set."""
    return population_count_p.bind(x)


clz_p = elementwise("clz", INTEGER)


def clz(x: ArrayLike) -> Array:
    """How many zeros precede the highest set bit."""
    return clz_p.bind(x)


shift_left_p = elementwise("shift_left", INTEGER)


def shift_left(x: ArrayLike, y: ArrayLike) -> Array:
    """`x << y`; zero once `y` reaches the width."""
    return shift_left_p.bind(x, y)


shift_right_arithmetic_p = elementwise("shift_right_arithmetic", INTEGER)


def shift_right_arithmetic(x: ArrayLike, y: ArrayLike) -> Array:
    """`x >> y`, filling with the top bit."""
    return shift_right_arithmetic_p.bind(x, y)


shift_right_logical_p = elementwise("shift_right_logical", INTEGER)


def shift_right_logical(x: ArrayLike, y: ArrayLike) -> Array:
    """`x >> y`, filling with zeros."""
    return shift_right_logical_p.bind(x, y)
