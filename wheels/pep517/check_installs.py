"""Installs this checkout from source in each documented way, and computes with it.

Each trial gets a clean environment and a real nested build. Dependencies come from the
locked wheels. The builds share a disk cache, so only the first compiles C++.
"""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from tools import environments, runfiles
from wheels import errors
from wheels.pep517 import bazel, sdist

_SOURCES = ("folder", "git", "archive")
_TRIALS = [f"{tool}-{source}" for tool in ("pip", "uv") for source in _SOURCES]


def _make_sources(scratch: Path) -> dict[str, str]:
    """Copies the tracked files three ways. Returns the requirement for each."""
    checkout = runfiles.checkout()
    stem = sdist.stem(checkout)
    archive = scratch / f"{stem}.tar.gz"
    archive.write_bytes(sdist.pack(sdist.members(checkout), stem))
    environments.run(["tar", "-xzf", archive], scratch)
    folder = (scratch / stem).rename(scratch / "folder")
    (folder / "PKG-INFO").unlink()
    repository = shutil.copytree(folder, scratch / "repository")
    git = ["git", "-c", "user.name=check", "-c", "user.email=check@example.invalid"]
    for command in ("init", "add --force .", "commit --no-gpg-sign -m Sources"):
        environments.run([*git, *command.split()], repository)
    return {"folder": ".", "git": f"git+{repository.as_uri()}", "archive": str(archive)}


def _try(
    tool: str, requirement: str, place: Path, variables: Mapping[str, str]
) -> None:
    pip, folder = runfiles.path("PIP_WHEEL"), place.parent / "folder"
    environment = environments.Environment(place, Path(sys.executable), pip)
    if tool == "pip":
        installer = [environment.python, pip / "pip"]
        install = [*installer, "install", "--no-cache-dir", "--no-compile"]
    else:
        (uv,) = (path for path in runfiles.paths("UV_PROGRAMS") if path.name == "uv")
        installer = [uv, "pip"]
        install = [*installer, "install", "--no-cache"]
        if requirement.startswith("git+"):
            # uv builds a URL with no commit, and then again once it has pinned one.
            head = ["git", "rev-parse", "HEAD"]
            commit = environments.run(head, place.parent / "repository").strip()
            requirement += f"@{commit}"
    wheels = runfiles.paths("REQUIRED_WHEELS")
    offline = ["--no-index", *(f"--find-links={wheel.parent}" for wheel in wheels)]
    variables = {**variables, "UV_PYTHON": str(environment.python)}

    before = set(folder.iterdir())
    log = environments.run([*install, "-v", *offline, requirement], folder, variables)
    if (builds := log.count("jaxforge: building jax and jaxlib")) != 1:
        raise errors.ReleaseError(f"there were {builds} builds, not one:\n{log}")
    if left := set(folder.iterdir()) - before:
        raise errors.ReleaseError(f"the build left {sorted(map(str, left))} behind")

    environments.run([*installer, "check"], place, variables)
    environment.pip("check")
    for name in ("jax", "jaxlib"):
        if not any(environment.site_packages().glob(f"{name}-*+forge*.dist-info")):
            raise errors.ReleaseError(f"our {name} distribution is not installed")
    environment.run(runfiles.path("INSTALLED_CHECK"))


def _variables(disk_cache: Path) -> dict[str, str]:
    """The user's environment: the nested fetcher needs their pip settings."""
    ours = ("PYTHON", "RUNFILES_", "BUILD_WORK", "JAX_", "XLA_", "VIRTUAL_ENV")
    kept = {name: v for name, v in os.environ.items() if not name.startswith(ours)}
    given = kept.get(bazel.OPTIONS_VARIABLE, "")
    shared = shlex.quote(f"--disk_cache={disk_cache}")
    return kept | {bazel.OPTIONS_VARIABLE: f"{shared} {given}"}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="//wheels/pep517:check_installs", description=__doc__
    )
    parser.add_argument(
        "trials", nargs="*", help=f"some of {', '.join(_TRIALS)} (default: all)"
    )
    parser.add_argument(
        "--disk-cache",
        type=runfiles.from_user,
        metavar="DIR",
        help="Bazel's disk cache for the nested builds (default: a temporary one)",
    )
    arguments = parser.parse_args()
    if unknown := [trial for trial in arguments.trials if trial not in _TRIALS]:
        parser.error(f"no trial {', '.join(unknown)}. Known: {', '.join(_TRIALS)}")

    failed = []
    with tempfile.TemporaryDirectory(prefix="jaxforge source installs ") as name:
        scratch = Path(name)
        sources = _make_sources(scratch)
        variables = _variables(arguments.disk_cache or scratch / "disk_cache")
        for trial in arguments.trials or _TRIALS:
            tool, source = trial.split("-")
            print(f"{trial}: installing", flush=True)
            start = time.monotonic()
            try:
                _try(tool, sources[source], scratch / trial, variables)
            except (errors.ReleaseError, environments.CommandError) as error:
                print(f"{trial}: FAILED. {error}", flush=True)
                failed.append(trial)
            else:
                print(
                    f"{trial}: passed in {time.monotonic() - start:.0f} s", flush=True
                )
    if failed:
        sys.exit(f"These source installs failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
