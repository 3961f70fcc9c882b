"""Linear functions with transposes of their own."""

from jax._src.higher_order.custom.linear import custom_transpose as custom_transpose
