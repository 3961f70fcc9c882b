"""The ops that combine the elements along some dimensions."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jaxlib.interpreter import conversion
from jaxlib.interpreter.combiner import Combiner
from jaxlib.ir import types
from jaxlib.ir.ops.definition import other_dimensions

Ints = tuple[int, ...]


def _group(x: np.ndarray, *groups: Ints) -> np.ndarray:
    """Returns `x` with one dimension for each group of its dimensions."""
    order = [d for group in groups for d in group]
    sizes = [math.prod(x.shape[d] for d in group) for group in groups]
    return x.transpose(order).reshape(sizes)


def _fold_rows(
    combine: Callable[[Sequence[np.ndarray]], list[np.ndarray]],
    matrices: list[np.ndarray],
) -> list[np.ndarray]:
    """Combines neighbouring rows until one is left, so the rows keep their order."""
    while (count := len(matrices[0])) > 1:
        even = count - count % 2
        pairs = combine(
            [m[0:even:2] for m in matrices] + [m[1:even:2] for m in matrices]
        )
        matrices = [np.concatenate([p, m[even:]]) for p, m in zip(pairs, matrices)]
    return [m[0] for m in matrices]


def _reduce(
    *operands: np.ndarray, regions: Sequence[Combiner], dimensions: Ints
) -> list[np.ndarray]:
    (combiner,) = regions
    count = len(operands) // 2
    inputs, inits = operands[:count], operands[count:]
    kept = other_dimensions(inputs[0].ndim, dimensions)
    shape = [inputs[0].shape[d] for d in kept]
    matrices = []
    for x, init in zip(inputs, inits):
        rows = _group(x, tuple(sorted(dimensions)), kept)
        matrices.append(
            np.concatenate([np.broadcast_to(init, (1, rows.shape[1])), rows])
        )
    if combiner.monoid == "add":
        # A sum is rounded once, at the end.
        wide = [conversion.widen(matrices[0])]
        (total,) = _fold_rows(lambda pair: [pair[0] + pair[1]], wide)
        return [conversion.convert(total, dtype=inputs[0].dtype).reshape(shape)]
    return [row.reshape(shape) for row in _fold_rows(combiner.apply, matrices)]


def _accumulator_dtype(operand: np.dtype, result: np.dtype) -> np.dtype:
    """Returns the widest dtype of the more general of the two kinds."""
    dtypes = {operand, result}
    if dtypes & types.COMPLEXES:
        return types.COMPLEX128
    if dtypes & types.FLOATS:
        return types.FLOAT64
    return result if result in types.INTEGERS else operand


def _dot_general(
    lhs: np.ndarray,
    rhs: np.ndarray,
    *,
    lhs_batching_dimensions: Ints,
    rhs_batching_dimensions: Ints,
    lhs_contracting_dimensions: Ints,
    rhs_contracting_dimensions: Ints,
    dtype: np.dtype,
) -> np.ndarray:
    lhs_free = other_dimensions(
        lhs.ndim, lhs_batching_dimensions, lhs_contracting_dimensions
    )
    rhs_free = other_dimensions(
        rhs.ndim, rhs_batching_dimensions, rhs_contracting_dimensions
    )
    left = _group(lhs, lhs_batching_dimensions, lhs_free, lhs_contracting_dimensions)
    right = _group(rhs, rhs_batching_dimensions, rhs_contracting_dimensions, rhs_free)
    accumulator = _accumulator_dtype(lhs.dtype, dtype)
    product = np.matmul(
        conversion.convert(left, dtype=accumulator),
        conversion.convert(right, dtype=accumulator),
    )
    shape = [lhs.shape[d] for d in lhs_batching_dimensions + lhs_free]
    shape += [rhs.shape[d] for d in rhs_free]
    return conversion.convert(product, dtype=dtype).reshape(shape)


KERNELS: Mapping[str, Callable[..., np.ndarray | list[np.ndarray]]] = {
    "dot_general": _dot_general,
    "reduce": _reduce,
}
