"""Rules for `lax/keys.py`."""

from typing import Any

from jax._src import dtypes
from jax._src.interpreters import batching
from jax._src.lax import keys
from jax._src.lax.keys import random_unwrap_p, random_wrap_p
from jax._src.rules import derivatives, emitting, mapping

derivatives.define_constant(random_wrap_p, random_unwrap_p)
mapping.batch_elementwise(random_unwrap_p)
emitting.lowers(random_wrap_p)(
    lambda builder, out, words, *, dtype: builder.op(
        "bitcast_convert", words, dtype=dtype.storage
    )
)
emitting.lowers(random_unwrap_p)(
    lambda builder, out, x: builder.op("bitcast_convert", x, dtype=keys.WORD)
)


@mapping.batches_unary(random_wrap_p)
def _batch_wrap(
    words: Any, dim: int, *, dtype: dtypes.ExtendedDType
) -> tuple[Any, int]:
    return keys.wrap(batching.moveaxis(words, dim, 0), dtype), 0
