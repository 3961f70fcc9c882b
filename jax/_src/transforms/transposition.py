"""`linear_transpose`: the transpose of a linear function, which is never evaluated."""

from collections.abc import Callable, Sequence
from typing import Any

from jax._src import dtypes, traceback_util
from jax._src.higher_order import flattening, stages
from jax._src.interpreters import ad, partial_eval, reverse
from jax._src.lib import native
from jax._src.tracing import avals, dead_code, trace
from jax._src.transforms import derivatives


@traceback_util.api_boundary
def linear_transpose(
    fun: Callable[..., Any], *primals: Any, reduce_axes: Sequence[Any] = ()
) -> Callable[[Any], tuple[Any, ...]]:
    """The transpose of `fun`, which the caller promises is linear.

    Only the `shape` and `dtype` of the primals' leaves are used. The transpose takes a
    value like `fun`'s result, and gives a tuple like `primals`.
    """
    derivatives.refuse_reduce_axes(reduce_axes)
    flattening.check_callable(fun)
    place = flattening.describe(fun, "linear_transpose")
    examples, in_tree = native.flatten(primals)
    in_avals = list(map(stages.described_aval, examples))
    flat = flattening.FlatFunction(fun, in_tree, place)
    with partial_eval.PartialEvalTrace(place) as linear:
        recorded = linear.finish(flat(*map(linear.new_parameter, in_avals)))
    closed, _ = dead_code.prune(recorded, keep_inputs=True)
    kinds = {dtypes.kind(aval.dtype) for aval in (*in_avals, *closed.out_avals)}
    if not (kinds <= set("fc") or kinds <= set("iu")):
        raise TypeError(
            "linear_transpose needs arguments and results that are all floating or "
            f"complex, or all integers; got {in_avals} and {closed.out_avals}."
        )

    def transposed(cotangent: Any) -> tuple[Any, ...]:
        leaves, tree = native.flatten(cotangent)
        if tree != flat.out_tree:
            raise TypeError(
                f"In {place}, the cotangent tree must be {flat.out_tree}, got {tree}."
            )
        found = list(map(trace.checked_aval, leaves))
        if not all(map(avals.same_type, found, closed.out_avals)):
            raise TypeError(
                f"In {place}, the cotangent types must be {closed.out_avals}, got "
                f"{found}."
            )
        unknowns = list(map(ad.UndefinedPrimal, in_avals))
        pulled = reverse.backward_pass(closed, unknowns, leaves)
        return in_tree.unflatten(
            ad.zeros_like_aval(aval) if type(each) is ad.Zero else each
            for each, aval in zip(pulled, in_avals)
        )

    return transposed
