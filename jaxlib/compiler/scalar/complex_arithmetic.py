"""Complex numbers as pairs of vectors: the four operations, modulus and square root."""

from __future__ import annotations

import dataclasses
import math

from jaxlib.compiler.scalar import floats
from jaxlib.compiler.scalar.subroutines import shared
from jaxlib.compiler.scalar.vector import Operand, Vector, select


@dataclasses.dataclass(frozen=True)
class Complex:
    real: Vector
    imag: Vector

    def like(self, real: Operand, imag: Operand = 0.0) -> Complex:
        return Complex(self.real.like(real), self.real.like(imag))

    def __add__(self, other: Complex) -> Complex:
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: Complex) -> Complex:
        return Complex(self.real - other.real, self.imag - other.imag)

    def __neg__(self) -> Complex:
        return Complex(-self.real, -self.imag)

    def __mul__(self, other: Complex) -> Complex:
        # Not fused, so that a number times its conjugate is exactly real.
        return Complex(
            self.real * other.real - self.imag * other.imag,
            self.real * other.imag + self.imag * other.real,
        )

    def __truediv__(self, other: Complex) -> Complex:
        """Smith's method, which does not square the divisor."""
        flat = abs(other.real) >= abs(other.imag)
        top = choose(flat, self, self.turn_right())
        bottom = choose(flat, other, other.turn_right())
        # A common factor keeps the sums below from overflowing or being denormal.
        form = floats.format_of(self.real)
        size = abs(top.real) + abs(top.imag) + abs(bottom.real)
        factor = select(size < 16.0, size.like(1 / form.epsilon), 1.0)
        factor = select(size > 2.0**form.bias, 0.5, factor)
        top, bottom = top.scale(factor), bottom.scale(factor)
        ratio = bottom.imag / bottom.real
        ratio = select(floats.is_infinite(bottom.real), 0.0, ratio)
        divisor = bottom.real + bottom.imag * ratio
        divisor = select(floats.is_infinite(bottom.real), bottom.real, divisor)
        dividend = Complex(top.real + top.imag * ratio, top.imag - top.real * ratio)
        by_zero = other.equals(0.0)
        dividend = choose(by_zero, self, dividend)
        divisor = select(by_zero, 0.0, divisor)
        return Complex(dividend.real / divisor, dividend.imag / divisor)

    def __abs__(self) -> Vector:
        return hypot(self.real, self.imag)

    def scale(self, factor: Vector) -> Complex:
        return Complex(self.real * factor, self.imag * factor)

    def turn_left(self) -> Complex:
        """This number times i."""
        return Complex(-self.imag, self.real)

    def turn_right(self) -> Complex:
        """This number divided by i."""
        return Complex(self.imag, -self.real)

    def equals(self, real: float) -> Vector:
        return self.real.equals(real) & self.imag.equals(0.0)

    def precedes(self, other: Complex) -> Vector:
        """Orders by real part, then by imaginary part."""
        tied = self.real.equals(other.real)
        return (self.real < other.real) | (tied & (self.imag < other.imag))

    def is_nan(self) -> Vector:
        return self.real.compare("uno", self.imag)

    def exceeds(self, limit: float) -> Vector:
        """Whether either part is larger in size than `limit`."""
        return (abs(self.real) > limit) | (abs(self.imag) > limit)


def choose(mask: Vector, on_true: Complex, on_false: Complex) -> Complex:
    return Complex(
        select(mask, on_true.real, on_false.real),
        select(mask, on_true.imag, on_false.imag),
    )


def maximum(z: Complex, w: Complex) -> Complex:
    return choose(z.is_nan() | (w.precedes(z) & ~w.is_nan()), z, w)


def minimum(z: Complex, w: Complex) -> Complex:
    return choose(z.is_nan() | (z.precedes(w) & ~w.is_nan()), z, w)


def _moderate(z: Complex) -> tuple[Complex, Vector]:
    """`z` times an even power of two that makes squaring it safe, and that factor."""
    bias = floats.format_of(z.real).bias
    limit, step = 2.0 ** (bias * 2 // 5), 4.0 ** (bias * 7 // 20)
    unless_large = select(z.exceeds(1 / limit), z.real.like(1.0), step)
    factor = select(z.exceeds(limit), 1 / step, unless_large)
    return z.scale(factor), factor


def _moderate_modulus(z: Complex) -> Vector:
    return floats.sqrt(floats.multiply_add(z.real, z.real, z.imag * z.imag))


@shared
def hypot(x: Vector, y: Vector) -> Vector:
    scaled, factor = _moderate(Complex(x, y))
    infinite = floats.is_infinite(x) | floats.is_infinite(y)
    return select(infinite, math.inf, _moderate_modulus(scaled) / factor)


def sign(z: Complex) -> Complex:
    scaled, _ = _moderate(z)
    size = _moderate_modulus(scaled)
    return choose(z.equals(0.0), z, Complex(scaled.real / size, scaled.imag / size))


def sqrt(z: Complex) -> Complex:
    scaled, factor = _moderate(z)
    mean = (abs(scaled.real) + _moderate_modulus(scaled)) * 0.5
    larger = floats.sqrt(mean) / floats.sqrt(factor)
    larger = select(floats.is_infinite(z.real), math.inf, larger)
    smaller = select(z.equals(0.0), 0.0, abs(z.imag) / (larger + larger))
    left = z.real < 0.0
    imag = floats.copy_sign(select(left, larger, smaller), z.imag)
    root = Complex(select(left, smaller, larger), imag)
    return choose(floats.is_infinite(z.imag), z.like(math.inf, z.imag), root)


def rsqrt(z: Complex) -> Complex:
    return z.like(1.0) / sqrt(z)
