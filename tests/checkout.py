"""The checkout as Bazel hands it to a test whose `data` has //:package_files."""

import os
import shutil

import pytest

from tools import runfiles

needs_bazel = pytest.mark.skipif(
    "TEST_SRCDIR" not in os.environ, reason="needs the tools that Bazel supplies"
)


def copy(destination, *paths):
    """Copies the named files and folders, or all that is source, as regular files."""
    names = paths or runfiles.path("FILE_LIST").read_text().splitlines()
    for name in names:
        source, target = runfiles.REPOSITORY / name, destination / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            shutil.copytree(source, target, dirs_exist_ok=True)
        else:
            shutil.copy(source, target)
    return destination


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
