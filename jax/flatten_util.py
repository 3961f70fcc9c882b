"""Pytrees as vectors."""

from jax._src.transforms.raveling import ravel_pytree as ravel_pytree
