"""Checks that a jaxpr is well formed and well typed."""

from collections.abc import Iterable, Sequence

from jax._src.tracing import avals, jaxprs


class JaxprTypeError(TypeError):
    """A jaxpr breaks the rules of the language."""


def check_jaxpr(jaxpr: jaxprs.Jaxpr) -> None:
    """Raises JaxprTypeError unless variables are typed and bound once, before use."""
    bound: set[jaxprs.Var] = set()
    _bind(bound, [*jaxpr.constvars, *jaxpr.invars], "the parameters")
    for index, eqn in enumerate(jaxpr.eqns):
        place = f"equation {index} ({eqn.primitive})"
        _read(bound, eqn.invars, place)
        _check_types(eqn, place)
        if not eqn.effects <= jaxpr.effects:
            raise JaxprTypeError(f"The jaxpr does not declare the effects of {place}.")
        _bind(bound, eqn.outvars, place)
    _read(bound, jaxpr.outvars, "the results")
    for inner in jaxprs.subjaxprs(jaxpr):
        check_jaxpr(inner)


def _bind(bound: set[jaxprs.Var], variables: Iterable[jaxprs.Var], place: str) -> None:
    for var in variables:
        if var in bound:
            raise JaxprTypeError(f"{var} is bound a second time in {place}.")
        bound.add(var)


def _read(bound: set[jaxprs.Var], atoms: Sequence[jaxprs.Atom], place: str) -> None:
    for atom in atoms:
        if isinstance(atom, jaxprs.Var) and atom not in bound:
            raise JaxprTypeError(f"{atom} is not defined where it is used, in {place}.")


def _check_types(eqn: jaxprs.JaxprEqn, place: str) -> None:
    try:
        out, effects = eqn.primitive.abstract_eval(
            *(x.aval for x in eqn.invars), **eqn.params
        )
    except (TypeError, ValueError) as error:
        raise JaxprTypeError(f"Bad operands in {place}: {error}") from error
    inferred = list(out) if eqn.primitive.multiple_results else [out]
    declared = [var.aval for var in eqn.outvars]
    if len(inferred) != len(declared) or not all(
        map(avals.same_type, inferred, declared)
    ):
        raise JaxprTypeError(
            f"The results of {place} are {inferred}, but it binds {declared}."
        )
    if effects != eqn.effects:
        raise JaxprTypeError(
            f"The effects of {place} are {effects}, but it has {eqn.effects}."
        )
