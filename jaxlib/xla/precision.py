"""`ops.ReducePrecision`, spelled with integer ops on a float's bits."""

import ml_dtypes
import numpy as np

from jaxlib.ir import types
from jaxlib.xla.array_ops import Constant
from jaxlib.xla.builder import XlaOp, builder_of, invalid
from jaxlib.xla.elementwise_ops import (
    Add,
    And,
    BitcastConvertType,
    Ge,
    Gt,
    Lt,
    Or,
    Select,
    ShiftRightLogical,
    Xor,
)


def ReducePrecision(operand: XlaOp, exponent_bits: int, mantissa_bits: int) -> XlaOp:
    """Rounds to the nearest float of a narrower format, ties to even; keeps the dtype.

    What overflows a narrower exponent becomes infinite, and what would be subnormal
    under it becomes zero.
    """
    builder = builder_of(operand)
    dtype = builder.array(operand).type.dtype
    if dtype not in types.FLOATS or exponent_bits < 1 or mantissa_bits < 0:
        raise invalid(
            "ReducePrecision takes floats, at least 1 exponent bit and at least 0 "
            f"mantissa bits, but got {operand.shape}, {exponent_bits}, {mantissa_bits}"
        )
    info, unsigned = ml_dtypes.finfo(dtype), np.dtype(f"u{dtype.itemsize}")
    width, bias = info.nmant, 2 ** (info.nexp - 1) - 1

    def word(value: int) -> XlaOp:
        return Constant(builder, unsigned.type(value))

    def power_of_two(exponent: int) -> XlaOp:
        return word((bias + exponent) << width)

    bits = BitcastConvertType(operand, unsigned)
    all_but_sign = 2 ** (8 * dtype.itemsize - 1) - 1
    magnitude = result = And(bits, word(all_but_sign))
    infinity = power_of_two(bias + 1)
    if (dropped := width - mantissa_bits) > 0:
        odd = And(ShiftRightLogical(result, word(dropped)), word(1))
        result = Add(result, Add(odd, word(2 ** (dropped - 1) - 1)))
        result = And(result, word(all_but_sign >> dropped << dropped))
    if exponent_bits < info.nexp:
        largest = 2 ** (exponent_bits - 1) - 1
        result = Select(Ge(result, power_of_two(largest + 1)), infinity, result)
        result = Select(Lt(result, power_of_two(1 - largest)), word(0), result)
    signed = Or(result, Xor(bits, magnitude))
    return BitcastConvertType(Select(Gt(magnitude, infinity), bits, signed), dtype)
