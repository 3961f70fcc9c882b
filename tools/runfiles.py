"""Finds what Bazel hands to a program: its data files, and the user's folders."""

import os
import sys
from pathlib import Path

# This file is tools/runfiles.py in its repository's folder of the runfiles tree.
REPOSITORY = Path(__file__).absolute().parents[1]


def paths(variable: str) -> list[Path]:
    """The files in a variable that the target's `env` sets with `$(rlocationpaths ...)`."""
    if variable not in os.environ:
        raise LookupError(f"{variable} is not set: run this through tools/bazel")
    return [REPOSITORY.parent / name for name in os.environ[variable].split()]


def path(variable: str) -> Path:
    (only,) = paths(variable)
    return only


def import_path() -> dict[str, str]:
    """The variable that gives a child Python this one's packages.

    Older rules_python launchers export it, and newer ones only change `sys.path`.
    """
    return {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}


def checkout() -> Path:
    """The source tree of a `bazel run`."""
    return Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])


def from_user(argument: str) -> Path:
    """A path as the user meant it: `bazel run` starts programs in another folder."""
    return Path(
        os.environ.get("BUILD_WORKING_DIRECTORY", "."), os.path.expanduser(argument)
    ).absolute()
