"""The ops whose indices are operands.

A window that is read out of bounds is moved until it fits, and so is the one that
`dynamic_update_slice` writes. `scatter` drops a window that does not fit, as a whole.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jaxlib.interpreter.combiner import Combiner
from jaxlib.ir import types
from jaxlib.ir.ops.definition import other_dimensions

Ints = tuple[int, ...]


def _window(
    x: np.ndarray, starts: Sequence[np.ndarray], sizes: Ints
) -> tuple[slice, ...]:
    slices = []
    for start, size, limit in zip(starts, sizes, x.shape):
        begin = min(max(int(start), 0), limit - size)
        slices.append(slice(begin, begin + size))
    return tuple(slices)


def _dynamic_slice(x: np.ndarray, *starts: np.ndarray, slice_sizes: Ints) -> np.ndarray:
    return x[_window(x, starts, slice_sizes)]


def _dynamic_update_slice(
    x: np.ndarray, update: np.ndarray, *starts: np.ndarray
) -> np.ndarray:
    result = x.copy()
    result[_window(x, starts, update.shape)] = update
    return result


def _window_starts(
    indices: np.ndarray, vector_dim: int, index_map: Ints, rank: int
) -> np.ndarray:
    """Returns int64 starts, with a last dimension that covers all `rank` dimensions."""
    if indices.dtype == types.UINT64:
        indices = np.minimum(indices, np.iinfo(np.int64).max)
    if vector_dim == indices.ndim:
        indices = np.expand_dims(indices, -1)
    vectors = np.moveaxis(indices, vector_dim, -1)
    starts = np.zeros((*vectors.shape[:-1], rank), np.int64)
    starts[..., list(index_map)] = vectors
    return starts


def _flat_positions(
    shape: Ints, starts: np.ndarray, sizes: Sequence[int]
) -> np.ndarray:
    """Returns the row-major position of each element of each window: a row a window."""
    strides = [math.prod(shape[d + 1 :]) for d in range(len(shape))]
    offsets = np.zeros(1, np.int64)
    for size, stride in zip(sizes, strides):
        offsets = np.add.outer(offsets, np.arange(size) * stride).ravel()
    return np.add.outer(np.ravel(starts @ np.array(strides, np.int64)), offsets)


def _gather(
    x: np.ndarray,
    indices: np.ndarray,
    *,
    offset_dims: Ints,
    collapsed_slice_dims: Ints,
    start_index_map: Ints,
    index_vector_dim: int,
    slice_sizes: Ints,
) -> np.ndarray:
    starts = _window_starts(indices, index_vector_dim, start_index_map, x.ndim)
    last_starts = np.array(x.shape, np.int64) - np.array(slice_sizes, np.int64)
    positions = _flat_positions(x.shape, np.clip(starts, 0, last_starts), slice_sizes)
    batch = starts.shape[:-1]
    window = [slice_sizes[d] for d in other_dimensions(x.ndim, collapsed_slice_dims)]
    windows = x.ravel()[positions].reshape((*batch, *window))
    return np.moveaxis(windows, range(len(batch), windows.ndim), offset_dims)


def _scatter(
    x: np.ndarray,
    indices: np.ndarray,
    updates: np.ndarray,
    *,
    regions: Sequence[Combiner],
    update_window_dims: Ints,
    inserted_window_dims: Ints,
    scatter_dims_to_operand_dims: Ints,
    index_vector_dim: int,
) -> np.ndarray:
    sizes = np.ones(x.ndim, np.int64)
    for d, u in zip(other_dimensions(x.ndim, inserted_window_dims), update_window_dims):
        sizes[d] = updates.shape[u]
    starts = _window_starts(
        indices, index_vector_dim, scatter_dims_to_operand_dims, x.ndim
    )
    last_starts = np.array(x.shape, np.int64) - sizes
    fits = ((starts >= 0) & (starts <= last_starts)).all(axis=-1)
    positions = _flat_positions(x.shape, starts[fits], sizes.tolist()).ravel()
    batch_dims = other_dimensions(updates.ndim, update_window_dims)
    values = updates.transpose(batch_dims + update_window_dims)[fits].ravel()
    result = x.flatten()
    _combine_at(result, positions, values, regions[0])
    return result.reshape(x.shape)


def _combine_at(
    result: np.ndarray, positions: np.ndarray, values: np.ndarray, combiner: Combiner
) -> None:
    """Combines `values` into `result` as if one by one, in order."""
    if combiner.monoid in ("add", "multiply"):
        ufunc = np.add if combiner.monoid == "add" else np.multiply
        ufunc.at(result, positions, values)
        return
    order = np.argsort(positions, kind="stable")
    positions, values = positions[order], values[order]
    # How many earlier values go to the same position.
    turns = np.arange(len(positions)) - np.searchsorted(positions, positions)
    if combiner.monoid or combiner.overwrites:
        # These are exactly associative, so neighbours can be merged first.
        while turns.any():
            odd, even = np.flatnonzero(turns % 2), np.flatnonzero(turns % 2 == 0)
            (values[odd - 1],) = combiner.apply([values[odd - 1], values[odd]])
            positions, values, turns = positions[even], values[even], turns[even] // 2
    by_turn = np.argsort(turns, kind="stable")
    for chosen in np.split(by_turn, np.cumsum(np.bincount(turns))[:-1]):
        targets = positions[chosen]
        (result[targets],) = combiner.apply([result[targets], values[chosen]])


KERNELS: Mapping[str, Callable[..., np.ndarray]] = {
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
    "scatter": _scatter,
}
