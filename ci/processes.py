"""Runs a command to its end, its deadline, or the user's Ctrl-C."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from pathlib import Path
from typing import IO

# Bazel cancels its actions and finishes its event file within this time.
_GRACE_SECONDS = 20
_POLL_SECONDS = 0.2


class Interruptions:
    """Counts Ctrl-C and its kin, so that none can cut a report short."""

    def __init__(self) -> None:
        self.count = 0

    def record(self, *_: object) -> None:
        self.count += 1


@contextlib.contextmanager
def catch_interruptions() -> Generator[Interruptions]:
    caught = Interruptions()
    previous = {
        number: signal.signal(number, caught.record)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        # nohup means what it says.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield caught
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _wait(process: subprocess.Popen[bytes], give_up: Callable[[], bool]) -> bool:
    """Whether the process ended before `give_up()` came true."""
    while not give_up():
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
            return True
    return False


def _stop(process: subprocess.Popen[bytes], caught: Interruptions) -> None:
    """Asks the command's process group to stop. A second Ctrl-C ends the grace."""
    deadline = time.monotonic() + _GRACE_SECONDS
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGINT)
        _wait(process, lambda: caught.count > 1 or time.monotonic() > deadline)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(
    command: Sequence[str],
    *,
    folder: Path,
    variables: Mapping[str, str],
    output: IO[str],
    errors: IO[str],
    deadline: float,
    caught: Interruptions,
    tick: Callable[[], None],
) -> str | None:
    """Returns why the command failed, or None. `deadline` is a `time.monotonic()`."""

    def give_up() -> bool:
        tick()
        return bool(caught.count) or time.monotonic() > deadline

    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
    except OSError as error:
        return f"could not start: {error}"
    try:
        if _wait(process, give_up):
            return f"exit status {process.returncode}" if process.returncode else None
        return "interrupted" if caught.count else "timed out"
    finally:
        if process.returncode is None:
            _stop(process, caught)
