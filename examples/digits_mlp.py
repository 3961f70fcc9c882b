"""Trains a small network on scikit-learn's 8x8 handwritten digits.

    pip install -c dist/constraints.txt dist/*.whl scikit-learn
    python examples/digits_mlp.py

The data is the UCI "Optical Recognition of Handwritten Digits" set (E. Alpaydin and
C. Kaynak), as scikit-learn ships it. The script runs under upstream JAX unchanged.
"""

import argparse
import sys
from typing import NamedTuple

import numpy as np
from sklearn import datasets

import jax
import jax.numpy as jnp

LAYER_SIZES = (64, 128, 64, 10)
BATCH_SIZE = 64
LEARNING_RATE = 3e-3
REQUIRED_ACCURACY = 0.95

Parameters = list[dict[str, jax.Array]]
Data = jax.Array | np.ndarray


class Split(NamedTuple):
    images: np.ndarray
    labels: np.ndarray


class State(NamedTuple):
    """The parameters, and Adam's running averages of the gradient and of its square."""

    parameters: Parameters
    mean: Parameters
    square: Parameters
    steps: jax.Array


def load_digits() -> tuple[Split, Split]:
    """The training images, and the fifth that is held out."""
    pixels, digits = datasets.load_digits(return_X_y=True)
    images, labels = np.asarray(pixels, np.float32) / 16, np.asarray(digits, np.int32)
    held_out, train = np.split(
        np.random.default_rng(0).permutation(len(labels)), [len(labels) // 5]
    )
    return Split(images[train], labels[train]), Split(
        images[held_out], labels[held_out]
    )


def initial_state(seed: int) -> State:
    keys = jax.random.split(jax.random.PRNGKey(seed), len(LAYER_SIZES) - 1)
    parameters = [
        {
            "weights": jax.random.normal(key, (inputs, outputs)) / inputs**0.5,
            "bias": jnp.zeros(outputs, jnp.float32),
        }
        for key, inputs, outputs in zip(keys, LAYER_SIZES, LAYER_SIZES[1:])
    ]
    zeros = jax.tree.map(jnp.zeros_like, parameters)
    return State(parameters, zeros, zeros, jnp.zeros((), jnp.float32))


def predict(parameters: Parameters, images: Data) -> jax.Array:
    """The log-probability of each digit."""
    x = jnp.asarray(images)
    for layer in parameters[:-1]:
        x = jnp.tanh(x @ layer["weights"] + layer["bias"])
    logits = x @ parameters[-1]["weights"] + parameters[-1]["bias"]
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - jnp.log(jnp.exp(shifted).sum(axis=-1, keepdims=True))


def loss(parameters: Parameters, images: Data, labels: Data) -> jax.Array:
    is_label = jnp.arange(LAYER_SIZES[-1]) == labels[:, None]
    return -jnp.where(is_label, predict(parameters, images), 0).sum(axis=-1).mean()


def train_step(state: State, images: Data, labels: Data) -> tuple[State, jax.Array]:
    value, gradient = jax.value_and_grad(loss)(state.parameters, images, labels)
    steps = state.steps + 1
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, state.mean, gradient)
    square = jax.tree.map(
        lambda s, g: 0.999 * s + 0.001 * g * g, state.square, gradient
    )
    rate = LEARNING_RATE * jnp.sqrt(1 - 0.999**steps) / (1 - 0.9**steps)
    parameters = jax.tree.map(
        lambda p, m, s: p - rate * m / (jnp.sqrt(s) + 1e-8),
        state.parameters,
        mean,
        square,
    )
    return State(parameters, mean, square, steps), value


@jax.jit
def accuracy(parameters: Parameters, images: Data, labels: Data) -> jax.Array:
    return (predict(parameters, images).argmax(axis=-1) == labels).mean()


def train(epochs: int) -> float:
    """Trains from scratch, printing each epoch. Returns the held-out accuracy."""
    training, held_out = load_digits()
    state, step, shuffler = (
        initial_state(0),
        jax.jit(train_step),
        np.random.default_rng(1),
    )
    used = len(training.labels) // BATCH_SIZE * BATCH_SIZE
    for epoch in range(1, epochs + 1):
        losses = []
        for batch in shuffler.permutation(len(training.labels))[:used].reshape(
            -1, BATCH_SIZE
        ):
            state, value = step(state, training.images[batch], training.labels[batch])
            losses.append(float(value))
        print(f"epoch {epoch:3}/{epochs}  loss {np.mean(losses):.4f}")
    return float(accuracy(state.parameters, *held_out))


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains a network on 8x8 digits.")
    parser.add_argument("--epochs", type=int, default=30)
    epochs = parser.parse_args().epochs
    print(f"jax {jax.__version__} on {jax.default_backend()}")
    result = train(epochs)
    print(f"held-out accuracy: {result:.1%}")
    if result < REQUIRED_ACCURACY:
        sys.exit(f"That is below the expected {REQUIRED_ACCURACY:.0%}.")


if __name__ == "__main__":
    main()
