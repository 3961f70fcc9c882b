"""Rules for `lax/arithmetic.py`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jax._src.interpreters.ad import is_undefined_primal
from jax._src.lax import (
    arithmetic,
    complex_numbers,
    conversion,
    families,
    rounding,
    shapes,
    transcendental,
)
from jax._src.lax.arithmetic import div, mul, neg, sub
from jax._src.lax.bitwise import bitwise_and
from jax._src.lax.comparison import eq, ge, lt, select
from jax._src.lax.creation import full_like, scalar_like
from jax._src.lax.families import COMPLEX, INTEGER, UNSIGNED
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.rules.derivatives import define_partials, masked, transposes, unbroadcast
from jax._src.tracing.avals import ShapedArray, get_aval

_OPS = {
    arithmetic.neg_p: "negate",
    arithmetic.abs_p: "abs",
    arithmetic.add_p: "add",
    arithmetic.add_any_p: "add",
    arithmetic.sub_p: "subtract",
    arithmetic.mul_p: "multiply",
    arithmetic.div_p: "divide",
    arithmetic.rem_p: "remainder",
    arithmetic.max_p: "maximum",
    arithmetic.min_p: "minimum",
}
for _primitive, _op in _OPS.items():
    emitting.lower_to_op(_primitive, _op)
mapping.batch_elementwise(
    *_OPS, arithmetic.sign_p, arithmetic.pow_p, arithmetic.integer_pow_p
)
mapping.batch_with_scalars(arithmetic.clamp_p, may_be_scalar=(0, 2))


def _is_zero(x: Any) -> Any:
    return eq(x, scalar_like(x, 0))


def _one_where(condition: Any, x: Any) -> Any:
    x = shapes.broadcast_to(x, get_aval(condition).shape)
    return select(condition, full_like(x, 1), x)


# Sums and products.

derivatives.define_linear(arithmetic.neg_p)
transposes(arithmetic.neg_p)(lambda ct, x: [neg(ct)])

define_partials(arithmetic.add_any_p, lambda t, *_: t, lambda t, *_: t)


@derivatives.differentiates(arithmetic.add_p)
def _add_tangent(tangents: Sequence[Any], out: Any, *_: Any) -> Any:
    live = [t for t in tangents if not derivatives.is_zero(t)]
    return (
        arithmetic.add(*live)
        if len(live) == 2
        else shapes.broadcast_to(live[0], get_aval(out).shape)
    )


@derivatives.differentiates(arithmetic.sub_p)
def _sub_tangent(tangents: Sequence[Any], out: Any, *_: Any) -> Any:
    tx, ty = tangents
    if derivatives.is_zero(ty):
        return shapes.broadcast_to(tx, get_aval(out).shape)
    if derivatives.is_zero(tx):
        return shapes.broadcast_to(neg(ty), get_aval(out).shape)
    return sub(tx, ty)


@transposes(arithmetic.add_p)
@transposes(arithmetic.add_any_p)
def _transpose_add(ct: Any, *terms: Any) -> list[Any]:
    return [unbroadcast(ct, x) if is_undefined_primal(x) else None for x in terms]


@transposes(arithmetic.sub_p)
def _transpose_sub(ct: Any, x: Any, y: Any) -> list[Any]:
    x_ct, y_ct = _transpose_add(ct, x, y)
    return [x_ct, None if y_ct is None else neg(y_ct)]


define_partials(
    arithmetic.mul_p, lambda t, out, x, y: mul(t, y), lambda t, out, x, y: mul(x, t)
)


@transposes(arithmetic.mul_p)
def _transpose_mul(ct: Any, x: Any, y: Any) -> list[Any]:
    if is_undefined_primal(x):
        derivatives.require_known("mul", y)
        return [unbroadcast(mul(ct, y), x), None]
    return [None, unbroadcast(mul(x, ct), y)]


define_partials(
    arithmetic.div_p,
    lambda t, out, x, y: div(t, y),
    lambda t, out, x, y: mul(t, neg(div(out, y))),
)


@transposes(arithmetic.div_p)
def _transpose_div(ct: Any, x: Any, y: Any) -> list[Any]:
    derivatives.require_known("div", y)
    return [unbroadcast(div(ct, y), x)]


# The quotient comes from the remainder, as rounding could carry x / y over an integer.
define_partials(
    arithmetic.rem_p,
    lambda t, out, x, y: t,
    lambda t, out, x, y: mul(t, rounding.round(div(sub(out, x), y))),
)


# Magnitude and direction.


def _abs_partial(t: Any, out: Any, x: Any) -> Any:
    if not families.is_kind(get_aval(x).dtype, COMPLEX):
        return select(ge(x, scalar_like(x, 0)), t, neg(t))
    return complex_numbers.real(mul(t, complex_numbers.conj(arithmetic.sign(x))))


def _sign_partial(t: Any, out: Any, x: Any) -> Any:
    """A complex sign turns with the part of `t` at right angles to `x`."""
    if not families.is_kind(get_aval(x).dtype, COMPLEX):
        return None
    angle = complex_numbers.imag(div(t, _one_where(_is_zero(x), x)))
    return mul(derivatives.cast(angle, get_aval(x)), mul(scalar_like(out, 1j), out))


define_partials(arithmetic.abs_p, _abs_partial)
define_partials(arithmetic.sign_p, _sign_partial)


@emitting.lowers(arithmetic.sign_p)
def _lower_sign(builder: ir.Builder, out: ShapedArray, x: ir.Value) -> ir.Value:
    if families.is_kind(out.dtype, UNSIGNED):
        return builder.op("minimum", x, emitting.filled_like(builder, 1, x))
    return builder.op("sign", x)


# Extremes.


def _share(out: Any, own: Any, other: Any) -> Any:
    """1 where `own` alone gave `out`, a half at a tie, and otherwise 0."""
    return masked(
        eq(own, out), select(eq(other, out), full_like(out, 0.5), full_like(out, 1))
    )


for _primitive in (arithmetic.max_p, arithmetic.min_p):
    define_partials(
        _primitive,
        lambda t, out, x, y: mul(t, _share(out, x, y)),
        lambda t, out, x, y: mul(t, _share(out, y, x)),
    )

define_partials(
    arithmetic.clamp_p,
    lambda t, out, low, x, high: masked(bitwise_and(lt(x, low), lt(low, high)), t),
    lambda t, out, low, x, high: masked(bitwise_and(lt(low, x), lt(x, high)), t),
    lambda t, out, low, x, high: masked(lt(high, arithmetic.max(x, low)), t),
)


@emitting.lowers(arithmetic.clamp_p)
def _lower_clamp(
    builder: ir.Builder, out: ShapedArray, low: ir.Value, x: ir.Value, high: ir.Value
) -> ir.Value:
    if not families.is_kind(out.dtype, COMPLEX):
        return builder.op("clamp", low, x, high)
    raised = builder.op("maximum", x, emitting.stretch(builder, low, out.shape))
    return builder.op("minimum", raised, emitting.stretch(builder, high, out.shape))


# Powers.


def _pow_base_partial(t: Any, out: Any, x: Any, y: Any) -> Any:
    """`y * x ** (y - 1)`, in which a zero `y` must not meet the pole of `x ** -1`."""
    constant = _is_zero(y)
    if not families.is_kind(get_aval(y).dtype, INTEGER):
        # Away from x = 0 the true exponent is needed, for the derivative by y of this.
        constant = bitwise_and(constant, _is_zero(x))
    exponent = sub(_one_where(constant, y), scalar_like(y, 1))
    factor = conversion.convert(y, get_aval(x).dtype, get_aval(y).weak_type)
    return mul(t, mul(factor, arithmetic.pow(x, exponent)))


def _pow_exponent_partial(t: Any, out: Any, x: Any, y: Any) -> Any:
    return mul(t, mul(out, transcendental.log(_one_where(_is_zero(x), x))))


define_partials(arithmetic.pow_p, _pow_base_partial, _pow_exponent_partial)


@emitting.lowers(arithmetic.pow_p)
def _lower_pow(
    builder: ir.Builder, out: ShapedArray, x: ir.Value, y: ir.Value
) -> ir.Value:
    dtype = out.dtype
    if y.type.dtype != dtype and dtype.itemsize < 4:
        # A 16-bit float would round an odd exponent such as 257 to an even one.
        dtype = np.dtype(np.float32)
    x, y = (
        emitting.stretch(builder, emitting.converted(builder, v, dtype), out.shape)
        for v in (x, y)
    )
    return emitting.converted(builder, builder.op("power", x, y), out.dtype)


def _integer_pow_partial(t: Any, out: Any, x: Any, *, y: int) -> Any:
    if y in (0, 1):
        return t if y else None
    power = x if y == 2 else arithmetic.integer_pow(x, y - 1)
    return mul(t, mul(scalar_like(x, y), power))


define_partials(arithmetic.integer_pow_p, _integer_pow_partial)


@emitting.lowers(arithmetic.integer_pow_p)
def _lower_integer_pow(
    builder: ir.Builder, _: ShapedArray, x: ir.Value, *, y: int
) -> ir.Value:
    if y == 0:
        return emitting.filled_like(builder, 1, x)
    power = x
    for bit in f"{abs(y):b}"[1:]:
        power = builder.op("multiply", power, power)
        if bit == "1":
            power = builder.op("multiply", power, x)
    if y < 0:
        return builder.op("divide", emitting.filled_like(builder, 1, x), power)
    return power
