"""The one source of every version. After a change, run //tools:sync_build."""

# The API level, then the count of our own releases.
JAX_VERSION = "0.4.27.1"

# The same, but for a release of jax alone, which leaves this at the jaxlib that it needs.
JAXLIB_VERSION = "0.4.27.1"

# Marks the wheels as ours. It also keeps them off PyPI, which refuses local versions.
LOCAL_VERSION = "forge"
