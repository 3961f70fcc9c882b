import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import test_util

X = np.array([0.3, -1.2, 2.0], np.float32)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_true_derivatives_pass(dtype):
    def f(p, n):
        return {"y": p["x"] * p["x"] * n.astype(dtype), "n": n}

    args = ({"x": X.astype(dtype)}, jnp.int32(2))
    assert test_util.check_grads(f, args, 2, eps=1e-2) is None


@pytest.mark.parametrize("mode", ["fwd", "rev"])
def test_a_fault_is_found_at_its_order(mode):
    cos = jax.custom_jvp(jnp.cos)
    cos.defjvps(lambda t, _, x: t * jnp.sin(x))
    sin = jax.custom_jvp(jnp.sin)
    sin.defjvps(lambda t, _, x: t * cos(x))
    test_util.check_grads(sin, (X,), 1, (mode,), eps=1e-2)
    for f, order in [(cos, 1), (sin, 2)]:
        with pytest.raises(AssertionError):
            test_util.check_grads(f, (X,), order, (mode,), eps=1e-2)


def test_a_check_of_nothing_is_refused():
    with pytest.raises(ValueError, match="modes"):
        test_util.check_grads(jnp.sin, (X,), 1, ("forward",))
