"""The results of a run as a table for terminals, as Markdown and as JUnit XML."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from ci import progress, results

_FAILURES_LISTED = 20
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _rows(cells: Sequence[results.CellResult]) -> list[list[str]]:
    rows = [["Cell", "Result", "Passed", "Failed", "Skipped", "Time"]]
    for cell in cells:
        counts = results.count(cell.cases)
        numbers = map(str, (counts["passed"], counts["failed"], counts["skipped"]))
        rows.append(
            [cell.name, cell.verdict, *numbers, progress.duration(cell.seconds)]
        )
    return rows


def _failures(cells: Sequence[results.CellResult]) -> list[str]:
    lines = []
    for cell in cells:
        failed = [case for case in cell.cases if case.outcome == "failed"]
        for case in failed[:_FAILURES_LISTED]:
            reason = case.message.partition("\n")[0][:200]
            line = f"{cell.name}: {case.group} {case.name}: {reason}"
            lines.append(" ".join(line.split()))
        if len(failed) > _FAILURES_LISTED:
            lines.append(f"{cell.name}: and {len(failed) - _FAILURES_LISTED} more")
    return lines


def total(cells: Sequence[results.CellResult]) -> str:
    counts = results.count(case for cell in cells for case in cell.cases)
    return f"{counts['passed']} passed, {counts['failed']} failed"


def terminal(cells: Sequence[results.CellResult]) -> str:
    parts = [columns(_rows(cells)), "\n".join(_failures(cells))]
    return "\n\n".join(filter(None, parts))


def markdown(cells: Sequence[results.CellResult]) -> str:
    header, *rows = _rows(cells)
    rule = ["---"] * 2 + ["--:"] * 4
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
    # An indented block shows a test's message as text, whatever it holds.
    failures = "\n".join(f"    {line}" for line in _failures(cells))
    return "\n\n".join(filter(None, [table, failures, total(cells)])) + "\n"


def _totals(cases: Sequence[results.Case], seconds: float) -> dict[str, str]:
    counts = results.count(cases)
    return {
        "tests": str(len(cases)),
        "failures": str(counts["failed"]),
        "errors": "0",
        "skipped": str(counts["skipped"]),
        "time": f"{seconds:.3f}",
    }


def _cases(cell: results.CellResult) -> Sequence[results.Case]:
    return cell.cases or [results.Case("cell", cell.name, "skipped", 0, "not run")]


def junit(cells: Sequence[results.CellResult]) -> str:
    """One suite for each cell."""
    everything = [case for cell in cells for case in _cases(cell)]
    seconds = sum(cell.seconds for cell in cells)
    root = ElementTree.Element("testsuites", _totals(everything, seconds))
    for cell in cells:
        attributes = {"name": cell.name} | _totals(_cases(cell), cell.seconds)
        suite = ElementTree.SubElement(root, "testsuite", attributes)
        for case in _cases(cell):
            element = ElementTree.SubElement(
                suite,
                "testcase",
                classname=f"{cell.name} {case.group}",
                name=case.name,
                time=f"{case.seconds:.3f}",
            )
            if case.outcome != "passed":
                tag = "failure" if case.outcome == "failed" else "skipped"
                reason = ElementTree.SubElement(element, tag, message=case.message)
                reason.text = case.details
    ElementTree.indent(root)
    return _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode")) + "\n"
