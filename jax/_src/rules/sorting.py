"""Rules for `lax/sorting.py`.

Keys become unsigned integers of the same order, in ops that fuse with what made them.
The runtime's radix sort then gives positions, and each result is a gather.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jax._src.interpreters import ad, batching, lowering
from jax._src.lax import creation, families, gathering, shapes
from jax._src.lax.families import BOOLEAN, COMPLEX, FLOAT, SIGNED
from jax._src.lax.sorting import POSITION, sort_p, top_k_p
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.rules.mapping import Dims
from jax._src.tracing.avals import ShapedArray, get_aval


def _take_along(x: Any, positions: Any, *, axis: int) -> Any:
    """The elements of `x` at `positions`, which are distinct within each line."""
    shape = get_aval(positions).shape
    if 0 in shape:
        return creation.full_like(x, 0, shape=shape)
    axes = tuple(range(len(shape)))
    coordinates = [
        shapes.expand_dims(positions, (len(shape),))
        if a == axis
        else creation.broadcasted_iota(POSITION, (*shape, 1), a)
        for a in axes
    ]
    return gathering.gather(
        x,
        shapes.concatenate(coordinates, len(shape)),
        gathering.GatherDimensionNumbers((), axes, axes),
        (1,) * len(shape),
        unique_indices=True,
    )


def _no_tangent(out: Any) -> Any:
    return ad.Zero(get_aval(out).at_least_vspace())


def _moved_tangent(tangent: Any, out: Any, positions: Any, axis: int) -> Any:
    if derivatives.is_zero(tangent) or not get_aval(out).size:
        return _no_tangent(out)
    return _take_along(tangent, positions, axis=axis)


def _sort_jvp(
    primals: Sequence[Any], tangents: Sequence[Any], *, dimension: int, **params: Any
) -> tuple[list[Any], list[Any]]:
    places = creation.broadcasted_iota(POSITION, get_aval(primals[0]).shape, dimension)
    *outs, positions = sort_p.bind(*primals, places, dimension=dimension, **params)
    return outs, [
        _moved_tangent(tangent, out, positions, dimension)
        for tangent, out in zip(tangents, outs)
    ]


def _top_k_jvp(
    primals: Sequence[Any], tangents: Sequence[Any], *, k: int
) -> tuple[list[Any], list[Any]]:
    values, positions = top_k_p.bind(*primals, k=k)
    moved = _moved_tangent(tangents[0], values, positions, get_aval(values).ndim - 1)
    return [values, positions], [moved, _no_tangent(positions)]


ad.primitive_jvps[sort_p] = _sort_jvp
ad.primitive_jvps[top_k_p] = _top_k_jvp


@mapping.batches(sort_p)
def _batch_sort(
    args: Sequence[Any], dims: Dims, *, dimension: int, **params: Any
) -> tuple[list[Any], list[int]]:
    operands = mapping.all_to_front(args, dims)
    return sort_p.bind(*operands, dimension=dimension + 1, **params), [0] * len(args)


@mapping.batches_unary(top_k_p)
def _batch_top_k(x: Any, dim: int, *, k: int) -> tuple[list[Any], list[int]]:
    return top_k_p.bind(batching.moveaxis(x, dim, 0), k=k), [0, 0]


def _ranks(builder: ir.Builder, x: ir.Value, *, total: bool) -> list[ir.Value]:
    """Unsigned arrays whose lexicographic order is the order of `x`.

    In the `total` order floats tie only if their bits do. In the other, the zeros tie,
    and every NaN ranks highest.
    """
    dtype = x.type.dtype
    if families.is_kind(dtype, COMPLEX):
        parts = builder.op("real", x), builder.op("imag", x)
        return [rank for part in parts for rank in _ranks(builder, part, total=total)]
    word = np.dtype(f"u{dtype.itemsize}")
    if families.is_kind(dtype, BOOLEAN):
        return [emitting.converted(builder, x, word)]
    if dtype == word:
        return [x]
    bits = builder.op("bitcast_convert", x, dtype=word)
    filled = functools.partial(emitting.filled_like, builder, like=bits)
    highest = np.iinfo(word).max
    sign = filled(highest // 2 + 1)
    flipped = builder.op("xor", bits, sign)
    if families.is_kind(dtype, SIGNED):
        return [flipped]
    assert families.is_kind(dtype, FLOAT), dtype
    negative = emitting.compare(builder, bits, "GE", sign)
    mirrored = builder.op("not", bits)
    if total:
        return [builder.op("select", negative, mirrored, flipped)]
    # One step up takes -0 to the rank of +0.
    mirrored = builder.op("add", mirrored, filled(1))
    rank = builder.op("select", negative, mirrored, flipped)
    is_nan = emitting.compare(builder, x, "NE", x)
    return [builder.op("select", is_nan, filled(highest), rank)]


def _least_positions(
    builder: ir.Builder, ranks: Sequence[ir.Value], axis: int, count: int
) -> ir.Value:
    """Where the `count` least elements along `axis` are; see jaxlib/kernels/sort.h."""
    swap = list(range(len(ranks[0].type.shape)))
    swap[axis], swap[-1] = swap[-1], swap[axis]

    def swapped(x: ir.Value) -> ir.Value:
        if axis == len(swap) - 1:
            return x
        return builder.op("transpose", x, permutation=tuple(swap))

    keys = [swapped(rank) for rank in ranks]
    *rows, length = keys[0].type.shape
    sizes = [math.prod(rows), length, count, *(k.type.dtype.itemsize for k in keys)]
    (positions,) = builder.multi_op(
        "custom_call",
        *keys,
        call_target_name="jaxlib_sort",
        result_types=(ir.TensorType((*rows, count), POSITION),),
        has_side_effect=False,
        backend_config=np.array(sizes, np.int64).tobytes(),
    )
    return swapped(positions)


def _emit_take(
    ctx: lowering.LoweringRuleContext, x: ir.Value, positions: ir.Value, axis: int
) -> ir.Value:
    avals = [ShapedArray(v.type.shape, v.type.dtype) for v in (x, positions)]
    take = lowering.lower_fun(_take_along, multiple_results=False)
    return take(ctx.replace(avals_in=avals), x, positions, axis=axis)[0]


def _lower_sort(
    ctx: lowering.LoweringRuleContext,
    *operands: ir.Value,
    dimension: int,
    is_stable: bool,
    num_keys: int,
) -> list[ir.Value]:
    shape = operands[0].type.shape
    if 0 in shape or shape[dimension] == 1:
        return list(operands)
    ranks = [
        rank
        for key in operands[:num_keys]
        for rank in _ranks(ctx.builder, key, total=False)
    ]
    positions = _least_positions(ctx.builder, ranks, dimension, shape[dimension])
    return [_emit_take(ctx, x, positions, dimension) for x in operands]


def _lower_top_k(
    ctx: lowering.LoweringRuleContext, x: ir.Value, *, k: int
) -> list[ir.Value]:
    builder, axis = ctx.builder, len(x.type.shape) - 1
    if not ctx.avals_out[0].size:
        return [emitting.filled(builder, 0, a.dtype, a.shape) for a in ctx.avals_out]
    (rank,) = _ranks(builder, x, total=True)
    positions = _least_positions(builder, [builder.op("not", rank)], axis, k)
    return [_emit_take(ctx, x, positions, axis), positions]


lowering.register_lowering(sort_p, _lower_sort)
lowering.register_lowering(top_k_p, _lower_top_k)
