"""`closure_convert` and `custom_gradient`: closed-over arrays made explicit."""

from collections.abc import Callable
from typing import Any

from jax._src import dtypes, tree_util, util
from jax._src.higher_order import flattening
from jax._src.higher_order.custom import vjp
from jax._src.interpreters import ad, batching, forward
from jax._src.lib import native
from jax._src.tracing import avals, jaxprs, staging, trace


def _may_be_perturbed(value: Any) -> bool:
    while isinstance(value, batching.BatchTracer):
        value = value.val
    # What is staged now may be differentiated later.
    return (
        isinstance(value, forward.JVPTracer | staging.StagedTracer)
        and avals.tangent_dtype(value.dtype) != dtypes.float0
    )


def _convert(
    fun: Callable[..., Any],
    examples: tuple[Any, ...],
    place: str,
    is_hoisted: Callable[[Any], bool],
) -> tuple[Callable[..., Any], list[Any]]:
    leaves, in_tree = native.flatten(examples)
    flat = flattening.FlatFunction(fun, in_tree, place)
    staged = staging.stage(flat, list(map(avals.get_aval, leaves)), place)
    jaxpr, out_tree, count = staged.jaxpr, flat.out_tree, len(examples)
    mask = list(map(is_hoisted, staged.consts))
    kept, hoisted = util.partition_list(mask, staged.consts)
    total = count + len(hoisted)

    def converted(*args: Any) -> Any:
        given, tree = native.flatten(args[:count])
        if len(args) != total or tree != in_tree:
            raise TypeError(
                f"The function from {place} takes arguments of structure {in_tree}, "
                f"then {total - count} hoisted values; got {native.flatten(args)[1]}."
            )
        consts = util.merge_lists(mask, kept, args[count:])
        return out_tree.unflatten(jaxprs.eval_jaxpr(jaxpr, consts, *given))

    return converted, hoisted


def closure_convert(
    fun: Callable[..., Any], *example_args: Any
) -> tuple[Callable[..., Any], list[Any]]:
    """Turns the differentiable values that `fun` closes over into arguments.

    Returns:
      `(converted, values)`, where `converted(*args, *values)` is `fun(*args)` for
      arguments with the types of `example_args`.
    """
    place = flattening.describe(fun, "closure_convert")
    return _convert(fun, example_args, place, _may_be_perturbed)


def custom_gradient(fun: Callable[..., Any]) -> vjp.custom_vjp[Any]:
    """`custom_vjp` for a `fun` that returns `(result, pull_back)`.

    `pull_back(cotangent)` gives the arguments' cotangents, and may close over anything
    that `fun` computed.
    """
    place = flattening.describe(fun, "custom_gradient")

    def forward_pass(*args: Any) -> tuple[Any, Any]:
        result, pull_back = fun(*args)
        example = tree_util.tree_map(
            lambda x: ad.instantiate_zeros(ad.Zero.from_value(x)), result
        )
        converted, residuals = _convert(
            pull_back, (example,), place, lambda x: isinstance(x, trace.Tracer)
        )

        def pull(residuals: list[Any], cotangent: Any) -> Any:
            pulled = converted(cotangent, *residuals)
            is_bare = not isinstance(pulled, tuple | list)
            return (pulled,) if is_bare else pulled

        return result, tree_util.Partial(pull, residuals)

    wrapped = vjp.custom_vjp(util.wraps(fun, lambda *args: fun(*args)[0]))
    wrapped.defvjp(forward_pass, lambda pull, cotangent: pull(cotangent))
    return wrapped
