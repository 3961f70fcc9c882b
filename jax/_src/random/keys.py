"""Making and deriving PRNG keys.

A typed key, from `key`, is a scalar of dtype `key<fry>`. A raw key, from `PRNGKey`, is
the same two words as a uint32 vector. Every function takes either, and returns keys of
the kind that it was given.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jax._src import dtypes
from jax._src.higher_order.jit import jit
from jax._src.lax import conversion, families
from jax._src.lax.families import EXTENDED, LOGICAL, Axes
from jax._src.lax.keys import WORD, unwrap, wrap
from jax._src.random import streams
from jax._src.tracing.avals import canonicalize_shape, get_aval
from jax._src.typing import Array, ArrayLike


@dataclasses.dataclass(frozen=True)
class PRNGSpec:
    """Names a generator, for the `impl` arguments."""

    name: str

    def __str__(self) -> str:
        return self.name


class _ThreefryKeyDType(dtypes.ExtendedDType):
    name = "key<fry>"
    type = dtypes.prng_key
    storage = np.dtype(np.uint64)

    def __reduce__(self) -> str:
        return "KEY_DTYPE"  # Copies and pickles keep the one instance.


KEY_DTYPE = _ThreefryKeyDType()
THREEFRY = PRNGSpec("threefry2x32")

Impl = str | PRNGSpec | None


def _check_impl(impl: Impl) -> None:
    if impl in ("rbg", "unsafe_rbg"):
        raise NotImplementedError(
            f'The "{impl}" generator is not supported. Use "threefry2x32".'
        )
    if impl not in (None, THREEFRY, THREEFRY.name):
        raise ValueError(f'Unknown PRNG implementation {impl!r}. Use "threefry2x32".')


def _is_typed(keys: ArrayLike) -> bool:
    """Whether `keys` are typed; anything that is not raw keys either is refused."""
    aval = get_aval(keys)
    if families.is_kind(aval.dtype, EXTENDED):
        return True
    if aval.dtype != WORD or aval.shape[-1:] != (2,):
        raise TypeError(
            "Expected a PRNG key, from jax.random.key or jax.random.PRNGKey, "
            f"got {aval.str_short()}."
        )
    return False


def single_key_data(caller: str, key: Any, error: type[Exception] = TypeError) -> Array:
    """The two words of `key`, which must not be an array of keys."""
    words = key_data(key)
    if words.ndim != 1:
        raise error(
            f"{caller} accepts a single key, but was given a key array of shape "
            f"{words.shape[:-1]}. Use jax.vmap for batching."
        )
    return words


def _like(key: ArrayLike, words: Array) -> Array:
    return wrap(words, KEY_DTYPE) if _is_typed(key) else words


@functools.partial(jit, static_argnums=1, inline=True)
def _seeded(seed: ArrayLike, typed: bool) -> Array:
    aval = get_aval(seed)
    if aval.shape or not families.is_kind(aval.dtype, LOGICAL):
        raise TypeError(
            f"A PRNG seed must be an integer scalar, got {aval.str_short()}. "
            "Use jax.vmap to make many keys."
        )
    words = streams.from_seed(seed)
    return wrap(words, KEY_DTYPE) if typed else words


def _as_array(value: Any) -> Any:
    """A Python int as an int64, whose high bits are dropped unless x64 is on."""
    if type(value) is not int:
        return value
    return np.int64(value).astype(dtypes.canonicalize_dtype(np.int64))


def key(seed: ArrayLike, *, impl: Impl = None) -> Array:
    """The typed key of an integer `seed`. Without x64, only its low 32 bits count."""
    _check_impl(impl)
    return _seeded(_as_array(seed), True)


def PRNGKey(seed: ArrayLike, *, impl: Impl = None) -> Array:
    """The raw key of an integer `seed`: `key_data(key(seed))`."""
    _check_impl(impl)
    return _seeded(_as_array(seed), False)


def key_data(keys: ArrayLike) -> Array:
    """The uint32 words of `keys`, along a last axis of size 2."""
    return unwrap(keys) if _is_typed(keys) else conversion.convert(keys)


def wrap_key_data(key_bits_array: ArrayLike, *, impl: Impl = None) -> Array:
    """The typed keys whose `key_data` is the given array."""
    _check_impl(impl)
    return wrap(key_bits_array, KEY_DTYPE)


def key_impl(keys: ArrayLike) -> PRNGSpec:
    """The generator that `keys` belong to."""
    _is_typed(keys)
    return THREEFRY


@functools.partial(jit, static_argnums=1, inline=True)
def _split(key: ArrayLike, shape: Axes) -> Array:
    return _like(key, streams.split(single_key_data("split", key, ValueError), shape))


def split(key: ArrayLike, num: int | Sequence[int] = 2) -> Array:
    """An array of independent keys; `num` is their number or their shape."""
    return _split(key, canonicalize_shape(num if isinstance(num, Sequence) else (num,)))


@functools.partial(jit, inline=True)
def _fold_in(key: ArrayLike, data: ArrayLike) -> Array:
    if shape := get_aval(data).shape:
        raise TypeError(
            f"fold_in accepts a scalar, got shape {shape}. Use jax.vmap for batching."
        )
    words = single_key_data("fold_in", key, ValueError)
    return _like(key, streams.fold_in(words, conversion.convert(data, WORD)))


def fold_in(key: ArrayLike, data: ArrayLike) -> Array:
    """A key that depends on `key` and on the low 32 bits of the integer `data`."""
    return _fold_in(key, _as_array(data))
