"""The elementwise ops. Their operands may have any shapes that NumPy can broadcast.

Inexact ops compute in double precision and round once at the end. For the basic
arithmetic of narrower floats that gives exactly IEEE 754's result, and for the other
functions a reference that is more accurate than the code that it is compared with.
"""

from collections.abc import Callable, Mapping

import numpy as np

from jaxlib.interpreter import conversion, floats, integers
from jaxlib.ir import types

Kernel = Callable[..., np.ndarray]

_COMPARISONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}


def _arithmetic(inexact: Kernel, exact: Kernel | None = None) -> Kernel:
    """Returns a kernel that uses `exact`, if given, for integers and booleans."""

    def kernel(*operands: np.ndarray) -> np.ndarray:
        dtype = operands[0].dtype
        if dtype not in types.INEXACT:
            return (exact or inexact)(*operands)
        result = np.asarray(inexact(*map(conversion.widen, operands)))
        if result.dtype in types.FLOATS:
            dtype = types.real_dtype(dtype)
        return conversion.convert(result, dtype=dtype)

    return kernel


_maximum = _arithmetic(floats.maximum, np.maximum)
_minimum = _arithmetic(floats.minimum, np.minimum)


def _clamp(low: np.ndarray, x: np.ndarray, high: np.ndarray) -> np.ndarray:
    return _minimum(_maximum(x, low), high)


def _compare(x: np.ndarray, y: np.ndarray, *, comparison_direction: str) -> np.ndarray:
    return _COMPARISONS[comparison_direction](conversion.widen(x), conversion.widen(y))


def _next_after(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    # NumPy's float16 loop returns `x` for zeros of opposite signs.
    return np.where(x == y, y, np.nextafter(x, y))


KERNELS: Mapping[str, Kernel] = {
    "abs": _arithmetic(np.abs),
    "acos": _arithmetic(np.arccos),
    "acosh": _arithmetic(np.arccosh),
    "add": _arithmetic(np.add),
    "and": np.bitwise_and,
    "asin": _arithmetic(np.arcsin),
    "asinh": _arithmetic(np.arcsinh),
    "atan": _arithmetic(np.arctan),
    "atan2": _arithmetic(floats.atan2),
    "atanh": _arithmetic(np.arctanh),
    "bitcast_convert": conversion.bitcast_convert,
    "cbrt": _arithmetic(np.cbrt),
    "ceil": _arithmetic(np.ceil),
    "clamp": _clamp,
    "compare": _compare,
    "complex": floats.make_complex,
    "convert": conversion.convert,
    "cosh": _arithmetic(np.cosh),
    "cosine": _arithmetic(np.cos),
    "count_leading_zeros": integers.count_leading_zeros,
    "divide": _arithmetic(np.divide, integers.divide),
    "erf": _arithmetic(floats.erf),
    "erf_inv": _arithmetic(floats.erf_inv),
    "erfc": _arithmetic(floats.erfc),
    "exponential": _arithmetic(np.exp),
    "exponential_minus_one": _arithmetic(np.expm1),
    "floor": _arithmetic(np.floor),
    "imag": _arithmetic(np.imag),
    "is_finite": np.isfinite,
    "log": _arithmetic(np.log),
    "log_plus_one": _arithmetic(floats.log_plus_one),
    "logistic": _arithmetic(floats.logistic),
    "maximum": _maximum,
    "minimum": _minimum,
    "multiply": _arithmetic(np.multiply),
    "negate": np.negative,
    "next_after": _next_after,
    "not": np.invert,
    "or": np.bitwise_or,
    "popcnt": integers.popcnt,
    "power": _arithmetic(np.power, integers.power),
    "real": _arithmetic(np.real),
    "remainder": _arithmetic(np.fmod, integers.remainder),
    "round_nearest_afz": _arithmetic(floats.round_nearest_afz),
    "round_nearest_even": _arithmetic(np.rint),
    "rsqrt": _arithmetic(floats.rsqrt),
    "select": np.where,
    "shift_left": integers.shift_left,
    "shift_right_arithmetic": integers.shift_right_arithmetic,
    "shift_right_logical": integers.shift_right_logical,
    "sign": _arithmetic(floats.sign, np.sign),
    "sine": _arithmetic(np.sin),
    "sinh": _arithmetic(np.sinh),
    "sqrt": _arithmetic(np.sqrt),
    "subtract": _arithmetic(np.subtract),
    "tan": _arithmetic(np.tan),
    "tanh": _arithmetic(np.tanh),
    "xor": np.bitwise_xor,
}
