"""Exchanging arrays with other libraries, with no copy where the layout allows it."""

from jax._src.runtime.dlpack import from_dlpack as from_dlpack
from jax._src.runtime.dlpack import to_dlpack as to_dlpack
