"""Keeps long algorithms in functions that a module defines once, to compile faster.

An algorithm takes vectors and returns one of its first argument's type.
"""

import functools
from collections.abc import Callable

from jaxlib.compiler.scalar.vector import Vector

Algorithm = Callable[..., Vector]


def subroutine(body: Algorithm) -> Algorithm:
    """Always calls `body`. It may branch, since its blocks are not the caller's."""

    @functools.wraps(body)
    def call(*arguments: Vector) -> Vector:
        first = arguments[0]
        code = first.code
        callee = f"{first.type} @scalar.{body.__name__}.{first.suffix}"
        parameters = [
            Vector(code, argument.element, argument.width, f"%argument{index}")
            for index, argument in enumerate(arguments)
        ]
        listed = ", ".join(map(str, parameters))
        header = f"define internal {callee}({listed}) nounwind noinline"
        if not code.has_function(header):
            with code.function(header):
                code.line(f"ret {body(*parameters)}")
        return first.derive(f"call {callee}({', '.join(map(str, arguments))})")

    return call


def shared(body: Algorithm) -> Algorithm:
    """Inlines `body`, which must not branch, while there is room, and then calls it."""
    called = subroutine(body)

    @functools.wraps(body)
    def emit(*arguments: Vector) -> Vector:
        return (body if arguments[0].code.may_inline() else called)(*arguments)

    return emit
