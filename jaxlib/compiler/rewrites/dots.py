"""Rules for `dot_general`. Once it is legalised, each one left is one BLAS call."""

from collections.abc import Sequence

import numpy as np

from jaxlib.compiler import gemm
from jaxlib.compiler.rewrites.rewriter import Rewriter, rule
from jaxlib.ir import types
from jaxlib.ir.builder import Builder
from jaxlib.ir.graph import Op, Region, Value

# Up to this many multiplications a matrix, a loop costs less than a call to BLAS.
_TINY_PRODUCT = 512


def sum_region(dtype: np.dtype) -> Region:
    """The combiner of a sum."""
    builder = Builder()
    x, y = (builder.parameter(types.TensorType((), dtype)) for _ in range(2))
    return builder.region([builder.op("add", x, y)])


def _dot(
    rewriter: Rewriter,
    operands: Sequence[Value],
    sides: Sequence[gemm.Side],
    dtype: np.dtype,
) -> Value:
    return rewriter.op(
        "dot_general",
        *operands,
        lhs_batching_dimensions=sides[0].batch,
        rhs_batching_dimensions=sides[1].batch,
        lhs_contracting_dimensions=sides[0].contracting,
        rhs_contracting_dimensions=sides[1].contracting,
        dtype=dtype,
    )


@rule("dot_general")
def absorb_transposed_operand(rewriter: Rewriter, op: Op) -> Value | None:
    operands, sides = list(op.operands), list(gemm.sides(op))
    for n, side in enumerate(sides):
        transpose = rewriter.producer(operands[n], "transpose")
        if transpose is None:
            continue
        permutation = transpose.attributes["permutation"]
        batch, free, contracting = (
            tuple(permutation[d] for d in group)
            for group in (side.batch, side.free, side.contracting)
        )
        if list(free) == sorted(free):
            operands[n] = transpose.operands[0]
            sides[n] = gemm.Side(operands[n].type.shape, batch, free, contracting)
            return _dot(rewriter, operands, sides, op.result.type.dtype)
    return None


@rule("transpose")
def absorb_transposed_result(rewriter: Rewriter, op: Op) -> Value | None:
    """`(a @ b).T` becomes `b.T @ a.T`, unless `a @ b` is needed too."""
    dot = rewriter.producer(op.operands[0], "dot_general")
    if dot is None or rewriter.uses[op.operands[0]] > 1:
        return None
    lhs, rhs = gemm.sides(dot)
    batch, middle = len(lhs.batch), len(lhs.batch) + len(lhs.free)
    swap = (*range(batch), *range(middle, op.result.type.rank), *range(batch, middle))
    if op.attributes["permutation"] != swap:
        return None
    return _dot(rewriter, dot.operands[::-1], (rhs, lhs), op.result.type.dtype)


def _accumulation_dtype(operand: np.dtype, result: np.dtype) -> np.dtype:
    inexact = [dtype for dtype in (operand, result) if dtype in types.INEXACT]
    if not inexact:
        return operand if result == types.BOOL else result
    double = any(types.real_dtype(dtype) == types.FLOAT64 for dtype in inexact)
    if any(dtype in types.COMPLEXES for dtype in inexact):
        return types.COMPLEX128 if double else types.COMPLEX64
    return types.FLOAT64 if double else types.FLOAT32


@rule("dot_general")
def dot_in_one_dtype(rewriter: Rewriter, op: Op) -> Value | None:
    """Operands and result get one dtype, of at least 32 bits if it is inexact."""
    operand, result = op.operands[0].type.dtype, op.result.type.dtype
    dtype = _accumulation_dtype(operand, result)
    if operand == result == dtype:
        return None
    operands = [rewriter.convert(x, dtype) for x in op.operands]
    return rewriter.convert(_dot(rewriter, operands, gemm.sides(op), dtype), result)


@rule("dot_general")
def dot_as_loops(rewriter: Rewriter, op: Op) -> Value | None:
    """Products that BLAS lacks or gains nothing on become a multiply and a reduce.

    That covers products with a vector too: memory bounds them, and loops can fuse.
    """
    lhs, rhs = gemm.sides(op)
    result = op.result.type
    m, n, k = lhs.size(lhs.free), rhs.size(rhs.free), lhs.size(lhs.contracting)
    fits = min(m, n, k) > 1 and max(m, n, k) <= gemm.MAX_SIZE
    if result.dtype in gemm.DTYPES and fits and m * n * k > _TINY_PRODUCT:
        return None
    shape = result.shape + tuple(lhs.shape[d] for d in lhs.contracting)
    summed = tuple(range(result.rank, len(shape)))
    factors = []
    start = len(lhs.batch)
    for operand, side in zip(op.operands, (lhs, rhs)):
        places = (
            *range(len(side.batch)),
            *range(start, start + len(side.free)),
            *summed,
        )
        place_of = dict(zip(side.batch + side.free + side.contracting, places))
        dimensions = tuple(place_of[d] for d in range(len(side.shape)))
        factors.append(
            rewriter.op(
                "broadcast_in_dim",
                operand,
                shape=shape,
                broadcast_dimensions=dimensions,
            )
        )
        start += len(side.free)
    return rewriter.op(
        "reduce",
        rewriter.op("multiply", *factors),
        rewriter.constant(0, result.dtype),
        regions=[sum_region(result.dtype)],
        dimensions=summed,
    )


@rule("dot_general")
def dot_as_gemm(rewriter: Rewriter, op: Op) -> Value | None:
    """Copies into the order batch, free, contracting those operands that need it."""
    if gemm.plan(op):
        return None
    # The contracted pairs may come in any order; the larger operand's spares its copy.
    operands, sides = list(op.operands), list(gemm.sides(op))
    larger = sides[operands[1].type.size > operands[0].type.size]
    order = np.argsort(larger.contracting).tolist()
    for n, side in enumerate(sides):
        side = side._replace(contracting=tuple(side.contracting[i] for i in order))
        if gemm.layout(side) is None:
            permutation = side.batch + side.free + side.contracting
            operands[n] = rewriter.op("transpose", operands[n], permutation=permutation)
            dimensions = tuple(range(len(permutation)))
            batch, middle = len(side.batch), len(side.batch) + len(side.free)
            side = gemm.Side(
                operands[n].type.shape,
                dimensions[:batch],
                dimensions[batch:middle],
                dimensions[middle:],
            )
        sides[n] = side
    return _dot(rewriter, operands, sides, op.result.type.dtype)


SIMPLIFY = (absorb_transposed_operand, absorb_transposed_result)
LEGALISE = (dot_in_one_dtype, dot_as_loops, dot_as_gemm)
