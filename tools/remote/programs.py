"""Fetches the locked programs of the cluster, and says how each is started."""

import dataclasses
import os
from pathlib import Path

from tools.fetch import cache, conda, debian, pypi

# BuildGrid runs on this Python, whichever one the build uses.
_PYTHON = "3.12"


@dataclasses.dataclass(frozen=True)
class Programs:
    """Where the programs lie in the cache."""

    python: Path
    buildgrid_path: tuple[Path, ...]
    bytecode: Path
    postgresql_prefix: Path
    buildbox_root: Path

    def postgresql(self, name: str) -> list[str]:
        # PostgreSQL refuses root. In a new user namespace root is called nobody, and
        # still owns its files: a real change of user could not read root's cache.
        disguise = ["unshare", "--user"] if os.geteuid() == 0 else []
        return [*disguise, str(self.postgresql_prefix / "bin" / name)]

    def buildbox(self, name: str) -> list[str]:
        """Sid's programs need sid's C library, so they start through its loader."""
        libraries = self.buildbox_root / "usr/lib/x86_64-linux-gnu"
        return [
            str(libraries / "ld-linux-x86-64.so.2"),
            "--library-path",
            str(libraries),
            str(self.buildbox_root / f"usr/bin/buildbox-{name}"),
        ]


def fetch(checkout: Path) -> Programs:
    locks = checkout / "third_party"
    wheels = pypi.read_group(locks / f"buildgrid/lock_{_PYTHON}.json", "buildgrid")
    return Programs(
        python=conda.prefix(locks / f"python/lock_{_PYTHON}.json") / "bin/python3",
        buildgrid_path=tuple(f / "site" for f in pypi.unpacked(wheels, _PYTHON)),
        bytecode=cache.entry("bytecode", "buildgrid", wheels),
        postgresql_prefix=conda.prefix(locks / "postgresql/lock.json"),
        buildbox_root=debian.unpacked(locks / "buildbox/lock.json"),
    )
