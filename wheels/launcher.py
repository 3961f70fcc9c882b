"""Runs a checkout's Bazel from inside a program that `bazel run` started."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from wheels import errors

_OF_THIS_PROGRAM = ("PYTHONPATH", "PYTHONSAFEPATH", "RUNFILES_", "BUILD_WORK")


def run(
    checkout: Path,
    arguments: Sequence[str],
    variables: Mapping[str, str] | None = None,
    umask: int = -1,
) -> None:
    """Runs `tools/bazel arguments` in `checkout`, showing its progress."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_OF_THIS_PROGRAM)
    }
    done = subprocess.run(
        [checkout / "tools/bazel", *arguments],
        cwd=checkout,
        env=inherited | dict(variables or {}),
        umask=umask,
    )
    if done.returncode:
        raise errors.ReleaseError(f"`tools/bazel {' '.join(arguments)}` failed")
