"""Counts the test cases of a `bazel test` run, from its build events and JUnit reports."""

import collections
import json
import sys
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def _outcomes(report: Path) -> Iterator[str]:
    for case in ElementTree.parse(report).iter("testcase"):
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            yield "failed"
        else:
            yield "skipped" if "skipped" in tags else "passed"


def count(events: Path) -> collections.Counter[str]:
    total: collections.Counter[str] = collections.Counter()
    for line in events.read_text().splitlines():
        result = json.loads(line).get("testResult")
        if result is None:
            continue
        outcomes = [
            outcome
            for file in result.get("testActionOutput", [])
            if file["name"] == "test.xml"
            for outcome in _outcomes(
                Path(urllib.parse.unquote(file["uri"][len("file://") :]))
            )
        ]
        if result["status"] != "PASSED" and "failed" not in outcomes:
            outcomes.append("failed")
        total.update(outcomes)
    return total


if __name__ == "__main__":
    counts = count(Path(sys.argv[1]))
    print(f"{counts['passed']} passed, {counts['failed'] + int(sys.argv[2])} failed")
