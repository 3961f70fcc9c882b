"""`jvp`, `linearize` and `vjp`: derivatives as linear maps between pytrees."""

from collections.abc import Callable, Sequence
from typing import Any

from jax._src import dtypes, traceback_util, tree_util
from jax._src.higher_order import flattening
from jax._src.interpreters import ad, forward, reverse
from jax._src.lib import native
from jax._src.runtime import transfer
from jax._src.tracing import avals, jaxprs, trace


def _flatten_call(
    fun: Callable[..., Any], primals: Sequence[Any], has_aux: bool, place: str
) -> tuple[flattening.FlatFunction, list[Any], native.PyTreeDef]:
    flattening.check_callable(fun)
    leaves, in_tree = native.flatten(tuple(primals))
    flattening.argument_avals(
        leaves,
        lambda: flattening.argument_names(fun, dict(enumerate(primals)), {}),
        place,
    )
    kind = flattening.FlatFunctionWithAux if has_aux else flattening.FlatFunction
    return kind(fun, in_tree, place), leaves, in_tree


def _check_tangent(
    what: str, tangent: Any, primal: avals.ShapedArray, error: type[Exception]
) -> None:
    """Raises ValueError for the wrong shape, and `error` for the wrong dtype."""
    found, wanted = trace.checked_aval(tangent), primal.at_least_vspace()
    if not avals.same_type(found, wanted):
        raise (error if found.dtype != wanted.dtype else ValueError)(
            f"The {what} of a value of type {primal.str_short()} must have type "
            f"{wanted.str_short()}, but has {found.str_short()}. Shapes and dtypes "
            "must be equal, except that integers and booleans take np.zeros(shape, "
            "jax.dtypes.float0)."
        )


@traceback_util.api_boundary
def jvp(
    fun: Callable[..., Any],
    primals: Sequence[Any],
    tangents: Sequence[Any],
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """Evaluates `fun(*primals)`, and its derivative along `tangents`, in forward mode.

    `tangents` mirrors `primals` in structure, shapes and dtypes.

    Returns:
      `(result, tangent)`; with `has_aux`, `fun` returns `(result, aux)`, and `aux`
      comes third.
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TypeError(
            "jvp takes its primals and tangents as tuples or lists, one item for "
            f"each argument; got {type(primals).__name__} and "
            f"{type(tangents).__name__}."
        )
    place = flattening.describe(fun, "jvp")
    flat, primal_leaves, in_tree = _flatten_call(fun, primals, has_aux, place)
    tangent_leaves, tangent_tree = native.flatten(tuple(tangents))
    if tangent_tree != in_tree:
        raise TypeError(
            f"jvp needs primals and tangents of the same tree structure; "
            f"got {in_tree} and {tangent_tree}."
        )
    for index, primal in enumerate(primal_leaves):
        aval = trace.checked_aval(primal)
        _check_tangent("tangent", tangent_leaves[index], aval, TypeError)
        if aval.at_least_vspace().dtype == dtypes.float0:
            tangent_leaves[index] = ad.Zero(aval.at_least_vspace())
    results, pushed = forward.push_forward(flat, primal_leaves, tangent_leaves, place)
    wanted = pushed[: flat.out_tree.num_leaves]
    tangent = flat.out_tree.unflatten(map(ad.instantiate_zeros, wanted))
    if has_aux:
        result, aux = flat.rebuild(results)
        return result, tangent, aux
    return flat.rebuild(results), tangent


class Linearization:
    """A function, evaluated and linearised at a point.

    Attributes:
      value: what the function returned.
      residuals: the arrays that the derivative needs. They are kept apart from
        `derivative` so that they can be the leaves of a pytree.
    """

    def __init__(
        self, fun: Callable[..., Any], primals: Sequence[Any], has_aux: bool, place: str
    ) -> None:
        flat, leaves, in_tree = _flatten_call(fun, primals, has_aux, place)
        results, linear = reverse.linearize(
            flat, leaves, place, lambda: flat.out_tree.num_leaves
        )
        self.value = flat.rebuild(results)
        self.residuals = linear.consts
        self.derivative = _Derivative(linear.jaxpr, in_tree, flat.out_tree)


class _Derivative:
    """A linear map between pytrees, as a function of its residuals."""

    def __init__(
        self, jaxpr: jaxprs.Jaxpr, in_tree: native.PyTreeDef, out_tree: native.PyTreeDef
    ) -> None:
        self._jaxpr = jaxpr
        self._in_tree = in_tree
        self._out_tree = out_tree

    def apply(self, residuals: Sequence[Any], *tangents: Any) -> Any:
        leaves, tree = native.flatten(tangents)
        if tree != self._in_tree:
            raise TypeError(
                "The linearized function takes tangents of structure "
                f"{self._in_tree}, got {tree}."
            )
        for leaf, var in zip(leaves, self._jaxpr.invars):
            _check_tangent("tangent", leaf, var.aval, ValueError)
        return self._out_tree.unflatten(
            jaxprs.eval_jaxpr(self._jaxpr, residuals, *leaves)
        )

    def transpose(self, residuals: Sequence[Any], *cotangents: Any) -> tuple[Any, ...]:
        if len(cotangents) != 1:
            raise TypeError(
                "The function from vjp takes one argument, shaped like the result, "
                f"but got {len(cotangents)}. If the result is a tuple, pass a tuple."
            )
        leaves, tree = native.flatten(cotangents[0])
        if tree != self._out_tree:
            raise TypeError(
                "The function from vjp takes a cotangent of structure "
                f"{self._out_tree}, got {tree}."
            )
        for index, atom in enumerate(self._jaxpr.outvars):
            cotangent = leaves[index]
            if atom.aval.dtype == dtypes.float0:
                # Nothing flows back from an integer, so an integer will do as a
                # placeholder.
                cotangent = ad.zeros_like_aval(
                    avals.get_aval(cotangent).at_least_vspace()
                )
                leaves[index] = ad.Zero(atom.aval)
            _check_tangent("cotangent", cotangent, atom.aval, TypeError)
        unknowns = [ad.UndefinedPrimal(var.aval) for var in self._jaxpr.invars]
        pulled = reverse.backward_pass(
            jaxprs.ClosedJaxpr(self._jaxpr, residuals), unknowns, leaves
        )
        return self._in_tree.unflatten(map(ad.instantiate_zeros, pulled))


def _with_map(
    point: Linearization, linear_map: Callable[..., Any], has_aux: bool
) -> tuple[Any, ...]:
    # The map outlives this call, and the caller's NumPy arrays may change meanwhile.
    as_pytree = tree_util.Partial(linear_map, transfer.snapshot(point.residuals))
    return (
        (point.value[0], as_pytree, point.value[1])
        if has_aux
        else (point.value, as_pytree)
    )


@traceback_util.api_boundary
def linearize(
    fun: Callable[..., Any], *primals: Any, has_aux: bool = False
) -> tuple[Any, ...]:
    """Evaluates `fun(*primals)`, and keeps what it takes to apply its derivative often.

    Returns:
      `(result, apply)`, where `apply(*tangents)` is the tangent that `jvp` would give;
      with `has_aux`, `fun` returns `(result, aux)`, and `aux` comes third.
    """
    point = Linearization(fun, primals, has_aux, flattening.describe(fun, "linearize"))
    return _with_map(point, point.derivative.apply, has_aux)


@traceback_util.api_boundary
def vjp(
    fun: Callable[..., Any],
    *primals: Any,
    has_aux: bool = False,
    reduce_axes: Sequence[Any] = (),
) -> tuple[Any, ...]:
    """Evaluates `fun(*primals)`, and gives its derivative's transpose: reverse mode.

    Returns:
      `(result, pull_back)`, where `pull_back(cotangent)` takes a value like the result
      and gives a tuple like `primals`; with `has_aux`, `fun` returns `(result, aux)`,
      and `aux` comes third.
    """
    refuse_reduce_axes(reduce_axes)
    point = Linearization(fun, primals, has_aux, flattening.describe(fun, "vjp"))
    return _with_map(point, point.derivative.transpose, has_aux)


def refuse_reduce_axes(reduce_axes: Sequence[Any]) -> None:
    if reduce_axes:
        raise NotImplementedError(
            "`reduce_axes` is not supported; sum the gradient instead."
        )
