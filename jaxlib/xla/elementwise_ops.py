"""The `ops` that work element by element, with XLA's rules of broadcasting."""

from collections.abc import Sequence
from typing import Protocol

from jaxlib.xla.builder import XlaOp, apply, builder_of, dimensions_of, invalid
from jaxlib.xla.shapes import ElementType, to_dtype


class _Unary(Protocol):
    def __call__(self, operand: XlaOp) -> XlaOp: ...


class _Binary(Protocol):
    def __call__(
        self, lhs: XlaOp, rhs: XlaOp, broadcast_dimensions: Sequence[int] | None = None
    ) -> XlaOp: ...


def _expand(x: XlaOp, shape: Sequence[int], axes: Sequence[int]) -> XlaOp:
    if dimensions_of(x) == tuple(shape):
        return x
    return apply("broadcast_in_dim", x, shape=shape, broadcast_dimensions=axes)


def _align(lhs: XlaOp, rhs: XlaOp, axes: Sequence[int]) -> tuple[XlaOp, XlaOp]:
    """Gives both one shape. `axes` places the dimensions of the one of lower rank."""
    swap = len(dimensions_of(lhs)) > len(dimensions_of(rhs))
    small, large = (rhs, lhs) if swap else (lhs, rhs)
    sizes, shape = dimensions_of(small), list(dimensions_of(large))
    every = list(range(len(shape)))
    axes = list(axes) or (every if len(sizes) == len(shape) else [])
    if len(axes) != len(sizes) or axes != sorted(set(axes) & set(every)):
        raise invalid(
            f"to combine {lhs.shape} with {rhs.shape}, broadcast_dimensions must place "
            f"each dimension of {small.shape}, in increasing order, but is {axes}"
        )
    for size, axis in zip(sizes, axes):
        if shape[axis] == 1:
            shape[axis] = size
        elif size not in (1, shape[axis]):
            raise invalid(f"{lhs.shape} and {rhs.shape} differ in dimension {axis}")
    small, large = _expand(small, shape, axes), _expand(large, shape, every)
    return (large, small) if swap else (small, large)


def _unary(name: str) -> _Unary:
    return lambda operand: apply(name, operand)


def _binary(name: str, **attributes: str) -> _Binary:
    def op(
        lhs: XlaOp, rhs: XlaOp, broadcast_dimensions: Sequence[int] | None = None
    ) -> XlaOp:
        builder_of(lhs).own(rhs)
        axes = () if broadcast_dimensions is None else broadcast_dimensions
        return apply(name, *_align(lhs, rhs, axes), **attributes)

    return op


Abs = _unary("abs")
Cbrt = _unary("cbrt")
Ceil = _unary("ceil")
Clz = _unary("count_leading_zeros")
Cos = _unary("cosine")
Erf = _unary("erf")
Erfc = _unary("erfc")
ErfInv = _unary("erf_inv")
Exp = _unary("exponential")
Expm1 = _unary("exponential_minus_one")
Floor = _unary("floor")
Imag = _unary("imag")
IsFinite = _unary("is_finite")
Log = _unary("log")
Log1p = _unary("log_plus_one")
Neg = _unary("negate")
Not = _unary("not")
PopulationCount = _unary("popcnt")
Real = _unary("real")
Round = _unary("round_nearest_afz")
Rsqrt = _unary("rsqrt")
Sign = _unary("sign")
Sin = _unary("sine")
Sqrt = _unary("sqrt")
Tan = _unary("tan")
Tanh = _unary("tanh")

Add = _binary("add")
And = _binary("and")
Atan2 = _binary("atan2")
Complex = _binary("complex")
Div = _binary("divide")
Max = _binary("maximum")
Min = _binary("minimum")
Mul = _binary("multiply")
NextAfter = _binary("next_after")
Or = _binary("or")
Pow = _binary("power")
Rem = _binary("remainder")
ShiftLeft = _binary("shift_left")
ShiftRightArithmetic = _binary("shift_right_arithmetic")
ShiftRightLogical = _binary("shift_right_logical")
Sub = _binary("subtract")
Xor = _binary("xor")

Eq = _binary("compare", comparison_direction="EQ")
Ge = _binary("compare", comparison_direction="GE")
Gt = _binary("compare", comparison_direction="GT")
Le = _binary("compare", comparison_direction="LE")
Lt = _binary("compare", comparison_direction="LT")
Ne = _binary("compare", comparison_direction="NE")


def Conj(operand: XlaOp) -> XlaOp:
    builder = builder_of(operand)
    if builder.array(operand).type.dtype.kind != "c":
        return builder.wrap(operand.shape, operand.values)
    return Complex(Real(operand), Neg(Imag(operand)))


def Clamp(min: XlaOp, operand: XlaOp, max: XlaOp) -> XlaOp:
    """Each bound is a scalar or has the operand's shape."""
    return apply("clamp", min, operand, max)


def Select(pred: XlaOp, on_true: XlaOp, on_false: XlaOp) -> XlaOp:
    """Any of the three may be a scalar."""
    shape = max(map(dimensions_of, (pred, on_true, on_false)), key=len)
    choices = [
        each if dimensions_of(each) else _expand(each, shape, ())
        for each in (on_true, on_false)
    ]
    return apply("select", pred, *choices)


def ConvertElementType(operand: XlaOp, new_element_type: ElementType) -> XlaOp:
    return apply("convert", operand, dtype=to_dtype(new_element_type))


def BitcastConvertType(operand: XlaOp, new_element_type: ElementType) -> XlaOp:
    return apply("bitcast_convert", operand, dtype=to_dtype(new_element_type))
