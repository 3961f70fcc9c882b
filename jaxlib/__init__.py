"""The back end of jaxforge: its IR, compiler and runtime."""

from jaxlib.version import __version__ as __version__
