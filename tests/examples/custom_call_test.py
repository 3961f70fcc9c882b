"""The C++ custom call of examples/custom_call, against a matrix that does the same."""

import numpy as np
import pytest

import jax

try:
    from examples.custom_call import smoothing
except ImportError as error:
    if "smoothing_kernel" not in str(error):
        raise
    pytest.skip("The example's extension is not built.", allow_module_level=True)

DECAY = 0.75
X = np.random.default_rng(0).normal(size=(2, 3, 5)).astype(np.float32)
LAGS = np.arange(5)[None, :] - np.arange(5)[:, None]
WEIGHTS = np.triu((1 - DECAY) * DECAY**LAGS)


def smooth(x):
    return smoothing.smooth(x, DECAY)


@pytest.mark.parametrize(
    "function", [smooth, jax.jit(smooth), jax.vmap(smooth, in_axes=1, out_axes=1)]
)
def test_values(function):
    np.testing.assert_allclose(function(X), X @ WEIGHTS, atol=1e-6)


def test_gradient():
    gradient = jax.jit(jax.grad(lambda x: (smooth(x) * X).sum()))(X)
    np.testing.assert_allclose(gradient, X @ WEIGHTS.T, atol=1e-6)


def test_other_dtypes_never_reach_the_kernel():
    with pytest.raises(TypeError, match="float32"):
        smooth(X.astype(np.int8))
