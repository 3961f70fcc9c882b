"""Installs a locked set of conda-forge packages into the cache."""

import json
import sys
from pathlib import Path

from tools.fetch import cache, pypi

_BOOTSTRAP_LOCK = Path(__file__).parents[2] / "third_party/pypi/lock_3.12.json"


def make_rattler_importable() -> None:
    """Puts py-rattler on the path. Its one wheel serves every supported Python."""
    wheels = pypi.read_group(_BOOTSTRAP_LOCK, "bootstrap")
    (folder,) = pypi.unpacked([w for w in wheels if w["name"] == "py-rattler"], "3.12")
    sys.path.append(str(folder / "site"))


def prefix(lock: Path) -> Path:
    """Returns the folder that holds the packages of `lock`, installing them if need be."""
    packages = json.loads(lock.read_text())
    name = lock.parent.name

    def fill(folder: Path) -> None:
        make_rattler_importable()
        # Importable only now, and needed only on a cold cache.
        from tools.fetch import conda_installer

        conda_installer.install(name, packages, folder)

    return cache.ensure(cache.entry("conda", name, packages), fill)
