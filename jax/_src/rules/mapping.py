"""What the batching rules share. A rule's `dims` holds None for an unmapped operand."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from jax._src.interpreters import batching
from jax._src.lax import shapes
from jax._src.lax.families import Axes
from jax._src.tracing.avals import get_aval
from jax._src.tracing.primitive import Primitive

Dims = Sequence[int | None]
Rule = Callable[..., Any]


def batches(primitive: Primitive) -> Callable[[Rule], Rule]:
    """Decorator for `rule(args, dims, **params) -> (out, dim)`."""

    def register(rule: Rule) -> Rule:
        batching.primitive_batchers[primitive] = rule
        return rule

    return register


def batches_unary(primitive: Primitive) -> Callable[[Rule], Rule]:
    """Decorator for `rule(x, dim, **params) -> (out, dim)`."""

    def register(rule: Rule) -> Rule:
        batches(primitive)(lambda args, dims, **params: rule(*args, *dims, **params))
        return rule

    return register


def all_to_front(args: Sequence[Any], dims: Dims) -> list[Any]:
    """Each of `args` with a mapped first axis."""
    size = batching.batch_size(args, dims)
    return [batching.bdim_at_front(x, dim, size) for x, dim in zip(args, dims)]


def skip(axes: Iterable[int], dim: int | None) -> Axes:
    """Where `axes` lie once a mapped axis has been inserted at `dim`."""
    return tuple(axis + (dim is not None and axis >= dim) for axis in axes)


def insert(values: Iterable[Any], dim: int, value: Any) -> tuple[Any, ...]:
    """Per-axis `values` with an entry for the mapped axis."""
    result = list(values)
    result.insert(dim, value)
    return tuple(result)


def batch_elementwise(*primitives: Primitive) -> None:
    """Gives the batching rule to primitives whose operands stretch to one shape."""
    for primitive in primitives:
        batching.defbroadcasting(primitive)


def batch_with_scalars(primitive: Primitive, may_be_scalar: Axes) -> None:
    """Also for operands of one shape, where those at `may_be_scalar` may be scalars."""

    @batches(primitive)
    def _(args: Sequence[Any], dims: Dims) -> tuple[Any, int]:
        size = batching.batch_size(args, dims)
        ranks = [get_aval(x).ndim - (dim is not None) for x, dim in zip(args, dims)]
        # The first mapped operand of full rank keeps its layout, which saves a
        # transposition.
        target = next(
            (d for d, r in zip(dims, ranks) if d is not None and r == max(ranks)), 0
        )
        widest = ranks.index(max(ranks))
        shape = [
            n for a, n in enumerate(get_aval(args[widest]).shape) if a != dims[widest]
        ]
        operands = []
        for position, (x, dim, rank) in enumerate(zip(args, dims, ranks)):
            if rank or position not in may_be_scalar:
                x = batching.bdim_at(x, dim, size, target if rank else 0)
            elif dim is not None:
                x = shapes.broadcast_in_dim(x, insert(shape, target, size), (target,))
            operands.append(x)
        return primitive.bind(*operands), target
