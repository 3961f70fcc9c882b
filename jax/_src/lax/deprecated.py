"""Functions that `jax.lax` keeps only so that old code runs."""

import warnings
from typing import Any, TypeVar

_T = TypeVar("_T")


def tie_in(x: Any, y: _T) -> _T:
    """`y`. Deprecated: tracing stages every operation, whatever it depends on."""
    warnings.warn(
        "jax.lax.tie_in(x, y) is deprecated. It only returns y, so write y.",
        DeprecationWarning,
        stacklevel=2,
    )
    return y
