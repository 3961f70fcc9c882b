"""The elementary functions of a complex number, on their principal branches.

The sign of a zero picks the side of a branch cut. The tangent and the inverse sine and
cosine follow W. Kahan, "Branch Cuts for Complex Elementary Functions" (1987). Errors
are small beside the result's modulus, though not always beside each of its parts.
"""

import math

from jaxlib.compiler.scalar import (
    exponentials,
    floats,
    logarithms,
    trigonometry,
)
from jaxlib.compiler.scalar.complex_arithmetic import Complex, choose, sqrt
from jaxlib.compiler.scalar.exponentials import LOG_2
from jaxlib.compiler.scalar.subroutines import shared
from jaxlib.compiler.scalar.vector import Vector, select


def _unit(angle: Vector) -> Complex:
    return Complex(trigonometry.cosine(angle), trigonometry.sine(angle))


def _times(size: Vector, factor: Vector) -> Vector:
    """A product in which a zero prevails over an infinity or a NaN."""
    product = size * factor
    return select(product.is_nan() & (size.equals(0) | factor.equals(0)), 0.0, product)


def _near_overflow(x: Vector) -> Vector:
    return x > floats.format_of(x).bias * LOG_2


def exp(z: Complex) -> Complex:
    # exp(x) may overflow although exp(x) cos(y) does not, so it is applied in halves.
    large = _near_overflow(z.real)
    first = exponentials.exp(select(large, z.real * 0.5, z.real))
    second = select(large, first, 1.0)
    unit = _unit(z.imag)
    return Complex(
        _times(first, unit.real) * second, _times(second, _times(first, unit.imag))
    )


def expm1(z: Complex) -> Complex:
    whole = exp(z)
    half_sine = trigonometry.sine(z.imag * 0.5)
    versine = half_sine * half_sine * 2.0
    near_zero = exponentials.expm1(z.real) * (1.0 - versine) - versine
    return Complex(select(abs(z.real) < 0.5, near_zero, whole.real - 1.0), whole.imag)


def logistic(z: Complex) -> Complex:
    left = z.real < 0.0
    e, one = exp(choose(left, z, -z)), z.like(1.0)
    return choose(left, e, one) / (e + one)


@shared
def _log_modulus(x: Vector, y: Vector) -> Vector:
    larger, smaller = floats.maximum(abs(x), abs(y)), floats.minimum(abs(x), abs(y))
    near_one = (larger > 0.5) & (larger < 1.5)
    ratio = select(larger.equals(smaller), 1.0, smaller / larger)
    excess = (larger - 1.0) * (larger + 1.0) + smaller * smaller
    half = logarithms.log1p(select(near_one, excess, ratio * ratio)) * 0.5
    result = select(near_one, half, logarithms.log(larger) + half)
    return select(floats.is_infinite(x) | floats.is_infinite(y), math.inf, result)


def log(z: Complex) -> Complex:
    return Complex(_log_modulus(z.real, z.imag), trigonometry.atan2(z.imag, z.real))


def log1p(z: Complex) -> Complex:
    plain = log(Complex(z.real + 1.0, z.imag))
    small = logarithms.log1p(z.real * (z.real + 2.0) + z.imag * z.imag) * 0.5
    return Complex(select(z.exceeds(0.5), plain.real, small), plain.imag)


def power(z: Complex, w: Complex) -> Complex:
    result = exp(w * log(z))
    result = choose(z.equals(0.0) & (w.real > 0.0), z.like(0.0), result)
    return choose(w.equals(0.0) | z.equals(1.0), z.like(1.0), result)


def sinh(z: Complex) -> Complex:
    unit = _unit(z.imag)
    return Complex(
        _times(exponentials.sinh(z.real), unit.real),
        _times(exponentials.cosh(z.real), unit.imag),
    )


def cosh(z: Complex) -> Complex:
    unit = _unit(z.imag)
    return Complex(
        _times(exponentials.cosh(z.real), unit.real),
        _times(exponentials.sinh(z.real), unit.imag),
    )


def tanh(z: Complex) -> Complex:
    t, s = trigonometry.tan(z.imag), exponentials.sinh(z.real)
    secant_squared = t * t + 1.0
    divisor = secant_squared * s * s + 1.0
    near = Complex(
        secant_squared * floats.sqrt(s * s + 1.0) * s / divisor,
        select(t.equals(0.0), t, t / divisor),
    )
    size = abs(z.real)
    far = Complex(
        floats.copy_sign(1.0, z.real),
        _times(exponentials.exp(size * -2.0), t * 4.0 / secant_squared),
    )
    return choose(size > -math.log(floats.format_of(size).epsilon) * 0.6, far, near)


def sine(z: Complex) -> Complex:
    return sinh(z.turn_left()).turn_right()


def cosine(z: Complex) -> Complex:
    return cosh(z.turn_left())


def tan(z: Complex) -> Complex:
    return tanh(z.turn_left()).turn_right()


def _is_huge(z: Complex) -> Vector:
    """Whether 1 is negligible beside `z`."""
    return z.exceeds(1 / floats.format_of(z.real).epsilon)


def _arc_parts(z: Complex) -> tuple[Vector, Vector]:
    """The real part of sqrt(1 - z^2), and the imaginary part of asin(z)."""
    below = sqrt(Complex(1.0 - z.real, -z.imag))
    above = sqrt(Complex(1.0 + z.real, z.imag))
    root = below.real * above.real - below.imag * above.imag
    height = logarithms.asinh(below.real * above.imag - below.imag * above.real)
    huge = _is_huge(z)
    far = floats.copy_sign(_log_modulus(z.real, z.imag) + LOG_2, z.imag)
    return select(huge, abs(z.imag), root), select(huge, far, height)


def asin(z: Complex) -> Complex:
    root, height = _arc_parts(z)
    return Complex(trigonometry.atan2(z.real, root), height)


def acos(z: Complex) -> Complex:
    root, height = _arc_parts(z)
    return Complex(trigonometry.atan2(root, z.real), -height)


def asinh(z: Complex) -> Complex:
    return asin(z.turn_left()).turn_right()


def acosh(z: Complex) -> Complex:
    angle = acos(z)
    return Complex(abs(angle.imag), floats.copy_sign(angle.real, z.imag))


def atanh(z: Complex) -> Complex:
    size, y = abs(z.real), z.imag
    gap = 1.0 - size
    real = logarithms.log1p(size * 4.0 / (gap * gap + y * y)) * 0.25
    # Beside the pole, y squared may underflow.
    at_pole = gap.equals(0.0) & (abs(y) < floats.format_of(y).epsilon)
    real = select(at_pole, (LOG_2 - logarithms.log(abs(y))) * 0.5, real)
    imag = trigonometry.atan2(y + y, gap * (1.0 + size) - y * y) * 0.5
    modulus = abs(z)
    far = Complex(
        select(floats.is_infinite(modulus), 0.0, size / modulus / modulus),
        select(y.is_nan(), y, floats.copy_sign(math.pi / 2, y)),
    )
    result = choose(_is_huge(z), far, Complex(real, imag))
    return Complex(floats.copy_sign(result.real, z.real), result.imag)


def atan(z: Complex) -> Complex:
    return atanh(z.turn_left()).turn_right()


def atan2(y: Complex, x: Complex) -> Complex:
    return log((x + y.turn_left()) / sqrt(x * x + y * y)).turn_right()
