"""Solves conda-forge specifications into locks that name files, never hosts."""

import asyncio
from collections.abc import Sequence

import rattler

from tools.fetch import cache, conda_installer

# The oldest machine that must be able to run the tools.
_HOST = {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}


def solve(specs: Sequence[str]) -> list[conda_installer.Package]:
    host = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(v), rattler.BuildString("0")
        )
        for name, v in _HOST.items()
    ]
    gateway = rattler.Gateway(
        cache_dir=cache.root() / "repodata", client=conda_installer.client()
    )
    records = asyncio.run(
        rattler.solve(
            [conda_installer.channel()],
            specs,
            gateway=gateway,
            platforms=["linux-64", "noarch"],
            virtual_packages=host,
        )
    )
    packages = []
    for record in sorted(records, key=lambda record: record.name.normalized):
        if record.sha256 is None or record.size is None:
            raise cache.FetchError(
                f"conda-forge lists no checksum for {record.file_name}"
            )
        packages.append(
            conda_installer.Package(
                name=record.name.normalized,
                version=str(record.version),
                build=str(record.build),
                subdir=record.subdir,
                file=record.file_name,
                sha256=record.sha256.hex(),
                size=record.size,
            )
        )
    return packages
