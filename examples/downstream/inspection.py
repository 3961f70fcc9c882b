"""Looks inside a traced program, with the types of `jax.extend`."""

from jax.extend import core


def count(program: core.ClosedJaxpr, primitive: str) -> int:
    return sum(equation.primitive.name == primitive for equation in program.jaxpr.eqns)
