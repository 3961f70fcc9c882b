"""The types of IR values: dense row-major tensors with static shapes.

>>> str(TensorType((2, 3), FLOAT32))
'float32[2,3]'

NumPy's own predicates do not know that bfloat16 is a float, so classify a dtype with
the sets below: `dtype in FLOATS`.
"""

import dataclasses
import math
import operator
from collections.abc import Iterable

import ml_dtypes
import numpy as np
import numpy.typing as npt

from jaxlib.ir.errors import IrError

BOOL = np.dtype(np.bool_)
INT8 = np.dtype(np.int8)
INT16 = np.dtype(np.int16)
INT32 = np.dtype(np.int32)
INT64 = np.dtype(np.int64)
UINT8 = np.dtype(np.uint8)
UINT16 = np.dtype(np.uint16)
UINT32 = np.dtype(np.uint32)
UINT64 = np.dtype(np.uint64)
FLOAT16 = np.dtype(np.float16)
BFLOAT16: np.dtype = np.dtype(ml_dtypes.bfloat16)
FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
COMPLEX64 = np.dtype(np.complex64)
COMPLEX128 = np.dtype(np.complex128)

DtypeSet = frozenset[np.dtype]

BOOLS: DtypeSet = frozenset([BOOL])
SIGNED: DtypeSet = frozenset([INT8, INT16, INT32, INT64])
UNSIGNED: DtypeSet = frozenset([UINT8, UINT16, UINT32, UINT64])
FLOATS: DtypeSet = frozenset([FLOAT16, BFLOAT16, FLOAT32, FLOAT64])
COMPLEXES: DtypeSet = frozenset([COMPLEX64, COMPLEX128])
INTEGERS: DtypeSet = SIGNED | UNSIGNED
INEXACT: DtypeSet = FLOATS | COMPLEXES
NUMBERS: DtypeSet = INTEGERS | INEXACT
ALL_DTYPES: DtypeSet = BOOLS | NUMBERS

# Offsets into a buffer are signed 64-bit integers.
_MAX_BYTES = 2**63 - 1

_PART_DTYPES: dict[np.dtype, np.dtype] = {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}


def real_dtype(dtype: np.dtype) -> np.dtype:
    """Returns the dtype of a complex dtype's parts, and any other dtype unchanged."""
    return _PART_DTYPES.get(dtype, dtype)


def sorted_dtypes(dtypes: Iterable[np.dtype]) -> list[np.dtype]:
    """Returns `dtypes` in an order that is the same in every process."""
    return sorted(dtypes, key=lambda d: (d.name.rstrip("0123456789"), d.itemsize))


def element_type(dtype: npt.DTypeLike) -> np.dtype:
    """Returns `dtype` as a `np.dtype`, or raises if the IR has no such element type."""
    result = np.dtype(dtype)
    if result not in ALL_DTYPES:
        known = ", ".join(d.name for d in sorted_dtypes(ALL_DTYPES))
        raise IrError(f"{result} is not an element type of the IR, which has {known}")
    return result


@dataclasses.dataclass(frozen=True, slots=True, init=False)
class TensorType:
    """A shape and an element type. Only valid ones can be constructed."""

    shape: tuple[int, ...]
    dtype: np.dtype

    def __init__(self, shape: Iterable[int], dtype: npt.DTypeLike) -> None:
        sizes = tuple(map(operator.index, shape))
        dtype = element_type(dtype)
        if sizes and min(sizes) < 0:
            raise IrError(f"the shape {sizes} has a negative size")
        if math.prod(filter(None, sizes)) * dtype.itemsize > _MAX_BYTES:
            raise IrError(f"the shape {sizes} is too large to address")
        object.__setattr__(self, "shape", sizes)
        object.__setattr__(self, "dtype", dtype)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __str__(self) -> str:
        return f"{self.dtype.name}[{','.join(map(str, self.shape))}]"
