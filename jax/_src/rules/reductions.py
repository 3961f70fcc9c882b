"""Rules for `lax/reductions.py`."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jax._src.lax import conversion, families, reductions, shapes, slicing
from jax._src.lax.arithmetic import add, div, mul
from jax._src.lax.comparison import eq
from jax._src.lax.families import INEXACT, Axes
from jax._src.lax.folding import extreme
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.tracing.avals import ShapedArray, get_aval
from jax._src.tracing.primitive import Primitive


def _batch(
    primitive: Primitive, x: Any, dim: int, *, axes: Axes, **params: Any
) -> tuple[Any, int]:
    out = primitive.bind(x, axes=mapping.skip(axes, dim), **params)
    return out, dim - sum(axis < dim for axis in axes)


def _define_fold(
    primitive: Primitive, op: str, identity: Callable[[np.dtype], Any]
) -> None:
    mapping.batches_unary(primitive)(functools.partial(_batch, primitive))

    @emitting.lowers(primitive)
    def _(
        builder: ir.Builder, out: ShapedArray, x: ir.Value, *, axes: Axes
    ) -> ir.Value:
        return emitting.reduce(builder, op, x, identity(out.dtype), axes)


_define_fold(reductions.reduce_sum_p, "add", lambda _: 0)
_define_fold(reductions.reduce_prod_p, "multiply", lambda _: 1)
_define_fold(
    reductions.reduce_max_p, "maximum", functools.partial(extreme, greatest=False)
)
_define_fold(
    reductions.reduce_min_p, "minimum", functools.partial(extreme, greatest=True)
)
_define_fold(reductions.reduce_and_p, "and", lambda _: -1)
_define_fold(reductions.reduce_or_p, "or", lambda _: 0)
_define_fold(reductions.reduce_xor_p, "xor", lambda _: 0)
derivatives.define_constant(
    reductions.reduce_and_p, reductions.reduce_or_p, reductions.reduce_xor_p
)


def _spread(reduced: Any, shape: Axes, axes: Axes) -> Any:
    """`reduced` repeated along the `axes` of `shape` that it lost."""
    return shapes.broadcast_in_dim(
        reduced, shape, families.other_axes(len(shape), axes)
    )


derivatives.define_linear(reductions.reduce_sum_p)
derivatives.transposes(reductions.reduce_sum_p)(
    lambda ct, x, *, axes: [_spread(ct, x.aval.shape, axes)]
)


def _product_partial(t: Any, out: Any, x: Any, *, axes: Axes) -> Any:
    """The product rule on a balanced tree. It divides by nothing, so zeros are safe."""
    aval = get_aval(x)
    count = math.prod(aval.shape[axis] for axis in axes)
    if count == 0:
        return None
    order = (*axes, *families.other_axes(aval.ndim, axes))
    x, t = (shapes.reshape(v, (count, *get_aval(out).shape), order) for v in (x, t))
    while count > 1:
        half = count // 2
        x0, t0 = (slicing.slice_in_dim(v, 0, half) for v in (x, t))
        x1, t1 = (slicing.slice_in_dim(v, half, 2 * half) for v in (x, t))
        merged = mul(x0, x1), add(mul(t0, x1), mul(x0, t1))
        if count % 2:
            merged = (
                shapes.concatenate([new, slicing.slice_in_dim(old, -1, None)], 0)
                for new, old in zip(merged, (x, t))
            )
        (x, t), count = merged, count - half
    return shapes.squeeze(t, (0,))


derivatives.define_partials(reductions.reduce_prod_p, _product_partial)


def _extreme_partial(t: Any, out: Any, x: Any, *, axes: Axes) -> Any:
    """The mean of the tangents of the elements that tie for the extreme."""
    aval = get_aval(x)
    if aval.size == 0:
        return None
    ties = eq(x, _spread(out, aval.shape, axes))
    # Counted in integers, since 16-bit floats stop counting at a few hundred.
    count = reductions.reduce_sum(conversion.convert(ties, np.int32), axes)
    total = reductions.reduce_sum(derivatives.masked(ties, t), axes)
    return div(total, conversion.convert(count, aval.dtype, aval.weak_type))


derivatives.define_partials(reductions.reduce_max_p, _extreme_partial)
derivatives.define_partials(reductions.reduce_min_p, _extreme_partial)


def _define_search(primitive: Primitive, *, greatest: bool) -> None:
    derivatives.define_constant(primitive)
    mapping.batches_unary(primitive)(functools.partial(_batch, primitive))

    # Two plain reductions vectorise better than one over pairs of value and index.
    @emitting.lowers(primitive)
    def _(
        builder: ir.Builder,
        out: ShapedArray,
        x: ir.Value,
        *,
        axes: Axes,
        index_dtype: np.dtype,
    ) -> ir.Value:
        (axis,), shape, dtype = axes, x.type.shape, x.type.dtype
        op, start = (
            "maximum" if greatest else "minimum",
            extreme(dtype, greatest=not greatest),
        )
        best = builder.op(
            "broadcast_in_dim",
            emitting.reduce(builder, op, x, start, axes),
            shape=shape,
            broadcast_dimensions=families.other_axes(len(shape), axes),
        )
        found = emitting.compare(builder, x, "EQ", best)
        if families.is_kind(dtype, INEXACT):
            found = builder.op("or", found, emitting.compare(builder, x, "NE", x))
        last = shape[axis] - 1
        counter = np.dtype(np.int32 if last < 2**31 else np.int64)
        positions = builder.op("iota", shape=shape, dtype=counter, iota_dimension=axis)
        candidates = builder.op(
            "select", found, positions, emitting.filled_like(builder, last, positions)
        )
        return emitting.converted(
            builder,
            emitting.reduce(builder, "minimum", candidates, last, axes),
            index_dtype,
        )


_define_search(reductions.argmax_p, greatest=True)
_define_search(reductions.argmin_p, greatest=False)
