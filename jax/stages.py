"""The stages of compiling ahead of time: `jit(f).lower(x).compile()`."""

from jax._src.higher_order.stages import Compiled as Compiled
from jax._src.higher_order.stages import Lowered as Lowered
from jax._src.higher_order.stages import Wrapped as Wrapped
