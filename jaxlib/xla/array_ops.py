"""The `ops` that make, rearrange, index and multiply arrays."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from jaxlib.xla import attributes
from jaxlib.xla.builder import (
    XlaBuilder,
    XlaOp,
    apply,
    builder_of,
    dimensions_of,
    invalid,
)
from jaxlib.xla.shapes import (
    ElementType,
    Shape,
    flatten_pyval,
    shape_from_pyval,
    to_dtype,
)

Ints = Sequence[int]


def Parameter(
    builder: XlaBuilder,
    parameter_number: int,
    shape: Shape,
    name: str = "",
    replicated_at_leaf_buffers: Sequence[bool] = (),
) -> XlaOp:
    """Parameters are numbered from 0 in any order. The last two are unused hints."""
    return builder.add_parameter(parameter_number, shape)


def Constant(builder: XlaBuilder, literal: Any) -> XlaOp:
    """An array, or nested tuples of arrays, with the dtypes that NumPy gives them."""
    shape = shape_from_pyval(literal)
    return builder.wrap(shape, map(builder.ir.constant, flatten_pyval(literal)))


ConstantLiteral = Constant


def Iota(builder: XlaBuilder, shape: Shape | ElementType, iota_dimension: int) -> XlaOp:
    """Counts along one dimension. `Iota(builder, type, size)` gives a vector."""
    if not isinstance(shape, Shape):
        shape, iota_dimension = Shape.array_shape(shape, [iota_dimension]), 0
    return builder.apply(
        "iota",
        shape=shape.dimensions(),
        dtype=shape.numpy_dtype(),
        iota_dimension=iota_dimension,
    )


def BroadcastInDim(operand: XlaOp, shape: Ints, broadcast_dimensions: Ints) -> XlaOp:
    return apply(
        "broadcast_in_dim",
        operand,
        shape=shape,
        broadcast_dimensions=broadcast_dimensions,
    )


def Broadcast(operand: XlaOp, sizes: Ints) -> XlaOp:
    """Adds leading dimensions."""
    shape = (*sizes, *dimensions_of(operand))
    return BroadcastInDim(operand, shape, range(len(sizes), len(shape)))


def Transpose(operand: XlaOp, permutation: Ints) -> XlaOp:
    return apply("transpose", operand, permutation=permutation)


def Reshape(
    operand: XlaOp, dimensions: Ints | None = None, new_sizes: Ints | None = None
) -> XlaOp:
    """`Reshape(x, new_sizes)`, or with `dimensions` to transpose by first."""
    if new_sizes is None:
        dimensions, new_sizes = None, dimensions
    if dimensions is not None:
        operand = Transpose(operand, dimensions)
    return apply("reshape", operand, shape=new_sizes)


def Collapse(operand: XlaOp, dimensions: Ints) -> XlaOp:
    """Merges consecutive dimensions into one."""
    sizes = list(dimensions_of(operand))
    if len(dimensions):
        run = slice(dimensions[0], dimensions[-1] + 1)
        if list(dimensions) != list(range(len(sizes)))[run]:
            raise invalid(
                f"{list(dimensions)} are not consecutive dimensions of {operand.shape}"
            )
        sizes[run] = [math.prod(sizes[run])]
    return Reshape(operand, sizes)


def Rev(operand: XlaOp, dimensions: Ints) -> XlaOp:
    return apply("reverse", operand, dimensions=dimensions)


def ConcatInDim(
    builder: XlaBuilder, operands: Sequence[XlaOp], dimension: int
) -> XlaOp:
    return builder.apply("concatenate", *operands, dimension=dimension)


def Pad(
    operand: XlaOp, padding_value: XlaOp, padding_config: attributes.PaddingConfig
) -> XlaOp:
    rows = attributes.make_padding_config(padding_config).dimensions
    return apply(
        "pad",
        operand,
        padding_value,
        edge_padding_low=[row.edge_padding_low for row in rows],
        edge_padding_high=[row.edge_padding_high for row in rows],
        interior_padding=[row.interior_padding for row in rows],
    )


def Slice(
    operand: XlaOp, start_indices: Ints, limit_indices: Ints, strides: Ints
) -> XlaOp:
    return apply(
        "slice",
        operand,
        start_indices=start_indices,
        limit_indices=limit_indices,
        strides=strides,
    )


def SliceInDim(
    operand: XlaOp, start_index: int, limit_index: int, stride: int, dimno: int
) -> XlaOp:
    limits = list(dimensions_of(operand))
    if not 0 <= dimno < len(limits):
        raise invalid(f"{operand.shape} has no dimension {dimno}")
    starts, strides = [0] * len(limits), [1] * len(limits)
    starts[dimno], limits[dimno], strides[dimno] = start_index, limit_index, stride
    return Slice(operand, starts, limits, strides)


def DynamicSlice(
    operand: XlaOp, start_indices: Sequence[XlaOp], slice_sizes: Ints
) -> XlaOp:
    return apply("dynamic_slice", operand, *start_indices, slice_sizes=slice_sizes)


def DynamicUpdateSlice(
    operand: XlaOp, update: XlaOp, start_indices: Sequence[XlaOp]
) -> XlaOp:
    return apply("dynamic_update_slice", operand, update, *start_indices)


def Gather(
    a: XlaOp,
    start_indices: XlaOp,
    dimension_numbers: attributes.GatherDimensionNumbers,
    slice_sizes: Ints,
    indices_are_sorted: bool = False,
) -> XlaOp:
    numbers = dataclasses.asdict(dimension_numbers)
    return apply("gather", a, start_indices, slice_sizes=slice_sizes, **numbers)


def DotGeneral(
    lhs: XlaOp,
    rhs: XlaOp,
    dimension_numbers: attributes.DotDimensionNumbers | Sequence[Sequence[Ints]],
    precision_config: attributes.PrecisionConfig | None = None,
    preferred_element_type: ElementType | None = None,
) -> XlaOp:
    numbers = attributes.make_dot_dimension_numbers(dimension_numbers)
    dtype = builder_of(lhs).array(lhs).type.dtype
    if preferred_element_type is not None:
        dtype = to_dtype(preferred_element_type)
    return apply(
        "dot_general",
        lhs,
        rhs,
        lhs_batching_dimensions=numbers.lhs_batch_dimensions,
        rhs_batching_dimensions=numbers.rhs_batch_dimensions,
        lhs_contracting_dimensions=numbers.lhs_contracting_dimensions,
        rhs_contracting_dimensions=numbers.rhs_contracting_dimensions,
        dtype=dtype,
    )


def Dot(
    lhs: XlaOp,
    rhs: XlaOp,
    precision_config: attributes.PrecisionConfig | None = None,
    preferred_element_type: ElementType | None = None,
) -> XlaOp:
    """The product of vectors or matrices."""
    ranks = [len(dimensions_of(each)) for each in (lhs, rhs)]
    if not set(ranks) <= {1, 2}:
        raise invalid(f"Dot takes ranks 1 and 2, but got {lhs.shape} and {rhs.shape}")
    numbers = attributes.DotDimensionNumbers([ranks[0] - 1], [0])
    return DotGeneral(lhs, rhs, numbers, precision_config, preferred_element_type)
