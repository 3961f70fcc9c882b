"""Least squares by gradient descent."""

import jax
import jax.numpy as jnp


def loss(weights: jax.Array, inputs: jax.Array, targets: jax.Array) -> jax.Array:
    return jnp.mean((inputs @ weights - targets) ** 2)


def fit(inputs: jax.Array, targets: jax.Array, steps: int = 200) -> jax.Array:
    gradient = jax.jit(jax.grad(loss))
    weights = jnp.zeros(inputs.shape[1])
    for _ in range(steps):
        weights -= 0.1 * gradient(weights, inputs, targets)
    return weights
