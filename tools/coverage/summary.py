"""Prints the line coverage of the last `bazel coverage`, by folder or by file."""

import argparse
import collections
import os
import sys

from tools import runfiles
from tools.coverage import lcov

_REPORT = "bazel-out/_coverage/_coverage_report.dat"


def table(counts: lcov.Counts, by_file: bool = False) -> str:
    """A row for each folder, without the folders below it, and then the total."""
    ran, found = collections.Counter[str](), collections.Counter[str]()
    for path, lines in counts.items():
        name = path if by_file else os.path.dirname(path) or "."
        ran[name] += lcov.covered(lines)
        found[name] += len(lines)
    rows = [(name, ran[name], found[name]) for name in sorted(found)]
    rows.append(("Total", ran.total(), found.total()))
    width = max(len("Python in"), *(len(name) for name, _, _ in rows))
    text = [f"{'Python in':<{width}}  {'Lines':>7}  {'Run':>7}  {'Share':>6}"]
    for name, hit, total in rows:
        share = f"{hit / total:.1%}" if total else "-"
        text.append(f"{name:<{width}}  {total:>7}  {hit:>7}  {share:>6}")
    return "\n".join(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", action="store_true", help="a row for each file")
    arguments = parser.parse_args()
    report = runfiles.checkout() / _REPORT
    if not report.is_file():
        sys.exit(f"There is no {_REPORT}. Run `tools/bazel coverage //tests/...`.")
    with report.open(encoding="utf-8") as file:
        print(table(lcov.parse(file), arguments.files))


if __name__ == "__main__":
    main()
