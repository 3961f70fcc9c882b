"""The version of `jax`. sync_build and the release write these values."""

__version__ = "0.4.27.1"
__version_info__ = (0, 4, 27, 1)

# The only jaxlib that this jax runs with.
jaxlib_version = "0.4.27.1"

# The commit that a released wheel was built from; empty elsewhere.
commit = ""
