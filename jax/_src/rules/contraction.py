"""Rules for `lax/contraction.py`."""

from collections.abc import Sequence
from typing import Any

from jax._src.interpreters.ad import is_undefined_primal
from jax._src.lax import conversion, families
from jax._src.lax.contraction import DotAxes, dot_general, dot_general_p
from jax._src.lax.families import FLOAT
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.rules.mapping import Dims, skip
from jax._src.rules.shapes import unpermute
from jax._src.tracing import printer
from jax._src.tracing.avals import ShapedArray, get_aval

derivatives.define_partials(
    dot_general_p,
    lambda t, out, lhs, rhs, **params: dot_general_p.bind(t, rhs, **params),
    lambda t, out, lhs, rhs, **params: dot_general_p.bind(lhs, t, **params),
)


@derivatives.transposes(dot_general_p)
def _transpose_dot(
    ct: Any, *operands: Any, dimension_numbers: DotAxes, precision: Any, **_: Any
) -> list[Any]:
    """Contracts `ct` with the known operand over that operand's free axes.

    The known operand stays on its side, so a matrix product needs no transposition.
    """
    linear, known = (0, 1) if is_undefined_primal(operands[0]) else (1, 0)
    aval, other = operands[linear].aval, operands[known]
    derivatives.require_known("dot_general", other)
    summed, batch = dimension_numbers
    free = [
        families.other_axes(
            derivatives.operand_aval(operand).ndim, summed[side], batch[side]
        )
        for side, operand in enumerate(operands)
    ]
    dtype, other_dtype = get_aval(ct).dtype, get_aval(other).dtype
    if dtype.itemsize == other_dtype.itemsize and all(
        families.is_kind(d, FLOAT) for d in (dtype, other_dtype)
    ):
        other = conversion.convert(
            other, dtype, get_aval(other).weak_type
        )  # Neither is wider.

    ct_batch = range(len(batch[0]))
    first = len(ct_batch) + (len(free[0]) if known else 0)
    ct_summed = range(first, first + len(free[known]))
    # The axes that were summed come back in the order that they have in `other`.
    restored = [axis for _, axis in sorted(zip(summed[known], summed[linear]))]
    if linear == 0:
        product = dot_general(
            ct, other, ((ct_summed, free[1]), (ct_batch, batch[1])), precision
        )
        order = [*batch[0], *free[0], *restored]
    else:
        product = dot_general(
            other, ct, ((free[0], ct_summed), (batch[0], ct_batch)), precision
        )
        order = [*batch[1], *restored, *free[1]]
    result = derivatives.cast(unpermute(product, order), aval)
    return [None, result] if linear else [result, None]


@mapping.batches(dot_general_p)
def _batch_dot(
    args: Sequence[Any], dims: Dims, *, dimension_numbers: DotAxes, **params: Any
) -> tuple[Any, int]:
    summed, batch = (tuple(map(skip, pair, dims)) for pair in dimension_numbers)
    if None not in dims:
        batch = tuple((dim, *axes) for dim, axes in zip(dims, batch))
        out_dim = 0
    else:
        free = [
            (side, axis)
            for side, x in enumerate(args)
            for axis in families.other_axes(get_aval(x).ndim, summed[side], batch[side])
        ]
        out_dim = len(batch[0]) + [axis == dims[side] for side, axis in free].index(
            True
        )
    return dot_general_p.bind(
        *args, dimension_numbers=(summed, batch), **params
    ), out_dim


@emitting.lowers(dot_general_p)
def _lower_dot(
    builder: ir.Builder,
    out: ShapedArray,
    lhs: ir.Value,
    rhs: ir.Value,
    *,
    dimension_numbers: DotAxes,
    **_: Any,
) -> ir.Value:
    summed, batch = dimension_numbers
    if lhs.type.dtype != rhs.type.dtype:
        lhs, rhs = (emitting.converted(builder, x, out.dtype) for x in (lhs, rhs))
    return builder.op(
        "dot_general",
        lhs,
        rhs,
        lhs_contracting_dimensions=summed[0],
        rhs_contracting_dimensions=summed[1],
        lhs_batching_dimensions=batch[0],
        rhs_batching_dimensions=batch[1],
        dtype=out.dtype,
    )


def _shown_params(params: dict[str, Any]) -> dict[str, Any]:
    """Axes read better as lists than as nested tuples; unset options are left out."""
    axes = tuple(tuple(map(list, pair)) for pair in params["dimension_numbers"])
    return {name: value for name, value in params.items() if value is not None} | {
        "dimension_numbers": axes
    }


printer.shown_params[dot_general_p] = _shown_params
