import inspection
import numpy as np
import regression

import jax

INPUTS = jax.random.normal(jax.random.PRNGKey(0), (64, 3))
WEIGHTS = jax.numpy.array([2.0, -1.0, 0.5])


def test_fit_recovers_the_weights() -> None:
    np.testing.assert_allclose(
        regression.fit(INPUTS, INPUTS @ WEIGHTS), WEIGHTS, atol=1e-4
    )


def test_the_loss_has_one_product() -> None:
    program = jax.make_jaxpr(regression.loss)(WEIGHTS, INPUTS, INPUTS @ WEIGHTS)
    assert inspection.count(program, "dot_general") == 1
