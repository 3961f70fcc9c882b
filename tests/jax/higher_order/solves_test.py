"""Implicit derivatives against closed forms."""

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import lax

A = np.array([[4.0, 1.0, 0.5], [-0.5, 5.0, 1.0], [0.3, -1.0, 6.0]])
B = np.array([1.0, -2.0, 3.0])


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=2e-4, atol=1e-6)


def iterate(step, x):
    """Has no gradient, so that a test fails if the solver is differentiated."""
    return lax.while_loop(lambda s: s[0] < 60, lambda s: (s[0] + 1, step(s[1])), (0, x))


def richardson(matvec, b):
    return iterate(lambda x: x + (b - matvec(x)) / 6, b)[1]


def solve(a, b, **options):
    return lax.custom_linear_solve(lambda x: a @ x, b, richardson, **options)


def cube_root(a):
    def newton(f, x):
        count, x = iterate(lambda x: x - f(x) / (3 * x * x), x)
        return x, count

    return lax.custom_root(
        lambda x: x**3 - a, 1.0, newton, lambda g, y: y / g(1.0), has_aux=True
    )


def test_root_to_second_order():
    a = np.array([2.0, 8.0])
    first = jax.grad(lambda a: cube_root(a)[0])
    close(cube_root(8.0), (2, 60))
    close(jax.vmap(first)(a), a ** (-2 / 3) / 3)
    close(jax.jit(jax.grad(first))(8.0), -2 / 9 * 8 ** (-5 / 3))


def test_linear_solve_and_its_gradients():
    x, y = np.linalg.solve(A, B), np.linalg.solve(A.T, np.ones(3))
    close(solve(jnp.asarray(A), B), x)
    gradient = jax.grad(lambda *p: solve(*p, transpose_solve=richardson).sum(), (0, 1))
    for run in (gradient, jax.jit(gradient)):
        for_a, for_b = run(A, B)
        close(for_a, -np.outer(y, x))
        close(for_b, y)


def test_symmetric_solve_mapped_and_to_second_order():
    s, scales = (A + A.T) / 2, np.array([0.8, 1.1])

    def total(scale):
        return solve(scale * s, B, symmetric=True).sum()

    unit = np.linalg.solve(s, B).sum()
    close(
        jax.jit(jax.grad(lambda c: jax.vmap(total)(c).sum()))(scales), -unit / scales**2
    )
    close(jax.jit(jax.vmap(jax.hessian(total)))(scales), 2 * unit / scales**3)


def test_errors():
    with pytest.raises(TypeError, match="transpose_solve"):
        jax.grad(lambda b: solve(jnp.asarray(A), b).sum())(B)
    with pytest.raises(ValueError, match="shapes"):
        solve(jnp.ones((2, 3)), B)
    with pytest.raises(TypeError, match="structure"):
        lax.custom_root(lambda x: (x, x), 1.0, richardson, richardson)
