"""The kinds of attribute. Each is a function that returns a value's canonical form."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxlib.ir import types
from jaxlib.ir.errors import IrError

AttributeKind = Callable[[Any], Any]


def integer(value: Any) -> int:
    return operator.index(value)


def integers(value: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, value))


def dtype(value: Any) -> np.dtype:
    if value is None:  # NumPy would read it as float64.
        raise IrError("None is not a dtype")
    return types.element_type(value)


def one_of(*choices: str) -> AttributeKind:
    def choice(value: Any) -> str:
        if value not in choices:
            raise IrError(f"{value!r} is not one of {', '.join(choices)}")
        return value

    return choice


def array(value: Any) -> np.ndarray:
    """Returns a read-only, aligned, row-major array; copies unless `value` is one."""
    if not isinstance(value, (np.ndarray, np.generic)):
        raise IrError(f"needs a NumPy array, but got {type(value).__name__}")
    result = np.asarray(value)
    flags = result.flags
    if flags.writeable or not (flags.c_contiguous and flags.aligned):
        result = result.copy(order="C")
        result.flags.writeable = False
    return result
