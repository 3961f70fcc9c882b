"""Moves between typed PRNG keys and the 32-bit words that they are made of."""

import numpy as np

from jax._src import dtypes
from jax._src.lax import families
from jax._src.lax.families import EXTENDED, primitive
from jax._src.tracing.avals import ShapedArray
from jax._src.typing import Array, ArrayLike

WORD = np.dtype(np.uint32)


def words_per_key(dtype: dtypes.ExtendedDType) -> int:
    """How many uint32 words one key of `dtype` holds."""
    return dtype.storage.itemsize // WORD.itemsize


@primitive("random_wrap")
def random_wrap_p(words: ShapedArray, *, dtype: dtypes.ExtendedDType) -> ShapedArray:
    count = words_per_key(dtype)
    if words.dtype != WORD or words.shape[-1:] != (count,):
        raise TypeError(
            f"The data of a {dtype} array is uint32 with a last axis of size {count}, "
            f"got {words.dtype} with shape {words.shape}."
        )
    return ShapedArray(words.shape[:-1], dtype)


def wrap(words: ArrayLike, dtype: dtypes.ExtendedDType) -> Array:
    """Keys made from the last axis of `words`."""
    return random_wrap_p.bind(words, dtype=dtype)


@primitive("random_unwrap")
def random_unwrap_p(keys: ShapedArray) -> ShapedArray:
    families.check_kind("random_unwrap", keys.dtype, EXTENDED)
    return ShapedArray((*keys.shape, words_per_key(keys.dtype)), WORD)


def unwrap(keys: ArrayLike) -> Array:
    """The words of `keys`, along a new last axis."""
    return random_unwrap_p.bind(keys)
