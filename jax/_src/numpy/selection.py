"""Chooses between arrays, element by element."""

from collections.abc import Sequence
from typing import Any

from jax._src.basearray import Array
from jax._src.numpy import arguments, promotion
from jax._src.numpy.arguments import compiled
from jax._src.numpy.promotion import choose
from jax._src.typing import ArrayLike


@compiled
def _where(condition: Any, x: Any, y: Any) -> Array:
    condition, *cases = arguments.arrays("where", condition, x, y)
    return choose(promotion.truth(condition), *promotion.common_dtype(cases))


def where(
    condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None, /
) -> Array:
    """Takes elements from `x` where `condition` holds, and from `y` elsewhere.

    Both are differentiated: a NaN in the derivative of the case not taken still
    spreads.
    """
    if x is None and y is None:
        raise NotImplementedError(
            "where with one argument is not supported. For concrete values, use "
            "numpy.nonzero."
        )
    if x is None or y is None:
        raise TypeError("where needs both of its cases, x and y.")
    return _where(condition, x, y)


def select(
    condlist: Sequence[ArrayLike],
    choicelist: Sequence[ArrayLike],
    default: ArrayLike = 0,
) -> Array:
    """Takes each element from the first choice whose condition holds, or `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(
            "select needs as many choices as conditions, and at least one; got "
            f"{len(condlist)} conditions and {len(choicelist)} choices."
        )
    result, *choices = promotion.common_dtype(
        arguments.arrays("select", default, *choicelist)
    )
    for condition, choice in zip(reversed(list(condlist)), reversed(choices)):
        result = _where(condition, choice, result)
    return result
