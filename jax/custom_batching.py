"""Functions with batching rules of their own."""

from jax._src.higher_order.custom.vmap import custom_vmap as custom_vmap
from jax._src.higher_order.custom.vmap import sequential_vmap as sequential_vmap
