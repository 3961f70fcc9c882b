"""What the lowering rules share: short ways to register them and to emit common IR."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jax._src.interpreters import lowering
from jax._src.lax.families import Axes
from jax._src.lib import ir
from jax._src.tracing.primitive import Primitive

Rule = Callable[..., Any]


def lowers(primitive: Primitive) -> Callable[[Rule], Rule]:
    """Decorator for `rule(builder, out_aval, *values, **params)`, giving one result."""

    def register(rule: Rule) -> Rule:
        def lower(ctx: Any, *values: ir.Value, **params: Any) -> list[ir.Value]:
            return [rule(ctx.builder, ctx.avals_out[0], *values, **params)]

        lowering.register_lowering(primitive, lower)
        return rule

    return register


def stretch(builder: ir.Builder, x: ir.Value, shape: Axes) -> ir.Value:
    """`x`, a scalar or of the same rank, repeated to `shape`."""
    if x.type.shape == shape:
        return x
    axes = tuple(range(len(x.type.shape)))
    return builder.op("broadcast_in_dim", x, shape=shape, broadcast_dimensions=axes)


def filled(
    builder: ir.Builder, value: Any, dtype: np.dtype, shape: Axes = ()
) -> ir.Value:
    """An array whose every element is `value`."""
    return stretch(builder, builder.constant(np.asarray(value).astype(dtype)), shape)


def filled_like(builder: ir.Builder, value: Any, like: ir.Value) -> ir.Value:
    """An array of the type of `like` whose every element is `value`."""
    return filled(builder, value, like.type.dtype, like.type.shape)


def converted(builder: ir.Builder, x: ir.Value, dtype: np.dtype) -> ir.Value:
    """`x` as `dtype`, by its real part if that dtype is real."""
    if x.type.dtype.kind == "c" and dtype.kind != "c":
        x = builder.op("real", x)
    return x if x.type.dtype == dtype else builder.op("convert", x, dtype=dtype)


def compare(builder: ir.Builder, x: ir.Value, direction: str, y: ir.Value) -> ir.Value:
    """The comparison of `x` with `y` that StableHLO calls `direction`."""
    return builder.op("compare", x, y, comparison_direction=direction)


def combiner(op: str | None, dtype: np.dtype) -> ir.Region:
    """A region that applies `op` to two scalars, or keeps the last if `op` is None."""
    builder = ir.Builder()
    x, y = (builder.parameter(ir.TensorType((), dtype)) for _ in range(2))
    return builder.region([y if op is None else builder.op(op, x, y)])


def reduce(
    builder: ir.Builder, op: str, x: ir.Value, identity: Any, axes: Axes
) -> ir.Value:
    """`x` folded by the binary `op` along `axes`."""
    if not axes:
        return x
    dtype = x.type.dtype
    initial, region = filled(builder, identity, dtype), combiner(op, dtype)
    return builder.op(
        "reduce", x, initial, regions=[region], dimensions=tuple(sorted(axes))
    )


def lower_to_op(primitive: Primitive, op: str, **attributes: Any) -> None:
    """Lowers an elementwise primitive to one op, on operands spread to the result."""

    @lowers(primitive)
    def _(builder: ir.Builder, out: Any, *values: ir.Value) -> ir.Value:
        operands = [stretch(builder, value, out.shape) for value in values]
        return builder.op(op, *operands, **attributes)
