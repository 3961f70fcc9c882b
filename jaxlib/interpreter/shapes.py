"""The ops that make tensors, or rearrange them in a fixed way. Results may be views."""

from collections.abc import Callable, Mapping

import numpy as np

from jaxlib.interpreter import conversion

Ints = tuple[int, ...]


def _constant(*, value: np.ndarray) -> np.ndarray:
    return value


def _iota(*, shape: Ints, dtype: np.dtype, iota_dimension: int) -> np.ndarray:
    line = conversion.convert(np.arange(shape[iota_dimension]), dtype=dtype)
    return _broadcast_in_dim(line, shape=shape, broadcast_dimensions=(iota_dimension,))


def _broadcast_in_dim(
    x: np.ndarray, *, shape: Ints, broadcast_dimensions: Ints
) -> np.ndarray:
    ordered = x.transpose(sorted(range(x.ndim), key=broadcast_dimensions.__getitem__))
    added = tuple(d for d in range(len(shape)) if d not in broadcast_dimensions)
    return np.broadcast_to(np.expand_dims(ordered, added), shape)


def _reshape(x: np.ndarray, *, shape: Ints) -> np.ndarray:
    return x.reshape(shape)


def _transpose(x: np.ndarray, *, permutation: Ints) -> np.ndarray:
    return x.transpose(permutation)


def _reverse(x: np.ndarray, *, dimensions: Ints) -> np.ndarray:
    return np.flip(x, dimensions)


def _slice(
    x: np.ndarray, *, start_indices: Ints, limit_indices: Ints, strides: Ints
) -> np.ndarray:
    return x[tuple(map(slice, start_indices, limit_indices, strides))]


def _concatenate(*pieces: np.ndarray, dimension: int) -> np.ndarray:
    return np.concatenate(pieces, axis=dimension)


def _pad(
    x: np.ndarray,
    padding_value: np.ndarray,
    *,
    edge_padding_low: Ints,
    edge_padding_high: Ints,
    interior_padding: Ints,
) -> np.ndarray:
    shape, sources, targets = [], [], []
    for size, low, high, gap in zip(
        x.shape, edge_padding_low, edge_padding_high, interior_padding
    ):
        length = low + size + max(size - 1, 0) * gap + high
        # Negative padding cuts elements off, so only some of them land in the result.
        positions = low + np.arange(size) * (gap + 1)
        kept = np.flatnonzero((positions >= 0) & (positions < length))
        shape.append(length)
        sources.append(kept)
        targets.append(positions[kept])
    result = np.full(shape, padding_value, x.dtype)
    result[np.ix_(*targets)] = x[np.ix_(*sources)]
    return result


KERNELS: Mapping[str, Callable[..., np.ndarray]] = {
    "broadcast_in_dim": _broadcast_in_dim,
    "concatenate": _concatenate,
    "constant": _constant,
    "iota": _iota,
    "pad": _pad,
    "reshape": _reshape,
    "reverse": _reverse,
    "slice": _slice,
    "transpose": _transpose,
}
