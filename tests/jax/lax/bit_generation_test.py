"""The raw generators, against recorded streams and the uniform distribution."""

import ml_dtypes
import numpy as np
import pytest

import jax
from jax import lax
from jax.experimental import enable_x64

# Key, next key and the first five words, as JAX 0.4.27 gives them on a CPU.
STREAMS = [
    ([0, 0, 0, 0], [0, 0, 2, 0], "6627e8d5 e169c58d bc57ac4c 9b00dbd8 f8e4cca4"),
    ([1, 2, 3, 4], [1, 2, 5, 4], "1e8fe864 4d5e0bd7 4b87c9be 2d689201 5273487b"),
    (
        [1, 2, 2**32 - 1, 2**32 - 1],
        [1, 2, 1, 0],
        "3427fc20 9279b540 38cb9485 1ff5c099 0409ecd8",
    ),
]
KEYS, NEXT_KEYS = (np.uint32([row[i] for row in STREAMS]) for i in (0, 1))
WORDS = np.uint32([[int(word, 16) for word in row[2].split()] for row in STREAMS])


def assert_same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32"])
def test_each_mapped_key_gives_its_own_stream(dtype):
    keys, bits = jax.vmap(lambda k: lax.rng_bit_generator(k, (5,), dtype), 1)(KEYS.T)
    assert_same(keys, NEXT_KEYS)
    assert_same(bits, WORDS.astype(dtype))


def test_wide_keys_and_wide_bits_pair_the_words():
    with enable_x64():
        key, bits = lax.rng_bit_generator(KEYS[1].view("uint64"), (1, 2), "uint64")
    assert key.tolist() == np.uint32([1, 2, 4, 4]).view("uint64").tolist()
    assert_same(bits, WORDS[1:2, :4].view("uint64"))


def test_no_bits_leave_the_key_alone():
    key, bits = lax.rng_bit_generator(KEYS[1], (0, 2))
    assert_same(key, KEYS[1])
    assert bits.shape == (0, 2)


@pytest.mark.parametrize("dtype", ["float32", ml_dtypes.bfloat16, "int8"])
def test_uniform_numbers_fill_the_interval_and_never_repeat(dtype):
    low, high = np.array([-3, 5]).astype(dtype)
    draw = jax.jit(lambda: [lax.rng_uniform(low, high, (8000,)) for _ in range(2)])
    samples = np.array(draw() + draw())
    assert samples.dtype == dtype
    assert len({row.tobytes() for row in samples}) == 4
    counts = np.bincount(np.floor(samples.astype(float).ravel() + 3).astype(int))
    np.testing.assert_allclose(counts, np.full(8, 4000), 0.1)


def test_misuse_is_refused():
    with pytest.raises(TypeError, match="needs a key"):
        lax.rng_bit_generator(KEYS[0, :2], ())
    with pytest.raises(TypeError, match="dtype float32"):
        lax.rng_bit_generator(KEYS[0], (), "float32")
    with pytest.raises(NotImplementedError, match="only Philox"):
        lax.rng_bit_generator(KEYS[0], (), algorithm=lax.RandomAlgorithm.RNG_THREE_FRY)
    with pytest.raises(ValueError, match="one dtype"):
        lax.rng_uniform(0, 1.0, ())
