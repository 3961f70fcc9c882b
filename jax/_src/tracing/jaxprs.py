"""Jaxprs: traced programs, as equations over typed variables, and their evaluator.

A jaxpr is never changed once built, and is hashed by identity.
"""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar, cast

from jax._src import config, source_info_util, util
from jax._src.tracing import avals, printer
from jax._src.tracing.effects import Effects, no_effects
from jax._src.tracing.primitive import Primitive

F = TypeVar("F", bound=Callable[..., Any])


class Var:
    """A variable, bound once."""

    __slots__ = ("aval",)

    def __init__(self, aval: avals.ShapedArray) -> None:
        self.aval = aval

    def __repr__(self) -> str:
        return f"Var(id={id(self)}):{self.aval.str_short()}"


class Literal:
    """A Python or NumPy scalar written straight into an equation."""

    __slots__ = ("aval", "val")

    def __init__(self, val: Any, aval: avals.ShapedArray) -> None:
        self.val = val
        self.aval = aval

    def __repr__(self) -> str:
        return str(self.val)


Atom = Var | Literal


class JaxprEqn:
    """`outvars = primitive[params] invars`."""

    __slots__ = ("effects", "invars", "outvars", "params", "primitive", "source_info")

    def __init__(
        self,
        invars: Sequence[Atom],
        outvars: Sequence[Var],
        primitive: Primitive,
        params: dict[str, Any],
        effects: Effects = no_effects,
        source_info: source_info_util.SourceInfo = None,
    ) -> None:
        self.invars = invars
        self.outvars = outvars
        self.primitive = primitive
        self.params = params
        self.effects = effects
        self.source_info = source_info

    def replace(self, **changes: Any) -> "JaxprEqn":
        return JaxprEqn(
            **{name: getattr(self, name) for name in self.__slots__} | changes
        )

    def __repr__(self) -> str:
        return printer.Printer().equation(self)


class Jaxpr:
    """A function of `invars`, and of `constvars`, which stand for captured arrays."""

    __slots__ = ("__weakref__", "constvars", "effects", "eqns", "invars", "outvars")

    def __init__(
        self,
        constvars: Sequence[Var],
        invars: Sequence[Var],
        outvars: Sequence[Atom],
        eqns: Sequence[JaxprEqn],
        effects: Effects | None = None,
    ) -> None:
        self.constvars = list(constvars)
        self.invars = list(invars)
        self.outvars = list(outvars)
        self.eqns = list(eqns)
        if effects is None:
            effects = frozenset(
                effect for eqn in eqns if eqn.effects for effect in eqn.effects
            )
        self.effects = effects

    def __repr__(self) -> str:
        return printer.Printer().jaxpr(self)


class ClosedJaxpr:
    """A jaxpr with the values of its `constvars`."""

    __slots__ = ("__weakref__", "consts", "derived", "jaxpr")

    def __init__(self, jaxpr: Jaxpr, consts: Sequence[Any]) -> None:
        if len(consts) != len(jaxpr.constvars):
            raise ValueError(
                f"The jaxpr has {len(jaxpr.constvars)} constants, got {len(consts)}."
            )
        self.jaxpr = jaxpr
        self.consts = list(consts)
        self.derived: util.BoundedCache | None = None

    @property
    def in_avals(self) -> list[avals.ShapedArray]:
        return [var.aval for var in self.jaxpr.invars]

    @property
    def out_avals(self) -> list[avals.ShapedArray]:
        return [atom.aval for atom in self.jaxpr.outvars]

    @property
    def eqns(self) -> list[JaxprEqn]:
        return self.jaxpr.eqns

    @property
    def effects(self) -> Effects:
        return self.jaxpr.effects

    @property
    def literals(self) -> list[Any]:
        return self.consts

    def __repr__(self) -> str:
        return repr(self.jaxpr)


def cached_on_jaxpr(derive: F) -> F:
    """Memoises `derive(closed_jaxpr, *hashables)`, for as long as that jaxpr lives.

    Equal requests give the identical result, so whatever is derived from that in turn
    (down to machine code) is found again too.
    """

    @functools.wraps(derive)
    def memoised(closed: ClosedJaxpr, *args: Hashable) -> Any:
        table = closed.derived
        if table is None:
            table = closed.derived = util.BoundedCache(256)
        key = (derive, args, config.trace_context())
        found = table.get(key)
        if found is not None:
            return found
        with source_info_util.in_scope(""):
            return table.put(key, derive(closed, *args))

    return cast(F, memoised)


def subjaxprs(jaxpr: Jaxpr) -> Iterator[Jaxpr]:
    """The jaxprs in the parameters of `jaxpr`'s own equations."""
    for eqn in jaxpr.eqns:
        for param in eqn.params.values():
            for item in param if isinstance(param, tuple) else (param,):
                if isinstance(item, ClosedJaxpr):
                    yield item.jaxpr
                elif isinstance(item, Jaxpr):
                    yield item


def read_atoms(values: dict[Var, Any], atoms: Sequence[Atom]) -> list[Any]:
    return [atom.val if isinstance(atom, Literal) else values[atom] for atom in atoms]


def eval_jaxpr(
    jaxpr: Jaxpr, consts: Sequence[Any], *args: Any, propagate_source_info: bool = True
) -> list[Any]:
    """Binds each equation in turn, so the evaluation can itself be transformed.

    With `propagate_source_info`, what an equation gives rise to keeps its line and its
    named scope; without, it takes the caller's.
    """
    if len(args) != len(jaxpr.invars):
        raise TypeError(
            f"The jaxpr takes {len(jaxpr.invars)} arguments, got {len(args)}."
        )
    values = dict(zip(jaxpr.invars, args))
    values.update(zip(jaxpr.constvars, consts, strict=True))
    last_reader = {atom: eqn for eqn in jaxpr.eqns for atom in eqn.invars}
    for atom in jaxpr.outvars:
        last_reader.pop(atom, None)
    caller = source_info_util.replayed()
    for eqn in jaxpr.eqns:
        source = eqn.source_info if propagate_source_info else caller
        source_info_util.set_replayed(source)
        try:
            result = eqn.primitive.bind(*read_atoms(values, eqn.invars), **eqn.params)
        finally:
            source_info_util.set_replayed(caller)
        if eqn.primitive.multiple_results:
            values.update(zip(eqn.outvars, result, strict=True))
        else:
            values[eqn.outvars[0]] = result
        # Run eagerly, a long program would otherwise hold every intermediate array to
        # its end.
        for atom in eqn.invars:
            if isinstance(atom, Var) and last_reader.get(atom) is eqn:
                values.pop(atom, None)
    return read_atoms(values, jaxpr.outvars)


def jaxpr_as_fun(closed: ClosedJaxpr) -> Callable[..., list[Any]]:
    return functools.partial(eval_jaxpr, closed.jaxpr, closed.consts)
