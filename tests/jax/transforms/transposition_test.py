import functools

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax.custom_derivatives import linear_call
from jax.custom_transpose import custom_transpose


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.int32])
@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit])
def test_matches_the_transposed_matrix(dtype, wrap):
    matrix, y = np.arange(6).reshape(2, 3).astype(dtype), np.array([1, -2], dtype)
    example = jax.ShapeDtypeStruct((3,), dtype)
    f = wrap(lambda x, unused: jnp.dot(matrix, x + x))
    dx, zeros = jax.linear_transpose(f, example, example)(y)
    np.testing.assert_array_equal(dx, 2 * matrix.T @ y, strict=True)
    np.testing.assert_array_equal(zeros, np.zeros(3, dtype), strict=True)


def test_transposing_twice_restores_the_function():
    once = jax.linear_transpose(lambda x: 3 * x[1:], jnp.ones(3))
    twice = jax.linear_transpose(once, jnp.ones(2))
    assert twice((jnp.arange(3.0),))[0].tolist() == [3, 6]


def test_errors():
    with pytest.raises(TypeError, match="cotangent tree"):
        jax.linear_transpose(lambda x: x, 1.0)((1.0,))
    with pytest.raises(TypeError, match="cotangent types"):
        jax.linear_transpose(lambda x: x, 1.0)(jnp.ones(2))
    with pytest.raises(TypeError, match="all integers"):
        jax.linear_transpose(lambda x: 1.5 * x, 1)
    with pytest.raises(NotImplementedError, match="'sin'"):
        jax.linear_transpose(jnp.sin, 1.0)(1.0)


def transpose(f):
    return lambda y: jax.linear_transpose(f, y)(y)[0]


def by_residual(r, x):
    return linear_call(lambda r, x: x * r, lambda r, y: 10 * y * r, r, x)


def by_closure(r, x):
    return linear_call(lambda _, x: x * r, lambda _, y: 10 * y * r, (), x)


def by_decorator(r, x):
    f = custom_transpose(lambda r, x: x * r)
    f.def_transpose(lambda r, y: 10 * y * r)
    return f(jax.core.get_aval(x), r, x)


@pytest.mark.parametrize("make", [by_residual, by_closure, by_decorator])
@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit])
def test_custom_transposes(make, wrap):
    f = functools.partial(wrap(make), 2.0)
    assert [f(3.0), transpose(f)(3.0), transpose(transpose(f))(3.0)] == [6, 60, 6]
    assert transpose(jax.vmap(f))(jnp.arange(2.0)).tolist() == [0, 20]
    assert jax.grad(wrap(make), (0, 1))(2.0, 3.0) == (3, 20)
