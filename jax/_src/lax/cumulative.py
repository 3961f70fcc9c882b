"""Running totals along one axis, which counts from the front. The dtype never widens.

With `reverse`, each total covers an element and those after it.
"""

import operator

from jax._src.lax import families
from jax._src.lax.families import INEXACT, NUMBER, Kinds
from jax._src.tracing.avals import ShapedArray
from jax._src.tracing.primitive import Primitive
from jax._src.typing import Array, ArrayLike


def _cumulative(name: str, kinds: Kinds) -> Primitive:
    def type_rule(operand: ShapedArray, *, axis: int, reverse: bool) -> ShapedArray:
        families.check_kind(name, operand.dtype, kinds)
        families.check_axes(f"{name}'s axis", (axis,), operand.ndim, ValueError)
        return operand

    return families.primitive(name)(type_rule)


cumsum_p = _cumulative("cumsum", NUMBER)


def cumsum(operand: ArrayLike, axis: int = 0, reverse: bool = False) -> Array:
    """The running sum along `axis`."""
    return cumsum_p.bind(operand, axis=operator.index(axis), reverse=reverse)


cumprod_p = _cumulative("cumprod", NUMBER)


def cumprod(operand: ArrayLike, axis: int = 0, reverse: bool = False) -> Array:
    """The running product along `axis`."""
    return cumprod_p.bind(operand, axis=operator.index(axis), reverse=reverse)


cummax_p = _cumulative("cummax", NUMBER)


def cummax(operand: ArrayLike, axis: int = 0, reverse: bool = False) -> Array:
    """The greatest element so far along `axis`; NaN from the first NaN on."""
    return cummax_p.bind(operand, axis=operator.index(axis), reverse=reverse)


cummin_p = _cumulative("cummin", NUMBER)


def cummin(operand: ArrayLike, axis: int = 0, reverse: bool = False) -> Array:
    """The least element so far along `axis`; NaN from the first NaN on."""
    return cummin_p.bind(operand, axis=operator.index(axis), reverse=reverse)


cumlogsumexp_p = _cumulative("cumlogsumexp", INEXACT)


def cumlogsumexp(operand: ArrayLike, axis: int = 0, reverse: bool = False) -> Array:
    """`log(cumsum(exp(operand)))` along `axis`, without overflow on the way."""
    return cumlogsumexp_p.bind(operand, axis=operator.index(axis), reverse=reverse)
