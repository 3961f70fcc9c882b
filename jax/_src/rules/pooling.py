"""Rules for `lax/pooling.py`."""

from typing import Any

from jax._src.interpreters import lowering
from jax._src.lax import (
    bitwise,
    comparison,
    conversion,
    creation,
    folding,
    gathering,
    pooling,
    reductions,
    shapes,
    window_geometry,
)
from jax._src.lax.pooling import PARAMETERS, reduce_window_sum_p, windows_of
from jax._src.lax.window_geometry import Window
from jax._src.rules import derivatives, mapping
from jax._src.tracing.avals import get_aval
from jax._src.tracing.primitive import Primitive

_EACH_ELEMENT = Window(1, 1, (0, 0), 1, 1)


def _define(monoid: folding.Monoid, primitive: Primitive) -> None:
    @mapping.batches_unary(primitive)
    def _(x: Any, dim: int, **params: Any) -> tuple[Any, int]:
        widened = {
            name: mapping.insert(params[name], dim, entry)
            for name, entry in zip(PARAMETERS, _EACH_ELEMENT)
        }
        return primitive.bind(x, **widened), dim

    def pool(x: Any, **params: Any) -> Any:
        aval = get_aval(x)
        identity = creation.scalar_of(aval, monoid.identity(aval.dtype))
        unfolded = window_geometry.unfold(x, identity, windows_of(aval.ndim, params))
        return monoid.reduce.bind(unfolded, axes=tuple(range(aval.ndim, 2 * aval.ndim)))

    lowering.register_lowering(
        primitive, lowering.lower_fun(pool, multiple_results=False)
    )


for _monoid, _primitive in pooling.POOLINGS.items():
    _define(_monoid, _primitive)

derivatives.define_linear(reduce_window_sum_p)


@derivatives.transposes(reduce_window_sum_p)
def _transpose_sum(ct: Any, x: Any, **params: Any) -> list[Any]:
    if 0 in (x.aval.size, get_aval(ct).size):
        return []
    windows = windows_of(x.aval.ndim, params)
    changes = {
        "window_strides": params["base_dilation"],
        "base_dilation": params["window_strides"],
        "padding": tuple(map(Window.transposed_padding, windows, x.aval.shape)),
    }
    return [reduce_window_sum_p.bind(ct, **params | changes)]


def _winner_partial(t: Any, out: Any, x: Any, **params: Any) -> Any:
    """Reads the tangent of each window's first extreme, so the transpose is a scatter."""
    aval, rank = get_aval(x), get_aval(x).ndim
    if 0 in (aval.size, get_aval(out).size):
        return None
    windows, dtype = windows_of(rank, params), window_geometry.index_dtype(aval.size)
    # What is not an element gets a position past the end, whose tangent reads as zero.
    nowhere = dtype(aval.size)
    numbered = shapes.reshape(creation.iota(dtype, aval.size), aval.shape)
    positions = window_geometry.unfold(numbered, nowhere, windows)
    values = window_geometry.unfold(
        conversion.stop_gradient(x), creation.scalar_of(aval, 0), windows
    )
    best = shapes.broadcast_in_dim(
        conversion.stop_gradient(out), values.shape, range(rank)
    )
    wins = bitwise.bitwise_or(
        comparison.eq(values, best), comparison.ne(values, values)
    )
    winners = comparison.select(
        wins, positions, shapes.broadcast(nowhere, values.shape)
    )
    first = reductions.reduce_min(winners, range(rank, 2 * rank))
    return gathering.gather(
        shapes.reshape(t, (aval.size,)),
        shapes.expand_dims(first, (rank,)),
        gathering.GatherDimensionNumbers((), (0,), (0,)),
        (1,),
        mode="fill",
        fill_value=0,
    )


derivatives.define_partials(pooling.reduce_window_max_p, _winner_partial)
derivatives.define_partials(pooling.reduce_window_min_p, _winner_partial)
