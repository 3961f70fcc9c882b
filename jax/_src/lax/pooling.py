"""Reductions over sliding windows."""

from collections.abc import Callable, Sequence
from typing import Any

from jax._src import tree_util
from jax._src.lax import families, folding, window_geometry
from jax._src.lax.families import NUMBER, PLAIN, Axes, Kinds
from jax._src.lax.window_geometry import Padding, Window, ints_or_ones
from jax._src.tracing.avals import ShapedArray, get_aval
from jax._src.tracing.primitive import Primitive

PARAMETERS = (
    "window_dimensions",
    "window_strides",
    "padding",
    "base_dilation",
    "window_dilation",
)


def windows_of(rank: int, params: dict[str, Any]) -> list[Window]:
    """The windows on each axis, given a primitive's parameters."""
    if 0 in params["window_dimensions"]:
        raise TypeError(
            f"reduce_window cannot have an empty window, got {params['window_dimensions']}."
        )
    return window_geometry.checked_windows(
        "reduce_window", rank, *(params[name] for name in PARAMETERS)
    )


def _pooling(name: str, kinds: Kinds) -> Primitive:
    def type_rule(operand: ShapedArray, **params: Any) -> ShapedArray:
        families.check_kind(name, operand.dtype, kinds)
        windows = windows_of(operand.ndim, params)
        return families.reshaped(operand, map(Window.count, windows, operand.shape))

    return families.primitive(name)(type_rule)


reduce_window_sum_p = _pooling("reduce_window_sum", NUMBER)
reduce_window_max_p = _pooling("reduce_window_max", PLAIN)
reduce_window_min_p = _pooling("reduce_window_min", PLAIN)

POOLINGS = {
    folding.SUM: reduce_window_sum_p,
    folding.MAX: reduce_window_max_p,
    folding.MIN: reduce_window_min_p,
}


def _parameters(
    shape: Axes,
    window_dimensions: Sequence[int],
    window_strides: Sequence[int] | None,
    padding: Padding,
    base_dilation: Sequence[int] | None,
    window_dilation: Sequence[int] | None,
) -> dict[str, Any]:
    sizes = families.as_ints(window_dimensions)
    strides, base, dilation = (
        ints_or_ones(steps, len(shape))
        for steps in (window_strides, base_dilation, window_dilation)
    )
    pads = window_geometry.explicit_padding(padding, shape, sizes, strides, dilation)
    return dict(zip(PARAMETERS, (sizes, strides, pads, base, dilation)))


def reduce_window_shape_tuple(
    operand_shape: Sequence[int],
    window_dimensions: Sequence[int],
    window_strides: Sequence[int],
    padding: Padding,
    base_dilation: Sequence[int] | None = None,
    window_dilation: Sequence[int] | None = None,
) -> Axes:
    """The shape that `reduce_window` gives."""
    shape = families.as_ints(operand_shape)
    params = _parameters(
        shape,
        window_dimensions,
        window_strides,
        padding,
        base_dilation,
        window_dilation,
    )
    return tuple(map(Window.count, windows_of(len(shape), params), shape))


def reduce_window(
    operand: Any,
    init_value: Any,
    computation: Callable[[Any, Any], Any],
    window_dimensions: Sequence[int],
    window_strides: Sequence[int],
    padding: Padding,
    base_dilation: Sequence[int] | None = None,
    window_dilation: Sequence[int] | None = None,
) -> Any:
    """Applies `reduce` to each window of an array, or of a pytree of arrays.

    Windows lie as in `conv_general_dilated`, but on every axis. Padding and holes read
    as `init_value`, which must be the identity of `computation`. The derivative of a
    maximum or a minimum is that of the first element that attains it.
    """
    fold = folding.prepare("reduce_window", operand, init_value, computation)
    shape = get_aval(fold.operands[0]).shape
    params = _parameters(
        shape,
        window_dimensions,
        window_strides,
        padding,
        base_dilation,
        window_dilation,
    )
    monoid = fold.monoid()
    if monoid is not None and monoid in POOLINGS:
        pooled = POOLINGS[monoid].bind(*fold.operands, **params)
        result = monoid.start_from(fold.initials[0], pooled)
        return tree_util.tree_unflatten(fold.tree, [result])
    rank = len(shape)
    windows = windows_of(rank, params)
    unfolded = [
        window_geometry.unfold(x, initial, windows)
        for x, initial in zip(fold.operands, fold.initials)
    ]
    return fold.over(unfolded, tuple(range(rank, 2 * rank)))
