"""Features whose interface may still change."""

from jax._src.higher_order.callbacks import io_callback as io_callback
from jax._src.transforms.modes import disable_x64 as disable_x64
from jax._src.transforms.modes import enable_x64 as enable_x64
