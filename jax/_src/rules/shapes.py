"""Rules for `lax/shapes.py`."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jax._src.interpreters import batching
from jax._src.interpreters.ad import is_undefined_primal
from jax._src.lax import comparison, creation, families, reductions, shapes, slicing
from jax._src.lax.families import Axes
from jax._src.lax.shapes import (
    PaddingConfig,
    broadcast_in_dim_p,
    concatenate_p,
    pad_p,
    reshape_p,
    rev_p,
    squeeze_p,
    transpose_p,
)
from jax._src.lib import ir
from jax._src.rules import derivatives, mapping
from jax._src.rules.derivatives import transposes
from jax._src.rules.emitting import lowers
from jax._src.rules.mapping import Dims, batches, batches_unary, insert, skip
from jax._src.tracing.avals import ShapedArray, get_aval

derivatives.define_linear(
    broadcast_in_dim_p, reshape_p, squeeze_p, transpose_p, rev_p, concatenate_p, pad_p
)


def unpermute(x: Any, permutation: Sequence[int]) -> Any:
    """Undoes `transpose(x, permutation)`."""
    return shapes.transpose(
        x, sorted(range(len(permutation)), key=permutation.__getitem__)
    )


# broadcast_in_dim

lowers(broadcast_in_dim_p)(
    lambda builder, out, x, **params: builder.op("broadcast_in_dim", x, **params)
)


@transposes(broadcast_in_dim_p)
def _transpose_broadcast(
    ct: Any, x: Any, *, shape: Axes, broadcast_dimensions: Axes
) -> list[Any]:
    kept = [
        axis
        for axis, size in zip(broadcast_dimensions, x.aval.shape)
        if size == shape[axis]
    ]
    # Reshaping drops axes of size 1 more cheaply than summing does.
    repeated = [
        axis for axis in families.other_axes(len(shape), kept) if shape[axis] != 1
    ]
    return [
        shapes.reshape(
            reductions.reduce_sum(ct, repeated) if repeated else ct, x.aval.shape
        )
    ]


@batches_unary(broadcast_in_dim_p)
def _batch_broadcast(
    x: Any, dim: int, *, shape: Axes, broadcast_dimensions: Axes
) -> tuple[Any, int]:
    target = broadcast_dimensions[dim - 1] + 1 if dim else 0
    axes = insert(skip(broadcast_dimensions, target), dim, target)
    return shapes.broadcast_in_dim(
        x, insert(shape, target, get_aval(x).shape[dim]), axes
    ), target


# reshape and squeeze


@lowers(reshape_p)
def _lower_reshape(
    builder: ir.Builder,
    _: ShapedArray,
    x: ir.Value,
    *,
    new_sizes: Axes,
    dimensions: Axes | None,
) -> ir.Value:
    if dimensions is not None:
        x = builder.op("transpose", x, permutation=dimensions)
    return builder.op("reshape", x, shape=new_sizes)


@transposes(reshape_p)
def _transpose_reshape(
    ct: Any, x: Any, *, new_sizes: Axes, dimensions: Axes | None
) -> list[Any]:
    order = range(x.aval.ndim) if dimensions is None else dimensions
    return [
        unpermute(shapes.reshape(ct, [x.aval.shape[axis] for axis in order]), order)
    ]


@batches_unary(reshape_p)
def _batch_reshape(
    x: Any, dim: int, *, new_sizes: Axes, dimensions: Axes | None
) -> tuple[Any, int]:
    x = batching.moveaxis(x, dim, 0)
    order = None if dimensions is None else (0, *skip(dimensions, 0))
    return shapes.reshape(x, (get_aval(x).shape[0], *new_sizes), order), 0


lowers(squeeze_p)(
    lambda builder, out, x, **_: builder.op("reshape", x, shape=out.shape)
)
transposes(squeeze_p)(lambda ct, x, *, dimensions: [shapes.expand_dims(ct, dimensions)])


@batches_unary(squeeze_p)
def _batch_squeeze(x: Any, dim: int, *, dimensions: Axes) -> tuple[Any, int]:
    return shapes.squeeze(x, skip(dimensions, dim)), dim - sum(
        axis < dim for axis in dimensions
    )


# transpose and rev

lowers(transpose_p)(
    lambda builder, out, x, **params: builder.op("transpose", x, **params)
)
transposes(transpose_p)(lambda ct, x, *, permutation: [unpermute(ct, permutation)])
batches_unary(transpose_p)(
    lambda x, dim, *, permutation: (
        shapes.transpose(x, (dim, *skip(permutation, dim))),
        0,
    )
)

lowers(rev_p)(lambda builder, out, x, **params: builder.op("reverse", x, **params))
transposes(rev_p)(lambda ct, x, *, dimensions: [shapes.rev(ct, dimensions)])
batches_unary(rev_p)(
    lambda x, dim, *, dimensions: (shapes.rev(x, skip(dimensions, dim)), dim)
)


# concatenate

lowers(concatenate_p)(
    lambda builder, out, *parts, **params: builder.op("concatenate", *parts, **params)
)


@transposes(concatenate_p)
def _transpose_concatenate(ct: Any, *parts: Any, dimension: int) -> list[Any]:
    sizes = (derivatives.operand_aval(part).shape[dimension] for part in parts)
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [
        slicing.slice_in_dim(ct, start, limit, axis=dimension)
        if is_undefined_primal(part)
        else None
        for part, (start, limit) in zip(parts, bounds)
    ]


@batches(concatenate_p)
def _batch_concatenate(
    args: Sequence[Any], dims: Dims, *, dimension: int
) -> tuple[Any, int]:
    return shapes.concatenate(mapping.all_to_front(args, dims), dimension + 1), 0


# pad


@lowers(pad_p)
def _lower_pad(
    builder: ir.Builder,
    _: ShapedArray,
    x: ir.Value,
    value: ir.Value,
    *,
    padding_config: PaddingConfig,
) -> ir.Value:
    low, high, interior = (
        tuple(entry[i] for entry in padding_config) for i in range(3)
    )
    return builder.op(
        "pad",
        x,
        value,
        edge_padding_low=low,
        edge_padding_high=high,
        interior_padding=interior,
    )


def _is_padding(shape: Axes, config: PaddingConfig) -> Any:
    return shapes.pad(creation.full(shape, False), np.True_, config)


@transposes(pad_p)
def _transpose_pad(
    ct: Any, x: Any, value: Any, *, padding_config: PaddingConfig
) -> list[Any]:
    shape = derivatives.operand_aval(x).shape
    x_ct = value_ct = None
    if is_undefined_primal(x):
        inner = shapes.pad(
            ct,
            creation.scalar_like(ct, 0),
            [(-low, -high, 0) for low, high, _ in padding_config],
        )
        strides = [interior + 1 for _, _, interior in padding_config]
        x_ct = slicing.slice(inner, [0] * len(shape), get_aval(inner).shape, strides)
    if is_undefined_primal(value):
        padding = derivatives.masked(_is_padding(shape, padding_config), ct)
        value_ct = reductions.reduce_sum(padding, range(len(shape)))
    return [x_ct, value_ct]


@batches(pad_p)
def _batch_pad(
    args: Sequence[Any], dims: Dims, *, padding_config: PaddingConfig
) -> tuple[Any, int]:
    (x, value), (dim, value_dim) = args, dims
    if dim is not None and value_dim is None:
        return shapes.pad(x, value, insert(padding_config, dim, (0, 0, 0))), dim
    x, value = mapping.all_to_front(args, dims)
    config = ((0, 0, 0), *padding_config)
    padded = shapes.pad(x, creation.scalar_like(x, 0), config)
    values = shapes.broadcast_in_dim(value, get_aval(padded).shape, (0,))
    return comparison.select(_is_padding(get_aval(x).shape, config), values, padded), 0
