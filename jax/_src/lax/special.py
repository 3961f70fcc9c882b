"""The gamma, beta, zeta and Bessel families, for real arguments.

Each is computed in double precision and rounded once. The incomplete functions iterate
until they converge, and give NaN where that takes more than 100,000 steps, which needs
a parameter above about 1e8.
"""

from jax._src.lax.families import FLOAT, elementwise
from jax._src.typing import Array, ArrayLike

lgamma_p = elementwise("lgamma", FLOAT)


def lgamma(x: ArrayLike) -> Array:
    """The logarithm of the absolute value of the gamma function."""
    return lgamma_p.bind(x)


digamma_p = elementwise("digamma", FLOAT)


def digamma(x: ArrayLike) -> Array:
    """The derivative of `lgamma`; NaN at its poles."""
    return digamma_p.bind(x)


polygamma_p = elementwise("polygamma", FLOAT)


def polygamma(m: ArrayLike, x: ArrayLike) -> Array:
    """Derivative number `m` of `digamma`. `m` is a whole number of a float dtype."""
    return polygamma_p.bind(m, x)


zeta_p = elementwise("zeta", FLOAT)


def zeta(x: ArrayLike, q: ArrayLike) -> Array:
    """The Hurwitz zeta function: the sum of `(q + k) ** -x` over `k = 0, 1, ...`."""
    return zeta_p.bind(x, q)


bessel_i0e_p = elementwise("bessel_i0e", FLOAT)


def bessel_i0e(x: ArrayLike) -> Array:
    """The modified Bessel function of order 0, times `exp(-abs(x))`."""
    return bessel_i0e_p.bind(x)


bessel_i1e_p = elementwise("bessel_i1e", FLOAT)


def bessel_i1e(x: ArrayLike) -> Array:
    """The modified Bessel function of order 1, times `exp(-abs(x))`."""
    return bessel_i1e_p.bind(x)


igamma_p = elementwise("igamma", FLOAT)


def igamma(a: ArrayLike, x: ArrayLike) -> Array:
    """The probability that a gamma variate of shape `a` is below `x`."""
    return igamma_p.bind(a, x)


igammac_p = elementwise("igammac", FLOAT)


def igammac(a: ArrayLike, x: ArrayLike) -> Array:
    """`1 - igamma(a, x)`, accurate far into the tail."""
    return igammac_p.bind(a, x)


igamma_grad_a_p = elementwise("igamma_grad_a", FLOAT)


def igamma_grad_a(a: ArrayLike, x: ArrayLike) -> Array:
    """The derivative of `igamma` by `a`. It has no derivative of its own."""
    return igamma_grad_a_p.bind(a, x)


random_gamma_grad_p = elementwise("random_gamma_grad", FLOAT)


def random_gamma_grad(a: ArrayLike, x: ArrayLike) -> Array:
    """How fast a gamma variate `x` moves with its shape `a`, at a fixed quantile."""
    return random_gamma_grad_p.bind(a, x)


regularized_incomplete_beta_p = elementwise("regularized_incomplete_beta", FLOAT)


def betainc(a: ArrayLike, b: ArrayLike, x: ArrayLike) -> Array:
    """The probability that a beta variate of shapes `a` and `b` is below `x`."""
    return regularized_incomplete_beta_p.bind(a, b, x)
