"""Elementwise arithmetic. Operands share a dtype; scalars and unit axes stretch."""

import operator

from jax._src.lax import families
from jax._src.lax.families import (
    FLOAT,
    INEXACT,
    INTEGER,
    NUMBER,
    PLAIN,
    SIGNED,
    elementwise,
    primitive,
)
from jax._src.tracing.avals import ShapedArray
from jax._src.typing import Array, ArrayLike

neg_p = elementwise("neg", NUMBER)


def neg(x: ArrayLike) -> Array:
    """`-x`."""
    return neg_p.bind(x)


sign_p = elementwise("sign", NUMBER)


def sign(x: ArrayLike) -> Array:
    """`x / abs(x)`, with zeros and NaN left as they are."""
    return sign_p.bind(x)


abs_p = elementwise("abs", SIGNED | INEXACT, families.real_dtype)


def abs(x: ArrayLike) -> Array:
    """The magnitude, which is real for complex `x`."""
    return abs_p.bind(x)


add_p = elementwise("add", NUMBER)


def add(x: ArrayLike, y: ArrayLike) -> Array:
    """`x + y`."""
    return add_p.bind(x, y)


add_any_p = elementwise("add_any", NUMBER)


def add_any(x: ArrayLike, y: ArrayLike) -> Array:
    """The sum of two tangents, told apart from `add` in jaxprs."""
    return add_any_p.bind(x, y)


sub_p = elementwise("sub", NUMBER)


def sub(x: ArrayLike, y: ArrayLike) -> Array:
    """`x - y`."""
    return sub_p.bind(x, y)


mul_p = elementwise("mul", NUMBER)


def mul(x: ArrayLike, y: ArrayLike) -> Array:
    """`x * y`."""
    return mul_p.bind(x, y)


div_p = elementwise("div", NUMBER)


def div(x: ArrayLike, y: ArrayLike) -> Array:
    """`x / y`. Integers round towards zero, and `x / 0` has every bit set."""
    return div_p.bind(x, y)


rem_p = elementwise("rem", INTEGER | FLOAT)


def rem(x: ArrayLike, y: ArrayLike) -> Array:
    """The remainder, with the sign of `x`. For integers `rem(x, 0)` is `x`."""
    return rem_p.bind(x, y)


max_p = elementwise("max", PLAIN)


def max(x: ArrayLike, y: ArrayLike) -> Array:
    """The greater, or NaN if either is. Complex numbers sort by real part first."""
    return max_p.bind(x, y)


min_p = elementwise("min", PLAIN)


def min(x: ArrayLike, y: ArrayLike) -> Array:
    """The lesser, or NaN if either is. Complex numbers sort by real part first."""
    return min_p.bind(x, y)


@primitive("clamp")
def clamp_p(low: ShapedArray, x: ShapedArray, high: ShapedArray) -> ShapedArray:
    for name, bound in (("min", low), ("max", high)):
        if bound.shape not in ((), x.shape):
            raise TypeError(
                f"clamp needs {name} to be a scalar or of the operand's shape "
                f"{x.shape}, got {bound.shape}."
            )
    dtype = families.common_dtype("clamp", low, x, high)
    families.check_kind("clamp", dtype, PLAIN)
    return ShapedArray(x.shape, dtype, families.all_weak(low, x, high))


def clamp(min: ArrayLike, x: ArrayLike, max: ArrayLike) -> Array:
    """`x` raised to at least `min`, then lowered to at most `max`."""
    return clamp_p.bind(min, x, max)


@primitive("pow")
def pow_p(x: ShapedArray, y: ShapedArray) -> ShapedArray:
    families.check_kind("pow", x.dtype, INEXACT)
    if not families.is_kind(y.dtype, INTEGER):
        families.common_dtype("pow", x, y)
    shape = families.common_shape("pow", x, y)
    return ShapedArray(shape, x.dtype, families.all_weak(x, y))


def pow(x: ArrayLike, y: ArrayLike) -> Array:
    """`x ** y` for inexact `x`; `y` has the same dtype or is an integer."""
    return pow_p.bind(x, y)


@primitive("integer_pow")
def integer_pow_p(x: ShapedArray, *, y: int) -> ShapedArray:
    families.check_kind("integer_pow", x.dtype, NUMBER)
    if y < 0 and families.is_kind(x.dtype, INTEGER):
        raise TypeError(
            f"Integers cannot be raised to negative powers, got {x.dtype} ** {y}. "
            "Convert the base to a floating-point type."
        )
    return x


def integer_pow(x: ArrayLike, y: int) -> Array:
    """`x ** y` for a fixed integer `y`, by repeated multiplication."""
    return integer_pow_p.bind(x, y=operator.index(y))


def square(x: ArrayLike) -> Array:
    """`x * x`."""
    return integer_pow(x, 2)


def reciprocal(x: ArrayLike) -> Array:
    """`1 / x`."""
    return integer_pow(x, -1)
