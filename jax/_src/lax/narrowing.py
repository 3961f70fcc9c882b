"""Rounding floats as a narrower format would, without changing their dtype."""

import operator

from jax._src.lax import families
from jax._src.lax.families import FLOAT, primitive
from jax._src.tracing.avals import ShapedArray
from jax._src.typing import Array, ArrayLike


@primitive("reduce_precision")
def reduce_precision_p(
    operand: ShapedArray, *, exponent_bits: int, mantissa_bits: int
) -> ShapedArray:
    families.check_kind("reduce_precision", operand.dtype, FLOAT)
    if exponent_bits < 1 or mantissa_bits < 0:
        raise ValueError(
            "reduce_precision needs exponent_bits >= 1 and mantissa_bits >= 0, got "
            f"{exponent_bits} and {mantissa_bits}."
        )
    return operand


def reduce_precision(
    operand: ArrayLike, exponent_bits: int, mantissa_bits: int
) -> Array:
    """`operand` rounded, ties to even, to a format with fields of the given widths.

    With fewer exponent bits than the dtype has, what is too large becomes infinite and
    what is too small to be a normal number becomes zero. NaN stays NaN, unless no
    mantissa bit is left to mark it: then it is +inf.
    """
    return reduce_precision_p.bind(
        operand,
        exponent_bits=operator.index(exponent_bits),
        mantissa_bits=operator.index(mantissa_bits),
    )
