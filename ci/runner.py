"""Runs one cell, and judges its commands."""

import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from ci import cells, commands, events, poison, processes, progress, results

_LINES_OF_A_FAILURE = 40


def log_path(out: Path, name: str) -> Path:
    return out / f"{name}.log"


def kept_folder(out: Path, name: str) -> Path:
    return out / f"{name}.files"


class _CellRun:
    def __init__(
        self,
        cell: cells.Cell,
        root: Path,
        log: IO[str],
        caught: processes.Interruptions,
    ) -> None:
        self._cell, self._root, self._log, self._caught = cell, root, log, caught
        self._deadline = time.monotonic() + 60 * cell.timeout_minutes
        self._progress = progress.Progress(Path(log.name))
        self._variables = dict(os.environ)
        self._variables.pop("BUILD_WORKING_DIRECTORY", None)

    def _execute(self, command: Sequence[str], output: IO[str]) -> str | None:
        print("$", shlex.join(command), file=self._log, flush=True)
        problem = processes.run(
            command,
            folder=self._root,
            variables=self._variables,
            output=output,
            errors=self._log,
            deadline=self._deadline,
            caught=self._caught,
            tick=self._progress.update,
        )
        self._progress.clear()
        return problem

    def _failure(self, title: str, problem: str, seconds: float) -> results.Case:
        details = "\n".join(progress.tail(Path(self._log.name), _LINES_OF_A_FAILURE))
        return results.Case("bazel", title, "failed", seconds, problem, details)

    def _command(self, bazel: str, command: commands.Command) -> list[results.Case]:
        start = time.monotonic()
        problem = self._execute([bazel, *command.arguments], self._log)
        seconds = time.monotonic() - start
        if command.events is None:
            cases = []
        else:
            cases = events.read(command.events)
            counts = results.count(cases)
            # A failed case explains Bazel's exit status, but not its being stopped.
            if counts["failed"] and problem not in ("interrupted", "timed out"):
                return cases
            if not counts["passed"]:
                problem = problem or "no test ran"
        if problem:
            return [*cases, self._failure(command.title, problem, seconds)]
        return cases or [results.Case("bazel", command.title, "passed", seconds)]

    def cases(self, folders: commands.Folders) -> list[results.Case]:
        bazel = str(self._root / "tools/bazel")
        if self._cell.bazelisk:
            with (folders.scratch / "bazelisk").open("w+") as output:
                fetch = [str(self._root / "tools/fetch/run"), "bazelisk"]
                if problem := self._execute(fetch, output):
                    return [self._failure("fetch Bazelisk", problem, 0)]
                output.seek(0)
                bazel = output.read().removesuffix("\n")
        if self._cell.poisoned:
            poison.write(folders.poison)
            path = self._variables.get("PATH", os.defpath)
            self._variables.update(poison.variables(folders.poison, path))

        cases = []
        for command in commands.plan(self._cell, folders):
            if results.count(cases)["failed"]:
                why = "an earlier command failed"
                cases.append(results.Case("bazel", command.title, "skipped", 0, why))
            else:
                cases += self._command(bazel, command)
            if command.events and (report := events.coverage_report(command.events)):
                folders.kept.mkdir(exist_ok=True)
                shutil.copyfile(report, folders.kept / "coverage.lcov")
        return cases


def run(
    cell: cells.Cell, root: Path, out: Path, caught: processes.Interruptions
) -> results.CellResult:
    """Runs `cell` in the checkout `root`, replacing its log and its files in `out`."""
    start = time.monotonic()
    kept = kept_folder(out, cell.name)
    if kept.exists():
        shutil.rmtree(kept)
    with (
        tempfile.TemporaryDirectory(prefix=f"matrix-{cell.name}-") as scratch,
        log_path(out, cell.name).open("w", encoding="utf-8") as log,
    ):
        folders = commands.Folders(Path(scratch), kept)
        cases = _CellRun(cell, root, log, caught).cases(folders)
    interrupted = bool(caught.count and results.count(cases)["failed"])
    seconds = time.monotonic() - start
    return results.CellResult(cell.name, tuple(cases), seconds, interrupted)
