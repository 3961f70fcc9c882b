"""Rules for `lax/narrowing.py`. Derivatives are rounded as the values are."""

import math
from typing import Any

import ml_dtypes
import numpy as np

from jax._src.lax.narrowing import reduce_precision_p
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.tracing.avals import ShapedArray

mapping.batch_elementwise(reduce_precision_p)
derivatives.define_linear(reduce_precision_p)
derivatives.transposes(reduce_precision_p)(
    lambda ct, x, **params: [reduce_precision_p.bind(ct, **params)]
)


@emitting.lowers(reduce_precision_p)
def _lower(
    builder: ir.Builder,
    out: ShapedArray,
    x: ir.Value,
    *,
    exponent_bits: int,
    mantissa_bits: int,
) -> ir.Value:
    info, word = ml_dtypes.finfo(out.dtype), np.dtype(f"u{out.dtype.itemsize}")

    def number(value: Any) -> ir.Value:
        return emitting.filled(builder, value, word, out.shape)

    def apply(op: str, left: ir.Value, right: int) -> ir.Value:
        return builder.op(op, left, number(right))

    bits = builder.op("bitcast_convert", x, dtype=word)
    sign_bit = 1 << (info.bits - 1)
    size = apply("and", bits, sign_bit - 1)
    dropped = info.nmant - mantissa_bits
    if dropped > 0:
        # Just under half a step, and the rest of that half if the kept part is odd.
        odd = apply("and", apply("shift_right_logical", size, dropped), 1)
        size = builder.op("add", apply("add", size, (1 << (dropped - 1)) - 1), odd)
        size = apply("and", size, sign_bit - (1 << dropped))
    if exponent_bits < info.nexp:
        bias, reach = (1 << (info.nexp - 1)) - 1, (1 << (exponent_bits - 1)) - 1
        exponent = apply("shift_right_logical", size, info.nmant)
        infinity = (2 * bias + 1) << info.nmant
        for direction, limit, value in (
            ("GT", bias + reach, infinity),
            ("LE", bias - reach, 0),
        ):
            beyond = emitting.compare(builder, exponent, direction, number(limit))
            size = builder.op("select", beyond, number(value), size)
    bits = builder.op("or", apply("and", bits, sign_bit), size)
    return builder.op(
        "select",
        emitting.compare(builder, x, "NE", x),
        x if mantissa_bits else emitting.filled_like(builder, math.inf, x),
        builder.op("bitcast_convert", bits, dtype=out.dtype),
    )
