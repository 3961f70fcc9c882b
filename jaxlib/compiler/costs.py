"""Rough costs of elementwise ops, counted in simple operations such as an addition."""

import numpy as np

_COSTS = {
    **dict.fromkeys(["divide", "sqrt", "rsqrt", "remainder", "next_after"], 6),
    **dict.fromkeys(
        "exponential exponential_minus_one log log_plus_one logistic tanh erf".split(),
        16,
    ),
    **dict.fromkeys(
        "sine cosine tan cbrt power atan2 acos acosh asin asinh atan atanh cosh sinh "
        "erfc erf_inv".split(),
        32,
    ),
}


def op_cost(name: str, dtype: np.dtype) -> int:
    """The cost of one element of an op whose result has `dtype`."""
    return _COSTS.get(name, 1) * (3 if dtype.kind == "c" else 1)
