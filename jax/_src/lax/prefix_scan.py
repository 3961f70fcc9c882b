"""All the prefixes of a sequence under an associative function, in logarithmic depth."""

from collections.abc import Callable, Sequence
from typing import Any

from jax._src import tree_util, util
from jax._src.lax import shapes, slicing
from jax._src.tracing.avals import get_aval

Combine = Callable[[Sequence[Any], Sequence[Any]], Sequence[Any]]


def _alternate(evens: Any, odds: Any, axis: int) -> Any:
    """One entry from each in turn. `evens` has as many as `odds`, or one more."""
    shape = list(get_aval(odds).shape)
    count = shape[axis]
    has_tail = get_aval(evens).shape[axis] > count
    head = slicing.slice_in_dim(evens, 0, count, axis=axis) if has_tail else evens
    columns = [shapes.expand_dims(x, (axis + 1,)) for x in (head, odds)]
    shape[axis] *= 2
    woven = shapes.reshape(shapes.concatenate(columns, axis + 1), shape)
    if not has_tail:
        return woven
    tail = slicing.slice_in_dim(evens, count, None, axis=axis)
    return shapes.concatenate([woven, tail], axis)


def _prefixes(combine: Combine, arrays: Sequence[Any], axis: int) -> Sequence[Any]:
    """Brent and Kung's network, which combines fewer than two pairs an entry."""
    length = get_aval(arrays[0]).shape[axis]
    if length < 2:
        return arrays

    def cut(xs: Sequence[Any], start: int, stop: int, step: int = 1) -> list[Any]:
        return [slicing.slice_in_dim(x, start, stop, step, axis) for x in xs]

    # A prefix that ends at an odd position is made of whole pairs of neighbours.
    pairs = combine(cut(arrays, 0, length - 1, 2), cut(arrays, 1, length, 2))
    odds = _prefixes(combine, pairs, axis)
    evens = cut(arrays, 0, 1)
    if length > 2:
        later = combine(cut(odds, 0, (length - 1) // 2), cut(arrays, 2, length, 2))
        evens = [shapes.concatenate(parts, axis) for parts in zip(evens, later)]
    return [_alternate(even, odd, axis) for even, odd in zip(evens, odds)]


def scan_arrays(
    combine: Combine, arrays: Sequence[Any], axis: int, reverse: bool
) -> Sequence[Any]:
    """`associative_scan` of a list of arrays whose lengths are known to agree."""
    if not reverse:
        return _prefixes(combine, arrays, axis)
    results = _prefixes(combine, [shapes.rev(x, (axis,)) for x in arrays], axis)
    return [shapes.rev(x, (axis,)) for x in results]


def associative_scan(
    fn: Callable[[Any, Any], Any], elems: Any, reverse: bool = False, axis: int = 0
) -> Any:
    """`a, fn(a, b), fn(fn(a, b), c), ...` for the entries of `elems` along `axis`.

    `elems` is a pytree of arrays of one length along `axis`. `fn` gets two such trees
    and combines them entry by entry; it must be associative, but need not commute.
    With `reverse` the prefixes grow from the last entry, which `fn` then gets first.
    """
    if not callable(fn):
        raise TypeError(f"associative_scan needs a callable fn, got {fn!r}.")
    arrays, structure = tree_util.tree_flatten(elems)
    if not arrays:
        return elems
    found = [get_aval(x).shape for x in arrays]
    axis = util.canonicalize_axis(axis, len(found[0]))
    if len({shape[axis : axis + 1] for shape in found}) > 1:
        raise ValueError(
            f"associative_scan needs arrays of one length along axis {axis}, got "
            f"shapes {found}."
        )

    def combine(left: Sequence[Any], right: Sequence[Any]) -> Sequence[Any]:
        trees = (tree_util.tree_unflatten(structure, side) for side in (left, right))
        results = tree_util.tree_leaves(fn(*trees))
        if len(results) != len(arrays):
            raise TypeError(
                f"associative_scan's fn must return a tree like elems, {structure}, "
                f"but its result has {len(results)} leaves."
            )
        return results

    results = scan_arrays(combine, arrays, axis, reverse)
    return tree_util.tree_unflatten(structure, results)
