"""Times Bazel commands in a new clone with an empty HOME, with their memory and disk use.

    python3 benchmarks/cold_build.py "run //wheels:release" "test //tests/..."

The commands run in order, on the committed tree. The clone and the home folder have
spaces in their names.
"""

import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def _memory(home: Path) -> int:
    """The proportional set size, in bytes, of all processes that work under `home`."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            if (process / "cwd").readlink().is_relative_to(home):
                rollup = (process / "smaps_rollup").read_text()
                total += 1024 * int(rollup.split("\nPss:")[1].split()[0])
    return total


def _measure(command: str, clone: Path, variables: dict[str, str]) -> str:
    home, peak, start = clone.parent, 0, time.monotonic()
    arguments = [str(clone / "tools/bazel"), *shlex.split(command)]
    with subprocess.Popen(
        arguments, cwd=clone, env=variables, stdout=sys.stderr
    ) as bazel:
        while bazel.returncode is None:
            try:
                bazel.wait(timeout=1)
            except subprocess.TimeoutExpired:
                peak = max(peak, _memory(home))
    seconds, peak = time.monotonic() - start, max(peak, _memory(home))
    if bazel.returncode:
        sys.exit(f"`{command}` failed with status {bazel.returncode}")
    disk = 1024 * int(subprocess.check_output(["du", "-sk", home]).split()[0])
    return f"{seconds:7.1f} s {peak / 1e9:5.2f} GB memory {disk / 1e9:5.2f} GB disk  {command}"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(prefix="empty home ") as home:
        clone = Path(home, "new clone")
        subprocess.run(
            ["git", "clone", "-q", Path(__file__).resolve().parents[1], clone],
            check=True,
        )
        variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("XDG_", "JAXFORGE_CACHE"))
        } | {"HOME": home}
        try:
            rows = [_measure(command, clone, variables) for command in sys.argv[1:]]
        finally:
            subprocess.run(
                [clone / "tools/bazel", "clean", "--expunge"], cwd=clone, env=variables
            )
    print(*rows, sep="\n")


if __name__ == "__main__":
    main()
