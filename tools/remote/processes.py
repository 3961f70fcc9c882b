"""Background programs that can be ended together with all that they started."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class ClusterError(Exception):
    """The cluster or a check of it failed. The message is meant for the user."""


def _children(parent: int) -> Iterator[int]:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            # The name, in parentheses, may hold anything. The state and parent follow.
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == parent:
                yield int(stat.parent.name)


def _family(pid: int) -> Iterator[int]:
    """`pid` and its descendants. Each is yielded before its children are listed."""
    yield pid
    for child in _children(pid):
        yield from _family(child)


def _send(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def interrupt_on_signals() -> None:
    """Makes the first Ctrl-C, SIGTERM or SIGHUP raise KeyboardInterrupt.

    Later ones do nothing, so that they cannot cut the cleaning up short.
    """

    def interrupt(*_: object) -> NoReturn:
        for number in _STOP_SIGNALS:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in _STOP_SIGNALS:
        signal.signal(number, interrupt)


class Service:
    """A running program that writes to the file `log`, and is named after it."""

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        variables: Mapping[str, str],
        stop_signal: int | None = None,
    ) -> None:
        self.name, self._log, self._stop_signal = log.stem, log, stop_signal
        with log.open("w") as output:
            self._process = subprocess.Popen(
                command,
                cwd=log.parent,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                # Ctrl-C reaches only the owner, which stops services in order.
                start_new_session=True,
            )

    def _failure(self, what: str) -> ClusterError:
        tail = self._log.read_text(errors="replace")[-3000:]
        return ClusterError(f"{self.name} {what}. Its log ends:\n{tail}")

    def require_running(self) -> None:
        if (status := self._process.poll()) is not None:
            raise self._failure(f"ended with status {status}")

    def wait_until(self, is_ready: Callable[[], bool], seconds: float = 180) -> None:
        deadline = time.monotonic() + seconds
        while not is_ready():
            self.require_running()
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {seconds} s")
            time.sleep(0.2)

    def is_running_program(self, name: str) -> bool:
        """Whether this service or a descendant of it is the program `name`."""
        for pid in _family(self._process.pid):
            with contextlib.suppress(OSError):
                if Path(f"/proc/{pid}/comm").read_bytes().strip() == name.encode():
                    return True
        return False

    def stop(self) -> None:
        """Kills the service and its descendants, after its stop signal if it has one."""
        if self._stop_signal is not None:
            self._process.send_signal(self._stop_signal)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(10)
        if self._process.poll() is not None:
            return
        # Actions leave their process group. Frozen, none can start another unseen.
        frozen = []
        for pid in _family(self._process.pid):
            _send(pid, signal.SIGSTOP)
            frozen.append(pid)
        for pid in frozen:
            _send(pid, signal.SIGKILL)
        self._process.wait()
