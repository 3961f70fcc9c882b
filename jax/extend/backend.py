"""Control over the running back ends."""

from jax._src.xla_bridge import clear_backends as clear_backends
