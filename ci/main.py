"""Runs cells of ci/matrix.toml, and writes a summary, logs and JUnit XML."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from ci import cells, commands, poison, processes, progress, reports, results, runner
from tools import runfiles

_ROOT = runfiles.REPOSITORY
_LINES_SHOWN = 30


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ci/matrix", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        metavar="CELL_OR_TIER",
        help=f"what to run (default: presubmit). Tiers: {', '.join(cells.TIERS)}",
    )
    mode = parser.add_mutually_exclusive_group()
    for flag, meaning in {
        "--list": "describe the named cells, or all",
        "--json": "print the names of the named cells, or of all, as a JSON list",
        "--dry-run": "print the commands, and run none",
    }.items():
        mode.add_argument(flag, action="store_true", help=meaning)
    parser.add_argument(
        "--out",
        type=runfiles.from_user,
        default=_ROOT / "reports",
        metavar="DIR",
        help="the folder for reports (default: reports/ in the checkout)",
    )
    parser.add_argument(
        "--file",
        type=runfiles.from_user,
        default=_ROOT / "ci/matrix.toml",
        help="another matrix file",
    )
    return parser


def _dry_run(chosen: Sequence[cells.Cell], out: Path) -> None:
    for cell in chosen:
        folders = commands.Folders(Path("SCRATCH"), runner.kept_folder(out, cell.name))
        variables = poison.variables(folders.poison, "$PATH") if cell.poisoned else {}
        prefix = [f"{name}={value}" for name, value in variables.items()]
        prefix.append("bazelisk" if cell.bazelisk else "tools/bazel")
        print(f"# {cell.name}: {cell.description}")
        for command in commands.plan(cell, folders):
            print(*prefix, shlex.join(command.arguments))


def _write_reports(done: Sequence[results.CellResult], out: Path) -> None:
    (out / "junit.xml").write_text(reports.junit(done), encoding="utf-8")
    (out / "summary.md").write_text(reports.markdown(done), encoding="utf-8")


def _run(chosen: Sequence[cells.Cell], out: Path) -> int:
    if not out.exists():
        out.mkdir(parents=True)
        # An untracked file would make the wheels' commit read as modified.
        (out / ".gitignore").write_text("*\n")
    done = [results.CellResult(cell.name) for cell in chosen]
    with processes.catch_interruptions() as caught:
        # Before the first cell and after each, so a killed run leaves true reports.
        _write_reports(done, out)
        for index, cell in enumerate(chosen):
            if caught.count:
                break
            heading = f"[{index + 1}/{len(chosen)}] {cell.name}:"
            print(heading, cell.description, flush=True)
            result = done[index] = runner.run(cell, _ROOT, out, caught)
            _write_reports(done, out)
            if result.verdict == "failed":
                for line in progress.tail(
                    runner.log_path(out, cell.name), _LINES_SHOWN
                ):
                    print("  |", line)
            print(heading, result.verdict, "in", progress.duration(result.seconds))

        print(f"\n{reports.terminal(done)}\n\nLogs and reports are in {out}")
        print(reports.total(done), flush=True)
        if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(step_summary, "a", encoding="utf-8") as file:
                file.write(reports.markdown(done))
    if all(result.verdict == "passed" for result in done):
        return 0
    return 130 if caught.count else 1


def main() -> int:
    options = _parser().parse_intermixed_args()
    try:
        chosen = cells.load(options.file)
        if options.names or not (options.list or options.json):
            chosen = cells.select(chosen, options.names or ["presubmit"])
        if options.list:
            rows = [[c.name, " ".join(c.tiers), c.description] for c in chosen]
            print(reports.columns([["Cell", "Tiers", "Description"], *rows]))
        elif options.json:
            print(json.dumps([cell.name for cell in chosen]))
        elif options.dry_run:
            _dry_run(chosen, options.out)
        else:
            return _run(chosen, options.out)
    except (cells.MatrixError, OSError) as error:
        print(f"ci/matrix: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
