import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree


def test_round_trip_of_mixed_dtypes():
    tree = {"a": np.eye(2, dtype="int32"), "b": (np.complex64(2j), np.float32(3))}
    flat, unravel = ravel_pytree(tree)
    assert flat.tolist() == [1, 0, 0, 1, 2j, 3]
    for found, wanted in zip(*map(jax.tree.leaves, (unravel(flat), tree))):
        np.testing.assert_array_equal(found, wanted, strict=True)
    assert unravel == ravel_pytree(tree)[1]
    with pytest.raises(TypeError, match="dtype"):
        unravel(flat.real)
    with pytest.raises(ValueError, match="size 6"):
        unravel(flat[1:])


def test_one_dtype_takes_any_vector_and_differentiates():
    flat, unravel = ravel_pytree([jnp.ones(2), jnp.ones(())])
    assert unravel(jnp.arange(3, dtype="int8"))[1].dtype == np.int8
    assert jax.grad(lambda x: 2 * unravel(x)[1])(flat).tolist() == [0, 0, 2]


def test_no_leaves():
    flat, unravel = ravel_pytree({"a": None})
    assert flat.shape == (0,) and unravel(flat) == {"a": None}
