"""Random numbers straight from a generator's state. Most code wants `jax.random`."""

import enum
from collections.abc import Sequence

import numpy as np

from jax._src import dtypes
from jax._src.lax import families
from jax._src.lax.families import FLOAT, INTEGER, UNSIGNED, Axes, primitive
from jax._src.tracing.avals import ShapedArray, canonicalize_shape, get_aval
from jax._src.typing import Array, ArrayLike, DTypeLike


class RandomAlgorithm(enum.IntEnum):
    """The generator behind `rng_bit_generator`. The default is Philox4x32-10."""

    RNG_DEFAULT = 0
    RNG_THREE_FRY = 1
    RNG_PHILOX = 2


@primitive("rng_bit_generator")
def rng_bit_generator_p(
    key: ShapedArray, *, shape: Axes, dtype: np.dtype
) -> list[ShapedArray]:
    """Each key along the last axis gives an array of `shape`."""
    families.check_kind("rng_bit_generator", dtype, UNSIGNED)
    return [key, ShapedArray((*key.shape[:-1], *shape), dtype)]


rng_bit_generator_p.multiple_results = True


def rng_bit_generator(
    key: ArrayLike,
    shape: Sequence[int],
    dtype: DTypeLike = np.uint32,
    algorithm: RandomAlgorithm = RandomAlgorithm.RNG_DEFAULT,
) -> tuple[Array, Array]:
    """The next key, and unsigned random bits. `key` is 4 uint32s or 2 uint64s."""
    if RandomAlgorithm(algorithm) is RandomAlgorithm.RNG_THREE_FRY:
        raise NotImplementedError(
            "rng_bit_generator has only Philox. For Threefry, use jax.random.bits."
        )
    aval = get_aval(key)
    if (aval.shape, aval.dtype) not in (((4,), np.uint32), ((2,), np.uint64)):
        raise TypeError(
            "rng_bit_generator needs a key of type uint32[4] or uint64[2], got "
            f"{aval.str_short()}."
        )
    next_key, bits = rng_bit_generator_p.bind(
        key, shape=canonicalize_shape(shape), dtype=dtypes.canonicalize_dtype(dtype)
    )
    return next_key, bits


@primitive("rng_uniform")
def rng_uniform_p(a: ShapedArray, b: ShapedArray, *, shape: Axes) -> ShapedArray:
    if a.dtype != b.dtype or a.shape or b.shape:
        raise ValueError(
            "rng_uniform needs scalar bounds of one dtype, got "
            f"{a.str_short()} and {b.str_short()}."
        )
    families.check_kind("rng_uniform", a.dtype, INTEGER | FLOAT)
    return ShapedArray(shape, a.dtype, families.all_weak(a, b))


def rng_uniform(a: ArrayLike, b: ArrayLike, shape: Sequence[int]) -> Array:
    """Uniform numbers in `[a, b)`, new at each run, from a state that the process keeps.

    The state cannot be seeded. The bounds can be neither mapped nor differentiated.
    """
    return rng_uniform_p.bind(a, b, shape=canonicalize_shape(shape))
