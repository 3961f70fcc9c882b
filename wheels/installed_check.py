"""Run by the release in a clean environment: proves that the installed wheels work."""

import importlib
import importlib.metadata
import sys
from pathlib import Path

import numpy as np

import jax
import jax.numpy as jnp


def import_everything(distribution: str) -> int:
    """Imports each module that the distribution's RECORD lists. Returns their number."""
    files = importlib.metadata.files(distribution) or []
    names = [
        ".".join(f.with_suffix("").parts) for f in files if f.suffix in (".py", ".so")
    ]
    for name in names:
        module = importlib.import_module(name.removesuffix(".__init__"))
        if not Path(module.__file__ or "").is_relative_to(sys.prefix):
            sys.exit(f"{name} came from {module.__file__}, outside the environment")
    return len(names)


def check_computation() -> None:
    """Compares a compiled, batched gradient with the same one worked out in NumPy."""
    if jax.default_backend() != "cpu":
        sys.exit(f"the default platform is {jax.default_backend()}, not cpu")

    def loss(weights: jax.Array, inputs: jax.Array) -> jax.Array:
        return jnp.sum(jnp.tanh(inputs @ weights))

    first, second = jax.random.split(jax.random.PRNGKey(0))
    weights = jax.random.normal(first, (96, 80)) / 10
    batches = jax.random.uniform(second, (3, 128, 96))
    got = jax.jit(jax.vmap(jax.grad(loss), in_axes=(None, 0)))(weights, batches)

    w, x = np.asarray(weights, np.float64), np.asarray(batches, np.float64)
    expected = x.swapaxes(1, 2) @ (1 - np.tanh(x @ w) ** 2)
    np.testing.assert_allclose(np.asarray(got), expected, rtol=1e-4)


def main() -> None:
    count = import_everything("jaxlib") + import_everything("jax")
    check_computation()
    print(f"{count} modules import, and a compiled gradient agrees with NumPy")


if __name__ == "__main__":
    main()
