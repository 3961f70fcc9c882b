import os
import pathlib
import sys
import unittest

import numpy as np

import jax
import jax.numpy as jnp


class GradientTest(unittest.TestCase):
    def test_gradient(self) -> None:
        x = np.linspace(0, 1, 5, dtype=np.float32)
        np.testing.assert_allclose(
            jax.jit(jax.vmap(jax.grad(jnp.sin)))(x), np.cos(x), 1e-6
        )

    def test_the_only_numpy_on_the_path_is_ours(self) -> None:
        folders = (pathlib.Path(entry, "numpy/__init__.py") for entry in sys.path)
        found = {file.resolve() for file in folders if file.exists()}
        self.assertEqual(found, {pathlib.Path(np.__file__).resolve()})
        self.assertIn("our_python", np.__file__)
        self.assertTrue(
            os.path.realpath(np.__file__).startswith(os.path.realpath(sys.prefix))
        )


if __name__ == "__main__":
    unittest.main()
