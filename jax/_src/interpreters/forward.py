"""Forward mode: carries a tangent beside each value, by `ad.primitive_jvps`."""

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jax._src import dtypes, util
from jax._src.interpreters import ad
from jax._src.tracing import avals, jaxprs, leaks, staging, trace


class JVPTracer(trace.Tracer):
    """A value and its tangent. A value whose tangent is `Zero` needs no tracer."""

    __slots__ = ("primal", "tangent")

    def __init__(self, owner: trace.Trace, primal: Any, tangent: Any) -> None:
        self._trace = owner
        self.aval = avals.get_aval(primal)
        self.primal = primal
        self.tangent = tangent

    def concrete_value(self) -> Any:
        primal = self.primal
        return primal.concrete_value() if isinstance(primal, trace.Tracer) else primal

    def explain_origin(self) -> str:
        if isinstance(self.primal, trace.Tracer):
            return self.primal.explain_origin()
        return super().explain_origin()

    def __repr__(self) -> str:
        return f"{super().__repr__()} with primal = {self.primal!r}"


class JVPTrace(trace.Trace):
    __slots__ = ()

    def pair(self, primal: Any, tangent: Any) -> Any:
        kind = type(tangent)
        if kind is ad.Zero or (kind is np.ndarray and tangent.dtype == dtypes.float0):
            return primal
        return JVPTracer(self, primal, tangent)

    def unpair(self, values: Sequence[Any]) -> tuple[list[Any], list[Any]]:
        primals, tangents = [], []
        for value in values:
            if type(value) is JVPTracer and value._trace is self:
                primals.append(value.primal)
                tangents.append(value.tangent)
            else:
                primals.append(value)
                tangents.append(ad.Zero(trace.checked_aval(value).at_least_vspace()))
        return primals, tangents

    def full_raise(self, value: Any) -> JVPTracer:
        (primal,), (tangent,) = self.unpair([value])
        return JVPTracer(self, primal, ad.instantiate_zeros(tangent))

    def process_primitive(
        self, primitive: Any, args: Sequence[Any], params: dict[str, Any]
    ) -> Any:
        rule = ad.primitive_jvps.get(primitive)
        if rule is None:
            raise NotImplementedError(
                f"Differentiation rule for '{primitive}' not implemented; "
                f"add one to jax.interpreters.ad.primitive_jvps."
            )
        primal, tangent = rule(*self.unpair(args), **params)
        if primitive.multiple_results:
            return [self.pair(*both) for both in zip(primal, tangent, strict=True)]
        return self.pair(primal, tangent)


def push_forward(
    function: Callable[..., Sequence[Any]],
    primals: Sequence[Any],
    tangents: Sequence[Any],
    name: str,
) -> tuple[list[Any], list[Any]]:
    """The results of a flat function and their tangents.

    Tangents, in and out, may be `Zero`.
    """
    with JVPTrace(name) as active:
        results = active.unpair(function(*map(active.pair, primals, tangents)))
    ended = weakref.ref(active)
    del active
    leaks.check(ended)
    return results


@jaxprs.cached_on_jaxpr
def jvp_jaxpr(
    closed: jaxprs.ClosedJaxpr, tangent_avals: tuple[avals.ShapedArray | None, ...]
) -> tuple[jaxprs.ClosedJaxpr, tuple[bool, ...]]:
    """Maps primals then nonzero tangents to the same, and which results have one.

    `tangent_avals` has None for each input whose tangent is zero.
    """
    in_avals = closed.in_avals
    nonzero_in = [aval is not None for aval in tangent_avals]
    nonzero_out: list[bool] = []

    def differentiated(*args: Any) -> list[Any]:
        zeros = [
            ad.Zero(a.at_least_vspace())
            for a, given in zip(in_avals, nonzero_in)
            if not given
        ]
        primals, tangents = push_forward(
            jaxprs.jaxpr_as_fun(closed),
            args[: len(in_avals)],
            util.merge_lists(nonzero_in, zeros, args[len(in_avals) :]),
            "jvp",
        )
        nonzero_out.extend(type(tangent) is not ad.Zero for tangent in tangents)
        return [*primals, *itertools.compress(tangents, nonzero_out)]

    given_avals = [aval for aval in tangent_avals if aval is not None]
    result = staging.stage(differentiated, in_avals + given_avals, "jvp")
    return result, tuple(nonzero_out)
