"""Shows that a cell is alive: a line redrawn on terminals, one a minute in logs."""

import os
import shutil
import sys
import time
from pathlib import Path

_QUIET_SECONDS = 60


def duration(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def tail(log: Path, lines: int) -> list[str]:
    """The last lines of a log that are not blank."""
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 14)))
        text = file.read().decode(errors="replace")
    return [line for line in text.splitlines() if line.strip()][-lines:]


class Progress:
    def __init__(self, log: Path) -> None:
        self._log = log
        self._start = self._shown = time.monotonic()
        self._redraws = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"

    def update(self) -> None:
        now = time.monotonic()
        if not self._redraws and now - self._shown < _QUIET_SECONDS:
            return
        self._shown = now
        latest = "".join(filter(str.isprintable, "".join(tail(self._log, 1))))
        line = f"  {duration(now - self._start)} {latest.strip()}"
        if self._redraws:
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\x1b[K{line[:width]}", end="", flush=True)
        else:
            print(line[:200], flush=True)

    def clear(self) -> None:
        if self._redraws:
            print("\r\x1b[K", end="", flush=True)
