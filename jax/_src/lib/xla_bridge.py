"""The older home of `jax._src.xla_bridge`, which libraries still import."""

from jax._src.xla_bridge import FLAGS as FLAGS
from jax._src.xla_bridge import XlaBackend as XlaBackend
from jax._src.xla_bridge import _backends as _backends
from jax._src.xla_bridge import _backends_errors as _backends_errors
from jax._src.xla_bridge import _clear_backends as _clear_backends
from jax._src.xla_bridge import backends as backends
from jax._src.xla_bridge import canonicalize_platform as canonicalize_platform
from jax._src.xla_bridge import default_backend as default_backend
from jax._src.xla_bridge import device_count as device_count
from jax._src.xla_bridge import devices as devices
from jax._src.xla_bridge import expand_platform_alias as expand_platform_alias
from jax._src.xla_bridge import get_backend as get_backend
from jax._src.xla_bridge import get_compile_options as get_compile_options
from jax._src.xla_bridge import get_device_backend as get_device_backend
from jax._src.xla_bridge import host_count as host_count
from jax._src.xla_bridge import host_id as host_id
from jax._src.xla_bridge import host_ids as host_ids
from jax._src.xla_bridge import is_gpu as is_gpu
from jax._src.xla_bridge import is_known_platform as is_known_platform
from jax._src.xla_bridge import local_device_count as local_device_count
from jax._src.xla_bridge import local_devices as local_devices
from jax._src.xla_bridge import make_gpu_client as make_gpu_client
from jax._src.xla_bridge import process_count as process_count
from jax._src.xla_bridge import process_index as process_index
from jax._src.xla_bridge import register_backend_factory as register_backend_factory
from jax._src.xla_bridge import tpu_client_timer_callback as tpu_client_timer_callback
