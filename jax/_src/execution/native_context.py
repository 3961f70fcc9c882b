"""Makes the callables whose warm calls run natively, and keeps native code informed.

Native code must know when an option changes, when a thread is staging, and when caches
are cleared.
"""

from collections.abc import Callable, Sequence
from typing import Any

from jax._src import config, traceback_util, util
from jax._src.lib import native
from jax._src.tracing import trace

config.watch_trace_context(native.set_global_context, native.set_thread_context)
trace.watch_staging(native.set_thread_bypass)
util.on_clear_caches(native.clear_jit_caches)


def natively_cached(
    name: str,
    cache_miss: Callable[..., tuple[Any, native.FastPath | None]],
    static_argnums: Sequence[int],
    static_argnames: Sequence[str] = (),
) -> native.JitFunction:
    """A callable that asks `cache_miss` for its result and a way to repeat the call."""
    return native.JitFunction(
        name, traceback_util.filtering(cache_miss), static_argnums, static_argnames
    )
