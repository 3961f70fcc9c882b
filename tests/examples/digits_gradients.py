"""Saves the example's initial parameters and gradients, under whichever JAX runs it."""

import sys

import numpy as np

import jax
from examples import digits_mlp


def compute():
    training, _ = digits_mlp.load_digits()
    parameters = digits_mlp.initial_state(0).parameters
    gradient = jax.jit(jax.grad(digits_mlp.loss))(parameters, *training)
    return [np.asarray(leaf) for leaf in jax.tree.leaves([parameters, gradient])]


if __name__ == "__main__":
    np.savez(sys.argv[1], *compute())
    print(jax.__version__)
