"""Rules for `lax/bitwise.py`."""

from jax._src.lax import bitwise
from jax._src.rules import derivatives, emitting, mapping

_OPS = {
    bitwise.not_p: "not",
    bitwise.and_p: "and",
    bitwise.or_p: "or",
    bitwise.xor_p: "xor",
    bitwise.population_count_p: "popcnt",
    bitwise.clz_p: "count_leading_zeros",
    bitwise.shift_left_p: "shift_left",
    bitwise.shift_right_arithmetic_p: "shift_right_arithmetic",
    bitwise.shift_right_logical_p: "shift_right_logical",
}

derivatives.define_constant(*_OPS)
mapping.batch_elementwise(*_OPS)
for _primitive, _op in _OPS.items():
    emitting.lower_to_op(_primitive, _op)
