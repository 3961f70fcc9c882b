"""Reading many blocks of an array at computed positions.

The last axis of an index array holds the coordinates of one block; its other axes
enumerate the blocks. This takes the rows `i` of a matrix `x`:

    numbers = GatherDimensionNumbers((1,), (0,), (0,))
    gather(x, i[:, None], numbers, slice_sizes=(1, x.shape[1]))
"""

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jax._src import util
from jax._src.lax import arithmetic, comparison, creation, families, shapes, slicing
from jax._src.lax.families import (
    BOOLEAN,
    EXTENDED,
    INEXACT,
    INTEGER,
    SIGNED,
    Axes,
    primitive,
)
from jax._src.tracing.avals import ShapedArray, canonicalize_shape, get_aval
from jax._src.typing import Array, ArrayLike


class GatherScatterMode(enum.Enum):
    """What happens to a block that is not wholly inside the operand."""

    CLIP = 1
    """It is moved until it fits."""
    FILL_OR_DROP = 2
    """A gather reads the fill value, and a scatter writes nothing."""
    PROMISE_IN_BOUNDS = 3
    """There is none. If there is, memory stays safe but derivatives may be wrong."""

    @staticmethod
    def from_any(s: "str | GatherScatterMode | None") -> "GatherScatterMode":
        """The mode for "clip", "fill", "drop" (also None) or "promise_in_bounds"."""
        if isinstance(s, GatherScatterMode):
            return s
        if s not in _MODES:
            raise ValueError(
                f'Unknown gather mode "{s}". '
                'Use "clip", "fill", "drop" or "promise_in_bounds".'
            )
        return _MODES[s]


_MODES = {
    None: GatherScatterMode.FILL_OR_DROP,
    "fill": GatherScatterMode.FILL_OR_DROP,
    "drop": GatherScatterMode.FILL_OR_DROP,
    "clip": GatherScatterMode.CLIP,
    "promise_in_bounds": GatherScatterMode.PROMISE_IN_BOUNDS,
}


class GatherDimensionNumbers(NamedTuple):
    """How the axes of a gather's operand, indices and result correspond."""

    offset_dims: Axes
    """The axes of the result that run within a block."""
    collapsed_slice_dims: Axes
    """The axes of the operand on which a block has size 1 and that the result omits."""
    start_index_map: Axes
    """The axis of the operand that each coordinate refers to."""


def check_indices(
    name: str, operand: ShapedArray, indices: ShapedArray, axes: Axes
) -> None:
    """Demand that `indices` holds integer coordinates along the `axes` of `operand`."""
    if not families.is_kind(indices.dtype, INTEGER):
        raise ValueError(
            f"{name} indices must have an integer dtype, got {indices.dtype}."
        )
    if indices.shape[-1:] != (len(axes),):
        raise TypeError(
            f"{name} indices need a last axis with one coordinate for each of the "
            f"operand's axes {axes}, got shape {indices.shape}."
        )
    families.check_axes(f"{name}'s indexed axes", axes, operand.ndim)


@primitive("gather")
def gather_p(
    operand: ShapedArray,
    indices: ShapedArray,
    *,
    dimension_numbers: GatherDimensionNumbers,
    slice_sizes: Axes,
    **_: Any,
) -> ShapedArray:
    offset_axes, collapsed, indexed = dimension_numbers
    check_indices("gather", operand, indices, indexed)
    rank = indices.ndim - 1 + len(offset_axes)
    families.check_increasing_axes("gather offset_dims", offset_axes, rank)
    families.check_increasing_axes(
        "gather collapsed_slice_dims", collapsed, operand.ndim
    )
    if len(slice_sizes) != operand.ndim or not all(
        0 <= size <= whole for size, whole in zip(slice_sizes, operand.shape)
    ):
        raise TypeError(
            f"gather: slice_sizes {slice_sizes} do not fit in shape {operand.shape}."
        )
    if len(offset_axes) + len(collapsed) != operand.ndim:
        raise TypeError(
            f"gather needs each axis of shape {operand.shape} to be an offset or "
            f"collapsed, got {dimension_numbers}."
        )
    if any(slice_sizes[axis] != 1 for axis in collapsed):
        raise TypeError(
            f"gather collapses only sizes of 1, got axes {collapsed} of {slice_sizes}."
        )
    shape = list(indices.shape[:-1])
    for axis, source in zip(offset_axes, families.other_axes(operand.ndim, collapsed)):
        shape.insert(axis, slice_sizes[source])
    return families.reshaped(operand, shape)


def _default_fill(dtype: Any) -> Any:
    if families.is_kind(dtype, INEXACT):
        return np.nan
    if families.is_kind(dtype, BOOLEAN):
        return True
    limits = np.iinfo(np.uint32 if families.is_kind(dtype, EXTENDED) else dtype)
    return limits.min if families.is_kind(dtype, SIGNED) else limits.max


def gather(
    operand: ArrayLike,
    start_indices: ArrayLike,
    dimension_numbers: GatherDimensionNumbers,
    slice_sizes: Sequence[int],
    *,
    unique_indices: bool = False,
    indices_are_sorted: bool = False,
    mode: str | GatherScatterMode | None = None,
    fill_value: Any = None,
) -> Array:
    """The blocks of shape `slice_sizes` that start at `start_indices`.

    The default `mode` is "promise_in_bounds". In "fill" mode the default `fill_value`
    is NaN, True, the least signed or the greatest unsigned integer. `unique_indices`
    promises that no blocks overlap, and `indices_are_sorted` that they are in order.
    """
    mode = GatherScatterMode.from_any("promise_in_bounds" if mode is None else mode)
    if mode is not GatherScatterMode.FILL_OR_DROP:
        fill_value = None
    elif fill_value is None:
        fill_value = _default_fill(get_aval(operand).dtype)
    elif np.ndim(fill_value):
        raise ValueError(
            f"fill_value must be a scalar, got shape {np.shape(fill_value)}."
        )
    else:
        fill_value = np.asarray(fill_value).item()
        if isinstance(fill_value, float) and np.isnan(fill_value):
            fill_value = np.nan  # Caches can match a NaN only by identity.
    return gather_p.bind(
        operand,
        start_indices,
        dimension_numbers=GatherDimensionNumbers(
            *map(families.as_ints, dimension_numbers)
        ),
        slice_sizes=canonicalize_shape(slice_sizes),
        unique_indices=unique_indices,
        indices_are_sorted=indices_are_sorted,
        mode=mode,
        fill_value=fill_value,
    )


def index_take(src: ArrayLike, idxs: Sequence[ArrayLike], axes: Sequence[int]) -> Array:
    """For each `k`, the part of `src` at `idxs[i][k]` along `axes[i]`; indices wrap."""
    shape = get_aval(src).shape
    axes = [util.canonicalize_axis(axis, len(shape)) for axis in axes]
    columns = []
    for index, axis in zip(idxs, axes, strict=True):
        index = slicing.widen_indices(index)
        size = creation.scalar_like(index, shape[axis])
        index = arithmetic.rem(index, size)
        negative = comparison.lt(index, creation.scalar_like(index, 0))
        index = comparison.select(negative, arithmetic.add(index, size), index)
        columns.append(shapes.expand_dims(index, (1,)))
    numbers = GatherDimensionNumbers(
        tuple(range(1, len(shape) - len(axes) + 1)), tuple(sorted(axes)), tuple(axes)
    )
    sizes = [1 if axis in axes else size for axis, size in enumerate(shape)]
    return gather(src, shapes.concatenate(columns, 1), numbers, sizes)
