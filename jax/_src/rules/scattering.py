"""Rules for `lax/scattering.py`."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from jax._src.interpreters import batching
from jax._src.interpreters.ad import is_undefined_primal
from jax._src.lax import (
    arithmetic,
    conversion,
    creation,
    families,
    gathering,
    scattering,
    shapes,
)
from jax._src.lax.comparison import eq
from jax._src.lax.families import Axes
from jax._src.lax.gathering import GatherDimensionNumbers, GatherScatterMode
from jax._src.lax.scattering import (
    ScatterDimensionNumbers,
    scatter_add_p,
    scatter_max_p,
    scatter_min_p,
    scatter_mul_p,
    scatter_p,
)
from jax._src.lib import ir
from jax._src.rules import derivatives, emitting, mapping
from jax._src.rules.derivatives import masked, materialize, operand_aval, transposes
from jax._src.rules.gathering import clip_indices, with_batch_coordinate
from jax._src.rules.mapping import Dims, skip
from jax._src.tracing.avals import ShapedArray, get_aval
from jax._src.tracing.primitive import Primitive


def _read_back(
    x: Any,
    indices: Any,
    updates_shape: Axes,
    *,
    dimension_numbers: ScatterDimensionNumbers,
    mode: GatherScatterMode,
    **hints: bool,
) -> Any:
    """The element of `x` on which each update lands, or zero if it is dropped."""
    if get_aval(x).size == 0:
        return creation.full_like(x, 0, shape=updates_shape)
    return gathering.gather(
        x,
        indices,
        GatherDimensionNumbers(*dimension_numbers),
        scattering.block_shape(updates_shape, dimension_numbers),
        mode=mode if mode is GatherScatterMode.CLIP else "fill",
        fill_value=0,
        **hints,
    )


derivatives.define_linear(scatter_p, scatter_add_p)


@transposes(scatter_add_p)
def _transpose_scatter_add(
    ct: Any, x: Any, indices: Any, updates: Any, **params: Any
) -> list[Any]:
    derivatives.require_known("scatter-add", indices)
    if not is_undefined_primal(updates):
        return [ct]
    return [ct, None, _read_back(ct, indices, updates.aval.shape, **params)]


def _survivors(shape: Axes, indices: Any, updates_shape: Axes, **params: Any) -> Any:
    """Which updates are not overwritten by others, by scattering block numbers."""
    blocks_shape = get_aval(indices).shape[:-1]
    block_axes = families.other_axes(
        len(updates_shape), params["dimension_numbers"].update_window_dims
    )
    numbers = shapes.reshape(
        creation.iota(np.int32, math.prod(blocks_shape)), blocks_shape
    )
    numbers = shapes.broadcast_in_dim(numbers, updates_shape, block_axes)
    owners = scatter_p.bind(
        creation.full(shape, 0, np.int32), indices, numbers, **params
    )
    return eq(numbers, _read_back(owners, indices, updates_shape, **params))


@transposes(scatter_p)
def _transpose_scatter(
    ct: Any, x: Any, indices: Any, updates: Any, **params: Any
) -> list[Any]:
    derivatives.require_known("scatter", indices)
    shape = operand_aval(updates).shape
    x_ct = updates_ct = None
    if is_undefined_primal(x):
        x_ct = scatter_p.bind(
            ct, indices, creation.full_like(ct, 0, shape=shape), **params
        )
    if is_undefined_primal(updates):
        updates_ct = _read_back(ct, indices, shape, **params)
        if not params["unique_indices"]:
            updates_ct = masked(
                _survivors(get_aval(ct).shape, indices, shape, **params), updates_ct
            )
    return [x_ct, None, updates_ct]


def _factors_partial(
    t: Any, out: Any, x: Any, indices: Any, updates: Any, **params: Any
) -> Any:
    if not params["unique_indices"]:
        raise NotImplementedError(
            "scatter_mul can be differentiated by its updates only with "
            "unique_indices=True."
        )
    return arithmetic.mul(
        x, scatter_add_p.bind(creation.zeros_like_array(x), indices, t, **params)
    )


derivatives.define_partials(
    scatter_mul_p,
    lambda t, out, x, indices, updates, **params: scatter_mul_p.bind(
        t, indices, updates, **params
    ),
    None,
    _factors_partial,
)


@transposes(scatter_mul_p)
def _transpose_scatter_mul(
    ct: Any, x: Any, indices: Any, updates: Any, **params: Any
) -> list[Any]:
    derivatives.require_known("scatter-mul", indices)
    derivatives.require_known("scatter-mul", updates)
    return [scatter_mul_p.bind(ct, indices, updates, **params)]


@derivatives.differentiates(scatter_min_p)
@derivatives.differentiates(scatter_max_p)
def _extreme_tangent(
    tangents: Sequence[Any], out: Any, x: Any, indices: Any, updates: Any, **params: Any
) -> Any:
    """The mean of the tangents of the values that tie for each element."""
    x_ties = eq(x, out)
    update_ties = eq(
        updates, _read_back(out, indices, get_aval(updates).shape, **params)
    )
    count = scatter_add_p.bind(
        conversion.convert(x_ties, np.int32),
        indices,
        conversion.convert(update_ties, np.int32),
        **params,
    )
    total = scatter_add_p.bind(
        masked(x_ties, materialize(tangents[0], x)),
        indices,
        masked(update_ties, materialize(tangents[2], updates)),
        **params,
    )
    count = arithmetic.max(count, np.int32(1))  # Nothing equals a NaN.
    return arithmetic.div(total, derivatives.cast(count, get_aval(out)))


def batch_scatter(
    primitive: Primitive,
    args: Sequence[Any],
    dims: Dims,
    *,
    dimension_numbers: ScatterDimensionNumbers,
    **params: Any,
) -> tuple[Any, int]:
    """The batching rule of every kind of scatter."""
    size = batching.batch_size(args, dims)
    x, updates = (batching.bdim_at_front(args[i], dims[i], size) for i in (0, 2))
    indices, indices_dim = args[1], dims[1]
    window, inserted, indexed = (skip(axes, 0) for axes in dimension_numbers)
    if indices_dim is None:
        numbers = ScatterDimensionNumbers((0, *window), inserted, indexed)
    else:
        indices = with_batch_coordinate(batching.moveaxis(indices, indices_dim, 0))
        numbers = ScatterDimensionNumbers(window, (0, *inserted), (0, *indexed))
    return primitive.bind(x, indices, updates, dimension_numbers=numbers, **params), 0


def emit_scatter(
    builder: ir.Builder,
    combiner: ir.Region,
    x: ir.Value,
    indices: ir.Value,
    updates: ir.Value,
    *,
    dimension_numbers: ScatterDimensionNumbers,
    mode: GatherScatterMode,
    **_: bool,
) -> ir.Value:
    """A scatter in which `combiner` maps an element and its update to the new one."""
    # The IR's scatter drops what does not fit, which serves the other two modes.
    if mode is GatherScatterMode.CLIP:
        block = scattering.block_shape(updates.type.shape, dimension_numbers)
        indices = clip_indices(
            builder,
            indices,
            x.type.shape,
            block,
            dimension_numbers.scatter_dims_to_operand_dims,
        )
    return builder.op(
        "scatter",
        x,
        indices,
        updates,
        regions=[combiner],
        index_vector_dim=len(indices.type.shape) - 1,
        **dimension_numbers._asdict(),
    )


def _lower_scatter(
    op: str | None,
    builder: ir.Builder,
    out: ShapedArray,
    *operands: ir.Value,
    **params: Any,
) -> ir.Value:
    combiner = emitting.combiner(op, operands[0].type.dtype)
    return emit_scatter(builder, combiner, *operands, **params)


_OPS = {
    scatter_p: None,
    scatter_add_p: "add",
    scatter_mul_p: "multiply",
    scatter_min_p: "minimum",
    scatter_max_p: "maximum",
}
for _primitive, _op in _OPS.items():
    mapping.batches(_primitive)(functools.partial(batch_scatter, _primitive))
    emitting.lowers(_primitive)(functools.partial(_lower_scatter, _op))
