"""Rules for `lax/scatter_mapping.py`."""

import functools
from typing import Any

from jax._src.interpreters import lowering
from jax._src.lax.scatter_mapping import scatter_apply_p
from jax._src.lib import ir
from jax._src.rules import derivatives, mapping, scattering
from jax._src.tracing.jaxprs import ClosedJaxpr

mapping.batches(scatter_apply_p)(
    functools.partial(scattering.batch_scatter, scatter_apply_p)
)


@derivatives.differentiates(scatter_apply_p)
def _refuse_derivative(*_: Any, **__: Any) -> Any:
    raise NotImplementedError(
        "scatter_apply has no derivative. Gather the elements, apply the function and "
        "scatter the results instead."
    )


def _lower(
    ctx: lowering.LoweringRuleContext,
    *operands: ir.Value,
    jaxpr: ClosedJaxpr,
    **params: Any,
) -> list[ir.Value]:
    inner = ir.Builder()
    element, _ = (
        inner.parameter(ir.TensorType((), operands[0].type.dtype)) for _ in range(2)
    )
    results = lowering.emit_jaxpr(ctx.module_context, inner, jaxpr, [element])
    region = inner.region(results)
    return [scattering.emit_scatter(ctx.builder, region, *operands, **params)]


lowering.register_lowering(scatter_apply_p, _lower)
