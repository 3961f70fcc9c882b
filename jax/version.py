"""The version of `jax`: the API level, then the count of our own releases."""

__version__ = "0.4.27.1"
__version_info__ = (0, 4, 27, 1)
