"""Compares `jax.numpy` with NumPy on the same call."""

import warnings

import numpy as np

import jax
import jax.numpy as jnp


def sample(shape, dtype="float32", seed=0):
    """Returns small, seeded values, with repeats and zeros among them."""
    rng = np.random.default_rng(seed)
    values = np.asarray(rng.integers(-6, 7, shape))
    kind = np.dtype(dtype).kind
    if kind == "c":
        values = values / 4 + 1j * rng.integers(1, 7, shape) / 4
    elif kind in "fV":
        values = values / 4
    elif kind in "ub":
        values = np.maximum(values, 0)
    return np.asarray(values).astype(dtype)


def assert_close(found, expected):
    """Checks shapes and values, to the precision of `found`."""
    if isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_close(*pair)
        return
    assert isinstance(found, jax.Array)
    assert found.shape == np.shape(expected)
    inexact = jnp.issubdtype(found.dtype, jnp.inexact)
    tolerance = 16 * float(jnp.finfo(found.dtype).eps) if inexact else 0
    wide = complex if jnp.iscomplexobj(found) or np.iscomplexobj(expected) else float
    np.testing.assert_allclose(
        np.asarray(found).astype(wide),
        np.asarray(expected).astype(wide),
        tolerance,
        tolerance,
    )


def check(call, *args, jit=True):
    """Runs `call(module, *args)` with NumPy, eagerly and under `jit`, and compares."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = call(np, *args)
    arrays = [jnp.asarray(arg) for arg in args]
    found = call(jnp, *arrays)
    assert_close(found, expected)
    if jit:
        traced = jax.jit(lambda *xs: call(jnp, *xs))(*arrays)
        assert_close(traced, expected)
        assert jax.tree.map(type_of, traced) == jax.tree.map(type_of, found)
    return found


def type_of(x):
    """Returns the dtype's name, with a star if it is weak."""
    return x.dtype.name + "*" * x.weak_type
