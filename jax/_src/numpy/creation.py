"""Arrays that hold one value throughout."""

from typing import Any

from jax._src import dtypes
from jax._src.basearray import Array
from jax._src.lax import creation as lax_creation
from jax._src.numpy import arguments, construction, promotion
from jax._src.typing import ArrayLike, DTypeLike, DuckTypedArray


def _filled(shape: Any, value: Any, dtype: Any, weak_type: bool) -> Array:
    sizes = arguments.shape(shape)
    if min(sizes, default=0) < 0:
        raise TypeError(f"The sizes in a shape cannot be negative, got {sizes}.")
    if dtype == dtypes.float0 or isinstance(dtype, dtypes.ExtendedDType):
        return lax_creation.full(sizes, value, dtype)
    value = construction.asarray(value, None if isinstance(value, Array) else dtype)
    return promotion.expand_to(promotion.cast(value, dtype, weak_type), sizes)


def full(shape: Any, fill_value: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Returns an array of `shape` filled with `fill_value`, which is broadcast."""
    wanted = arguments.dtype_option("full", dtype)
    if wanted is None:
        value = arguments.array("full", fill_value)
        return _filled(shape, value, value.dtype, value.weak_type)
    return _filled(shape, fill_value, wanted, False)


def zeros(shape: Any, dtype: DTypeLike | None = None) -> Array:
    """Returns an array of zeros, floating-point unless `dtype` is named."""
    return _filled(shape, 0, arguments.dtype_option("zeros", dtype, float), False)


def ones(shape: Any, dtype: DTypeLike | None = None) -> Array:
    """Returns an array of ones, floating-point unless `dtype` is named."""
    return _filled(shape, 1, arguments.dtype_option("ones", dtype, float), False)


def empty(shape: Any, dtype: DTypeLike | None = None) -> Array:
    """Returns an array of zeros: arrays are never left uninitialised."""
    return zeros(shape, dtype)


def _filled_like(name: str, model: Any, value: Any, dtype: Any, shape: Any) -> Array:
    if not (hasattr(model, "shape") and hasattr(model, "dtype")):
        model = arguments.array(name, model)
    return _filled(
        model.shape if shape is None else shape,
        value,
        arguments.dtype_option(name, dtype, model.dtype),
        dtype is None and dtypes.is_weakly_typed(model),
    )


def full_like(
    a: ArrayLike | DuckTypedArray,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    shape: Any = None,
) -> Array:
    """Like `full`, with the shape and dtype of `a` as defaults."""
    return _filled_like("full_like", a, fill_value, dtype, shape)


def zeros_like(
    a: ArrayLike | DuckTypedArray, dtype: DTypeLike | None = None, shape: Any = None
) -> Array:
    """Like `zeros`, with the shape and dtype of `a` as defaults."""
    return _filled_like("zeros_like", a, 0, dtype, shape)


def ones_like(
    a: ArrayLike | DuckTypedArray, dtype: DTypeLike | None = None, shape: Any = None
) -> Array:
    """Like `ones`, with the shape and dtype of `a` as defaults."""
    return _filled_like("ones_like", a, 1, dtype, shape)


def empty_like(
    prototype: ArrayLike | DuckTypedArray,
    dtype: DTypeLike | None = None,
    shape: Any = None,
) -> Array:
    """Like `empty`, with the shape and dtype of `prototype` as defaults."""
    return _filled_like("empty_like", prototype, 0, dtype, shape)
