"""The user's cache folder, whose entries are either complete or rebuilt.

    folder = cache.ensure(cache.entry("conda", "gcc", lock), fill)

`fill` runs at most once at a time for an entry, across processes. If it fails or is
killed, the next caller starts again from an empty folder.
"""

import contextlib
import fcntl
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

COMPLETE = ".complete"


class FetchError(Exception):
    """Something could not be fetched. The message is meant for the user."""


def say(message: str) -> None:
    print(f"jaxforge: {message}", file=sys.stderr, flush=True)


def root() -> Path:
    """The cache folder, which `host.sh` chooses and exports."""
    folder = os.environ.get("JAXFORGE_CACHE")
    if not folder:
        raise FetchError("JAXFORGE_CACHE is not set. Start Bazel through tools/bazel.")
    return Path(folder)


def entry(kind: str, name: str, contents: object) -> Path:
    """The folder for the entry that the JSON value `contents` describes."""
    key = hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()
    return root() / kind / f"{name}-{key[:16]}"


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with folder.with_name(folder.name + ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another process to finish {folder.name}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def ensure(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Returns `folder`, calling `fill(folder)` first unless it is complete."""
    if (folder / COMPLETE).exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _locked(folder):
        if not (folder / COMPLETE).exists():
            # Conda packages record their final path, so the folder is filled in place.
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir()
            fill(folder)
            (folder / COMPLETE).touch()
    return folder


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def verify(path: Path, expected: str) -> None:
    """Refuses and removes a download that is not the locked file."""
    actual = sha256(path)
    if actual != expected:
        path.unlink()
        raise FetchError(
            f"refusing {path.name}: its SHA-256 is {actual}, but the lock says "
            f"{expected}. The download or the mirror is damaged; try again."
        )


def link_tree(source: Path, destination: Path) -> None:
    """Copies a cache entry, sharing its bytes where the file system allows."""

    def link(file: str, copy: str) -> None:
        try:
            os.link(file, copy)
        except OSError:
            shutil.copy2(file, copy)

    shutil.copytree(
        source, destination, symlinks=True, copy_function=link, dirs_exist_ok=True
    )
