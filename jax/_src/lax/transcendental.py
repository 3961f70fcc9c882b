"""Elementwise roots, exponentials, logarithms, and circular and error functions.

Complex arguments take the principal branch.
"""

from jax._src.lax.families import FLOAT, INEXACT, elementwise
from jax._src.typing import Array, ArrayLike

sqrt_p = elementwise("sqrt", INEXACT)


def sqrt(x: ArrayLike) -> Array:
    """The square root."""
    return sqrt_p.bind(x)


rsqrt_p = elementwise("rsqrt", INEXACT)


def rsqrt(x: ArrayLike) -> Array:
    """`1 / sqrt(x)`."""
    return rsqrt_p.bind(x)


exp_p = elementwise("exp", INEXACT)


def exp(x: ArrayLike) -> Array:
    """`e ** x`."""
    return exp_p.bind(x)


exp2_p = elementwise("exp2", INEXACT)


def exp2(x: ArrayLike) -> Array:
    """`2 ** x`."""
    return exp2_p.bind(x)


expm1_p = elementwise("expm1", INEXACT)


def expm1(x: ArrayLike) -> Array:
    """`exp(x) - 1`, accurate near zero."""
    return expm1_p.bind(x)


log_p = elementwise("log", INEXACT)


def log(x: ArrayLike) -> Array:
    """The natural logarithm."""
    return log_p.bind(x)


log1p_p = elementwise("log1p", INEXACT)


def log1p(x: ArrayLike) -> Array:
    """`log(1 + x)`, accurate near zero."""
    return log1p_p.bind(x)


logistic_p = elementwise("logistic", INEXACT)


def logistic(x: ArrayLike) -> Array:
    """The sigmoid `1 / (1 + exp(-x))`."""
    return logistic_p.bind(x)


sin_p = elementwise("sin", INEXACT)


def sin(x: ArrayLike) -> Array:
    """The sine of an angle in radians."""
    return sin_p.bind(x)


cos_p = elementwise("cos", INEXACT)


def cos(x: ArrayLike) -> Array:
    """The cosine of an angle in radians."""
    return cos_p.bind(x)


tan_p = elementwise("tan", INEXACT)


def tan(x: ArrayLike) -> Array:
    """The tangent of an angle in radians."""
    return tan_p.bind(x)


asin_p = elementwise("asin", INEXACT)


def asin(x: ArrayLike) -> Array:
    """The inverse of `sin`."""
    return asin_p.bind(x)


acos_p = elementwise("acos", INEXACT)


def acos(x: ArrayLike) -> Array:
    """The inverse of `cos`."""
    return acos_p.bind(x)


atan_p = elementwise("atan", INEXACT)


def atan(x: ArrayLike) -> Array:
    """The inverse of `tan`."""
    return atan_p.bind(x)


sinh_p = elementwise("sinh", INEXACT)


def sinh(x: ArrayLike) -> Array:
    """The hyperbolic sine."""
    return sinh_p.bind(x)


cosh_p = elementwise("cosh", INEXACT)


def cosh(x: ArrayLike) -> Array:
    """The hyperbolic cosine."""
    return cosh_p.bind(x)


tanh_p = elementwise("tanh", INEXACT)


def tanh(x: ArrayLike) -> Array:
    """The hyperbolic tangent."""
    return tanh_p.bind(x)


asinh_p = elementwise("asinh", INEXACT)


def asinh(x: ArrayLike) -> Array:
    """The inverse of `sinh`."""
    return asinh_p.bind(x)


acosh_p = elementwise("acosh", INEXACT)


def acosh(x: ArrayLike) -> Array:
    """The inverse of `cosh`."""
    return acosh_p.bind(x)


atanh_p = elementwise("atanh", INEXACT)


def atanh(x: ArrayLike) -> Array:
    """The inverse of `tanh`."""
    return atanh_p.bind(x)


atan2_p = elementwise("atan2", INEXACT)


def atan2(x: ArrayLike, y: ArrayLike) -> Array:
    """The angle of the point with ordinate `x` and abscissa `y`."""
    return atan2_p.bind(x, y)


cbrt_p = elementwise("cbrt", FLOAT)


def cbrt(x: ArrayLike) -> Array:
    """The real cube root."""
    return cbrt_p.bind(x)


erf_p = elementwise("erf", FLOAT)


def erf(x: ArrayLike) -> Array:
    """The error function."""
    return erf_p.bind(x)


erfc_p = elementwise("erfc", FLOAT)


def erfc(x: ArrayLike) -> Array:
    """`1 - erf(x)`, accurate for large `x`."""
    return erfc_p.bind(x)


erf_inv_p = elementwise("erf_inv", FLOAT)


def erf_inv(x: ArrayLike) -> Array:
    """The inverse of `erf`."""
    return erf_inv_p.bind(x)
