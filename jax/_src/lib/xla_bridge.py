"""The older home of `jax._src.xla_bridge`, which libraries still import."""

from jax._src.xla_bridge import backends as backends
from jax._src.xla_bridge import default_backend as default_backend
from jax._src.xla_bridge import device_count as device_count
from jax._src.xla_bridge import devices as devices
from jax._src.xla_bridge import get_backend as get_backend
from jax._src.xla_bridge import local_device_count as local_device_count
from jax._src.xla_bridge import local_devices as local_devices
from jax._src.xla_bridge import register_backend_factory as register_backend_factory
