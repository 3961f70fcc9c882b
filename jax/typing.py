"""Types for annotating functions that take arrays and dtypes."""

from jax._src.typing import ArrayLike as ArrayLike
from jax._src.typing import DTypeLike as DTypeLike
