"""`ravel_pytree`: a pytree of arrays as one vector, and back."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from jax._src import dtypes
from jax._src.lax import complex_numbers, conversion, creation, shapes, slicing
from jax._src.lib import native
from jax._src.tracing import avals


@dataclasses.dataclass(frozen=True)
class _Unravel:
    """Equal for equal layouts, so that as a static argument it causes no retracing."""

    tree: native.PyTreeDef
    leaves: tuple[avals.ShapedArray, ...]
    dtype: Any

    def __call__(self, flat: Any) -> Any:
        found, size = avals.get_aval(flat), sum(leaf.size for leaf in self.leaves)
        if found.shape != (size,):
            raise ValueError(
                f"Expected a vector of size {size}, got {found.str_short()}."
            )
        is_mixed = any(leaf.dtype != self.dtype for leaf in self.leaves)
        if is_mixed and found.dtype != self.dtype:
            raise TypeError(
                f"The pytree has several dtypes, so the vector must be of dtype "
                f"{self.dtype}; got {found.dtype}."
            )
        parts, start = [], 0
        for leaf in self.leaves:
            part = slicing.slice(flat, (start,), (start + leaf.size,))
            part = shapes.reshape(part, leaf.shape)
            if is_mixed:
                if found.dtype.kind == "c" and leaf.dtype.kind != "c":
                    part = complex_numbers.real(part)
                part = conversion.convert_element_type(part, leaf.dtype)
            parts.append(part)
            start += leaf.size
        return self.tree.unflatten(parts)


def ravel_pytree(pytree: Any) -> tuple[Any, Callable[[Any], Any]]:
    """The leaves end to end in their common dtype, and the function that undoes that.

    If the leaves share one dtype, the inverse takes a vector of any dtype, and keeps it.
    """
    leaves, tree = native.flatten(pytree)
    types = tuple(avals.get_aval(leaf).strip_weak_type() for leaf in leaves)
    if not leaves:
        empty = avals.ShapedArray((0,), np.float32)
        return creation.zeros_like_aval(empty), _Unravel(tree, types, empty.dtype)
    dtype = dtypes.canonicalize_dtype(
        functools.reduce(dtypes.promote_types, [aval.dtype for aval in types])
    )
    parts = [
        shapes.reshape(conversion.convert_element_type(leaf, dtype), (aval.size,))
        for leaf, aval in zip(leaves, types)
    ]
    return shapes.concatenate(parts, 0), _Unravel(tree, types, dtype)
