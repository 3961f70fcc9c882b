"""The helpers of `jax.util` that the library itself does not use."""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from jax._src import util

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def split_list(args: Iterable[T], ns: Sequence[int]) -> list[list[T]]:
    """Consecutive lists of the lengths `ns`, then one of whatever remains."""
    items = list(args)
    edges = [0, *itertools.accumulate(ns), None]
    return [items[start:stop] for start, stop in itertools.pairwise(edges)]


def wraps(
    wrapped: Callable[..., Any],
    namestr: str | None = None,
    docstr: str | None = None,
    **kwargs: Any,
) -> Callable[[F], F]:
    """As `functools.wraps`, with templates for the new name and documentation.

    Both may use `{fun}`, the old name; `docstr` also `{doc}` and any of `kwargs`.
    """

    def decorate(wrapper: F) -> F:
        name = util.function_name(wrapped)
        functools.update_wrapper(wrapper, wrapped)
        wrapper.__name__ = name if namestr is None else namestr.format(fun=name)
        if docstr is not None:
            doc = wrapped.__doc__ or ""
            wrapper.__doc__ = docstr.format(fun=name, doc=doc, **kwargs)
        return wrapper

    return decorate
