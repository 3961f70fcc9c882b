"""Importing this refuses any jaxlib but the one that was released with this jax.

Every other module here imports it first, so the refusal comes before any native code
loads.
"""

import jax.version
import jaxlib.version


def check(needed: str, installed: str) -> None:
    if installed != needed:
        raise RuntimeError(
            f"jax {jax.version.__version__} works only with jaxlib {needed}, but the "
            f"installed jaxlib is {installed}. Install the two wheels of one "
            "release together: pip install --force-reinstall --find-links DIR -c "
            "DIR/constraints.txt jax jaxlib"
        )


check(jax.version.jaxlib_version, jaxlib.version.__version__)
