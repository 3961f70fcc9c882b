"""Finds tracers that outlive their trace, under `jax_check_tracer_leaks`.

Every tracer refers to its trace. So if the trace is freed when its maker drops it,
nothing leaked, and the heap needs no search.
"""

import gc
import types
from collections.abc import Callable

from jax._src import config, errors
from jax._src.tracing import trace

_MOST_DESCRIBED = 5


def check(ended: Callable[[], trace.Trace | None]) -> None:
    """Raises if the weakly referenced trace has a tracer. The caller must hold none."""
    if ended() is None or not config.check_tracer_leaks.value:
        return
    gc.collect()  # A tracer that only garbage refers to has not leaked.
    owner = ended()
    if owner is None:
        return
    leaked = [
        value
        for value in gc.get_referrers(owner)
        if issubclass(type(value), trace.Tracer)
    ]
    if not leaked:
        return
    lines = [
        f"Leaked trace: {len(leaked)} tracer(s) outlived {owner.name}. A transformed "
        "function must return its results, and store them nowhere."
    ]
    for index in range(min(len(leaked), _MOST_DESCRIBED)):
        tracer = leaked[index]
        holders = [
            _describe_holder(holder, id(tracer))
            for holder in gc.get_referrers(tracer)
            if holder is not leaked
        ]
        held = " and ".join(filter(None, holders)) or "a running function"
        lines.append(
            f"A {tracer.describe()} is held by {held}.{tracer.explain_creation()}"
        )
    raise errors.UnexpectedTracerError("\n".join(lines))


def _describe_holder(holder: object, tracer_id: int) -> str:
    if isinstance(holder, types.FrameType):
        return ""
    if isinstance(holder, types.CellType):
        return "a closure"
    if isinstance(holder, dict):
        keys = [key for key, value in holder.items() if id(value) == tracer_id]
        return f"the name or key {keys[0]!r}" if keys else "a dict"
    return f"an object of type {type(holder).__name__}"
