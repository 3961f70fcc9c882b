"""Names for annotating arrays, dtypes and shapes."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from jax._src.basearray import Array as Array
from jax._src.basearray import ArrayLike as ArrayLike
from jax._src.basearray import StaticScalar as StaticScalar

DType: TypeAlias = np.dtype
DimSize: TypeAlias = int
Shape: TypeAlias = Sequence[int]


class SupportsDType(Protocol):
    """Anything that carries a dtype, such as `jax.numpy.float32`."""

    @property
    def dtype(self) -> DType: ...


class DuckTypedArray(Protocol):
    """Anything that describes an array by a shape and a dtype."""

    @property
    def dtype(self) -> DType: ...

    @property
    def shape(self) -> Shape: ...


# None is left out on purpose: a function that has a default dtype says
# `DTypeLike | None`.
DTypeLike: TypeAlias = str | type[Any] | np.dtype | SupportsDType
