"""Emits the IR's `while` and `case`.

Their regions are closed. An array that a region captures, however deeply, is therefore
passed in as a further operand, so that its size does not affect compile time.
"""

from collections.abc import Callable, Sequence
from typing import Any

from jax._src.interpreters import lowering
from jax._src.lib import ir
from jax._src.tracing import avals, jaxprs

Values = Sequence[ir.Value]
# `fill(ctx, fixed, carry)` adds a region's operations, and gives its results.
Fill = Callable[[lowering.LoweringRuleContext, Values, Values], Values]


class _Regions(lowering.ModuleContext):
    """The module's context, as seen from the regions of one op."""

    def __init__(
        self, ctx: lowering.LoweringRuleContext, operands: Values, count: int
    ) -> None:
        vars(self).update(vars(ctx.module_context))
        self._outer = ctx
        self._builders = [ir.Builder(ctx.builder.location) for _ in range(count)]
        self._places: dict[int, tuple[Any, int]] = {}
        self.operands: list[ir.Value] = []
        self.parameters: list[list[ir.Value]] = [[] for _ in range(count)]
        for operand in operands:
            self._add(operand)

    def context(self, index: int) -> lowering.LoweringRuleContext:
        return self._outer.replace(module_context=self, builder=self._builders[index])

    def constant(
        self, builder: ir.Builder, value: Any, aval: avals.ShapedArray
    ) -> ir.Value:
        if aval.size <= 1 or builder not in self._builders:
            return builder.constant(avals.to_storage(value, aval))
        if id(value) not in self._places:
            self._places[id(value)] = value, len(self.operands)
            outer = self._outer
            self._add(outer.module_context.constant(outer.builder, value, aval))
        own = self.parameters[self._builders.index(builder)]
        return own[self._places[id(value)][1]]

    def _add(self, operand: ir.Value) -> None:
        self.operands.append(operand)
        for builder, parameters in zip(self._builders, self.parameters):
            parameters.append(builder.parameter(operand.type))


def emit(
    ctx: lowering.LoweringRuleContext, closed: jaxprs.ClosedJaxpr, args: Values
) -> list[ir.Value]:
    return lowering.emit_jaxpr(ctx.module_context, ctx.builder, closed, args)


def emit_case(
    ctx: lowering.LoweringRuleContext,
    index: ir.Value,
    branches: Sequence[jaxprs.ClosedJaxpr],
    operands: Values,
) -> Values:
    shared = _Regions(ctx, operands, len(branches))
    contexts = [shared.context(which) for which in range(len(branches))]
    results = [
        emit(inner, branch, parameters[: len(operands)])
        for inner, branch, parameters in zip(contexts, branches, shared.parameters)
    ]
    # Only now are the parameters complete: a later branch may have added some.
    regions = [inner.builder.region(own) for inner, own in zip(contexts, results)]
    return ctx.builder.multi_op("case", index, *shared.operands, regions=regions)


def emit_while(
    ctx: lowering.LoweringRuleContext,
    fixed: Values,
    carry: Values,
    test: Fill,
    step: Fill,
) -> Values:
    """The final carry of a loop whose regions also read the `fixed` values."""
    count, total = len(carry), len(carry) + len(fixed)
    shared = _Regions(ctx, [*carry, *fixed], 2)
    head, body = shared.context(0), shared.context(1)
    head_args, body_args = shared.parameters
    going = test(head, head_args[count:total], head_args[:count])
    updated = step(body, body_args[count:total], body_args[:count])
    regions = [
        head.builder.region(going),
        body.builder.region([*updated, *body_args[count:]]),
    ]
    return ctx.builder.multi_op("while", *shared.operands, regions=regions)[:count]
