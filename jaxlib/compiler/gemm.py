"""Reads a `dot_general` as a batched matrix product over its operands' memory."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from jaxlib.compiler.loops.index import row_major_strides
from jaxlib.ir import types
from jaxlib.ir.graph import Op

# In the order of the runtime's `kind`.
DTYPES = (types.FLOAT32, types.FLOAT64, types.COMPLEX64, types.COMPLEX128)

# BLAS takes its sizes as 32-bit integers.
MAX_SIZE = 2**31 - 1


class GemmPlan(NamedTuple):
    """The runtime's `GemmPlan`: `c = a @ b`, row-major, with strides in elements."""

    kind: int
    batch: int
    m: int
    n: int
    k: int
    transpose_a: int
    transpose_b: int
    lda: int
    ldb: int
    ldc: int
    stride_a: int
    stride_b: int
    stride_c: int


class Side(NamedTuple):
    """The part that each dimension of one operand plays."""

    shape: tuple[int, ...]
    batch: tuple[int, ...]
    free: tuple[int, ...]
    contracting: tuple[int, ...]

    def size(self, dimensions: Sequence[int]) -> int:
        return math.prod(self.shape[d] for d in dimensions)


class Layout(NamedTuple):
    """Where an operand's matrices lie in its memory."""

    contracting_is_last: bool
    leading: int
    batch_stride: int


def sides(op: Op) -> tuple[Side, Side]:
    def side(name: str, shape: tuple[int, ...]) -> Side:
        batch = op.attributes[f"{name}_batching_dimensions"]
        contracting = op.attributes[f"{name}_contracting_dimensions"]
        free = tuple(d for d in range(len(shape)) if d not in batch + contracting)
        return Side(shape, batch, free, contracting)

    lhs, rhs = op.operands
    return side("lhs", lhs.type.shape), side("rhs", rhs.type.shape)


def layout(side: Side) -> Layout | None:
    """Returns None if BLAS cannot read the operand without a copy."""
    batch, free, contracting = (
        _joint_stride(side.shape, group)
        for group in (side.batch, side.free, side.contracting)
    )
    if batch is None or not free or not contracting:
        return None
    if min(free, contracting) != 1 or max(free, contracting) > MAX_SIZE:
        return None
    return Layout(contracting == 1, max(free, contracting), batch)


def plan(op: Op) -> GemmPlan | None:
    """Returns the one BLAS call that computes `op`, if there is one."""
    lhs, rhs = sides(op)
    a, b = layout(lhs), layout(rhs)
    dtype = op.result.type.dtype
    if not a or not b or dtype not in DTYPES or op.operands[0].type.dtype != dtype:
        return None
    m, n = lhs.size(lhs.free), rhs.size(rhs.free)
    return GemmPlan(
        kind=DTYPES.index(dtype),
        batch=lhs.size(lhs.batch),
        m=m,
        n=n,
        k=lhs.size(lhs.contracting),
        transpose_a=int(not a.contracting_is_last),
        transpose_b=int(b.contracting_is_last),
        lda=a.leading,
        ldb=b.leading,
        ldc=n,
        stride_a=a.batch_stride,
        stride_b=b.batch_stride,
        stride_c=m * n,
    )


def _joint_stride(shape: Sequence[int], dimensions: Sequence[int]) -> int | None:
    """The stride of `dimensions` taken as one, or None if unevenly spaced."""
    strides = row_major_strides(shape)
    moving = [d for d in dimensions if shape[d] != 1]
    for outer, inner in zip(moving, moving[1:]):
        if strides[outer] != strides[inner] * shape[inner]:
            return None
    return strides[moving[-1]] if moving else 0
