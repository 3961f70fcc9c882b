"""The version of `jaxlib`: the API level, then the count of our own releases."""

__version__ = "0.4.27.1"
