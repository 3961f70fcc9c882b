"""The default dtypes that tests expect, in the mode that they were started in.

They come from the environment and not from `jax.config`, so that a product that ignores
JAX_ENABLE_X64, or a test that leaves the option changed, makes tests fail.
"""

import os

X64 = os.environ.get("JAX_ENABLE_X64", "0").lower() in ("1", "true")

INT = "int64" if X64 else "int32"
UINT = "uint64" if X64 else "uint32"
FLOAT = "float64" if X64 else "float32"
COMPLEX = "complex128" if X64 else "complex64"
