"""Importing this makes staging convert literals at once, so `x * 2` is one equation."""

from typing import Any

from jax._src.lax import conversion
from jax._src.tracing import avals, jaxprs, staging


def _convert(
    literal: jaxprs.Literal, *, new_dtype: Any, weak_type: bool
) -> jaxprs.Literal | None:
    exact = avals.to_storage(literal.val, literal.aval).item()
    converted = conversion.host_scalar(exact, new_dtype)
    if converted is None:
        return None
    # Evaluating a jaxpr binds the bare value, so the value alone must have the right
    # type.
    value = converted.item() if weak_type else converted[()]
    aval = avals.ShapedArray((), new_dtype, weak_type)
    return jaxprs.Literal(value, aval) if avals.get_aval(value) is aval else None


staging.folding_rules[conversion.convert_element_type_p] = _convert
