"""Compares derivatives with central finite differences, along seeded directions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jax._src import dtypes, tree_util
from jax._src.tracing import avals
from jax._src.transforms import derivatives

_STEP = 1e-4
# By the width in bits of a real number: for values, and for finite differences.
_VALUE_TOLERANCE = {16: 1e-2, 32: 1e-6, 64: 1e-15}
_DERIVATIVE_TOLERANCE = {16: 1e-1, 32: 2e-3, 64: 1e-5}

Tolerance = float | dict[Any, float] | None


def _is_inexact(x: Any) -> bool:
    return avals.tangent_dtype(avals.get_aval(x).dtype) != dtypes.float0


def _widen(x: Any) -> np.ndarray:
    array = np.asarray(x)
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def _tolerance(given: Tolerance, dtype: np.dtype, defaults: dict[int, float]) -> float:
    default = defaults[dtype.itemsize * (4 if dtype.kind == "c" else 8)]
    if isinstance(given, dict):
        return {np.dtype(key): value for key, value in given.items()}.get(
            dtype, default
        )
    return default if given is None else given


def _assert_close(
    actual: Any,
    desired: Any,
    atol: Tolerance,
    rtol: Tolerance,
    defaults: dict[int, float],
    message: str,
) -> None:
    def compare(found: Any, wanted: Any) -> None:
        aval = avals.get_aval(found)
        if aval.shape != np.shape(wanted):
            raise AssertionError(
                f"{message}: shape {aval.shape}, not {np.shape(wanted)}"
            )
        if _is_inexact(found):
            # Rounding errors add up over the elements that a result is computed from.
            np.testing.assert_allclose(
                _widen(found),
                _widen(wanted),
                atol=_tolerance(atol, aval.dtype, defaults) * aval.size,
                rtol=_tolerance(rtol, aval.dtype, defaults) * aval.size,
                err_msg=message,
            )
        elif aval.dtype != dtypes.float0:
            np.testing.assert_array_equal(found, wanted, err_msg=message)

    tree_util.tree_map(compare, actual, desired)


def _direction(generator: np.random.RandomState, tree: Any) -> Any:
    def draw(x: Any) -> np.ndarray:
        aval = avals.get_aval(x).at_least_vspace()
        if aval.dtype == dtypes.float0:
            return np.zeros(aval.shape, dtypes.float0)
        values: Any = generator.standard_normal(aval.shape)
        if aval.dtype.kind == "c":
            values = values + 1j * generator.standard_normal(aval.shape)
        return np.asarray(values).astype(aval.dtype)

    return tree_util.tree_map(draw, tree)


def _difference(f: Callable[..., Any], args: Any, direction: Any, eps: float) -> Any:
    def at(step: float) -> Any:
        def move(x: Any, along: np.ndarray) -> Any:
            if not _is_inexact(x):
                return x
            return np.asarray(_widen(x) + step * _widen(along)).astype(along.dtype)

        return f(*tree_util.tree_map(move, args, direction))

    def slope(above: Any, below: Any) -> Any:
        if not _is_inexact(above):
            return np.zeros(np.shape(above))
        return (_widen(above) - _widen(below)) / (2 * eps)

    return tree_util.tree_map(slope, at(eps), at(-eps))


def _pairing(cotangents: Any, tangents: Any) -> float:
    def product(x: Any, y: Any) -> float:
        return np.sum(_widen(x) * _widen(y)).real if _is_inexact(x) else 0.0

    return sum(tree_util.tree_leaves(tree_util.tree_map(product, cotangents, tangents)))


def check_jvp(
    f: Callable[..., Any],
    f_jvp: Callable[..., Any],
    args: Sequence[Any],
    atol: Tolerance = None,
    rtol: Tolerance = None,
    eps: float = _STEP,
    err_msg: str = "",
) -> None:
    """Raises AssertionError unless `f_jvp(args, tangents)` acts as `jvp` of `f`."""
    args = tuple(args)
    direction = _direction(np.random.RandomState(0), args)
    value, tangent = f_jvp(args, direction)
    _assert_close(value, f(*args), atol, rtol, _VALUE_TOLERANCE, f"{err_msg} primal")
    slope = _difference(f, args, direction, eps)
    _assert_close(
        tangent, slope, atol, rtol, _DERIVATIVE_TOLERANCE, f"{err_msg} tangent"
    )


def check_vjp(
    f: Callable[..., Any],
    f_vjp: Callable[..., Any],
    args: Sequence[Any],
    atol: Tolerance = None,
    rtol: Tolerance = None,
    eps: float = _STEP,
    err_msg: str = "",
) -> None:
    """Raises AssertionError unless `f_vjp(*args)` acts as `vjp` of `f`."""
    args = tuple(args)
    value, pull_back = f_vjp(*args)
    _assert_close(value, f(*args), atol, rtol, _VALUE_TOLERANCE, f"{err_msg} primal")
    generator = np.random.RandomState(0)
    direction, cotangent = _direction(generator, args), _direction(generator, value)
    inexact = filter(_is_inexact, tree_util.tree_leaves((args, value)))
    used = {avals.get_aval(leaf).dtype for leaf in inexact}

    def loosest(given: Tolerance) -> float:
        each = (_tolerance(given, dtype, _DERIVATIVE_TOLERANCE) for dtype in used)
        return max(each, default=0.0)

    np.testing.assert_allclose(
        _pairing(tuple(pull_back(cotangent)), direction),
        _pairing(cotangent, _difference(f, args, direction, eps)),
        atol=loosest(atol),
        rtol=loosest(rtol),
        err_msg=f"{err_msg} cotangent projection",
    )


def check_grads(
    f: Callable[..., Any],
    args: Sequence[Any],
    order: int,
    modes: Sequence[str] = ("fwd", "rev"),
    atol: Tolerance = None,
    rtol: Tolerance = None,
    eps: float | None = None,
) -> None:
    """Checks every composition of the `modes`, up to `order`, at `args`.

    Raises AssertionError where one disagrees with finite differences of step `eps`.
    """
    if order < 1 or not modes or not set(modes) <= {"fwd", "rev"}:
        raise ValueError(
            "check_grads needs an order of at least 1, and modes among 'fwd' and "
            f"'rev'; got {order} and {modes!r}."
        )
    step = _STEP if eps is None else eps

    def check(g: Callable[..., Any], at: tuple[Any, ...], left: int, of: str) -> None:
        if "fwd" in modes:
            pushed = functools.partial(derivatives.jvp, g)
            check_jvp(g, pushed, at, atol, rtol, step, f"JVP{of}")
            if left > 1:
                direction = _direction(np.random.RandomState(left), at)
                check(pushed, (at, direction), left - 1, f" of JVP{of}")
        if "rev" in modes:
            pull = functools.partial(derivatives.vjp, g)
            check_vjp(g, pull, at, atol, rtol, step, f"VJP{of}")

            def pulled(*point: Any) -> Any:
                value, pull_back = pull(*point)
                return pull_back(value)

            if left > 1:
                check(pulled, at, left - 1, f" of VJP{of}")

    check(f, tuple(args), order, "")
