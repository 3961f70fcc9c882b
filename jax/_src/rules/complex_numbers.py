"""Rules for `lax/complex_numbers.py`."""

from typing import Any

import numpy as np

from jax._src.interpreters.ad import is_undefined_primal
from jax._src.lax import complex_numbers
from jax._src.lax.arithmetic import neg
from jax._src.lax.complex_numbers import complex_p, conj_p, imag_p, real_p
from jax._src.lax.creation import scalar_like
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.rules.derivatives import transposes, unbroadcast
from jax._src.tracing.avals import ShapedArray

derivatives.define_linear(real_p, imag_p, complex_p, conj_p)
mapping.batch_elementwise(real_p, imag_p, complex_p, conj_p)
emitting.lower_to_op(real_p, "real")
emitting.lower_to_op(imag_p, "imag")
emitting.lower_to_op(complex_p, "complex")

transposes(real_p)(lambda ct, x: [complex_numbers.complex(ct, scalar_like(ct, 0))])
transposes(imag_p)(lambda ct, x: [complex_numbers.complex(scalar_like(ct, 0), neg(ct))])
transposes(conj_p)(
    lambda ct, x, **_: [derivatives.cast(complex_numbers.conj(ct), x.aval)]
)


@transposes(complex_p)
def _transpose_complex(ct: Any, x: Any, y: Any) -> list[Any]:
    return [
        unbroadcast(complex_numbers.real(ct), x) if is_undefined_primal(x) else None,
        unbroadcast(neg(complex_numbers.imag(ct)), y)
        if is_undefined_primal(y)
        else None,
    ]


@emitting.lowers(conj_p)
def _lower_conj(
    builder: ir.Builder, out: ShapedArray, x: ir.Value, *, input_dtype: np.dtype
) -> ir.Value:
    if input_dtype != out.dtype:
        return emitting.converted(builder, x, out.dtype)
    return builder.op(
        "complex", builder.op("real", x), builder.op("negate", builder.op("imag", x))
    )
