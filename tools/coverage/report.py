"""Bazel's --coverage_report_generator: one LCOV file for the whole checkout.

A line's count is the number of test processes that ran it. Files that no test loaded
are there too, with zeros.
"""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from tools import runfiles
from tools.coverage import lcov, measure, summary

_LEFT_OUT = ("tests/", "third_party/")


def _rows(reports: Iterable[Path]) -> Iterator[str]:
    for report in reports:
        with report.open(encoding="utf-8") as file:
            yield from file


def combine(root: Path, reports: Iterable[Path]) -> lcov.Counts:
    """The counts of every source under `root` that has a statement."""
    measured = lcov.parse(_rows(reports))
    idle = measure.new_meter()
    counts = {
        name: measured.get(name) or measure.lines(idle, file)
        for file, name in measure.sources(root).items()
        if not name.startswith(_LEFT_OUT)
    }
    return {name: lines for name, lines in counts.items() if lines}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports_file", type=Path, required=True)
    parser.add_argument("--output_file", type=Path, required=True)
    arguments = parser.parse_args()
    reports = arguments.reports_file.read_text(encoding="utf-8").splitlines()
    counts = combine(runfiles.REPOSITORY, map(Path, reports))
    arguments.output_file.write_text(lcov.render(counts), encoding="utf-8")
    print(summary.table(counts))


if __name__ == "__main__":
    main()
