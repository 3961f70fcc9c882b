"""`checking_leaks` reports a stored tracer when its transformation ends."""

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import lax

TRANSFORMS = {
    "jit": jax.jit,
    "grad": jax.grad,
    "vmap": jax.vmap,
    "jacfwd": jax.jacfwd,
    "hessian": jax.hessian,
    "checkpoint": lambda f: jax.grad(jax.checkpoint(f)),
    "nested": lambda f: jax.jit(jax.vmap(jax.grad(jax.jit(f)))),
    "closure": lambda f: jax.grad(lambda x: jax.jit(lambda: f(x))()),
    "map": lambda f: jax.grad(lambda x: lax.map(lambda y: f(x * y), x).sum()),
    "cond": lambda f: jax.grad(lambda x: lax.cond(x[0] > 0, f, jnp.sum, x)),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_leak_is_reported(name):
    kept = {}

    def leaky(x):
        kept["activation"] = jnp.sin(x)
        return x.sum()

    with (
        jax.checking_leaks(),
        pytest.raises(jax.errors.UnexpectedTracerError, match="key 'activation'"),
    ):
        TRANSFORMS[name](leaky)(jnp.ones(2))


@pytest.mark.parametrize("name", TRANSFORMS)
def test_garbage_is_no_leak(name):
    def clean(x):
        cycle = [jnp.sin(x)]
        cycle.append(cycle)
        return cycle[0].sum()

    expected = TRANSFORMS[name](clean)(jnp.ones(2))
    with jax.checking_leaks():
        np.testing.assert_array_equal(TRANSFORMS[name](clean)(jnp.ones(2)), expected)


def test_a_cached_function_is_checked_and_the_line_is_named():
    kept = []
    leaky = jax.jit(lambda x: kept.append(x + 1))
    leaky(1.0)
    with (
        jax.check_tracer_leaks(True),
        pytest.raises(jax.errors.UnexpectedTracerError, match="made at .*leaks_test"),
    ):
        leaky(1.0)
