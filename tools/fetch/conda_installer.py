"""Downloads, verifies and links conda-forge packages with rattler."""

import asyncio
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

import rattler
from rattler import package_streaming

from tools.fetch import cache

_PARALLEL_DOWNLOADS = 6


class Package(TypedDict):
    """One entry of a lock."""

    name: str
    version: str
    build: str
    subdir: str
    file: str
    sha256: str
    size: int


def channel() -> rattler.Channel:
    """conda-forge, at the user's mirror if `CONDA_CHANNEL_ALIAS` names one."""
    if alias := os.environ.get("CONDA_CHANNEL_ALIAS"):
        return rattler.Channel(f"{alias.rstrip('/')}/conda-forge")
    return rattler.Channel("conda-forge")


def client() -> rattler.Client:
    """A client with the mirrors, proxies and credentials of the user's rattler settings."""
    return rattler.Client.from_config(
        rattler.Config.load_from_default_locations("rattler")
    )


def _record(package: Package, archive: Path) -> rattler.RepoDataRecord:
    record = rattler.PackageRecord(
        name=package["name"],
        version=package["version"],
        build=rattler.BuildString(package["build"]),
        build_number=0,
        subdir=package["subdir"],
        noarch="generic" if package["subdir"] == "noarch" else None,
    )
    return rattler.RepoDataRecord(
        record, archive.name, archive.as_uri(), archive.parent.as_uri()
    )


async def _download(title: str, packages: Sequence[Package], folder: Path) -> None:
    base, session = channel().base_url.rstrip("/"), client()
    slots = asyncio.Semaphore(_PARALLEL_DOWNLOADS)
    total, done = sum(package["size"] for package in packages), 0
    cache.say(f"downloading {title}: {len(packages)} packages, {total / 1e6:.0f} MB")

    async def fetch(package: Package) -> None:
        nonlocal done
        url = f"{base}/{package['subdir']}/{package['file']}"
        archive = folder / package["file"]
        async with slots:
            try:
                await package_streaming.download_to_path(session, url, archive)
            except Exception as error:
                raise cache.FetchError(
                    f"could not download {package['file']} from conda-forge: {error}"
                ) from error
        cache.verify(archive, package["sha256"])
        before, done = done, done + package["size"]
        if 4 * before // total < 4 * done // total:
            cache.say(f"  {title}: {done / total:.0%}")

    # Every download ends before a failure is raised, so none outlives the event loop.
    for outcome in await asyncio.gather(*map(fetch, packages), return_exceptions=True):
        if outcome is not None:
            raise outcome


def install(title: str, packages: Sequence[Package], prefix: Path) -> None:
    """Fills `prefix` with exactly `packages`."""

    async def run(scratch: Path) -> None:
        await _download(title, packages, scratch)
        cache.say(f"unpacking {title}")
        await rattler.install(
            [_record(package, scratch / package["file"]) for package in packages],
            target_prefix=prefix,
            cache_dir=scratch / "unpacked",
            execute_link_scripts=False,
            show_progress=False,
        )

    # Inside the prefix, so that what a killed run leaves is cleared with it.
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        asyncio.run(run(Path(scratch)))
