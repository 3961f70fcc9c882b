"""Runs //wheels:release for a source install, and leaves nothing of Bazel behind."""

import contextlib
import itertools
import os
import shlex
import signal
import stat
import subprocess
import sys
import tempfile
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path

from wheels import errors
from wheels.pep517 import progress

OPTIONS_VARIABLE = "JAXFORGE_BAZEL_OPTIONS"
OPTIONS_SETTING = "bazel-options"


def user_options(settings: Mapping[str, str | list[str]]) -> list[str]:
    """The variable's options and then the config setting's, split as a shell would."""
    if unknown := sorted(settings.keys() - {OPTIONS_SETTING}):
        raise errors.ReleaseError(
            f"unknown config setting {', '.join(unknown)}. Known: {OPTIONS_SETTING}."
        )
    given = settings.get(OPTIONS_SETTING, [])
    texts = [os.environ.get(OPTIONS_VARIABLE, "")]
    texts += [given] if isinstance(given, str) else given
    try:
        return [word for text in texts for word in shlex.split(text)]
    except ValueError as error:
        raise errors.ReleaseError(
            f"cannot read {OPTIONS_VARIABLE} or {OPTIONS_SETTING}: {error}"
        ) from None


def _variables() -> dict[str, str]:
    """The environment without pip's build isolation, which hides pip itself."""
    isolation = ("PYTHON", "PIP_BUILD_TRACKER", "_PIP_", "_PYPROJECT_HOOKS_")
    kept = {name: v for name, v in os.environ.items() if not name.startswith(isolation)}
    # `venv/bin/pip install` may be the only pip there is, and need not be on PATH.
    path = [kept.get("PATH", os.defpath), os.path.dirname(sys.executable)]
    return kept | {"PATH": os.pathsep.join(path)}


def _ask_host(root: Path, commands: str) -> subprocess.CompletedProcess[str]:
    """Runs functions of the launcher's host.sh, so that the two never disagree."""
    return subprocess.run(
        ["bash", "-c", f"source tools/fetch/host.sh && {commands}"],
        cwd=root,
        env=_variables(),
        capture_output=True,
        text=True,
    )


def finds_pip(root: Path) -> bool:
    """Whether the launcher will find a Python with pip for its downloads."""
    return _ask_host(root, "find_host_python").returncode == 0


def cache_folder(root: Path) -> Path:
    """The user's cache. Refuses an unsupported machine."""
    done = _ask_host(
        root, 'require_supported_host && choose_cache && printf %s "$JAXFORGE_CACHE"'
    )
    if done.returncode:
        raise errors.ReleaseError(done.stderr.strip().removeprefix("jaxforge: "))
    return Path(done.stdout)


def _unlock_folders(top: str) -> None:
    """Bazel's outputs are read-only. Files keep their modes: they are hard links."""
    for parent, names, _ in os.walk(top):
        for folder in (Path(parent, name) for name in names):
            if not folder.is_symlink():
                folder.chmod(stat.S_IRWXU)


@contextlib.contextmanager
def _scratch(parent: Path) -> Generator[Path, None, None]:
    """A folder that is removed afterwards, even if this process is told to end."""
    parent.mkdir(parents=True, exist_ok=True)
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            try:
                yield Path(folder)
            finally:
                # Removal takes seconds, and must not be cut short.
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                _unlock_folders(folder)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _run(command: Sequence[str | Path], root: Path, title: str) -> int:
    with subprocess.Popen(
        command,
        cwd=root,
        env=_variables(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        try:
            progress.relay(itertools.chain([f"{title}\n"], process.stdout or []))
            return process.wait()
        finally:
            process.terminate()
            process.wait()


@contextlib.contextmanager
def _private_bazel(root: Path, base: Path) -> Generator[list[str], None, None]:
    """Yields the command for a server of our own, which is shut down afterwards.

    `--batch` would need no shutdown, but its `run` crashes when the user's environment
    has a variable that the target sets too.
    """
    launcher = [
        # A front end's unpacking may have dropped the launcher's executable bit.
        *("bash", str(root / "tools/bazel"), f"--output_base={base}"),
        # The server ends by itself if this process is killed outright.
        "--max_idle_secs=60",
        # It lives for one build, too short for the JVM's optimising compiler to pay.
        "--host_jvm_args=-XX:TieredStopAtLevel=1",
    ]
    try:
        yield launcher
    finally:
        if base.exists():
            shutdown = [*launcher, "shutdown"]
            subprocess.run(shutdown, cwd=root, env=_variables(), capture_output=True)


@contextlib.contextmanager
def release(
    root: Path, cache: Path, python: str, options: Sequence[str]
) -> Generator[Path, None, None]:
    """Yields a temporary folder with the checked wheels for Python version `python`."""
    # Beside the downloads, so that Bazel gets links to the toolchains, not copies.
    with _scratch(cache / "source_builds") as scratch:
        with _private_bazel(root, scratch / "base") as launcher:
            command = [
                *(*launcher, "run", "--experimental_convenience_symlinks=ignore"),
                *("--no//tools/rules:checks", "--color=no", "--curses=no", *options),
                f"--config=py{python.replace('.', '')}",
                *("//wheels:release", "--", "--out", scratch / "wheels"),
            ]
            title = f"jaxforge: building jax and jaxlib for Python {python} with Bazel"
            status = _run(command, root, title)
        if status:
            raise errors.ReleaseError(
                f"the build failed with status {status}. Its output is above."
            )
        yield scratch / "wheels"
