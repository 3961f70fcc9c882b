"""Random stacks of transformations, against finite differences and Python loops.

Every function here maps a vector of three to another. A wrapper has two readings: one
with a transformation, and one in plain NumPy. Each layer of a stack is compared with
the plain reading of that layer over the stack below it, which the previous comparison
has vouched for; so finite differences are never nested.
"""

import numpy as np
import pytest

import jax
import jax.numpy as jnp

DIRECTION = np.array([0.3, -0.7, 0.5])
MIX = np.array([[0.5, -0.2, 0.1], [0.3, 0.4, -0.6], [-0.1, 0.2, 0.7]])
STEP = 1e-5

OPERATIONS = [
    lambda xp, a, b: xp.sin(a) * b,
    lambda xp, a, b: xp.tanh(a + b),
    lambda xp, a, b: MIX @ a - b,
    lambda xp, a, b: a / (2 + xp.sum(b * b)),
    lambda xp, a, b: xp.where(DIRECTION > 0, a, xp.cos(b)),
    lambda xp, a, b: a[::-1] * b[0],
]


def random_function(rng):
    steps = [(rng.choice(OPERATIONS), *rng.integers(0, n + 1, 2)) for n in range(3)]

    def function(xp, x):
        values = [x]
        for operation, left, right in steps:
            values.append(operation(xp, values[left], values[right]))
        return values[-1] + xp.sin(values[-2])

    return function


def slope(f, x, direction):
    return (f(x + STEP * direction) - f(x - STEP * direction)) / (2 * STEP)


def matrix(f, x):
    return np.stack([slope(f, x, unit) for unit in np.eye(3)], axis=1)


def rows(xp, x):
    return xp.stack([x, x * DIRECTION])


LAYERS = {
    "jit": (lambda f, x: jax.jit(f)(x), lambda f, x: f(x)),
    "inline jit": (lambda f, x: jax.jit(f, inline=True)(x), lambda f, x: f(x)),
    "jit with a closure": (
        lambda f, x: jax.jit(lambda y, unused: (f(x * y), x))(jnp.cos(x), x)[0],
        lambda f, x: f(x * np.cos(x)),
    ),
    "jvp": (
        lambda f, x: jax.jvp(f, (x,), (jnp.cos(x),))[1],
        lambda f, x: slope(f, x, np.cos(x)),
    ),
    "linearize": (
        lambda f, x: jax.linearize(f, x)[1](DIRECTION),
        lambda f, x: slope(f, x, DIRECTION),
    ),
    "vjp": (lambda f, x: jax.vjp(f, x)[1](x)[0], lambda f, x: x @ matrix(f, x)),
    "grad with a closure": (
        lambda f, x: jax.grad(lambda y: jnp.sum(f(y) * x))(x),
        lambda f, x: x @ matrix(f, x),
    ),
    "jacfwd": (lambda f, x: jax.jacfwd(f)(x)[1], lambda f, x: matrix(f, x)[1]),
    "jacrev": (lambda f, x: jax.jacrev(f)(x)[:, 1], lambda f, x: matrix(f, x)[:, 1]),
    "vmap": (
        lambda f, x: jax.vmap(f, 1, -1)(rows(jnp, x).T) @ DIRECTION[:2],
        lambda f, x: DIRECTION[:2] @ np.stack([f(row) for row in rows(np, x)]),
    ),
    "vmap with a closure": (
        lambda f, x: jax.vmap(lambda s: f(x * s))(x[:2]).sum(0),
        lambda f, x: sum(f(x * s) for s in x[:2]),
    ),
}


def layered(transformed, below):
    return lambda x: transformed(below, x)


# The interpreter has no compile time, which buys many more cases for the front end's
# sake.
@pytest.mark.parametrize(
    "platform, seed",
    [*(("interpreter", s) for s in range(40)), *(("cpu", s) for s in (40, 41, 42))],
)
def test_random_stack(platform, seed):
    rng = np.random.default_rng(seed)
    base, x = random_function(rng), rng.uniform(-1, 1, 3)
    names = list(rng.choice(list(LAYERS), 4))
    with (
        jax.experimental.enable_x64(),
        jax.enable_checks(),
        jax.default_device(jax.devices(platform)[0]),
    ):
        stack = layered(lambda _, x: base(jnp, jnp.asarray(x)), None)
        np.testing.assert_allclose(stack(x), base(np, x), atol=1e-12)
        for depth, name in enumerate(names, 1):
            transformed, plain = LAYERS[name]
            below = jax.jit(layered(lambda f, x: f(x), stack))
            expected = plain(lambda x, below=below: np.asarray(below(x)), x)
            stack = layered(transformed, stack)
            np.testing.assert_allclose(
                stack(jnp.asarray(x)), expected, 1e-6, 1e-7, err_msg=str(names[:depth])
            )
