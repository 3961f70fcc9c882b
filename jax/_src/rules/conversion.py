"""Rules for `lax/conversion.py`."""

from typing import Any

import numpy as np

from jax._src.interpreters import batching
from jax._src.lax.conversion import (
    bitcast_convert_type_p,
    convert_element_type_p,
    copy_p,
    stop_gradient_p,
)
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.tracing.avals import ShapedArray, get_aval

mapping.batch_elementwise(convert_element_type_p, copy_p, stop_gradient_p)
derivatives.define_constant(bitcast_convert_type_p, stop_gradient_p)

derivatives.define_partials(
    convert_element_type_p, lambda t, out, x, **_: derivatives.cast(t, get_aval(out))
)
derivatives.transposes(convert_element_type_p)(
    lambda ct, x, **_: [derivatives.cast(ct, x.aval)]
)
emitting.lowers(convert_element_type_p)(
    lambda builder, out, x, **_: emitting.converted(builder, x, out.dtype)
)

derivatives.define_linear(copy_p)
derivatives.transposes(copy_p)(lambda ct, x: [ct])
emitting.lowers(copy_p)(lambda builder, out, x: x)
emitting.lowers(stop_gradient_p)(lambda builder, out, x: x)


@mapping.batches_unary(bitcast_convert_type_p)
def _batch_bitcast(x: Any, dim: int, *, new_dtype: np.dtype) -> tuple[Any, int]:
    if new_dtype.itemsize > get_aval(x).dtype.itemsize:
        x, dim = batching.moveaxis(x, dim, 0), 0
    return bitcast_convert_type_p.bind(x, new_dtype=new_dtype), dim


@emitting.lowers(bitcast_convert_type_p)
def _lower_bitcast(
    builder: ir.Builder, _: ShapedArray, x: ir.Value, *, new_dtype: np.dtype
) -> ir.Value:
    return (
        x
        if x.type.dtype == new_dtype
        else builder.op("bitcast_convert", x, dtype=new_dtype)
    )
