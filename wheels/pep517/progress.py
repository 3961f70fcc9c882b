"""Shows a build's progress although pip and uv hide a back end's output."""

import contextlib
import re
import sys
import time
from collections.abc import Iterable

_TERMINAL = "/dev/tty"
_SECONDS_BETWEEN_LINES = 10
_PROGRESS = re.compile(r"\[[\d,]+ ?/ ?[\d,]+\] |jaxforge: |Analyzing: ")


def _to_terminal(line: str) -> None:
    if sys.stderr.isatty():
        return
    with contextlib.suppress(OSError), open(_TERMINAL, "w") as terminal:
        # The front end's spinner holds the current line.
        terminal.write(f"\r\x1b[K    {line.strip()}\n")


def warn(message: str) -> None:
    line = f"jaxforge: warning: {message}"
    print(line, file=sys.stderr, flush=True)
    _to_terminal(line)


def relay(lines: Iterable[str]) -> None:
    """Passes every line to the front end, and now and then one to the terminal."""
    due = time.monotonic()
    for line in lines:
        print(line, end="", file=sys.stderr, flush=True)
        if _PROGRESS.match(line) and time.monotonic() >= due:
            due = time.monotonic() + _SECONDS_BETWEEN_LINES
            _to_terminal(line[:72])
