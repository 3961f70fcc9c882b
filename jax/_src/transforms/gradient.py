"""`grad` and `value_and_grad`: reverse mode for functions whose result is a scalar."""

from collections.abc import Callable, Sequence
from typing import Any

from jax._src import traceback_util, util
from jax._src.higher_order import flattening
from jax._src.lax import creation
from jax._src.tracing import avals
from jax._src.transforms import derivatives, differentiated_arguments


def value_and_grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
    reduce_axes: Sequence[Any] = (),
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but the new function returns `(what fun returned, gradient)`."""
    flattening.check_callable(fun)
    derivatives.refuse_reduce_axes(reduce_axes)
    chosen = differentiated_arguments.normalize(argnums)
    place = flattening.describe(fun, "grad")

    def with_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        restricted, primals = differentiated_arguments.restrict(
            fun, chosen, args, kwargs
        )
        differentiated_arguments.check_reverse_inputs(
            "grad", primals, holomorphic, allow_int
        )
        point = derivatives.Linearization(restricted, primals, has_aux, place)
        result = point.value[0] if has_aux else point.value
        _check_scalar(result)
        differentiated_arguments.check_reverse_outputs("grad", result, holomorphic)
        gradients = point.derivative.transpose(
            point.residuals, creation.full_like(result, 1)
        )
        return point.value, differentiated_arguments.per_argnums(chosen, gradients)

    return util.wraps(fun, traceback_util.filtering(with_gradient))


def grad(
    fun: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
    reduce_axes: Sequence[Any] = (),
) -> Callable[..., Any]:
    """Makes a function for the gradient of `fun`, whose result must be a real scalar.

    Args:
      fun: the function to differentiate.
      argnums: the position of the argument to differentiate by. The gradient has that
        argument's structure. A sequence of positions gives a tuple of gradients.
      has_aux: `fun` returns `(scalar, aux)`, and the new function `(gradient, aux)`.
      holomorphic: promises that `fun` is complex-differentiable. Inputs and result are
        complex.
      allow_int: accepts integer and boolean inputs, whose gradients have the dtype
        float0.
      reduce_axes: not supported.
    """
    both = value_and_grad(fun, argnums, has_aux, holomorphic, allow_int, reduce_axes)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, gradients = both(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return util.wraps(fun, traceback_util.filtering(gradient))


def _check_scalar(result: Any) -> None:
    if not avals.valid_jaxtype(result):
        problem = (
            f"Output was {result!r}. To return more than the scalar, set has_aux=True."
        )
    elif shape := avals.get_aval(result).shape:
        problem = f"Output had shape: {shape}. Sum it, or use jax.vjp or jax.jacobian."
    else:
        return
    raise TypeError(f"Gradient only defined for scalar-output functions. {problem}")
