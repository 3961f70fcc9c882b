"""`Vector`: an LLVM value with Python's operators, so that algorithms read as formulas.

Each operator appends one instruction. A Python number becomes a literal of the other
operand's type. Integers compare as signed and shift right as unsigned, unless a method
says otherwise. No instruction carries a fast-math flag.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence

from jaxlib.compiler.scalar.code import Code, vector_type

_FLOAT_BITS = {"half": 16, "float": 32, "double": 64}


def scalar_literal(element: str, number: float) -> str:
    """`number` as an LLVM constant, rounded or wrapped to fit `element`."""
    if element == "i1":
        return "true" if number else "false"
    if element[0] == "i":
        half = 1 << (int(element[1:]) - 1)
        return str((int(number) + half) % (2 * half) - half)
    if element == "float":
        (number,) = struct.unpack("f", struct.pack("f", number))
    return "0x" + struct.pack(">d", number).hex()


def literal(element: str, width: int, number: float) -> str:
    """`number` in each of `width` lanes, as an LLVM constant."""
    text = scalar_literal(element, number)
    return text if width == 1 else f"splat ({element} {text})"


def shuffle_mask(indices: Sequence[int]) -> str:
    """The last operand of a `shufflevector`."""
    return f"<{len(indices)} x i32> <{', '.join(f'i32 {i}' for i in indices)}>"


class Vector:
    """`width` lanes of the LLVM scalar type `element`, called `name` in `code`."""

    __slots__ = ("code", "element", "name", "type", "width")

    def __init__(self, code: Code, element: str, width: int, name: str) -> None:
        self.code = code
        self.element = element
        self.width = width
        self.name = name
        self.type = vector_type(element, width)

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def __bool__(self) -> bool:
        raise TypeError("A Vector has no value until the code runs; use `select`.")

    @property
    def is_float(self) -> bool:
        return self.element[0] != "i"

    @property
    def is_literal(self) -> bool:
        return self.name[0] != "%"

    @property
    def size(self) -> int:
        """The number of bits in a lane."""
        return _FLOAT_BITS.get(self.element) or int(self.element[1:])

    def like(self, other: Operand) -> Vector:
        """`other` itself if it is a vector, or else a literal of this one's type."""
        if isinstance(other, Vector):
            return other
        name = literal(self.element, self.width, other)
        return Vector(self.code, self.element, self.width, name)

    def derive(self, instruction: str, element: str | None = None) -> Vector:
        """Appends an instruction whose result has this width."""
        name = self.code.value(instruction)
        return Vector(self.code, element or self.element, self.width, name)

    def binary(self, opcode: str, other: Operand) -> Vector:
        return self.derive(f"{opcode} {self}, {self.like(other).name}")

    def compare(self, predicate: str, other: Operand) -> Vector:
        opcode = "fcmp" if self.is_float else "icmp"
        return self.derive(
            f"{opcode} {predicate} {self}, {self.like(other).name}", "i1"
        )

    def cast(self, opcode: str, element: str) -> Vector:
        if element == self.element:
            return self
        target = vector_type(element, self.width)
        return self.derive(f"{opcode} {self} to {target}", element)

    def resize(self, size: int, signed: bool = False) -> Vector:
        """This integer, truncated or extended to `size` bits."""
        opcode = "trunc" if size < self.size else "sext" if signed else "zext"
        return self.cast(opcode, f"i{size}")

    def bits(self) -> Vector:
        return self.cast("bitcast", f"i{self.size}")

    def as_float(self) -> Vector:
        return self.cast("bitcast", "float" if self.size == 32 else "double")

    def call(self, function: str, *arguments: Vector) -> Vector:
        """Calls an external function that returns this vector's type."""
        types = ", ".join(argument.type for argument in arguments)
        self.code.declare(function, f"declare {self.type} @{function}({types})")
        listed = ", ".join(map(str, arguments))
        return self.derive(f"call {self.type} @{function}({listed})")

    @property
    def suffix(self) -> str:
        """This type as LLVM spells it in an intrinsic's name."""
        lane = f"f{self.size}" if self.is_float else self.element
        return lane if self.width == 1 else f"v{self.width}{lane}"

    def intrinsic(self, name: str, *others: Operand) -> Vector:
        arguments = [self.like(other) for other in others]
        return self.call(f"llvm.{name}.{self.suffix}", self, *arguments)

    def __add__(self, other: Operand) -> Vector:
        return self.binary("fadd" if self.is_float else "add", other)

    def __radd__(self, other: float) -> Vector:
        return self + other

    def __sub__(self, other: Operand) -> Vector:
        return self.binary("fsub" if self.is_float else "sub", other)

    def __rsub__(self, other: float) -> Vector:
        return self.like(other) - self

    def __mul__(self, other: Operand) -> Vector:
        return self.binary("fmul" if self.is_float else "mul", other)

    def __rmul__(self, other: float) -> Vector:
        return self * other

    def __truediv__(self, other: Operand) -> Vector:
        return self.binary("fdiv", other)

    def __rtruediv__(self, other: float) -> Vector:
        return self.like(other) / self

    def __neg__(self) -> Vector:
        return self.derive(f"fneg {self}") if self.is_float else 0 - self

    def __abs__(self) -> Vector:
        if self.is_float:
            return self.intrinsic("fabs")
        return self.intrinsic("smax", -self)

    def __and__(self, other: Operand) -> Vector:
        return self.binary("and", other)

    def __or__(self, other: Operand) -> Vector:
        return self.binary("or", other)

    def __xor__(self, other: Operand) -> Vector:
        return self.binary("xor", other)

    def __invert__(self) -> Vector:
        return self ^ -1

    def __lshift__(self, other: Operand) -> Vector:
        return self.binary("shl", other)

    def __rshift__(self, other: Operand) -> Vector:
        return self.binary("lshr", other)

    def shift_signed(self, other: Operand) -> Vector:
        return self.binary("ashr", other)

    def __lt__(self, other: Operand) -> Vector:
        return self.compare("olt" if self.is_float else "slt", other)

    def __le__(self, other: Operand) -> Vector:
        return self.compare("ole" if self.is_float else "sle", other)

    def __gt__(self, other: Operand) -> Vector:
        return self.compare("ogt" if self.is_float else "sgt", other)

    def __ge__(self, other: Operand) -> Vector:
        return self.compare("oge" if self.is_float else "sge", other)

    def equals(self, other: Operand) -> Vector:
        return self.compare("oeq" if self.is_float else "eq", other)

    def differs(self, other: Operand) -> Vector:
        return self.compare("une" if self.is_float else "ne", other)

    def is_nan(self) -> Vector:
        return self.compare("uno", self)

    def any(self) -> str:
        """The name of an `i1` that says whether any lane of this mask is set."""
        if self.width == 1:
            return self.name
        packed = self.code.value(f"bitcast {self} to i{self.width}")
        return self.code.value(f"icmp ne i{self.width} {packed}, 0")


Operand = Vector | float


def select(mask: Vector, on_true: Operand, on_false: Operand) -> Vector:
    """Chooses lane by lane. At least one of the choices must be a vector."""
    model = on_true if isinstance(on_true, Vector) else on_false
    assert isinstance(model, Vector)
    return model.derive(f"select {mask}, {model.like(on_true)}, {model.like(on_false)}")
