"""Conversions between element types, by value and by bits."""

import numpy as np

from jaxlib.ir import types


def widen(x: np.ndarray) -> np.ndarray:
    """Returns floats as float64 and complex numbers as complex128; others unchanged."""
    if x.dtype in types.FLOATS:
        return x.astype(types.FLOAT64, copy=False)
    if x.dtype in types.COMPLEXES:
        return x.astype(types.COMPLEX128, copy=False)
    return x


def convert(x: np.ndarray, *, dtype: np.dtype) -> np.ndarray:
    """Integers wrap, floats round to nearest, and floats saturate as integers."""
    if x.dtype == dtype:
        return x
    if x.dtype in types.COMPLEXES and dtype not in types.COMPLEXES:
        x = x.real
    if x.dtype in types.FLOATS and dtype in types.INTEGERS:
        return _saturate(widen(x), dtype)
    if types.BFLOAT16 in (x.dtype, dtype):
        x = x.astype(types.FLOAT32)
    return x.astype(dtype)


def _saturate(x: np.ndarray, dtype: np.dtype) -> np.ndarray:
    limits = np.iinfo(dtype)
    # Both bounds are zero or powers of two, so they are exact as floats.
    too_low, too_high = x < float(limits.min), x >= float(limits.max + 1)
    result = np.where(too_low | too_high | np.isnan(x), 0.0, x).astype(dtype)
    result[too_low] = limits.min
    result[too_high] = limits.max
    return result


def bitcast_convert(x: np.ndarray, *, dtype: np.dtype) -> np.ndarray:
    """A wide element matches a last dimension of narrow ones, lowest bits first."""
    old, new = x.dtype.itemsize, dtype.itemsize
    if old == new:
        return x.view(dtype)
    shape = (*x.shape, old // new) if old > new else x.shape[:-1]
    return x.ravel().view(dtype).reshape(shape)
