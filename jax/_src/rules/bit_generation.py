"""Rules for `lax/bit_generation.py`.

The generator is Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random
numbers: as easy as 1, 2, 3" (2011). A key's first 64 bits are the cipher's key. Its
last 64 bits, with the first above them, are the counter.
"""

import math
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from jax._src.interpreters import batching, lowering
from jax._src.lax import families
from jax._src.lax.bit_generation import rng_bit_generator_p, rng_uniform_p
from jax._src.lax.families import INTEGER, Axes
from jax._src.lib import ir
from jax._src.rules import emitting, mapping
from jax._src.rules.emitting import converted, filled, filled_like
from jax._src.tracing.avals import ShapedArray

_WORD, _PAIR = np.dtype(np.uint32), np.dtype(np.uint64)
_MULTIPLIERS = (0xD2511F53, 0xCD9E8D57)
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)
_ROUNDS = 10


def _apply(builder: ir.Builder, op: str, x: ir.Value, y: Any) -> ir.Value:
    return builder.op(op, x, filled_like(builder, y, x))


def _halves(builder: ir.Builder, pair: ir.Value) -> list[ir.Value]:
    """The low and the high word."""
    high = _apply(builder, "shift_right_logical", pair, 32)
    return [converted(builder, x, _WORD) for x in (pair, high)]


def _philox(
    builder: ir.Builder, key: Sequence[ir.Value], block: Sequence[ir.Value]
) -> Sequence[ir.Value]:
    for _ in range(_ROUNDS):
        (low0, high0), (low2, high2) = (
            _halves(
                builder, _apply(builder, "multiply", converted(builder, x, _PAIR), m)
            )
            for x, m in zip(block[::2], _MULTIPLIERS)
        )
        first, third = (
            builder.op("xor", builder.op("xor", high, x), k)
            for high, x, k in zip((high2, high0), block[1::2], key)
        )
        block = [first, low2, third, low0]
        key = [_apply(builder, "add", k, step) for k, step in zip(key, _KEY_STEPS)]
    return block


def _columns(builder: ir.Builder, x: ir.Value, start: int, stop: int) -> ir.Value:
    rows = x.type.shape[0]
    return builder.op(
        "slice", x, start_indices=(0, start), limit_indices=(rows, stop), strides=(1, 1)
    )


def _generate(
    builder: ir.Builder, key: ir.Value, shape: Axes, dtype: np.dtype
) -> list[ir.Value]:
    """The next keys, and an array of `shape` for each key."""
    batch = key.type.shape[:-1]
    rows = math.prod(batch)
    is_wide = dtype == _PAIR
    count = math.prod(shape) * (2 if is_wide else 1)
    blocks = -(-count // 4)

    def reshaped(x: ir.Value, *sizes: int) -> ir.Value:
        return builder.op("reshape", x, shape=sizes)

    def joined(words: ir.Value, pairs: int) -> ir.Value:
        words = reshaped(words, rows, pairs, 2)
        return builder.op("bitcast_convert", words, dtype=_PAIR)

    state = joined(key, 2) if key.type.dtype == _WORD else reshaped(key, rows, 2)
    seed, start = (_columns(builder, state, i, i + 1) for i in (0, 1))
    end = _apply(builder, "add", start, blocks)
    state = builder.op("concatenate", seed, end, dimension=1)
    if key.type.dtype == _WORD:
        state = builder.op("bitcast_convert", state, dtype=_WORD)

    grid = (rows, blocks)
    seed, start = (emitting.stretch(builder, x, grid) for x in (seed, start))
    offset = builder.op("iota", shape=grid, dtype=_PAIR, iota_dimension=1)
    low = builder.op("add", start, offset)
    carry = converted(builder, emitting.compare(builder, low, "LT", start), _PAIR)
    counter = _halves(builder, low) + _halves(builder, builder.op("add", seed, carry))
    lanes = _philox(builder, _halves(builder, seed), counter)
    lanes = [reshaped(lane, *grid, 1) for lane in lanes]
    words = reshaped(builder.op("concatenate", *lanes, dimension=2), rows, 4 * blocks)
    words = _columns(builder, words, 0, count)
    bits = joined(words, count // 2) if is_wide else converted(builder, words, dtype)
    return [reshaped(state, *key.type.shape), reshaped(bits, *batch, *shape)]


lowering.register_lowering(
    rng_bit_generator_p,
    lambda ctx, key, *, shape, dtype: _generate(ctx.builder, key, shape, dtype),
)


@mapping.batches_unary(rng_bit_generator_p)
def _batch(key: Any, dim: int, **params: Any) -> tuple[list[Any], list[int]]:
    return rng_bit_generator_p.bind(batching.moveaxis(key, dim, 0), **params), [0, 0]


@emitting.lowers(rng_uniform_p)
def _lower_uniform(
    builder: ir.Builder, out: ShapedArray, a: ir.Value, b: ir.Value, *, shape: Axes
) -> ir.Value:
    (ticket,) = builder.multi_op(
        "custom_call",
        call_target_name="jaxlib_next_ticket",
        result_types=(ir.TensorType((1,), _PAIR),),
        has_side_effect=True,
        backend_config=b"",
    )
    key = builder.op(
        "concatenate", ticket, filled(builder, 0, _PAIR, (1,)), dimension=0
    )
    _, bits = _generate(builder, key, shape, _PAIR)
    is_integer = families.is_kind(out.dtype, INTEGER)
    wide = _PAIR if is_integer else np.dtype(np.float64)
    a, b = (emitting.stretch(builder, x, shape) for x in (a, b))
    low, high = (converted(builder, x, wide) for x in (a, b))
    span = builder.op("subtract", high, low)
    if is_integer:
        offset = builder.op("remainder", bits, span)
    else:
        digits = ml_dtypes.finfo(out.dtype).nmant + 1
        steps = _apply(builder, "shift_right_logical", bits, 64 - digits)
        unit = _apply(builder, "multiply", converted(builder, steps, wide), 0.5**digits)
        offset = builder.op("multiply", unit, span)
    value = converted(builder, builder.op("add", low, offset), out.dtype)
    # Rounding can reach `b`, which the interval leaves out.
    return builder.op("select", emitting.compare(builder, value, "LT", b), value, a)
