"""Names parts of a program, for its IR and for the compiler's errors."""

import contextlib
from collections.abc import Callable, Generator
from typing import Any

from jax._src import source_info_util, util


@contextlib.contextmanager
def named_scope(name: str) -> Generator[None]:
    """Puts `name` in the location of the operations traced in this block or function.

    Scopes nest, as in `encoder/attention/dot_general`.
    """
    if not isinstance(name, str):
        raise TypeError(f"The name of a named_scope must be a string, got {name!r}.")
    with source_info_util.in_scope(f"{source_info_util.current_scope()}{name}/"):
        yield


def named_call(
    fun: Callable[..., Any], *, name: str | None = None
) -> Callable[..., Any]:
    """`fun`, run in a `named_scope` of `name` or, by default, of its own name."""
    scope = util.function_name(fun) if name is None else name

    def named(*args: Any, **kwargs: Any) -> Any:
        with named_scope(scope):
            return fun(*args, **kwargs)

    return util.wraps(fun, named)
