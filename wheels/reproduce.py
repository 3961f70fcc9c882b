"""Proves that a release is reproducible, by cutting it twice and comparing the bytes.

The two builds share downloads and nothing else. They differ in path, time zone, locale
and umask. Arguments go to //wheels:release, such as --all-pythons.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tools import runfiles, starlark_data
from wheels import archive, checks, errors, launcher, provenance


class _Setting(NamedTuple):
    folder: str
    umask: int
    variables: dict[str, str]


_SETTINGS = [
    _Setting("a", 0o022, {"TZ": "UTC0", "LC_ALL": "C.UTF-8"}),
    _Setting("another/longer path", 0o077, {"TZ": "EAST-13", "LC_ALL": "POSIX"}),
]

# Type checks leave no trace in a wheel, and a cached output would prove nothing.
_BAZELRC = """\
common --no//tools/rules:checks
common --disk_cache= --remote_cache= --remote_executor=
"""


def _copy_sources(source: Path, copy: Path, umask: int) -> None:
    def copy_file(file: str, target: str) -> None:
        shutil.copyfile(file, target)
        os.chmod(target, (0o777 if os.access(file, os.X_OK) else 0o666) & ~umask)

    folders = starlark_data.read(source / "tools/rules/package_files.bzl", "FOLDERS")
    copy.mkdir(parents=True)
    for entry in source.iterdir():
        if entry.name in folders:
            skipped = shutil.ignore_patterns("bazel-*", "*.so", "__pycache__")
            shutil.copytree(
                entry, copy / entry.name, ignore=skipped, copy_function=copy_file
            )
        elif entry.is_file() and entry.name != ".git":
            copy_file(str(entry), str(copy / entry.name))
    if commit := provenance.find(source):
        (copy / provenance.ARCHIVE_FILE).write_text(commit.archive_text())
    with (copy / "user.bazelrc").open("a") as settings:
        settings.write("\n" + _BAZELRC)


def _cut(scratch: Path, setting: _Setting, arguments: Sequence[str]) -> Path:
    copy = scratch / setting.folder
    _copy_sources(runfiles.checkout(), copy, setting.umask)
    config = "--config=py" + checks.PYTHON.replace(".", "")
    command = ["run", config, "//wheels:release", "--", *arguments, "--out=dist"]
    try:
        launcher.run(copy, command, setting.variables, setting.umask)
    finally:
        launcher.run(copy, ["clean", "--expunge"], setting.variables)
    return copy / "dist"


def differences(first: Path, second: Path) -> Iterator[str]:
    """Yields each file that is not the same in two folders, with a wheel's members."""
    for name in sorted({*os.listdir(first), *os.listdir(second)}):
        a, b = first / name, second / name
        if not (a.exists() and b.exists()):
            yield f"{name} is in only one of the releases"
        elif a.read_bytes() != b.read_bytes():
            ours, theirs = (
                archive.read(f) if f.suffix == ".whl" else {} for f in (a, b)
            )
            members = [
                m for m in sorted({*ours, *theirs}) if ours.get(m) != theirs.get(m)
            ]
            yield " ".join([f"{name} differs", *members])


def main() -> None:
    if {"-h", "--help"} & {*sys.argv}:
        print(__doc__)
        return
    try:
        with tempfile.TemporaryDirectory(prefix="jaxforge-reproduce-") as scratch:
            first, second = (_cut(Path(scratch), s, sys.argv[1:]) for s in _SETTINGS)
            if found := list(differences(first, second)):
                raise errors.ReleaseError("\n".join(["Not reproducible:", *found]))
            print(
                f"\n{(first / 'SHA256SUMS').read_text()}Both builds gave these bytes."
            )
    except (errors.ReleaseError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
