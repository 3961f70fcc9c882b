"""Whole Jacobians: a derivative, mapped over the rows of an identity matrix."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jax._src import dtypes, traceback_util, tree_util, util
from jax._src.higher_order import flattening
from jax._src.lax import arithmetic, comparison, conversion, creation, shapes, slicing
from jax._src.lib import native
from jax._src.tracing import avals
from jax._src.transforms import derivatives, differentiated_arguments, vectorize


class _Basis:
    """The unit vectors among pytrees like `example`, stacked along a new first axis."""

    def __init__(self, example: Any) -> None:
        leaves, self._tree = native.flatten(example)
        self._avals = [avals.get_aval(leaf) for leaf in leaves]
        self._starts = [0, *itertools.accumulate(aval.size for aval in self._avals)]
        self.size = self._starts[-1]

    def vectors(self) -> Any:
        return self._tree.unflatten(map(self._block, self._avals, self._starts))

    def _block(self, aval: avals.ShapedArray, start: int) -> Any:
        grid = (self.size, aval.size)
        rows = creation.broadcasted_iota(np.int32, grid, 0)
        columns = creation.broadcasted_iota(np.int32, grid, 1)
        ones = comparison.eq(rows, arithmetic.add(columns, np.int32(start)))
        block = conversion.convert(ones, aval.dtype, aval.weak_type)
        return shapes.reshape(block, (self.size, *aval.shape))

    def unstack(self, stacked: Any, axis: int, like: Any) -> Any:
        """Cuts an axis over the vectors into a pytree, each leaf with its own axes.

        The pieces have the dtype and the weak type of `like`.
        """
        shape, wanted = avals.get_aval(stacked).shape, avals.get_aval(like)
        if stacked.dtype == dtypes.float0:
            stacked = creation.full(shape, 0, wanted.dtype)
        stacked = conversion.convert(stacked, wanted.dtype, wanted.weak_type)
        axis %= len(shape)
        pieces = []
        for aval, start in zip(self._avals, self._starts):
            piece = slicing.slice_in_dim(stacked, start, start + aval.size, axis=axis)
            pieces.append(
                shapes.reshape(piece, (*shape[:axis], *aval.shape, *shape[axis + 1 :]))
            )
        return self._tree.unflatten(pieces)


def jacfwd(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Callable[..., Any]:
    """Makes a function for the Jacobian of `fun`, by forward mode: for few inputs.

    The Jacobian has the structure of the result, with that of the argument in place of
    each leaf. Each block has the result's axes and then the argument's. The options are
    those of `grad`.
    """
    flattening.check_callable(fun)
    chosen = differentiated_arguments.normalize(argnums)

    def with_jacobian(*args: Any, **kwargs: Any) -> Any:
        restricted, primals = differentiated_arguments.restrict(
            fun, chosen, args, kwargs
        )
        if holomorphic:
            differentiated_arguments.check_holomorphic("jacfwd", "inputs", primals)
        else:
            advice = (
                "For a complex-differentiable function set holomorphic=True; "
                "or use jax.jvp."
            )
            differentiated_arguments.check_kinds(
                "jacfwd", "inputs", primals, "f", advice
            )
        basis = _Basis(primals)
        # What depends on the primals alone is the same for every column, and may not be
        # an array.
        shared: list[Any] = []

        def column(tangents: Any) -> Any:
            result, tangent, *aux = derivatives.jvp(
                restricted, primals, tangents, has_aux
            )
            shared.extend([result, *aux])
            return tangent

        columns = vectorize.vmap(column, out_axes=-1, axis_size=basis.size)(
            basis.vectors()
        )
        if holomorphic:
            differentiated_arguments.check_holomorphic("jacfwd", "outputs", shared[0])
        else:
            advice = "To return other values, set has_aux=True."
            differentiated_arguments.check_kinds(
                "jacfwd", "outputs", shared[0], "fc", advice
            )

        def by_input(stacked: Any, result: Any) -> Any:
            return differentiated_arguments.per_argnums(
                chosen, basis.unstack(stacked, -1, result)
            )

        blocks = tree_util.tree_map(by_input, columns, shared[0])
        return (blocks, shared[1]) if has_aux else blocks

    return util.wraps(fun, traceback_util.filtering(with_jacobian))


def jacrev(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
) -> Callable[..., Any]:
    """As `jacfwd`, by reverse mode: best for few outputs."""
    flattening.check_callable(fun)
    chosen = differentiated_arguments.normalize(argnums)

    def with_jacobian(*args: Any, **kwargs: Any) -> Any:
        restricted, primals = differentiated_arguments.restrict(
            fun, chosen, args, kwargs
        )
        differentiated_arguments.check_reverse_inputs(
            "jacrev", primals, holomorphic, allow_int
        )
        result, pull_back, *aux = derivatives.vjp(restricted, *primals, has_aux=has_aux)
        differentiated_arguments.check_reverse_outputs("jacrev", result, holomorphic)
        basis = _Basis(result)
        rows = vectorize.vmap(pull_back, axis_size=basis.size)(basis.vectors())
        leaves, in_tree = native.flatten(
            differentiated_arguments.per_argnums(chosen, rows)
        )
        out_tree = native.flatten(result)[1]
        by_input = [
            out_tree.flatten_up_to(basis.unstack(leaf, 0, primal))
            for leaf, primal in zip(leaves, native.flatten(primals)[0])
        ]
        blocks = out_tree.unflatten(
            in_tree.unflatten(pieces[index] for pieces in by_input)
            for index in range(out_tree.num_leaves)
        )
        return (blocks, *aux) if has_aux else blocks

    return util.wraps(fun, traceback_util.filtering(with_jacobian))


jacobian = jacrev


def hessian(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
) -> Callable[..., Any]:
    """Makes a function for the second derivatives of `fun`: `jacfwd(jacrev(fun))`."""
    first = jacrev(fun, argnums, has_aux, holomorphic)
    return jacfwd(first, argnums, has_aux, holomorphic)
