"""The running back ends, and options to compile for them."""

from jax._src.xla_bridge import default_backend as default_backend
from jax._src.xla_bridge import get_backend as get_backend
from jax._src.xla_bridge import get_compile_options as get_compile_options
