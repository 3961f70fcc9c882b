"""Virtual environments filled from wheel files alone: no index, no user settings."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path


class CommandError(Exception):
    """A command failed. The message holds what it printed."""


def clean_variables() -> dict[str, str]:
    """This process's environment, less all that steers Python, pip or JAX."""
    steering = ("PYTHON", "PIP_", "JAX_", "XLA_", "RUNFILES_", "VIRTUAL_ENV")
    kept = {name: v for name, v in os.environ.items() if not name.startswith(steering)}
    return kept | {"PIP_CONFIG_FILE": os.devnull}


def run(
    command: Sequence[str | Path],
    folder: Path,
    variables: Mapping[str, str] | None = None,
) -> str:
    """Runs `command` in `folder`, by default with clean variables. Returns its output."""
    done = subprocess.run(
        command,
        cwd=folder,
        env=clean_variables() if variables is None else variables,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        words = " ".join(map(str, command))
        raise CommandError(
            f"`{words}` failed with status {done.returncode}:\n{done.stdout}"
        )
    return done.stdout


class Environment:
    """A new virtual environment in `folder`, on the interpreter `base`."""

    def __init__(self, folder: Path, base: Path, pip_wheel: Path) -> None:
        self.folder, self._pip = folder, pip_wheel / "pip"
        self.python = folder / "bin/python"
        folder.parent.mkdir(parents=True, exist_ok=True)
        run(
            [base.resolve(), "-I", "-m", "venv", "--without-pip", folder], folder.parent
        )

    def run(self, *arguments: str | Path) -> str:
        return run([self.python, "-I", *arguments], self.folder)

    def pip(self, *arguments: str | Path) -> str:
        quiet = ["--isolated", "--disable-pip-version-check", "--no-cache-dir"]
        return self.run(self._pip, *quiet, *arguments)

    def install(self, wheels: Sequence[Path], offered: Sequence[Path] = ()) -> None:
        """Installs `wheels`, and of those `offered` the ones that they require."""
        links = [f"--find-links={wheel.absolute().as_uri()}" for wheel in offered]
        self.pip("install", "--no-index", "--no-compile", *links, *wheels)

    def site_packages(self) -> Path:
        (site,) = {
            path.resolve() for path in self.folder.glob("lib/python3*/site-packages")
        }
        return site
