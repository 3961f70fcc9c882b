"""The source archive. Its bytes depend on the sources and their commit alone."""

import dataclasses
import fnmatch
import gzip
import io
import os
import stat
import subprocess
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from tools import starlark_data
from wheels import errors, provenance

# 1980-01-02: after the earliest date of a zip file, in every time zone.
_MODIFIED = 315619200
_NOT_SOURCES = (
    *("__pycache__", ".*_cache", ".git", "bazel-*", "user.bazelrc"),
    *("*.pyc", "*.so", "*.tar.gz", "*.whl"),
)
# Only a build knows these. Unless told so, uv concludes that jax requires nothing.
_DYNAMIC = (
    *("Classifier", "Description", "Description-Content-Type", "License-Expression"),
    *("License-File", "Provides-Extra", "Requires-Dist", "Requires-Python", "Summary"),
)


@dataclasses.dataclass(frozen=True)
class Member:
    content: bytes
    executable: bool = False


def _git(root: Path, *arguments: str) -> bytes:
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True)
    if done.returncode:
        raise errors.ReleaseError(
            f"git failed in {root}: {done.stderr.decode(errors='replace').strip()}"
        )
    return done.stdout


def _walk(folder: Path, only: list[str] | None = None) -> Iterator[Path]:
    for path in folder.iterdir():
        if any(fnmatch.fnmatchcase(path.name, pattern) for pattern in _NOT_SOURCES):
            continue
        if path.is_symlink() or not path.is_dir():
            yield path
        elif only is None or path.name in only:
            yield from _walk(path)


def _files(root: Path) -> list[Path]:
    if (root / ".git").exists():
        names = _git(root, "ls-files", "-z").split(b"\0")
        return [root / os.fsdecode(name) for name in names if name]
    folders = starlark_data.read(root / "tools/rules/package_files.bzl", "FOLDERS")
    return list(_walk(root, [*folders, ".ci", ".github"]))


def _version(root: Path) -> str:
    table = root / "wheels/version.bzl"
    names = ("JAX_VERSION", "LOCAL_VERSION")
    return "+".join(starlark_data.read(table, name) for name in names)


def stem(root: Path) -> str:
    """The archive's name without its suffix, which is also its top folder."""
    return f"jax-{_version(root)}"


def members(root: Path) -> dict[str, Member]:
    """The files that git tracks or, without git, those of the project's folders."""
    found = {}
    for path in _files(root):
        name = path.relative_to(root).as_posix()
        if path.is_symlink():
            raise errors.ReleaseError(f"a source archive cannot hold the link {name}")
        if path.is_file():
            executable = bool(path.stat().st_mode & stat.S_IXUSR)
            found[name] = Member(path.read_bytes(), executable)
    if commit := provenance.find(root):
        found[provenance.ARCHIVE_FILE] = Member(commit.archive_text().encode())
    headers = ["Metadata-Version: 2.4", "Name: jax", f"Version: {_version(root)}"]
    headers += [f"Dynamic: {field}" for field in _DYNAMIC]
    found["PKG-INFO"] = Member("".join(f"{line}\n" for line in headers).encode())
    return found


def pack(files: Mapping[str, Member], top: str) -> bytes:
    """A .tar.gz of `files` under the folder `top`, with no trace of who made it when."""
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as tar,
    ):
        for name, member in sorted(files.items()):
            header = tarfile.TarInfo(f"{top}/{name}")
            header.size, header.mtime = len(member.content), _MODIFIED
            header.mode = 0o755 if member.executable else 0o644
            tar.addfile(header, io.BytesIO(member.content))
    return buffer.getvalue()
