"""Rules for `lax/gathering.py`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jax._src import dtypes
from jax._src.interpreters import batching
from jax._src.lax import creation, families, keys, scattering, shapes, slicing
from jax._src.lax.families import Axes
from jax._src.lax.gathering import GatherDimensionNumbers, GatherScatterMode, gather_p
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.rules.mapping import Dims, skip
from jax._src.tracing.avals import ShapedArray, get_aval


def _gather_partial(
    t: Any, out: Any, x: Any, indices: Any, *, fill_value: Any, **params: Any
) -> Any:
    return gather_p.bind(
        t, indices, fill_value=None if fill_value is None else 0, **params
    )


derivatives.define_partials(gather_p, _gather_partial)


@derivatives.transposes(gather_p)
def _transpose_gather(
    ct: Any,
    x: Any,
    indices: Any,
    *,
    dimension_numbers: GatherDimensionNumbers,
    slice_sizes: Axes,
    fill_value: Any,
    **params: Any,
) -> list[Any]:
    derivatives.require_known("gather", indices)
    numbers = scattering.ScatterDimensionNumbers(*dimension_numbers)
    return [
        scattering.scatter_add(
            creation.zeros_like_aval(x.aval), indices, ct, numbers, **params
        )
    ]


def with_batch_coordinate(indices: Any) -> Any:
    """`indices`, mapped along axis 0, with the position on that axis prepended."""
    indices = slicing.widen_indices(indices)
    aval = get_aval(indices)
    positions = creation.iota_p.bind(
        dtype=aval.dtype, shape=(*aval.shape[:-1], 1), dimension=0
    )
    return shapes.concatenate([positions, indices], aval.ndim - 1)


@mapping.batches(gather_p)
def batch_gather(
    args: Sequence[Any],
    dims: Dims,
    *,
    dimension_numbers: GatherDimensionNumbers,
    slice_sizes: Axes,
    **params: Any,
) -> tuple[Any, int]:
    """The batching rule of `gather`."""
    (x, indices), (x_dim, indices_dim) = args, dims
    offset, collapsed, indexed = dimension_numbers
    size = batching.batch_size(args, dims)
    offset = skip(offset, 0)
    if indices_dim is not None:
        indices = batching.moveaxis(indices, indices_dim, 0)
    if x_dim is None:
        # Different members of the batch may well read the same elements.
        params |= {"unique_indices": False, "indices_are_sorted": False}
    else:
        x = batching.moveaxis(x, x_dim, 0)
        collapsed, indexed = skip(collapsed, 0), skip(indexed, 0)
        if indices_dim is None:
            offset, slice_sizes = (0, *offset), (size, *slice_sizes)
        else:
            if size == 0:  # A block must fit in the operand even if none is read.
                x = creation.full_like(x, 0, shape=(1, *get_aval(x).shape[1:]))
            indices = with_batch_coordinate(indices)
            collapsed, indexed, slice_sizes = (
                (0, *collapsed),
                (0, *indexed),
                (1, *slice_sizes),
            )
    numbers = GatherDimensionNumbers(offset, collapsed, indexed)
    return gather_p.bind(
        x, indices, dimension_numbers=numbers, slice_sizes=slice_sizes, **params
    ), 0


def clip_indices(
    builder: ir.Builder, indices: ir.Value, shape: Axes, block: Axes, indexed: Axes
) -> ir.Value:
    """`indices` moved so that each `block` fits in an operand of `shape`."""
    dtype, rank = indices.type.dtype, len(indices.type.shape)
    last_starts = [
        min(max(shape[axis] - block[axis], 0), np.iinfo(dtype).max) for axis in indexed
    ]
    high = builder.op(
        "broadcast_in_dim",
        builder.constant(np.array(last_starts, dtype)),
        shape=indices.type.shape,
        broadcast_dimensions=(rank - 1,),
    )
    return builder.op("clamp", emitting.filled(builder, 0, dtype), indices, high)


def _stored_fill(fill_value: Any, dtype: Any) -> Any:
    if isinstance(dtype, dtypes.ExtendedDType):
        return np.full(keys.words_per_key(dtype), fill_value, keys.WORD).view(
            dtype.storage
        )[0]
    return fill_value


@emitting.lowers(gather_p)
def _lower_gather(
    builder: ir.Builder,
    out: ShapedArray,
    x: ir.Value,
    indices: ir.Value,
    *,
    dimension_numbers: GatherDimensionNumbers,
    slice_sizes: Axes,
    mode: GatherScatterMode,
    fill_value: Any,
    **_: Any,
) -> ir.Value:
    last = len(indices.type.shape) - 1
    # The IR's gather clips, which serves every mode.
    blocks = builder.op(
        "gather",
        x,
        indices,
        index_vector_dim=last,
        slice_sizes=slice_sizes,
        **dimension_numbers._asdict(),
    )
    if mode is not GatherScatterMode.FILL_OR_DROP:
        return blocks
    clipped = clip_indices(
        builder, indices, x.type.shape, slice_sizes, dimension_numbers.start_index_map
    )
    unmoved = emitting.compare(builder, clipped, "EQ", indices)
    if indices.type.shape[last] == 1:
        inside = builder.op("reshape", unmoved, shape=indices.type.shape[:last])
    else:
        inside = emitting.reduce(builder, "and", unmoved, True, (last,))
    block_axes = families.other_axes(out.ndim, dimension_numbers.offset_dims)
    inside = builder.op(
        "broadcast_in_dim", inside, shape=out.shape, broadcast_dimensions=block_axes
    )
    fill = emitting.filled_like(builder, _stored_fill(fill_value, out.dtype), blocks)
    return builder.op("select", inside, blocks, fill)
