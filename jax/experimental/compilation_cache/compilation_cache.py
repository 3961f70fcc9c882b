"""Keeps compiled programs on disk, for later processes to load."""

from jax._src.execution.persistent_cache import initialize_cache as initialize_cache
from jax._src.execution.persistent_cache import is_initialized as is_initialized
from jax._src.execution.persistent_cache import reset_cache as reset_cache
from jax._src.execution.persistent_cache import set_cache_dir as set_cache_dir
