"""Ways to state a primitive's JVP and transpose rules, with symbolic zeros handled.

    define_partials(sin_p, lambda t, out, x: mul(t, cos(x)))

    define_linear(rev_p)

    @transposes(rev_p)
    def _(ct, x, *, dimensions): return [rev(ct, dimensions)]

A JVP rule computes its coefficients from the primals first and applies them to the
tangent last, so that reverse mode stores one residual for each coefficient.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from jax._src import dtypes
from jax._src.interpreters import ad
from jax._src.lax import (
    arithmetic,
    comparison,
    complex_numbers,
    conversion,
    creation,
    families,
    reductions,
    shapes,
)
from jax._src.lax.families import COMPLEX, INEXACT
from jax._src.tracing.avals import ShapedArray, get_aval
from jax._src.tracing.primitive import Primitive

Rule = Callable[..., Any]


def is_zero(tangent: Any) -> bool:
    """Whether `tangent` is known to be zero, as that of an integer always is."""
    return isinstance(tangent, ad.Zero) or get_aval(tangent).dtype == dtypes.float0


def materialize(tangent: Any, primal: Any) -> Any:
    """`tangent` as an array, even if it is a symbolic zero."""
    return creation.zeros_like_array(primal) if is_zero(tangent) else tangent


def operand_aval(operand: Any) -> ShapedArray:
    """The type of a transpose rule's operand, which may be linear and so unknown."""
    return operand.aval if ad.is_undefined_primal(operand) else get_aval(operand)


def masked(mask: Any, tangent: Any) -> Any:
    """`tangent` where `mask` holds and exactly zero elsewhere, in `mask`'s shape."""
    tangent = shapes.broadcast_to(tangent, get_aval(mask).shape)
    return comparison.select(mask, tangent, creation.zeros_like_array(tangent))


def cast(tangent: Any, aval: ShapedArray) -> Any:
    """`tangent` in the dtype of `aval`, by its real part if that dtype is real."""
    is_complex = families.is_kind(get_aval(tangent).dtype, COMPLEX)
    if is_complex and not families.is_kind(aval.dtype, COMPLEX):
        tangent = complex_numbers.real(tangent)
    return conversion.convert(tangent, aval.dtype, aval.weak_type)


def unbroadcast(cotangent: Any, operand: Any) -> Any:
    """`cotangent` summed over the axes on which an elementwise `operand` stretched."""
    shape, full = operand_aval(operand).shape, get_aval(cotangent).shape
    if shape == full:
        return cotangent
    axes = [a for a, size in enumerate(full) if not shape or shape[a] != size]
    return shapes.reshape(reductions.reduce_sum(cotangent, axes), shape)


def differentiates(primitive: Primitive) -> Callable[[Rule], Rule]:
    """Decorator for `rule(tangents, out, *primals, **params)`, giving `out`'s tangent.

    The rule runs only if `out` is inexact and some tangent is not zero. It may return
    None for zero.
    """

    def register(rule: Rule) -> Rule:
        def jvp(
            primals: Sequence[Any], tangents: Sequence[Any], **params: Any
        ) -> tuple[Any, Any]:
            out = primitive.bind(*primals, **params)
            aval = get_aval(out)
            tangent = None
            if families.is_kind(aval.dtype, INEXACT) and not all(
                map(is_zero, tangents)
            ):
                tangent = rule(tangents, out, *primals, **params)
            return out, ad.Zero(aval.at_least_vspace()) if tangent is None else tangent

        ad.primitive_jvps[primitive] = jvp
        return rule

    return register


def define_partials(primitive: Primitive, *partials: Rule | None) -> None:
    """Gives each operand's tangent term as `partial(t, out, *primals, **params)`.

    An operand whose entry is None or missing has no effect on the tangent.
    """

    @differentiates(primitive)
    def _(tangents: Sequence[Any], out: Any, *primals: Any, **params: Any) -> Any:
        terms = [
            partial(tangent, out, *primals, **params)
            for partial, tangent in zip(partials, tangents)
            if partial is not None and not is_zero(tangent)
        ]
        terms = [term for term in terms if term is not None]
        if not terms:
            return None
        total, shape = functools.reduce(arithmetic.add_any, terms), get_aval(out).shape
        return (
            total
            if get_aval(total).shape == shape
            else shapes.broadcast_to(total, shape)
        )


def define_constant(*primitives: Primitive) -> None:
    """States that the derivative of each of `primitives` is zero."""
    for primitive in primitives:
        define_partials(primitive)


def define_linear(*primitives: Primitive) -> None:
    """States that each of `primitives` is jointly linear in its inexact operands."""
    for primitive in primitives:
        differentiates(primitive)(functools.partial(_apply_to_tangents, primitive))


def _apply_to_tangents(
    primitive: Primitive,
    tangents: Sequence[Any],
    out: Any,
    *primals: Any,
    **params: Any,
) -> Any:
    operands = [
        materialize(tangent, primal)
        if families.is_kind(get_aval(primal).dtype, INEXACT)
        else primal
        for primal, tangent in zip(primals, tangents)
    ]
    return primitive.bind(*operands, **params)


def transposes(primitive: Primitive) -> Callable[[Rule], Rule]:
    """Decorator for `rule(cotangent, *operands, **params)`, giving operand cotangents.

    The rule never sees a zero cotangent. It may leave out trailing operands, and give
    None for any operand that is not linear. The transpose of a complex map is taken
    without conjugation, under the pairing `real(sum(cotangent * tangent))`.
    """

    def register(rule: Rule) -> Rule:
        def transpose(cotangent: Any, *operands: Any, **params: Any) -> list[Any]:
            results = [] if is_zero(cotangent) else rule(cotangent, *operands, **params)
            results = [*results, *[None] * (len(operands) - len(results))]
            return [
                (ad.Zero(operand.aval) if result is None else result)
                if ad.is_undefined_primal(operand)
                else None
                for operand, result in zip(operands, results)
            ]

        ad.primitive_transposes[primitive] = transpose
        return rule

    return register


def require_known(name: str, operand: Any) -> None:
    """Refuses to transpose `name` by an operand in which it is not linear."""
    if ad.is_undefined_primal(operand):
        raise TypeError(
            f"Cannot transpose {name}: it is not linear in these operands. "
            "Only a linear function has a transpose; use jax.vjp for any other."
        )
