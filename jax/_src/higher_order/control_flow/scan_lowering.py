"""Lowers `scan` to a counted `while` that reads and writes rows of its arrays."""

import dataclasses

import numpy as np

from jax._src.higher_order.control_flow import regions
from jax._src.higher_order.control_flow.derived import cut
from jax._src.higher_order.control_flow.regions import Values
from jax._src.interpreters import lowering
from jax._src.lib import ir
from jax._src.rules import emitting
from jax._src.tracing.jaxprs import ClosedJaxpr

Context = lowering.LoweringRuleContext


@dataclasses.dataclass(frozen=True)
class _Scan:
    jaxpr: ClosedJaxpr
    length: int
    reverse: bool
    num_consts: int
    num_carry: int

    def index(self, ctx: Context, value: int) -> ir.Value:
        dtype = np.dtype(np.int32 if self.length < 2**31 else np.int64)
        return ctx.constant(value, dtype)

    def corner(self, ctx: Context, array: ir.Value, row: ir.Value) -> list[ir.Value]:
        return [row, *[self.index(ctx, 0) for _ in array.type.shape[1:]]]

    def read(self, ctx: Context, array: ir.Value, row: ir.Value) -> ir.Value:
        shape = array.type.shape[1:]
        corner = self.corner(ctx, array, row)
        block = ctx.builder.op("dynamic_slice", array, *corner, slice_sizes=(1, *shape))
        return ctx.builder.op("reshape", block, shape=shape)

    def advance(self, ctx: Context, fixed: Values, state: Values, steps: int) -> Values:
        """Emits `steps` copies of the body.

        `fixed` is the constants and the scanned arrays. `state` is the number of steps
        done, the carry and the stacked results.
        """
        builder = ctx.builder
        consts, xs = cut(fixed, self.num_consts)
        (done,), carry, stacks = cut(state, 1, self.num_carry)
        first = done
        if self.reverse:
            first = builder.op("subtract", self.index(ctx, self.length - steps), done)
        rows: list[list[ir.Value]] = [[] for _ in range(steps)]
        for offset in reversed(range(steps)) if self.reverse else range(steps):
            row = builder.op("add", first, self.index(ctx, offset)) if offset else first
            args = [*consts, *carry, *[self.read(ctx, x, row) for x in xs]]
            carry, ys = cut(regions.emit(ctx, self.jaxpr, args), self.num_carry)
            rows[offset] = [
                builder.op("reshape", y, shape=(1, *y.type.shape)) for y in ys
            ]
        written = []
        for stack, parts in zip(stacks, zip(*rows)):
            block = parts[0]
            if steps > 1:
                block = builder.op("concatenate", *parts, dimension=0)
            if steps < self.length:
                corner = self.corner(ctx, stack, first)
                block = builder.op("dynamic_update_slice", stack, block, *corner)
            written.append(block)
        return [builder.op("add", done, self.index(ctx, steps)), *carry, *written]


def lower(
    ctx: Context,
    *args: ir.Value,
    jaxpr: ClosedJaxpr,
    length: int,
    reverse: bool,
    num_consts: int,
    num_carry: int,
    unroll: int,
) -> Values:
    scan = _Scan(jaxpr, length, reverse, num_consts, num_carry)
    consts, carry, xs = cut(args, num_consts, num_carry)
    stacks = [
        emitting.filled(ctx.builder, 0, stacked.dtype, stacked.shape)
        for stacked in map(lowering.ir_type, ctx.avals_out[num_carry:])
    ]
    state: Values = [scan.index(ctx, 0), *carry, *stacks]
    looped = length - length % unroll if length > unroll else 0

    def test(inner: Context, fixed: Values, now: Values) -> Values:
        end = scan.index(inner, looped)
        return [emitting.compare(inner.builder, now[0], "LT", end)]

    def step(inner: Context, fixed: Values, now: Values) -> Values:
        return scan.advance(inner, fixed, now, unroll)

    if looped:
        state = regions.emit_while(ctx, consts + xs, state, test, step)
    if looped < length:
        state = scan.advance(ctx, consts + xs, state, length - looped)
    return state[1:]
