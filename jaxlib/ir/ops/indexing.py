"""Type rules of the ops whose indices are operands."""

from collections.abc import Sequence

from jaxlib.ir import types
from jaxlib.ir.errors import IrError
from jaxlib.ir.graph import Region
from jaxlib.ir.ops.attributes import integer, integers
from jaxlib.ir.ops.definition import (
    OpDefinition,
    check_combiner,
    check_dimensions,
    check_dtype,
    check_lengths,
    check_same_dtype,
    describe,
    other_dimensions,
)
from jaxlib.ir.types import TensorType

Ints = tuple[int, ...]


def _check_starts(x: TensorType, starts: Sequence[TensorType]) -> None:
    check_lengths(x, start_indices=starts)
    for start in starts:
        check_dtype(start.dtype, types.INTEGERS, "indices")
        if start.shape or start != starts[0]:
            raise IrError(
                "start indices must be scalars of one dtype, but are "
                f"{describe(starts)}"
            )


def _check_window(x: TensorType, name: str, sizes: Ints) -> None:
    check_lengths(x, **{name: sizes})
    if not all(0 <= size <= limit for size, limit in zip(sizes, x.shape)):
        raise IrError(f"{name} {sizes} does not fit in {x}")


def _check_increasing(name: str, dimensions: Ints, rank: int) -> None:
    check_dimensions(name, dimensions, rank)
    if list(dimensions) != sorted(dimensions):
        raise IrError(f"{name} {dimensions} must be in increasing order")


def _batch_shape(
    x: TensorType, indices: TensorType, vector_dim: int, name: str, index_map: Ints
) -> Ints:
    """Checks a tensor of index vectors into `x`, and returns how they are arranged."""
    check_dtype(indices.dtype, types.INTEGERS, "indices")
    if not 0 <= vector_dim <= indices.rank:
        raise IrError(f"index_vector_dim {vector_dim} is out of range for {indices}")
    check_dimensions(name, index_map, x.rank)
    length = indices.shape[vector_dim] if vector_dim < indices.rank else 1
    if length != len(index_map):
        raise IrError(
            f"{name} {index_map} does not match index vectors of length {length}"
        )
    return indices.shape[:vector_dim] + indices.shape[vector_dim + 1 :]


def _dynamic_slice(x: TensorType, *starts: TensorType, slice_sizes: Ints) -> TensorType:
    _check_starts(x, starts)
    _check_window(x, "slice_sizes", slice_sizes)
    return TensorType(slice_sizes, x.dtype)


def _dynamic_update_slice(
    x: TensorType, update: TensorType, *starts: TensorType
) -> TensorType:
    check_same_dtype(x, update)
    _check_starts(x, starts)
    _check_window(x, "the update's shape", update.shape)
    return x


def _gather(
    x: TensorType,
    indices: TensorType,
    *,
    offset_dims: Ints,
    collapsed_slice_dims: Ints,
    start_index_map: Ints,
    index_vector_dim: int,
    slice_sizes: Ints,
) -> TensorType:
    batch = _batch_shape(
        x, indices, index_vector_dim, "start_index_map", start_index_map
    )
    _check_window(x, "slice_sizes", slice_sizes)
    _check_increasing("collapsed_slice_dims", collapsed_slice_dims, x.rank)
    _check_increasing("offset_dims", offset_dims, len(batch) + len(offset_dims))
    kept = other_dimensions(x.rank, collapsed_slice_dims)
    if len(kept) != len(offset_dims):
        raise IrError(
            f"offset_dims {offset_dims} and collapsed_slice_dims "
            f"{collapsed_slice_dims} together need one entry for each dimension of {x}"
        )
    shape = list(batch)
    for result_dim, operand_dim in zip(offset_dims, kept):
        shape.insert(result_dim, slice_sizes[operand_dim])
    result = TensorType(shape, x.dtype)
    # StableHLO lets an empty slice be collapsed, but gives its elements no value.
    allowed = (1,) if result.size else (0, 1)
    if any(slice_sizes[d] not in allowed for d in collapsed_slice_dims):
        raise IrError(
            f"slice_sizes {slice_sizes} must be 1 in collapsed_slice_dims "
            f"{collapsed_slice_dims}"
        )
    return result


def _scatter(
    x: TensorType,
    indices: TensorType,
    updates: TensorType,
    *,
    regions: Sequence[Region],
    update_window_dims: Ints,
    inserted_window_dims: Ints,
    scatter_dims_to_operand_dims: Ints,
    index_vector_dim: int,
) -> TensorType:
    check_same_dtype(x, updates)
    check_combiner(regions[0], [x.dtype])
    batch = _batch_shape(
        x,
        indices,
        index_vector_dim,
        "scatter_dims_to_operand_dims",
        scatter_dims_to_operand_dims,
    )
    _check_increasing("update_window_dims", update_window_dims, updates.rank)
    _check_increasing("inserted_window_dims", inserted_window_dims, x.rank)
    kept = other_dimensions(x.rank, inserted_window_dims)
    if len(kept) != len(update_window_dims):
        raise IrError(
            f"update_window_dims {update_window_dims} and inserted_window_dims "
            f"{inserted_window_dims} together need one entry for each dimension of {x}"
        )
    scattered = other_dimensions(updates.rank, update_window_dims)
    if tuple(updates.shape[d] for d in scattered) != batch:
        raise IrError(
            f"outside update_window_dims {update_window_dims}, the updates {updates} "
            f"must have the shape {batch} of the index vectors"
        )
    if any(updates.shape[u] > x.shape[d] for u, d in zip(update_window_dims, kept)):
        raise IrError(f"the windows of the updates {updates} do not fit in {x}")
    return x


DEFINITIONS: tuple[OpDefinition, ...] = (
    OpDefinition(
        "dynamic_slice", _dynamic_slice, 1, {"slice_sizes": integers}, variadic=True
    ),
    OpDefinition("dynamic_update_slice", _dynamic_update_slice, 2, variadic=True),
    OpDefinition(
        "gather",
        _gather,
        2,
        {
            "offset_dims": integers,
            "collapsed_slice_dims": integers,
            "start_index_map": integers,
            "index_vector_dim": integer,
            "slice_sizes": integers,
        },
    ),
    OpDefinition(
        "scatter",
        _scatter,
        3,
        {
            "update_window_dims": integers,
            "inserted_window_dims": integers,
            "scatter_dims_to_operand_dims": integers,
            "index_vector_dim": integer,
        },
        region_count=1,
    ),
)
