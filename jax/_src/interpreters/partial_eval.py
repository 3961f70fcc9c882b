"""Partial evaluation: does now what needs only the known inputs, and records the rest.

Unknown values are tracers and known values are left as they are. The trace is not
dynamic, so an operation on known values never reaches it, and goes to whichever trace
is below.
"""

import dataclasses
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from jax._src import util
from jax._src.tracing import dead_code, jaxprs, staging
from jax._src.tracing.primitive import Primitive

# For a primitive that can give some of its results early: `rule(trace, args, params)`.
partial_eval_rules: dict[Primitive, Callable[..., Any]] = {}


class PartialEvalTrace(staging.Recorder):
    """`new_parameter` makes an unknown value, and `owns` recognises one."""

    __slots__ = ()

    def process_primitive(
        self, primitive: Any, args: Sequence[Any], params: dict[str, Any]
    ) -> Any:
        if primitive in partial_eval_rules:
            return partial_eval_rules[primitive](self, args, params)
        return self.record(primitive, args, params)


@dataclasses.dataclass(frozen=True)
class Split:
    """A jaxpr in two stages.

    Attributes:
      known: from the known inputs to the known results, then any further residuals.
      unknown: from the residuals, then the unknown inputs, to the unknown results.
      unknown_results: which of the original's results the second stage gives.
      residuals: where each is among the first stage's inputs followed by its results.
    """

    known: jaxprs.ClosedJaxpr
    unknown: jaxprs.ClosedJaxpr
    unknown_results: tuple[bool, ...]
    residuals: tuple[int, ...]


@jaxprs.cached_on_jaxpr
def split_jaxpr(
    closed: jaxprs.ClosedJaxpr,
    unknown_inputs: tuple[bool, ...],
    delayed: tuple[bool, ...] | None = None,
) -> Split:
    """The second stage gives the `delayed` results even if the first could."""
    known_avals, unknown_avals = util.partition_list(unknown_inputs, closed.in_avals)
    with staging.StagingTrace("partial evaluation") as early:
        known_args = [early.new_parameter(aval) for aval in known_avals]
        with PartialEvalTrace("partial evaluation") as late:
            args = util.merge_lists(
                unknown_inputs,
                known_args,
                [late.new_parameter(aval) for aval in unknown_avals],
            )
            results = jaxprs.eval_jaxpr(closed.jaxpr, closed.consts, *args)
            unknown_results = tuple(map(late.owns, results))
            if delayed is not None:
                unknown_results = tuple(map(operator.or_, unknown_results, delayed))
            recorded = late.finish(list(itertools.compress(results, unknown_results)))
        unknown, needed = staging.hoist_traced_constants(
            dead_code.prune(recorded, keep_inputs=True)[0]
        )
        # A residual that the caller already holds is not returned again, which would
        # copy it.
        held = known_args + util.partition_list(unknown_results, results)[0]
        places = {early.atom(value): place for place, value in enumerate(held)}
        residuals = []
        for value in needed:
            place = places.setdefault(early.atom(value), len(held))
            if place == len(held):
                held.append(value)
            residuals.append(place)
        known = early.finish(held[len(known_args) :])
    return Split(known, unknown, unknown_results, tuple(residuals))
