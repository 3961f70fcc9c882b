"""Importing this refuses any jaxlib but the one that was released with this jax.

Every other module here imports it first, so the refusal comes before any native code
loads.
"""

import jax.version
import jaxlib.version


def check(jax_version: str, jaxlib_version: str) -> None:
    if jaxlib_version != jax_version:
        raise RuntimeError(
            f"jax {jax_version} works only with jaxlib {jax_version}, but the "
            f"installed jaxlib is {jaxlib_version}. Install the two wheels of one "
            "release together: pip install --force-reinstall --find-links DIR -c "
            "DIR/constraints.txt jax jaxlib"
        )


check(jax.version.__version__, jaxlib.version.__version__)
