"""The float64 and complex128 functions that NumPy lacks or defines otherwise."""

import math
from collections.abc import Callable

import numpy as np


def _map(function: Callable[[float], float], x: np.ndarray) -> np.ndarray:
    values = map(function, x.ravel().tolist())
    return np.fromiter(values, np.float64, x.size).reshape(x.shape)


def make_complex(real: np.ndarray, imag: np.ndarray) -> np.ndarray:
    """Unlike `real + 1j * imag`, keeps infinities and the signs of zeros."""
    shape = np.broadcast_shapes(real.shape, imag.shape)
    result = np.empty(shape, np.promote_types(real.dtype, np.complex64))
    result.real, result.imag = real, imag
    return result


def maximum(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Propagates NaN and orders -0 below +0. Complex order is lexicographic."""
    if np.iscomplexobj(x):
        return _choose(_lexicographically_less(y, x), x, y)
    return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y))


def minimum(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if np.iscomplexobj(x):
        return _choose(_lexicographically_less(x, y), x, y)
    return np.where(x == y, np.where(np.signbit(x), x, y), np.minimum(x, y))


def _choose(first: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Returns the first operand with a NaN in either part, if there is one."""
    return np.where(np.isnan(x) | (first & ~np.isnan(y)), x, y)


def _lexicographically_less(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.where(x.real == y.real, x.imag < y.imag, x.real < y.real)


def sign(x: np.ndarray) -> np.ndarray:
    if not np.iscomplexobj(x):
        return np.where(x == 0, x, np.sign(x))
    magnitude = np.abs(x)
    return np.where(x == 0, 0, make_complex(x.real / magnitude, x.imag / magnitude))


def round_nearest_afz(x: np.ndarray) -> np.ndarray:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def rsqrt(x: np.ndarray) -> np.ndarray:
    return 1 / np.sqrt(x)


def logistic(x: np.ndarray) -> np.ndarray:
    negative = x.real < 0
    decay = np.exp(np.where(negative, x, -x))
    return np.where(negative, decay, 1) / (1 + decay)


def log_plus_one(x: np.ndarray) -> np.ndarray:
    if not np.iscomplexobj(x):
        return np.log1p(x)
    # NumPy's complex log1p adds 1 first, which loses a small real part.
    a, b = x.real, x.imag
    near_zero = make_complex(np.log1p(a * (2 + a) + b * b) / 2, np.arctan2(b, 1 + a))
    return np.where(np.abs(x) < 0.5, near_zero, np.log(make_complex(1 + a, b)))


def atan2(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    if not np.iscomplexobj(x):
        return np.arctan2(y, x)
    return -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y))


def erf(x: np.ndarray) -> np.ndarray:
    return _map(math.erf, x)


def erfc(x: np.ndarray) -> np.ndarray:
    return _map(math.erfc, x)


def erf_inv(x: np.ndarray) -> np.ndarray:
    """Refines a rough guess by Halley's method, tripling the correct digits a step."""
    target = np.abs(x)
    central = target < 0.5
    # Winitzki's approximation, whose relative error is about 0.002.
    log_term = np.log((1 - target) * (1 + target))
    offset = 2 / (math.pi * 0.147) + log_term / 2
    tail_guess = np.sqrt(np.sqrt(offset * offset - log_term / 0.147) - offset)
    root = np.where(central, target * (math.sqrt(math.pi) / 2), tail_guess)
    for _ in range(4):
        residual = np.where(central, erf(root) - target, (1 - target) - erfc(root))
        step = residual * (math.sqrt(math.pi) / 2) * np.exp(root * root)
        root = root - step / (1 + root * step)
    return np.copysign(np.where(target == 1, np.inf, root), x)
