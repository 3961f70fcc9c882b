"""Eager evaluation of a primitive through its lowering rule."""

from jax._src.dispatch import apply_primitive as apply_primitive
