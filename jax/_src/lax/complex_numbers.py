"""Joining, splitting and conjugating complex numbers."""

import numpy as np

from jax._src.lax import families
from jax._src.lax.families import COMPLEX, FLOAT, INEXACT, elementwise
from jax._src.tracing.avals import get_aval
from jax._src.typing import Array, ArrayLike


def _complex_dtype(dtype: np.dtype) -> np.dtype:
    if dtype.itemsize < 4:
        raise TypeError(
            f"No complex dtype has {dtype} parts. Convert to float32 first."
        )
    return dtype if dtype.kind == "c" else np.dtype(f"c{2 * dtype.itemsize}")


real_p = elementwise("real", COMPLEX, families.real_dtype)


def real(x: ArrayLike) -> Array:
    """The real part."""
    return real_p.bind(x)


imag_p = elementwise("imag", COMPLEX, families.real_dtype)


def imag(x: ArrayLike) -> Array:
    """The imaginary part."""
    return imag_p.bind(x)


complex_p = elementwise("complex", FLOAT, _complex_dtype)


def complex(x: ArrayLike, y: ArrayLike) -> Array:
    """`x + y * 1j`."""
    return complex_p.bind(x, y)


conj_p = elementwise("conj", INEXACT, _complex_dtype)


def conj(x: ArrayLike) -> Array:
    """The complex conjugate, which is complex for real `x` too."""
    return conj_p.bind(x, input_dtype=get_aval(x).dtype)
