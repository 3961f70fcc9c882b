"""Rules for `lax/creation.py`. Lacking operands, `iota` needs no JVP or batching."""

from jax._src.lax.creation import iota_p
from jax._src.rules import emitting

emitting.lowers(iota_p)(
    lambda builder, out, *, dtype, shape, dimension: builder.op(
        "iota", shape=shape, dtype=dtype, iota_dimension=dimension
    )
)
