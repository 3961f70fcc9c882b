"""The types of `XlaBuilder`'s values: arrays, tokens, and nested tuples of them.

>>> Shape.tuple_shape([Shape.array_shape(np.float32, (2, 3)), Shape.token_shape()])
(f32[2,3]{1,0}, token[])

The IR has only arrays, so a value is held as its shape's `leaves`. A token has none.
"""

import dataclasses
import enum
from collections.abc import Iterable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

from jaxlib.ir import types
from jaxlib.ir.types import TensorType

bfloat16 = ml_dtypes.bfloat16

MAX_TUPLE_DEPTH = 64


class PrimitiveType(enum.Enum):
    """Element types, under the numbers that XLA publishes."""

    PRIMITIVE_TYPE_INVALID = 0
    PRED = 1
    S8 = 2
    S16 = 3
    S32 = 4
    S64 = 5
    U8 = 6
    U16 = 7
    U32 = 8
    U64 = 9
    F16 = 10
    F32 = 11
    F64 = 12
    TUPLE = 13
    OPAQUE_TYPE = 14
    C64 = 15
    BF16 = 16
    TOKEN = 17
    C128 = 18


def _etype(dtype: np.dtype) -> PrimitiveType:
    special = {types.BOOL: "PRED", types.BFLOAT16: "BF16"}
    letter = dtype.kind.replace("i", "s").upper()
    return PrimitiveType[special.get(dtype, f"{letter}{8 * dtype.itemsize}")]


_ETYPES = {dtype: _etype(dtype) for dtype in types.sorted_dtypes(types.ALL_DTYPES)}
_OBJECT = np.dtype(object)

XLA_ELEMENT_TYPE_TO_DTYPE: dict[PrimitiveType, np.dtype] = {
    **{etype: dtype for dtype, etype in _ETYPES.items()},
    PrimitiveType.TUPLE: _OBJECT,
    PrimitiveType.TOKEN: _OBJECT,
}
DTYPE_TO_XLA_ELEMENT_TYPE = {str(d): e for e, d in XLA_ELEMENT_TYPE_TO_DTYPE.items()}

ElementType = PrimitiveType | npt.DTypeLike


def to_dtype(element_type: ElementType) -> np.dtype:
    """The dtype of an array's elements, however it is spelled."""
    if isinstance(element_type, PrimitiveType):
        return types.element_type(XLA_ELEMENT_TYPE_TO_DTYPE.get(element_type, _OBJECT))
    return types.element_type(element_type)


def dtype_to_etype(dtype: npt.DTypeLike) -> PrimitiveType:
    return _ETYPES[types.element_type(dtype)]


def _commas(items: Iterable[object]) -> str:
    return ",".join(map(str, items))


@dataclasses.dataclass(frozen=True, repr=False)
class Shape:
    """Made by the static methods. Equality ignores the layout.

    Attributes:
      minor_to_major: an array's dimensions, from the fastest-varying in memory. Only
        `CustomCallWithLayout` acts on it.
    """

    _etype: PrimitiveType
    leaves: tuple[TensorType, ...] = ()
    _elements: tuple["Shape", ...] = ()
    minor_to_major: tuple[int, ...] = dataclasses.field(default=(), compare=False)
    _depth: int = 0

    @staticmethod
    def array_shape(
        type: ElementType, dims: Iterable[int], layout: Iterable[int] | None = None
    ) -> "Shape":
        tensor = TensorType(dims, to_dtype(type))
        axes = list(range(tensor.rank))
        order = tuple(reversed(axes) if layout is None else layout)
        if sorted(order) != axes:
            raise ValueError(f"The layout {order} does not order the axes of {tensor}.")
        return Shape(_ETYPES[tensor.dtype], (tensor,), minor_to_major=order)

    @staticmethod
    def of(tensor: TensorType) -> "Shape":
        return Shape.array_shape(tensor.dtype, tensor.shape)

    @staticmethod
    def scalar_shape(type: ElementType) -> "Shape":
        return Shape.array_shape(type, ())

    @staticmethod
    def tuple_shape(shapes: Iterable["Shape"]) -> "Shape":
        elements = tuple(shapes)
        depth = 1 + max((each._depth for each in elements), default=0)
        if depth > MAX_TUPLE_DEPTH:
            raise ValueError(f"Tuples nest at most {MAX_TUPLE_DEPTH} deep.")
        leaves = tuple(leaf for each in elements for leaf in each.leaves)
        return Shape(PrimitiveType.TUPLE, leaves, elements, _depth=depth)

    @staticmethod
    def token_shape() -> "Shape":
        return Shape(PrimitiveType.TOKEN)

    def is_tuple(self) -> bool:
        return self._etype is PrimitiveType.TUPLE

    def is_token(self) -> bool:
        return self._etype is PrimitiveType.TOKEN

    def is_array(self) -> bool:
        return not (self.is_tuple() or self.is_token())

    def is_scalar(self) -> bool:
        return self.is_array() and not self.rank()

    def dimensions(self) -> tuple[int, ...]:
        return self.leaves[0].shape if self.is_array() else ()

    def rank(self) -> int:
        return len(self.dimensions())

    def xla_element_type(self) -> PrimitiveType:
        return self._etype

    def numpy_dtype(self) -> np.dtype:
        """`object` for a tuple or a token."""
        return XLA_ELEMENT_TYPE_TO_DTYPE[self._etype]

    def element_type(self) -> np.dtype:
        return self.numpy_dtype()

    def tuple_shapes(self) -> list["Shape"]:
        return list(self._elements)

    def arrays(self) -> list["Shape"]:
        """The shape of each leaf, with its layout."""
        if self.is_array():
            return [self]
        return [array for each in self._elements for array in each.arrays()]

    def with_major_to_minor_layout_if_absent(self) -> "Shape":
        """The shape itself, since one made without a layout is already row-major."""
        return self

    def __repr__(self) -> str:
        if self.is_tuple():
            return f"({', '.join(map(repr, self._elements))})"
        layout = f"{{{_commas(self.minor_to_major)}}}" if self.rank() else ""
        return f"{self._etype.name.lower()}[{_commas(self.dimensions())}]{layout}"


class ShapeIndex(tuple[int, ...]):
    """A path into nested tuples."""

    def __repr__(self) -> str:
        return f"{{{_commas(self)}}}"


class ProgramShape:
    """The shapes that a computation takes and gives."""

    def __init__(self, parameter_shapes: Sequence[Shape], result_shape: Shape) -> None:
        self._parameters = tuple(parameter_shapes)
        self._result = result_shape

    def parameter_shapes(self) -> list[Shape]:
        return list(self._parameters)

    def result_shape(self) -> Shape:
        return self._result

    def __repr__(self) -> str:
        return f"({', '.join(map(repr, self._parameters))}) -> {self._result}"


def shape_from_pyval(pyval: Any) -> Shape:
    """The shape of an array, or of nested tuples of arrays."""
    if isinstance(pyval, tuple):
        return Shape.tuple_shape(map(shape_from_pyval, pyval))
    array = np.asarray(pyval)
    return Shape.array_shape(array.dtype, array.shape)


def flatten_pyval(pyval: Any) -> list[np.ndarray]:
    """The arrays in nested tuples, in the order of their shape's leaves."""
    if isinstance(pyval, tuple):
        return [leaf for each in pyval for leaf in flatten_pyval(each)]
    return [np.asarray(pyval)]
