"""Sums of products over shared axes: dot products and matrix multiplication."""

import enum
from collections.abc import Sequence
from typing import Any

import numpy as np

from jax._src import config, dtypes
from jax._src.lax import families
from jax._src.lax.families import (
    BOOLEAN,
    COMPLEX,
    FLOAT,
    PLAIN,
    SIGNED,
    UNSIGNED,
    Axes,
    primitive,
)
from jax._src.tracing.avals import ShapedArray, get_aval
from jax._src.typing import Array, ArrayLike, DTypeLike

DotDimensionNumbers = tuple[
    tuple[Sequence[int], Sequence[int]], tuple[Sequence[int], Sequence[int]]
]
DotAxes = tuple[tuple[Axes, Axes], tuple[Axes, Axes]]

_PRECISION_NAMES = {
    "default": 0,
    "fastest": 0,
    "bfloat16": 0,
    "high": 1,
    "bfloat16_3x": 1,
    "tensorfloat32": 1,
    "highest": 2,
    "float32": 2,
}


class Precision(enum.Enum):
    """The least precision that a product may use. The CPU always uses all of it."""

    DEFAULT = 0
    HIGH = 1
    HIGHEST = 2

    @classmethod
    def _missing_(cls, value: object) -> "Precision | None":
        name = "default" if value is None else str(value)
        return cls(_PRECISION_NAMES[name]) if name in _PRECISION_NAMES else None

    def __repr__(self) -> str:
        return f"Precision.{self.name}"

    def __str__(self) -> str:
        return self.name


PrecisionLike = str | Precision | tuple[str, str] | tuple[Precision, Precision] | None


def canonicalize_precision(
    precision: PrecisionLike,
) -> tuple[Precision, Precision] | None:
    """The precision of each operand, or None if none was asked for."""
    if precision is None:
        precision = config.default_matmul_precision.value
    if precision is None:
        return None
    pair = precision if isinstance(precision, (tuple, list)) else (precision, precision)
    if len(pair) != 2 or not all(
        isinstance(p, Precision) or (isinstance(p, str) and p in _PRECISION_NAMES)
        for p in pair
    ):
        raise ValueError(
            "Precision argument must be None, a lax.Precision, one of "
            f"{list(_PRECISION_NAMES)}, or a pair of those; got {precision!r}."
        )
    return Precision(pair[0]), Precision(pair[1])


def _wider_dtype(lhs: np.dtype, rhs: np.dtype) -> np.dtype:
    """The operand dtype of the more general kind, or of more bits within one kind."""

    def generality(dtype: np.dtype) -> tuple[int, int]:
        ladder = (BOOLEAN, SIGNED | UNSIGNED, FLOAT, COMPLEX)
        return [families.is_kind(dtype, kinds) for kinds in ladder].index(
            True
        ), dtype.itemsize

    if lhs != rhs and generality(lhs) == generality(rhs):
        raise TypeError(
            f"lax.dot_general cannot choose between {lhs} and {rhs}. Convert one "
            "operand."
        )
    return max(lhs, rhs, key=generality)


@primitive("dot_general")
def dot_general_p(
    lhs: ShapedArray,
    rhs: ShapedArray,
    *,
    dimension_numbers: DotAxes,
    precision: Any,
    preferred_element_type: np.dtype | None,
) -> ShapedArray:
    contracting, batch = dimension_numbers
    free_sizes = []
    for side, operand, summed, shared in zip(
        ("lhs", "rhs"), (lhs, rhs), contracting, batch
    ):
        families.check_kind("dot_general", operand.dtype, PLAIN)
        families.check_axes(
            f"dot_general's {side} contracting and batch dimensions",
            summed + shared,
            operand.ndim,
        )
        free_sizes += [
            operand.shape[a] for a in families.other_axes(operand.ndim, summed, shared)
        ]
    for role, (lhs_axes, rhs_axes) in (("contracting", contracting), ("batch", batch)):
        lhs_sizes = tuple(lhs.shape[axis] for axis in lhs_axes)
        rhs_sizes = tuple(rhs.shape[axis] for axis in rhs_axes)
        if lhs_sizes != rhs_sizes:
            raise TypeError(
                f"dot_general requires {role} dimensions to have the same shape, got "
                f"{lhs_sizes} and {rhs_sizes} from shapes {lhs.shape} and {rhs.shape}."
            )
    dtype = preferred_element_type
    if dtype is None:
        dtype = _wider_dtype(lhs.dtype, rhs.dtype)
    families.check_kind("dot_general", dtype, PLAIN)
    shape = (*(lhs.shape[axis] for axis in batch[0]), *free_sizes)
    return ShapedArray(shape, dtype, families.all_weak(lhs, rhs))


def dot_general(
    lhs: ArrayLike,
    rhs: ArrayLike,
    dimension_numbers: DotDimensionNumbers,
    precision: PrecisionLike = None,
    preferred_element_type: DTypeLike | None = None,
) -> Array:
    """A batched contraction.

    `dimension_numbers` is `((lhs_summed, rhs_summed), (lhs_batch, rhs_batch))`. The
    result has the batch axes, then the other axes of `lhs`, then those of `rhs`. Its
    dtype is `preferred_element_type` if given, and otherwise the wider of the
    operands'.
    """
    axes = tuple(
        (families.as_ints(left), families.as_ints(right))
        for left, right in dimension_numbers
    )
    dtype = preferred_element_type
    return dot_general_p.bind(
        lhs,
        rhs,
        dimension_numbers=axes,
        precision=canonicalize_precision(precision),
        preferred_element_type=None
        if dtype is None
        else dtypes.canonicalize_dtype(dtype),
    )


def dot(
    lhs: ArrayLike,
    rhs: ArrayLike,
    precision: PrecisionLike = None,
    preferred_element_type: DTypeLike | None = None,
) -> Array:
    """The product of two vectors or matrices."""
    left, right = get_aval(lhs).shape, get_aval(rhs).shape
    if len(left) not in (1, 2) or len(right) not in (1, 2) or left[-1] != right[0]:
        raise TypeError(f"Incompatible shapes for dot: got {left} and {right}.")
    axes = (((len(left) - 1,), (0,)), ((), ()))
    return dot_general(lhs, rhs, axes, precision, preferred_element_type)


def batch_matmul(
    lhs: ArrayLike, rhs: ArrayLike, precision: PrecisionLike = None
) -> Array:
    """Matrix products over the last two axes; the others must be equal."""
    rank, other = get_aval(lhs).ndim, get_aval(rhs).ndim
    if rank < 2 or rank != other:
        raise ValueError(
            f"batch_matmul needs equal ranks of at least 2, got {rank} and {other}."
        )
    batch = range(rank - 2)
    return dot_general(
        lhs, rhs, (((rank - 1,), (rank - 2,)), (batch, batch)), precision
    )
