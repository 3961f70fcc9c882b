"""MLIR's spelling of types, strings and constant tensors."""

import math
import re

import numpy as np

from jaxlib.ir import types
from jaxlib.ir.types import TensorType

_ELEMENT_TYPES: dict[np.dtype, str] = {
    types.BOOL: "i1",
    **{dtype: f"i{8 * dtype.itemsize}" for dtype in types.SIGNED},
    **{dtype: f"ui{8 * dtype.itemsize}" for dtype in types.UNSIGNED},
    types.FLOAT16: "f16",
    types.BFLOAT16: "bf16",
    types.FLOAT32: "f32",
    types.FLOAT64: "f64",
    types.COMPLEX64: "complex<f32>",
    types.COMPLEX128: "complex<f64>",
}

# A larger constant is written as its bytes, which is shorter and far quicker.
_MAX_LISTED_ELEMENTS = 100


def tensor_type(type: TensorType) -> str:
    sizes = "".join(f"{size}x" for size in type.shape)
    return f"tensor<{sizes}{_ELEMENT_TYPES[type.dtype]}>"


def string(text: str | bytes) -> str:
    """Quotes any text, on one line and in ASCII."""
    data = text.encode("utf-8", "backslashreplace") if isinstance(text, str) else text
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}"
        for byte in data
    )
    return f'"{"".join(escaped)}"'


def symbol(name: str) -> str:
    bare = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.$]*", name)
    return f"@{name if bare else string(name)}"


def dense(value: np.ndarray) -> str:
    """Spells a constant so that it is read back with the same bits."""
    if value.size == 0:
        return "dense<>"
    # MLIR's versions disagree on how the bytes of booleans are packed.
    if value.size > _MAX_LISTED_ELEMENTS and value.dtype != types.BOOL:
        return f'dense<"0x{value.tobytes().hex().upper()}">'
    items = _elements(value.ravel())
    for size in reversed(value.shape):
        items = [
            f"[{', '.join(items[i : i + size])}]" for i in range(0, len(items), size)
        ]
    return f"dense<{items[0]}>"


def _elements(vector: np.ndarray) -> list[str]:
    if vector.dtype in types.COMPLEXES:
        return [
            f"({a},{b})" for a, b in zip(_floats(vector.real), _floats(vector.imag))
        ]
    if vector.dtype in types.FLOATS:
        return _floats(vector)
    return [str(element).lower() for element in vector.tolist()]


def _floats(vector: np.ndarray) -> list[str]:
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN sets this flag.
        numbers = vector.astype(np.float64).tolist()
    patterns = vector.view(f"u{vector.itemsize}").tolist()
    return [
        _decimal(number, vector.dtype) if math.isfinite(number) else f"0x{bits:X}"
        for number, bits in zip(numbers, patterns)
    ]


def _decimal(number: float, dtype: np.dtype) -> str:
    """Uses seven digits if they are enough, as MLIR does."""
    short = f"{number:.6e}"
    if dtype.type(float(short)) == dtype.type(number):
        return short
    return f"{number:.16e}" if dtype == types.FLOAT64 else f"{number:.8e}"
