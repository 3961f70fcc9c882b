"""Side effects of equations. An equation that has any is never removed as dead code."""

from collections.abc import Set


class Effect:
    """The base class of effects; an effectful abstract evaluation returns instances."""


Effects = Set[Effect]
no_effects: Effects = frozenset()
