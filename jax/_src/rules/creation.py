"""Rules for `lax/creation.py`. With no operands, `iota` is never differentiated or mapped."""

from jax._src.lax.creation import iota_p
from jax._src.rules import emitting

emitting.lowers(iota_p)(
    lambda builder, out, *, dtype, shape, dimension: builder.op(
        "iota", shape=shape, dtype=dtype, iota_dimension=dimension
    )
)
