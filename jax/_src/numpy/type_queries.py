"""Questions about an array's type, which are answered without reading its elements."""

from typing import Any

import numpy as np

from jax._src import dtypes
from jax._src.basearray import Array
from jax._src.numpy import construction
from jax._src.typing import DTypeLike

_KINDS_BY_NAME = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


def result_type(*args: Any) -> np.dtype:
    """Returns the dtype that the given arrays, scalars and dtypes promote to."""
    return dtypes.result_type(*args)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether `dtype` is of `kind`: a dtype, a name such as "integral", or a tuple."""
    given = dtypes.dtype(dtype)
    if isinstance(kind, tuple):
        return any(isdtype(given, one) for one in kind)
    if not isinstance(kind, str):
        return given == np.dtype(kind)
    if kind not in _KINDS_BY_NAME:
        raise ValueError(
            f"Unknown kind {kind!r}: use a dtype or one of {list(_KINDS_BY_NAME)}."
        )
    return dtypes.kind(given) in _KINDS_BY_NAME[kind]


def isscalar(element: Any) -> bool:
    """Whether `element` is a Python or NumPy scalar, or a weak array of rank zero."""
    if isinstance(element, Array):
        return dtypes.is_python_scalar(element)
    return np.isscalar(element)


def iscomplexobj(x: Any) -> bool:
    """Says whether the dtype of `x` is complex."""
    if x is None:
        return False
    typed = x if hasattr(x, "dtype") else construction.asarray(x)
    return dtypes.kind(typed.dtype) == "c"


def isrealobj(x: Any) -> bool:
    """Says whether the dtype of `x` is not complex."""
    return not iscomplexobj(x)
