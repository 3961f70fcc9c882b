"""Writing or combining many blocks into an array at computed positions.

Indices are laid out as for `gather`. The default mode drops blocks that do not fit.
`unique_indices` promises that no blocks overlap, `indices_are_sorted` that they are in
order.
"""

from typing import Any, NamedTuple, Protocol

from jax._src.lax import families, gathering
from jax._src.lax.families import EXTENDED, PLAIN, Axes, Kinds
from jax._src.lax.gathering import GatherScatterMode
from jax._src.tracing.avals import ShapedArray
from jax._src.tracing.primitive import Primitive
from jax._src.typing import Array, ArrayLike


class ScatterDimensionNumbers(NamedTuple):
    """How the axes of a scatter's operand, indices and updates correspond."""

    update_window_dims: Axes
    """The axes of the updates that run within a block."""
    inserted_window_dims: Axes
    """The axes of the operand on which a block has size 1 and that the updates omit."""
    scatter_dims_to_operand_dims: Axes
    """The axis of the operand that each coordinate refers to."""


def block_shape(updates_shape: Axes, numbers: ScatterDimensionNumbers) -> Axes:
    """The extent of one block along each axis of the operand."""
    sizes = [updates_shape[axis] for axis in numbers.update_window_dims]
    for axis in numbers.inserted_window_dims:
        sizes.insert(axis, 1)
    return tuple(sizes)


def _scatter_primitive(name: str, kinds: Kinds) -> Primitive:
    def type_rule(
        operand: ShapedArray,
        indices: ShapedArray,
        updates: ShapedArray,
        *,
        dimension_numbers: ScatterDimensionNumbers,
        **_: Any,
    ) -> ShapedArray:
        window, inserted, indexed = dimension_numbers
        gathering.check_indices(name, operand, indices, indexed)
        families.check_kind(name, families.common_dtype(name, operand, updates), kinds)
        families.check_increasing_axes(
            f"{name} update_window_dims", window, updates.ndim
        )
        families.check_increasing_axes(
            f"{name} inserted_window_dims", inserted, operand.ndim
        )
        if len(window) + len(inserted) != operand.ndim:
            raise TypeError(
                f"{name} needs each axis of shape {operand.shape} to be a window or "
                f"inserted, got {dimension_numbers}."
            )
        blocks = families.other_axes(updates.ndim, window)
        if tuple(updates.shape[axis] for axis in blocks) != indices.shape[:-1]:
            raise TypeError(
                f"{name} needs one block for each index: axes {blocks} of updates "
                f"{updates.shape} must equal {indices.shape[:-1]}."
            )
        block = block_shape(updates.shape, dimension_numbers)
        if any(
            block[a] > operand.shape[a]
            for a in families.other_axes(operand.ndim, inserted)
        ):
            raise TypeError(
                f"{name}: a block of shape {block} does not fit in shape "
                f"{operand.shape}."
            )
        return operand

    return families.primitive(name)(type_rule)


class Scatter(Protocol):
    """The signature that the scatter functions share."""

    def __call__(
        self,
        operand: ArrayLike,
        scatter_indices: ArrayLike,
        updates: ArrayLike,
        dimension_numbers: ScatterDimensionNumbers,
        *,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        mode: str | GatherScatterMode | None = None,
    ) -> Array: ...


def _scatter_function(primitive: Primitive, doc: str) -> Scatter:
    def function(
        operand: ArrayLike,
        scatter_indices: ArrayLike,
        updates: ArrayLike,
        dimension_numbers: ScatterDimensionNumbers,
        *,
        indices_are_sorted: bool = False,
        unique_indices: bool = False,
        mode: str | GatherScatterMode | None = None,
    ) -> Array:
        numbers = ScatterDimensionNumbers(*map(families.as_ints, dimension_numbers))
        params = {
            "mode": GatherScatterMode.from_any(mode),
            "unique_indices": unique_indices,
            "indices_are_sorted": indices_are_sorted,
        }
        return primitive.bind(
            operand, scatter_indices, updates, dimension_numbers=numbers, **params
        )

    function.__name__ = function.__qualname__ = primitive.name.replace("-", "_")
    function.__doc__ = doc
    return function


scatter_p = _scatter_primitive("scatter", PLAIN | EXTENDED)
scatter = _scatter_function(
    scatter_p,
    "`operand` with blocks replaced by `updates`; where they overlap, one of them "
    "wins.",
)

scatter_add_p = _scatter_primitive("scatter-add", PLAIN)
scatter_add = _scatter_function(
    scatter_add_p, "`operand` with every block of `updates` added in."
)

scatter_mul_p = _scatter_primitive("scatter-mul", PLAIN)
scatter_mul = _scatter_function(
    scatter_mul_p, "`operand` multiplied by every block of `updates`."
)

scatter_min_p = _scatter_primitive("scatter-min", PLAIN)
scatter_min = _scatter_function(
    scatter_min_p, "`operand` lowered to at most each block of `updates`."
)

scatter_max_p = _scatter_primitive("scatter-max", PLAIN)
scatter_max = _scatter_function(
    scatter_max_p, "`operand` raised to at least each block of `updates`."
)
