"""Tells whether wheels can be built for a Python. Old Pythons load this too."""

import platform
import re
import sys
import sysconfig
from pathlib import Path

from wheels import errors


def running() -> str:
    """This interpreter's version, such as `3.12`, `3.14t` or `3.11 (PyPy)`."""
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        version += "t"
    kind = platform.python_implementation()
    return version if kind == "CPython" else f"{version} ({kind})"


def require_supported(root: Path, version: str) -> None:
    """Refuses a version for which the tree's .bazelrc has no `--config`."""
    settings = (root / ".bazelrc").read_text(encoding="utf-8")
    supported = re.findall(r"^common:py\d+ .*:version=([\d.]+)", settings, re.MULTILINE)
    if version not in supported:
        raise errors.ReleaseError(
            f"cannot build for Python {version}. "
            f"Supported: CPython {', '.join(supported)}."
        )
