"""Rules for `lax/transcendental.py`."""

import math
from collections.abc import Callable
from typing import Any

from jax._src.lax import transcendental as maths
from jax._src.lax.arithmetic import add, div, mul, neg, square, sub
from jax._src.lax.creation import scalar_like
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.tracing.avals import ShapedArray
from jax._src.tracing.primitive import Primitive


def _times(factor: float, x: Any) -> Any:
    return mul(scalar_like(x, factor), x)


def _one_plus(x: Any) -> Any:
    return add(scalar_like(x, 1), x)


def _one_minus(x: Any) -> Any:
    return sub(scalar_like(x, 1), x)


def _one_minus_square(x: Any) -> Any:
    # The factored form does not cancel near 1.
    return mul(_one_minus(x), _one_plus(x))


def _acosh_slope(x: Any, _: Any) -> Any:
    # One root of the product would take the wrong branch in the left half-plane.
    return mul(maths.rsqrt(sub(x, scalar_like(x, 1))), maths.rsqrt(_one_plus(x)))


def _gaussian(x: Any) -> Any:
    return maths.exp(neg(square(x)))


def _define(
    primitive: Primitive,
    op: str | None,
    slope: Callable[[Any, Any], Any],
    apply: Callable[[Any, Any], Any] = mul,
) -> None:
    """All rules of `y = f(x)`, whose tangent is `apply(t, slope(x, y))`."""
    derivatives.define_partials(primitive, lambda t, y, x: apply(t, slope(x, y)))
    mapping.batch_elementwise(primitive)
    if op is not None:
        emitting.lower_to_op(primitive, op)


_ERF_SCALE = 2 / math.sqrt(math.pi)

_define(maths.sqrt_p, "sqrt", lambda x, y: div(scalar_like(y, 0.5), y))
_define(maths.rsqrt_p, "rsqrt", lambda x, y: _times(-0.5, div(y, x)))
_define(maths.cbrt_p, "cbrt", lambda x, y: _times(3, square(y)), div)
_define(maths.exp_p, "exponential", lambda x, y: y)
_define(maths.exp2_p, None, lambda x, y: _times(math.log(2), y))
_define(maths.expm1_p, "exponential_minus_one", lambda x, y: maths.exp(x))
_define(maths.log_p, "log", lambda x, y: x, div)
_define(maths.log1p_p, "log_plus_one", lambda x, y: _one_plus(x), div)
_define(maths.logistic_p, "logistic", lambda x, y: mul(y, _one_minus(y)))
_define(maths.sin_p, "sine", lambda x, y: maths.cos(x))
_define(maths.cos_p, "cosine", lambda x, y: neg(maths.sin(x)))
_define(maths.tan_p, "tan", lambda x, y: _one_plus(square(y)))
_define(maths.asin_p, "asin", lambda x, y: maths.rsqrt(_one_minus_square(x)))
_define(maths.acos_p, "acos", lambda x, y: neg(maths.rsqrt(_one_minus_square(x))))
_define(maths.atan_p, "atan", lambda x, y: _one_plus(square(x)), div)
_define(maths.sinh_p, "sinh", lambda x, y: maths.cosh(x))
_define(maths.cosh_p, "cosh", lambda x, y: maths.sinh(x))
_define(maths.tanh_p, "tanh", lambda x, y: _one_minus_square(y))
_define(maths.asinh_p, "asinh", lambda x, y: maths.rsqrt(_one_plus(square(x))))
_define(maths.acosh_p, "acosh", _acosh_slope)
_define(maths.atanh_p, "atanh", lambda x, y: _one_minus_square(x), div)
_define(maths.erf_p, "erf", lambda x, y: _times(_ERF_SCALE, _gaussian(x)))
_define(maths.erfc_p, "erfc", lambda x, y: _times(-_ERF_SCALE, _gaussian(x)))
_define(
    maths.erf_inv_p,
    "erf_inv",
    lambda x, y: _times(1 / _ERF_SCALE, maths.exp(square(y))),
)


@emitting.lowers(maths.exp2_p)
def _lower_exp2(builder: ir.Builder, _: ShapedArray, x: ir.Value) -> ir.Value:
    # exp(x * log(2)) would magnify the product's rounding error by x.
    return builder.op("power", emitting.filled_like(builder, 2, x), x)


def _over_squared_radius(numerator: Any, x: Any, y: Any) -> Any:
    return div(numerator, add(square(x), square(y)))


derivatives.define_partials(
    maths.atan2_p,
    lambda t, out, x, y: mul(t, _over_squared_radius(y, x, y)),
    lambda t, out, x, y: mul(t, _over_squared_radius(neg(x), x, y)),
)
mapping.batch_elementwise(maths.atan2_p)
emitting.lower_to_op(maths.atan2_p, "atan2")
