"""Type rules of the ops that combine the elements along some dimensions."""

from collections.abc import Sequence

import numpy as np

from jaxlib.ir.errors import IrError
from jaxlib.ir.graph import Region
from jaxlib.ir.ops import attributes
from jaxlib.ir.ops.attributes import integers
from jaxlib.ir.ops.definition import (
    OpDefinition,
    check_combiner,
    check_dimensions,
    check_same_dtype,
    describe,
    other_dimensions,
)
from jaxlib.ir.types import TensorType

Ints = tuple[int, ...]


def _sizes(x: TensorType, dimensions: Ints) -> Ints:
    return tuple(x.shape[d] for d in dimensions)


def _reduce(
    *operands: TensorType, regions: Sequence[Region], dimensions: Ints
) -> tuple[TensorType, ...]:
    count = len(operands) // 2
    inputs, inits = operands[:count], operands[count:]
    first = inputs[0]
    if inits != tuple(TensorType((), x.dtype) for x in inputs):
        raise IrError(
            "takes its inputs and then a scalar initial value of each one's dtype, "
            f"but got {describe(operands)}"
        )
    if any(x.shape != first.shape for x in inputs):
        raise IrError(f"needs inputs of one shape, but got {describe(inputs)}")
    check_dimensions("dimensions", dimensions, first.rank)
    check_combiner(regions[0], [x.dtype for x in inputs])
    shape = _sizes(first, other_dimensions(first.rank, dimensions))
    return tuple(TensorType(shape, x.dtype) for x in inputs)


def _dot_general(
    lhs: TensorType,
    rhs: TensorType,
    *,
    lhs_batching_dimensions: Ints,
    rhs_batching_dimensions: Ints,
    lhs_contracting_dimensions: Ints,
    rhs_contracting_dimensions: Ints,
    dtype: np.dtype,
) -> TensorType:
    check_same_dtype(lhs, rhs)
    lhs_paired = lhs_batching_dimensions + lhs_contracting_dimensions
    rhs_paired = rhs_batching_dimensions + rhs_contracting_dimensions
    check_dimensions("the lhs batching and contracting list", lhs_paired, lhs.rank)
    check_dimensions("the rhs batching and contracting list", rhs_paired, rhs.rank)
    for role, left, right in (
        ("batching", lhs_batching_dimensions, rhs_batching_dimensions),
        ("contracting", lhs_contracting_dimensions, rhs_contracting_dimensions),
    ):
        if _sizes(lhs, left) != _sizes(rhs, right):
            raise IrError(
                f"the {role} dimensions {left} of {lhs} and {right} of {rhs} "
                "differ in size"
            )
    shape = (
        _sizes(lhs, lhs_batching_dimensions)
        + _sizes(lhs, other_dimensions(lhs.rank, lhs_paired))
        + _sizes(rhs, other_dimensions(rhs.rank, rhs_paired))
    )
    return TensorType(shape, dtype)


DEFINITIONS: tuple[OpDefinition, ...] = (
    OpDefinition(
        "reduce", _reduce, 2, {"dimensions": integers}, variadic=True, region_count=1
    ),
    OpDefinition(
        "dot_general",
        _dot_general,
        2,
        {
            "lhs_batching_dimensions": integers,
            "rhs_batching_dimensions": integers,
            "lhs_contracting_dimensions": integers,
            "rhs_contracting_dimensions": integers,
            "dtype": attributes.dtype,
        },
    ),
)
