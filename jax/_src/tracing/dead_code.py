"""Removes the equations, constants and parameters that no result needs."""

import itertools
from collections.abc import Callable, Sequence

from jax._src.tracing.jaxprs import Atom, ClosedJaxpr, Jaxpr, JaxprEqn
from jax._src.tracing.primitive import Primitive

# For a primitive that holds a jaxpr, `rule(eqn, used_results)` gives a narrower
# equation.
pruning_rules: dict[Primitive, Callable[[JaxprEqn, tuple[bool, ...]], JaxprEqn]] = {}


def prune(
    closed: ClosedJaxpr,
    used_results: Sequence[bool] | None = None,
    *,
    keep_inputs: bool = False,
) -> tuple[ClosedJaxpr, list[bool]]:
    """The jaxpr for the used results (by default, all), and which inputs it takes."""
    jaxpr = closed.jaxpr
    outvars = jaxpr.outvars
    if used_results is not None:
        outvars = list(itertools.compress(outvars, used_results))
    needed: set[Atom] = set(outvars)
    eqns = []
    for eqn in reversed(jaxpr.eqns):
        if eqn.effects or not needed.isdisjoint(eqn.outvars):
            rule = pruning_rules.get(eqn.primitive)
            if rule is not None:
                eqn = rule(eqn, tuple([var in needed for var in eqn.outvars]))
            needed.update(eqn.invars)
            eqns.append(eqn)
    eqns.reverse()
    used_inputs = [keep_inputs or var in needed for var in jaxpr.invars]
    consts = {
        var: value
        for var, value in zip(jaxpr.constvars, closed.consts)
        if var in needed
    }
    invars = list(itertools.compress(jaxpr.invars, used_inputs))
    pruned = Jaxpr(list(consts), invars, outvars, eqns, jaxpr.effects)
    return ClosedJaxpr(pruned, list(consts.values())), used_inputs
