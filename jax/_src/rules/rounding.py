"""Rules for `lax/rounding.py`."""

from jax._src.lax.rounding import RoundingMethod, ceil_p, floor_p, nextafter_p, round_p
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.tracing.avals import ShapedArray

derivatives.define_constant(floor_p, ceil_p, round_p)
derivatives.define_partials(nextafter_p, lambda t, out, x1, x2: t)
mapping.batch_elementwise(floor_p, ceil_p, round_p, nextafter_p)
emitting.lower_to_op(floor_p, "floor")
emitting.lower_to_op(ceil_p, "ceil")
emitting.lower_to_op(nextafter_p, "next_after")


@emitting.lowers(round_p)
def _lower_round(
    builder: ir.Builder, _: ShapedArray, x: ir.Value, *, rounding_method: RoundingMethod
) -> ir.Value:
    to_even = rounding_method == RoundingMethod.TO_NEAREST_EVEN
    return builder.op("round_nearest_even" if to_even else "round_nearest_afz", x)
