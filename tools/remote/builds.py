"""Runs Bazel in a checkout, and reads from its events where the actions ran."""

import collections
import contextlib
import dataclasses
import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path

from tools import environments
from tools.fetch import cache
from tools.remote import processes

REMOTE = "remote"
CACHE_HIT = "remote cache hit"


@dataclasses.dataclass(frozen=True)
class Report:
    """What one invocation did."""

    # How many actions each runner took, such as REMOTE, CACHE_HIT or "linux-sandbox".
    runners: collections.Counter[str]
    passed_tests: frozenset[str]


def read_events(lines: Iterable[str]) -> Report:
    """Summarises the file that `--build_event_json_file` writes."""
    runners: collections.Counter[str] = collections.Counter()
    passed = set()
    for event in map(json.loads, lines):
        summary = event.get("buildMetrics", {}).get("actionSummary", {})
        for runner in summary.get("runnerCount", []):
            # Internal actions, such as writing a link, run no command.
            if runner["name"] not in ("total", "internal"):
                runners[runner["name"]] += runner.get("count", 0)
        if event.get("testSummary", {}).get("overallStatus") == "PASSED":
            passed.add(event["id"]["testSummary"]["label"])
    return Report(runners, frozenset(passed))


class Checkout:
    """A source tree, and the Bazel that it starts with the options `startup`."""

    def __init__(self, root: Path, scratch: Path, startup: Sequence[str] = ()) -> None:
        self.root, self._events = root, scratch / "events.json"
        self._bazel = [str(root / "tools/bazel"), *startup]

    def run(
        self, arguments: Sequence[str], meanwhile: Callable[[], None] = lambda: None
    ) -> Report:
        """Runs Bazel to success, calling `meanwhile` twice a second."""
        command = [*self._bazel, *arguments, f"--build_event_json_file={self._events}"]
        variables = environments.clean_variables()
        # The fetcher downloads with the user's own pip settings.
        del variables["PIP_CONFIG_FILE"]
        variables |= {k: v for k, v in os.environ.items() if k.startswith("PIP_")}
        with subprocess.Popen(command, cwd=self.root, env=variables) as bazel:
            try:
                while bazel.poll() is None:
                    meanwhile()
                    time.sleep(0.5)
            finally:
                bazel.terminate()
        if bazel.returncode:
            raise processes.ClusterError(f"`{' '.join(command)}` failed")
        return read_events(self._events.read_text().splitlines())

    def digests(self, folders: Iterable[str]) -> dict[str, str]:
        """The SHA-256 of each wheel in those output folders, by file name."""
        return {
            wheel.name: cache.sha256(wheel)
            for folder in folders
            for wheel in (self.root / "bazel-bin" / folder).glob("*.whl")
        }

    def expunge(self) -> None:
        subprocess.run([*self._bazel, "clean", "--expunge"], cwd=self.root)


@contextlib.contextmanager
def fresh_copy(source: Path, folder: Path) -> Generator[Checkout, None, None]:
    """A copy of the working tree, with no earlier outputs and no personal settings."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    root = folder / "checkout"
    for name in environments.run(listing, source).split("\0"):
        if (source / name).is_file():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / name, root / name)
    startup = [f"--output_base={folder / 'output'}", "--nohome_rc", "--nosystem_rc"]
    checkout = Checkout(root, folder, startup)
    try:
        yield checkout
    finally:
        checkout.expunge()
