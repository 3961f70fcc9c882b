"""`convert` and `bitcast_convert` between any two dtypes."""

import numpy as np

from jaxlib.compiler.scalar import floats, halves, storage
from jaxlib.compiler.scalar.code import Code, Lanes, element_type
from jaxlib.compiler.scalar.vector import Vector, literal, select


def unpack(code: Code, lanes: Lanes) -> list[Vector]:
    """The parts of `lanes`, ready for arithmetic: 16-bit floats become float32."""
    element = element_type(lanes.dtype)
    parts = [Vector(code, element, lanes.width, part) for part in lanes.parts]
    if halves.is_half(lanes.dtype):
        return [halves.widen(parts[0], lanes.dtype)]
    return parts


def pack(dtype: np.dtype, *parts: Vector) -> Lanes:
    """The inverse of `unpack`, which rounds to a 16-bit float."""
    if halves.is_half(dtype):
        parts = (halves.narrow(parts[0], dtype),)
    return Lanes(dtype, parts[0].width, tuple(part.name for part in parts))


def convert(code: Code, lanes: Lanes, dtype: np.dtype) -> Lanes:
    """The same numbers as `dtype`.

    Integers wrap. Floats saturate an integer type, and NaN gives zero. A real dtype,
    bool included, takes the real part of a complex number.
    """
    if lanes.dtype == dtype:
        return lanes
    parts = unpack(code, lanes)
    x = parts[0]
    signed = lanes.dtype.kind == "i"
    if dtype.kind == "b":
        return pack(dtype, x.differs(0))
    if dtype.kind in "iu":
        size = 8 * dtype.itemsize
        if x.is_float:
            return pack(dtype, _saturate(x, size, dtype.kind == "i"))
        return pack(dtype, x.resize(size, signed))
    if halves.is_half(dtype):
        return pack(dtype, x if x.is_float else _to_float(x, "float", signed))
    real = _to_float(x, element_type(dtype), signed)
    if dtype.kind != "c":
        return pack(dtype, real)
    imag = _to_float(parts[1], real.element, signed) if parts[1:] else real.like(0.0)
    return pack(dtype, real, imag)


def bitcast(code: Code, lanes: Lanes, dtype: np.dtype) -> Lanes:
    """The same bytes as `dtype`. The number of lanes changes if the item size does."""
    width, extra = divmod(lanes.width * lanes.dtype.itemsize, dtype.itemsize)
    if extra:
        raise ValueError(
            f"{lanes.width} lanes of {lanes.dtype} are not a whole number of {dtype}."
        )
    source = storage.memory_type(lanes.dtype, lanes.width)
    target = storage.memory_type(dtype, width)
    name = code.value(f"bitcast {source} {storage.to_memory(code, lanes)} to {target}")
    return storage.from_memory(code, name, dtype, width)


def _to_float(x: Vector, element: str, signed: bool) -> Vector:
    if x.is_float:
        return x.cast("fpext" if element == "double" else "fptrunc", element)
    if x.element == "i1":
        return select(
            x, Vector(x.code, element, x.width, literal(element, x.width, 1)), 0
        )
    return x.cast("sitofp" if signed else "uitofp", element)


def _saturate(x: Vector, size: int, signed: bool) -> Vector:
    # `llvm.fptosi.sat` would do, but LLVM takes its vectors apart lane by lane.
    low = -(1 << (size - 1)) if signed else 0
    beyond = low + (1 << size)
    if signed:
        bounded = select(x.is_nan(), 0.0, floats.at_least(x, low))
    else:
        bounded = select(x > 0.0, x, 0.0)
    if size < 32:
        return floats.at_most(bounded, beyond - 1).cast("fptosi", "i32").resize(size)
    whole = bounded.cast("fptosi" if signed else "fptoui", f"i{size}")
    return select(x >= beyond, beyond - 1, whole)
