"""Brings `jax.numpy`'s operands to the one dtype and rank that `lax` needs."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from jax._src import config, dtypes
from jax._src.basearray import Array
from jax._src.lax import comparison as lax_comparison
from jax._src.lax import conversion as lax_conversion
from jax._src.lax import creation as lax_creation
from jax._src.lax import shapes as lax_shapes
from jax._src.numpy import arguments


def cast(x: Array, dtype: Any, weak_type: bool = False) -> Array:
    """Returns `x` with the given dtype and weakness."""
    if x.dtype == dtype and x.weak_type == weak_type:
        return x
    return lax_conversion.convert(x, dtype, weak_type)


def strong(x: Array) -> Array:
    """`x` with its dtype fixed, so it no longer promotes like a Python number."""
    return cast(x, x.dtype)


def strong_unless_scalar(x: Array) -> Array:
    """Applies `strong` to all but scalars: JAX's rule for a few functions."""
    return strong(x) if x.ndim else x


def common_dtype(operands: Sequence[Array], at_least: str = "bool") -> list[Array]:
    """Converts `operands` to a common dtype, made "numeric" or "inexact" on request."""
    dtype, weak_type = dtypes.result_type(*operands, return_weak_type_flag=True)
    if at_least == "numeric":
        dtype = dtypes.to_numeric_dtype(dtype)
    elif at_least == "inexact":
        dtype = dtypes.to_inexact_dtype(dtype)
    return [cast(x, dtype, weak_type) for x in operands]


def expand_to(x: Array, shape: tuple[int, ...]) -> Array:
    """Broadcasts `x` to `shape` by NumPy's rule, which aligns the last axes."""
    if x.shape == shape:
        return x
    added = len(shape) - x.ndim
    if added < 0 or any(
        size not in (1, goal) for size, goal in zip(x.shape, shape[added:])
    ):
        raise ValueError(
            f"Incompatible shapes for broadcasting: {x.shape} and requested shape "
            f"{shape}"
        )
    return lax_shapes.broadcast_in_dim(x, shape, tuple(range(added, len(shape))))


def common_shape(operands: Sequence[Array]) -> list[Array]:
    """Broadcasts `operands` against each other."""
    shape = lax_shapes.broadcast_shapes(*(x.shape for x in operands))
    return [expand_to(x, shape) for x in operands]


def common_rank(name: str, operands: Sequence[Array]) -> list[Array]:
    """Gives all non-scalar operands one rank; `lax` then stretches axes of size 1."""
    if len({x.ndim for x in operands} - {0}) <= 1:
        return list(operands)
    shapes = [x.shape for x in operands]
    rank = len(lax_shapes.broadcast_shapes(*shapes))
    policy = config.numpy_rank_promotion.value
    if policy != "allow":
        message = (
            f"The operands of {name} have shapes {shapes}, of different ranks, and "
            f"jax_numpy_rank_promotion is {policy!r}. Add the missing axes, or set it "
            "to 'allow'."
        )
        if policy == "raise":
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)
    return [
        expand_to(x, (1,) * (rank - x.ndim) + x.shape) if x.ndim else x
        for x in operands
    ]


def _operands(name: str, args: Sequence[Any], at_least: str) -> list[Array]:
    checked = arguments.arrays(name, *args)
    if any(x.dtype == dtypes.float0 for x in checked):
        raise TypeError(
            f"{name} was given an array of dtype float0, the empty tangent type of "
            "integers and booleans, which supports no arithmetic. Use zeros of a "
            "floating dtype in its place."
        )
    if at_least != "bool" or len({x.dtype for x in checked}) > 1:
        for x in checked:
            if isinstance(x.dtype, dtypes.ExtendedDType):
                raise TypeError(
                    f"{name} does not accept the dtype {x.dtype}, which is no number."
                )
    return common_rank(name, common_dtype(checked, at_least))


def operands(name: str, *args: Any) -> list[Array]:
    """Checks and promotes the operands of the elementwise function `name`."""
    return _operands(name, args, "bool")


def numeric(name: str, *args: Any) -> list[Array]:
    """Like `operands`, but booleans become integers."""
    return _operands(name, args, "numeric")


def inexact(name: str, *args: Any) -> list[Array]:
    """Like `operands`, but booleans and integers become floating-point numbers."""
    return _operands(name, args, "inexact")


def choose(condition: Array, if_true: Any, if_false: Any) -> Array:
    """`lax.select` for cases that have one dtype already, but may need broadcasting."""
    cases = arguments.arrays("where", if_true, if_false)
    shape = lax_shapes.broadcast_shapes(
        condition.shape, *(case.shape for case in cases)
    )
    if condition.ndim:
        condition = expand_to(condition, shape)
    return lax_comparison.select(condition, *(expand_to(case, shape) for case in cases))


def truth(x: Array) -> Array:
    """Returns where `x` is not zero."""
    return (
        x
        if x.dtype == np.bool_
        else lax_comparison.ne(x, lax_creation.scalar_like(x, 0))
    )
