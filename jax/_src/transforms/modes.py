"""Switches for how functions are traced and run."""

from contextlib import AbstractContextManager

from jax._src import config, util


def disable_jit(disable: bool = True) -> AbstractContextManager[None]:
    """In this context and thread, jitted functions run as plain Python, to debug."""
    return config.disable_jit(disable)


def checking_leaks() -> AbstractContextManager[None]:
    """In the block, a transformation raises if one of its tracers outlives it."""
    return config.check_tracer_leaks(True)


def enable_x64(new_val: bool = True) -> AbstractContextManager[None]:
    """In this context and thread, 64-bit types are kept and are the defaults."""
    return config.enable_x64(new_val)


def disable_x64() -> AbstractContextManager[None]:
    """Within this context, in this thread, 64-bit types are narrowed to 32 bits."""
    return config.enable_x64(False)


def clear_caches() -> None:
    """Forgets every traced and compiled program."""
    util.clear_all_caches()
