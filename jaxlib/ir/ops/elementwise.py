"""Type rules of the ops that work element by element."""

import numpy as np

from jaxlib.ir import types
from jaxlib.ir.errors import IrError
from jaxlib.ir.ops import attributes
from jaxlib.ir.ops.definition import (
    OpDefinition,
    TypeRule,
    check_dtype,
    check_same_dtype,
    describe,
)
from jaxlib.ir.types import DtypeSet, TensorType

COMPARISON_DIRECTIONS = ("EQ", "NE", "LT", "LE", "GT", "GE")

_BITS = types.BOOLS | types.INTEGERS
_REALS = types.INTEGERS | types.FLOATS
_ORDERED = types.BOOLS | _REALS
_HAS_SIGN = types.SIGNED | types.INEXACT


def _unary(x: TensorType) -> TensorType:
    return x


def _binary(x: TensorType, y: TensorType) -> TensorType:
    if x is not y and x != y:
        raise IrError(f"needs operands of one type, but got {describe((x, y))}")
    return x


def _to_real(x: TensorType) -> TensorType:
    return TensorType(x.shape, types.real_dtype(x.dtype))


def _to_bool(x: TensorType) -> TensorType:
    return TensorType(x.shape, types.BOOL)


def _complex(real: TensorType, imag: TensorType) -> TensorType:
    dtype = types.COMPLEX64 if real.dtype == types.FLOAT32 else types.COMPLEX128
    return TensorType(_binary(real, imag).shape, dtype)


def _compare(x: TensorType, y: TensorType, *, comparison_direction: str) -> TensorType:
    if comparison_direction not in ("EQ", "NE"):
        check_dtype(x.dtype, _ORDERED, f"operands for {comparison_direction}")
    return _to_bool(_binary(x, y))


def _check_scalar_or_like(name: str, given: TensorType, like: TensorType) -> None:
    if given.shape and given.shape != like.shape:
        raise IrError(f"{name} is {given}, but must be a scalar or shaped like {like}")


def _select(
    predicate: TensorType, on_true: TensorType, on_false: TensorType
) -> TensorType:
    check_dtype(predicate.dtype, types.BOOLS, "predicates")
    _check_scalar_or_like("the predicate", predicate, on_true)
    return _binary(on_true, on_false)


def _clamp(low: TensorType, x: TensorType, high: TensorType) -> TensorType:
    check_same_dtype(low, x, high)
    _check_scalar_or_like("the lower bound", low, x)
    _check_scalar_or_like("the upper bound", high, x)
    return x


def _convert(x: TensorType, *, dtype: np.dtype) -> TensorType:
    return TensorType(x.shape, dtype)


def _bitcast_convert(x: TensorType, *, dtype: np.dtype) -> TensorType:
    check_dtype(dtype, _REALS, "results")
    old, new = x.dtype.itemsize, dtype.itemsize
    if old == new:
        return TensorType(x.shape, dtype)
    if old > new:
        return TensorType((*x.shape, old // new), dtype)
    if x.shape[-1:] != (new // old,):
        raise IrError(
            f"needs a last dimension of size {new // old} to make {dtype.name}, "
            f"but got {x}"
        )
    return TensorType(x.shape[:-1], dtype)


def _family(
    names: str, rule: TypeRule, arity: int, dtypes: DtypeSet, dialect: str = "stablehlo"
) -> list[OpDefinition]:
    return [
        OpDefinition(
            name, rule, arity, dtypes=dtypes, elementwise=True, dialect=dialect
        )
        for name in names.split()
    ]


DEFINITIONS: tuple[OpDefinition, ...] = (
    *_family("negate", _unary, 1, types.NUMBERS),
    *_family("sign", _unary, 1, _HAS_SIGN),
    *_family("abs", _to_real, 1, _HAS_SIGN),
    *_family("real imag", _to_real, 1, types.INEXACT),
    *_family("is_finite", _to_bool, 1, types.FLOATS),
    *_family("not", _unary, 1, _BITS),
    *_family("popcnt count_leading_zeros", _unary, 1, types.INTEGERS),
    *_family(
        "ceil floor round_nearest_afz round_nearest_even", _unary, 1, types.FLOATS
    ),
    *_family("cbrt", _unary, 1, types.FLOATS),
    *_family("sqrt rsqrt sine cosine tanh logistic", _unary, 1, types.INEXACT),
    *_family("exponential exponential_minus_one", _unary, 1, types.INEXACT),
    *_family("log log_plus_one", _unary, 1, types.INEXACT),
    *_family("acos acosh asin asinh atan atanh", _unary, 1, types.INEXACT, "chlo"),
    # StableHLO gained `tan` late; old and new parsers both read CHLO's.
    *_family("tan cosh sinh", _unary, 1, types.INEXACT, "chlo"),
    *_family("erf erfc erf_inv", _unary, 1, types.FLOATS, "chlo"),
    *_family("add multiply maximum minimum", _binary, 2, types.ALL_DTYPES),
    *_family("subtract divide power", _binary, 2, types.NUMBERS),
    *_family("remainder", _binary, 2, _REALS),
    *_family("atan2", _binary, 2, types.INEXACT),
    *_family("next_after", _binary, 2, types.FLOATS, "chlo"),
    *_family("and or xor", _binary, 2, _BITS),
    *_family("shift_left", _binary, 2, types.INTEGERS),
    *_family("shift_right_arithmetic shift_right_logical", _binary, 2, types.INTEGERS),
    *_family("complex", _complex, 2, frozenset([types.FLOAT32, types.FLOAT64])),
    OpDefinition(
        "compare",
        _compare,
        2,
        {"comparison_direction": attributes.one_of(*COMPARISON_DIRECTIONS)},
        elementwise=True,
    ),
    OpDefinition("select", _select, 3, data_operand=1, elementwise=True),
    OpDefinition("clamp", _clamp, 3, dtypes=_ORDERED, data_operand=1, elementwise=True),
    OpDefinition("convert", _convert, 1, {"dtype": attributes.dtype}, elementwise=True),
    OpDefinition(
        "bitcast_convert",
        _bitcast_convert,
        1,
        {"dtype": attributes.dtype},
        dtypes=_REALS,
        elementwise=True,
    ),
)
