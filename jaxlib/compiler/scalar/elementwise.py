"""Emits one elementwise operation of the IR on explicit LLVM vectors.

    x = storage.load(code, "%p", np.dtype(np.float32), 16)
    zero = storage.constant(0, x.dtype, 16)
    greater = {"comparison_direction": "GT"}
    mask = emit(code, "compare", [x, zero], np.dtype(bool), greater)
    tanh = emit(code, "tanh", [x], x.dtype, {})
    y = emit(code, "select", [mask, tanh, zero], x.dtype, {})

The instructions go into the current basic block, and no new block is started, so the
caller's phis stay valid. Long algorithms become internal functions of the module.
Nothing traps and nothing yields poison, provided that the operands hold none: lanes
that a masked load skipped must be given some value. The code needs no IR pass. Its only
outside references are to the C library's `fmod`, and to its `sin`, `cos` and `tan` for
huge arguments, each also with the suffix `f`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxlib.compiler.scalar import conversions, floats, rules, storage
from jaxlib.compiler.scalar.code import Code, Lanes, element_type
from jaxlib.compiler.scalar.complex_arithmetic import Complex
from jaxlib.compiler.scalar.vector import Vector


def emit(
    code: Code,
    op_name: str,
    operands: Sequence[Lanes],
    result_dtype: np.dtype,
    attributes: Mapping[str, Any],
) -> Lanes:
    """Appends the operation to `code`, and returns its result.

    Operands have one width, except that a single lane is repeated to match the others.
    A `bitcast_convert` keeps the number of bytes, so it may change the width.

    Raises:
        NotImplementedError: The operation is not defined on the operands' dtype.
    """
    width = max(operand.width for operand in operands)
    operands = [storage.splat(code, operand, width) for operand in operands]
    match op_name:
        case "convert":
            return conversions.convert(code, operands[0], result_dtype)
        case "bitcast_convert":
            return conversions.bitcast(code, operands[0], result_dtype)
        case "select":
            return _select(code, *operands)
        case "clamp":
            low, x, high = operands
            raised = emit(code, "maximum", [x, low], result_dtype, {})
            return emit(code, "minimum", [raised, high], result_dtype, {})
        case "complex":
            return Lanes(result_dtype, width, operands[0].parts + operands[1].parts)
        case "compare":
            direction = attributes["comparison_direction"]
            mask = _compare(code, direction, operands[0], operands[1])
            return conversions.pack(result_dtype, mask)
        case "next_after":
            return _next_after(code, *operands)
    dtype = operands[0].dtype
    rule = rules.find(op_name, dtype)
    values = [conversions.unpack(code, operand) for operand in operands]
    result = rule(*(Complex(*parts) if parts[1:] else parts[0] for parts in values))
    if isinstance(result, Complex):
        return conversions.pack(result_dtype, result.real, result.imag)
    return conversions.pack(result_dtype, result)


def _select(code: Code, mask: Lanes, on_true: Lanes, on_false: Lanes) -> Lanes:
    condition, type_ = f"{mask.type} {mask.parts[0]}", on_true.type
    parts = (
        code.value(f"select {condition}, {type_} {a}, {type_} {b}")
        for a, b in zip(on_true.parts, on_false.parts)
    )
    return Lanes(on_true.dtype, on_true.width, tuple(parts))


def _compare(code: Code, direction: str, left: Lanes, right: Lanes) -> Vector:
    """IEEE comparison. Complex numbers order by real part, then by imaginary part."""
    xs, ys = conversions.unpack(code, left), conversions.unpack(code, right)
    x, y = xs[-1], ys[-1]
    if direction == "EQ":
        last = x.equals(y)
    elif direction == "NE":
        last = x.differs(y)
    else:
        family = "o" if x.is_float else "s" if left.dtype.kind == "i" else "u"
        last = x.compare(family + direction.lower(), y)
    if len(xs) == 1:
        return last
    x, y = xs[0], ys[0]
    if direction == "NE":
        return x.differs(y) | last
    tied = x.equals(y) & last
    if direction == "EQ":
        return tied
    return (x < y if direction[0] == "L" else x > y) | tied


def _next_after(code: Code, start: Lanes, towards: Lanes) -> Lanes:
    element = element_type(start.dtype)
    x, y = (conversions.unpack(code, lanes)[0] for lanes in (start, towards))
    x_bits, y_bits = (
        Vector(code, element, lanes.width, lanes.parts[0]).bits()
        for lanes in (start, towards)
    )
    result = floats.next_after(x, y, x_bits, y_bits).cast("bitcast", element)
    return Lanes(start.dtype, start.width, (result.name,))
