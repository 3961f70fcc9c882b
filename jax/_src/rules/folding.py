"""Rules for `lax/folding.py`."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from jax._src.interpreters import ad, batching, forward, lowering
from jax._src.lax import families, shapes, slicing
from jax._src.lax.families import Axes
from jax._src.lax.folding import reduce_p
from jax._src.lib import ir
from jax._src.rules import mapping
from jax._src.rules.mapping import Dims
from jax._src.tracing.avals import get_aval
from jax._src.tracing.jaxprs import ClosedJaxpr, jaxpr_as_fun


def _combine(jaxpr: ClosedJaxpr, vectors: Sequence[Any]) -> list[Any]:
    """The scalar function, applied to each element of vectors."""
    (size,) = get_aval(vectors[0]).shape
    results, dims = batching.batch(
        jaxpr_as_fun(jaxpr), vectors, [0] * len(vectors), size, "reduce"
    )
    return [batching.bdim_at_front(x, dim, size) for x, dim in zip(results, dims)]


def _as_tree(*args: Any, jaxpr: ClosedJaxpr, dimensions: Axes) -> list[Any]:
    """The reduction in logarithmically many elementwise steps, which all transform."""
    operands, initials = args[: len(args) // 2], args[len(args) // 2 :]
    shape = get_aval(operands[0]).shape
    kept = families.other_axes(len(shape), dimensions)
    out_shape = [shape[axis] for axis in kept]
    width, rows = math.prod(out_shape), math.prod(shape[axis] for axis in dimensions)
    total = [shapes.broadcast(x, (width,)) for x in initials]
    rest = [shapes.reshape(x, (rows * width,), (*dimensions, *kept)) for x in operands]

    def take(start: int, stop: int) -> list[Any]:
        return [slicing.slice_in_dim(x, start * width, stop * width) for x in rest]

    while rows:
        if rows % 2:
            total = _combine(jaxpr, total + take(rows - 1, rows))
        rows //= 2
        if rows:
            rest = _combine(jaxpr, take(0, rows) + take(rows, 2 * rows))
    return [shapes.reshape(x, out_shape) for x in total]


def _jvp(
    primals: Sequence[Any], tangents: Sequence[Any], **params: Any
) -> tuple[list[Any], list[Any]]:
    tree = functools.partial(_as_tree, **params)
    return forward.push_forward(tree, primals, tangents, "reduce")


@mapping.batches(reduce_p)
def _batch(
    args: Sequence[Any], dims: Dims, *, jaxpr: ClosedJaxpr, dimensions: Axes
) -> tuple[list[Any], Dims]:
    count, size = len(args) // 2, batching.batch_size(args, dims)
    if any(dim is not None for dim in dims[count:]):
        tree = functools.partial(_as_tree, jaxpr=jaxpr, dimensions=dimensions)
        return batching.batch(tree, args, dims, size, "reduce")
    results = reduce_p.bind(
        *mapping.all_to_front(args[:count], dims[:count]),
        *args[count:],
        jaxpr=jaxpr,
        dimensions=mapping.skip(dimensions, 0),
    )
    return results, [0] * count


def _lower(
    ctx: lowering.LoweringRuleContext,
    *args: ir.Value,
    jaxpr: ClosedJaxpr,
    dimensions: Axes,
) -> Sequence[ir.Value]:
    body = ir.Builder()
    scalars = [body.parameter(lowering.ir_type(aval)) for aval in jaxpr.in_avals]
    region = body.region(lowering.emit_jaxpr(ctx.module_context, body, jaxpr, scalars))
    return ctx.builder.multi_op(
        "reduce", *args, regions=[region], dimensions=tuple(sorted(dimensions))
    )


ad.primitive_jvps[reduce_p] = _jvp
lowering.register_lowering(reduce_p, _lower)
