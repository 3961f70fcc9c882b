"""Type rules of the ops that make tensors, or rearrange them in a fixed way."""

import numpy as np

from jaxlib.ir import types
from jaxlib.ir.errors import IrError
from jaxlib.ir.ops import attributes
from jaxlib.ir.ops.attributes import integer, integers
from jaxlib.ir.ops.definition import (
    OpDefinition,
    check_dimensions,
    check_dtype,
    check_lengths,
    check_same_dtype,
    describe,
)
from jaxlib.ir.types import TensorType

Ints = tuple[int, ...]


def _constant(*, value: np.ndarray) -> TensorType:
    return TensorType(value.shape, value.dtype)


def _iota(*, shape: Ints, dtype: np.dtype, iota_dimension: int) -> TensorType:
    check_dtype(dtype, types.NUMBERS, "results")
    check_dimensions("iota_dimension", (iota_dimension,), len(shape))
    return TensorType(shape, dtype)


def _broadcast_in_dim(
    x: TensorType, *, shape: Ints, broadcast_dimensions: Ints
) -> TensorType:
    check_lengths(x, broadcast_dimensions=broadcast_dimensions)
    check_dimensions("broadcast_dimensions", broadcast_dimensions, len(shape))
    for size, dimension in zip(x.shape, broadcast_dimensions):
        if size != 1 and size != shape[dimension]:
            raise IrError(
                f"cannot broadcast {x} to {shape} along {broadcast_dimensions}"
            )
    return TensorType(shape, x.dtype)


def _reshape(x: TensorType, *, shape: Ints) -> TensorType:
    result = TensorType(shape, x.dtype)
    if result.size != x.size:
        raise IrError(f"{x} and {result} have different numbers of elements")
    return result


def _transpose(x: TensorType, *, permutation: Ints) -> TensorType:
    check_lengths(x, permutation=permutation)
    check_dimensions("permutation", permutation, x.rank)
    return TensorType([x.shape[d] for d in permutation], x.dtype)


def _reverse(x: TensorType, *, dimensions: Ints) -> TensorType:
    check_dimensions("dimensions", dimensions, x.rank)
    return x


def _slice(
    x: TensorType, *, start_indices: Ints, limit_indices: Ints, strides: Ints
) -> TensorType:
    check_lengths(
        x, start_indices=start_indices, limit_indices=limit_indices, strides=strides
    )
    shape = []
    for size, start, limit, stride in zip(
        x.shape, start_indices, limit_indices, strides
    ):
        if not 0 <= start <= limit <= size:
            raise IrError(f"{start_indices} to {limit_indices} is not a box within {x}")
        if stride < 1:
            raise IrError(f"strides {strides} must be positive")
        shape.append((limit - start + stride - 1) // stride)
    return TensorType(shape, x.dtype)


def _concatenate(*pieces: TensorType, dimension: int) -> TensorType:
    first = pieces[0]
    check_same_dtype(*pieces)
    check_dimensions("dimension", (dimension,), first.rank)
    before, after = first.shape[:dimension], first.shape[dimension + 1 :]
    for piece in pieces:
        if piece.rank != first.rank or (
            piece.shape != (*before, piece.shape[dimension], *after)
        ):
            raise IrError(
                f"{describe((first, piece))} may differ only in dimension {dimension}"
            )
    total = sum(piece.shape[dimension] for piece in pieces)
    return TensorType((*before, total, *after), first.dtype)


def _pad(
    x: TensorType,
    padding_value: TensorType,
    *,
    edge_padding_low: Ints,
    edge_padding_high: Ints,
    interior_padding: Ints,
) -> TensorType:
    check_same_dtype(x, padding_value)
    if padding_value.shape:
        raise IrError(f"the padding value must be a scalar, but is {padding_value}")
    check_lengths(
        x,
        edge_padding_low=edge_padding_low,
        edge_padding_high=edge_padding_high,
        interior_padding=interior_padding,
    )
    if any(gap < 0 for gap in interior_padding):
        raise IrError(f"interior_padding {interior_padding} must not be negative")
    shape = [
        low + size + max(size - 1, 0) * gap + high
        for size, low, high, gap in zip(
            x.shape, edge_padding_low, edge_padding_high, interior_padding
        )
    ]
    return TensorType(shape, x.dtype)


DEFINITIONS: tuple[OpDefinition, ...] = (
    OpDefinition("constant", _constant, 0, {"value": attributes.array}),
    OpDefinition(
        "iota",
        _iota,
        0,
        {"shape": integers, "dtype": attributes.dtype, "iota_dimension": integer},
        dtypes=types.NUMBERS,
    ),
    OpDefinition(
        "broadcast_in_dim",
        _broadcast_in_dim,
        1,
        {"shape": integers, "broadcast_dimensions": integers},
    ),
    OpDefinition("reshape", _reshape, 1, {"shape": integers}),
    OpDefinition("transpose", _transpose, 1, {"permutation": integers}),
    OpDefinition("reverse", _reverse, 1, {"dimensions": integers}),
    OpDefinition(
        "slice",
        _slice,
        1,
        {"start_indices": integers, "limit_indices": integers, "strides": integers},
    ),
    OpDefinition("concatenate", _concatenate, 1, {"dimension": integer}, variadic=True),
    OpDefinition(
        "pad",
        _pad,
        2,
        {
            "edge_padding_low": integers,
            "edge_padding_high": integers,
            "interior_padding": integers,
        },
    ),
)
