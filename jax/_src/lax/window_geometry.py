"""Where the windows of a convolution or a pooling lie, and how to read them all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jax._src.lax import arithmetic, creation, families, gathering, shapes, slicing
from jax._src.lax.families import Axes
from jax._src.tracing.avals import get_aval
from jax._src.typing import Array

Pads = tuple[tuple[int, int], ...]
Padding = str | Sequence[Sequence[int]]


def dilated(size: int, dilation: int) -> int:
    """The extent of `size` elements that lie `dilation` apart."""
    return max((size - 1) * dilation + 1, 0)


class Window(NamedTuple):
    """The windows along one axis. The operand is dilated first, and then padded."""

    size: int
    stride: int
    padding: tuple[int, int]
    base_dilation: int
    dilation: int

    @property
    def extent(self) -> int:
        return dilated(self.size, self.dilation)

    def count(self, length: int) -> int:
        """How many windows fit on an axis of `length` elements."""
        padded = dilated(length, self.base_dilation) + sum(self.padding)
        if padded <= 0 or padded < self.extent:
            return 0
        return (padded - self.extent) // self.stride + 1

    def transposed_padding(self, length: int) -> tuple[int, int]:
        """Pads the results, spread by `stride`, to have a window for each element."""
        low = self.extent - 1 - self.padding[0]
        needed = dilated(length, self.base_dilation) + self.extent - 1
        return low, needed - low - dilated(self.count(length), self.stride)


def checked_windows(
    name: str,
    rank: int,
    sizes: Axes,
    strides: Axes,
    padding: Pads,
    base_dilation: Axes,
    dilation: Axes,
) -> list[Window]:
    """A `Window` for each of `rank` axes."""
    steps = {
        "window_strides": strides,
        "the operand's dilation": base_dilation,
        "the window's dilation": dilation,
    }
    for what, values in (steps | {"the window": sizes, "padding": padding}).items():
        if len(values) != rank:
            raise TypeError(f"{name} needs {rank} entries in {what}, got {values}.")
    for what, values in steps.items():
        if min(values, default=1) < 1:
            raise TypeError(f"{name} needs {what} to be positive, got {values}.")
    if min(sizes, default=0) < 0:
        raise TypeError(f"{name} cannot have a window of negative size, got {sizes}.")
    return list(map(Window, sizes, strides, padding, base_dilation, dilation))


def ints_or_ones(values: Sequence[int] | None, rank: int) -> Axes:
    """Strides or dilations, which default to 1."""
    return (1,) * rank if values is None else families.as_ints(values)


def padtype_to_pads(
    in_shape: Sequence[int],
    window_shape: Sequence[int],
    window_strides: Sequence[int],
    padding: str,
) -> list[tuple[int, int]]:
    """The `(low, high)` padding of each axis that a name stands for.

    "VALID" is none. "SAME" gives `ceil(size / stride)` windows, and puts an odd element
    at the end; "SAME_LOWER" puts it at the start.
    """
    kind = padding.upper()
    if kind not in ("VALID", "SAME", "SAME_LOWER"):
        raise RuntimeError(
            f"Unknown padding {padding!r}. Use 'VALID', 'SAME' or 'SAME_LOWER'."
        )
    if kind == "VALID":
        return [(0, 0)] * len(in_shape)
    if not len(in_shape) == len(window_shape) == len(window_strides) or any(
        stride < 1 for stride in window_strides
    ):
        raise TypeError(
            f"Padding {tuple(in_shape)} needs a window size and a positive stride for "
            f"each axis, got {tuple(window_shape)} and {tuple(window_strides)}."
        )
    pads = []
    for length, size, stride in zip(in_shape, window_shape, window_strides):
        total = max((length - 1) // stride * stride + size - length, 0)
        low = (total + (kind == "SAME_LOWER")) // 2
        pads.append((low, total - low))
    return pads


def explicit_padding(
    padding: Padding, shape: Axes, sizes: Axes, strides: Axes, dilation: Axes
) -> Pads:
    """`padding` as pairs of ints, whether it was given as pairs or by name."""
    if isinstance(padding, str):
        extents = list(map(dilated, sizes, dilation))
        return tuple(padtype_to_pads(shape, extents, strides, padding))
    try:
        return tuple((low, high) for low, high in map(families.as_ints, padding))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"padding must be a string or (low, high) pairs of ints, got {padding}."
        ) from error


def index_dtype(size: int) -> type:
    """An integer type that counts to `size`."""
    return np.int32 if size < 2**31 else np.int64


def _unfold_axis(x: Any, axis: int, window: Window, count: int) -> Array:
    """Replaces a padded axis by one across the windows and one within them."""
    shape = get_aval(x).shape
    before, after = shape[:axis], shape[axis + 1 :]
    if window.size == 1 or (window.dilation == 1 and window.stride == window.size):
        step = window.stride if window.size == 1 else 1
        stop = dilated(count * window.size, step)
        if (stop, step) != (shape[axis], 1):
            x = slicing.slice_in_dim(x, 0, stop, step, axis)
        return shapes.reshape(x, (*before, count, window.size, *after))
    dtype, grid = index_dtype(shape[axis]), (count, window.size, 1)
    starts, offsets = (
        arithmetic.mul(creation.broadcasted_iota(dtype, grid, a), dtype(step))
        for a, step in enumerate((window.stride, window.dilation))
    )
    kept = families.other_axes(len(shape) + 1, (axis, axis + 1))
    numbers = gathering.GatherDimensionNumbers(kept, (axis,), (axis,))
    indices = arithmetic.add(starts, offsets)
    return gathering.gather(x, indices, numbers, (*before, 1, *after))


def unfold(x: Any, fill: Any, windows: Sequence[Window], first: int = 0) -> Array:
    """Every window of `x`, in a number of operations that depends only on the rank.

    `windows` describes consecutive axes from `first`. In the result, those axes count
    the windows, and are followed by as many that run within a window. Padding and the
    holes of a dilation read as the scalar `fill`.
    """
    shape, stop = get_aval(x).shape, first + len(windows)
    counts = [w.count(length) for w, length in zip(windows, shape[first:])]
    result = (*shape[:first], *counts, *(w.size for w in windows), *shape[stop:])
    if 0 in result or 0 in shape:
        return shapes.broadcast(fill, result)
    config = [(0, 0, 0)] * len(shape)
    config[first:stop] = [(*w.padding, w.base_dilation - 1) for w in windows]
    if any(map(any, config)):
        x = shapes.pad(x, fill, config)
    for i, (window, count) in enumerate(zip(windows, counts)):
        x = _unfold_axis(x, first + 2 * i, window, count)
    end = stop + len(windows)
    across, within = range(first, end, 2), range(first + 1, end, 2)
    return shapes.transpose(
        x, (*range(first), *across, *within, *range(end, len(result)))
    )
