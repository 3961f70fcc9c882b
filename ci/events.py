"""Reads the test cases of a Bazel command from its build events and JUnit reports."""

import json
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ci import results

_OUTCOMES: dict[str, results.Outcome] = {
    "failure": "failed",
    "error": "failed",
    "skipped": "skipped",
}


def _events(path: Path) -> Iterator[dict[str, Any]]:
    if not path.exists():
        return
    with path.open(encoding="utf-8", errors="replace") as lines:
        for line in lines:
            # A Bazel that is killed leaves half a line.
            if line.endswith("\n"):
                yield json.loads(line)


def _path(file: dict[str, Any]) -> Path:
    return Path(urllib.parse.unquote(urllib.parse.urlsplit(file.get("uri", "")).path))


def _case(label: str, element: ElementTree.Element) -> results.Case:
    name = "::".join(filter(None, [element.get("classname"), element.get("name")]))
    seconds = float(element.get("time") or 0)
    for tag, outcome in _OUTCOMES.items():
        if (child := element.find(tag)) is not None:
            message = child.get("message", "")
            return results.Case(
                label, name, outcome, seconds, message, child.text or ""
            )
    return results.Case(label, name, "passed", seconds)


def _reported(label: str, result: dict[str, Any]) -> Iterator[results.Case]:
    for file in result.get("testActionOutput", []):
        if file["name"] == "test.xml":
            for element in ElementTree.parse(_path(file)).iter("testcase"):
                yield _case(label, element)


def _shard_cases(label: str, result: dict[str, Any]) -> list[results.Case]:
    status = result.get("status", "NO_STATUS")
    try:
        cases = list(_reported(label, result))
    except (OSError, ValueError, ElementTree.ParseError) as error:
        message = f"{status}, and its report cannot be read: {error}"
        return [results.Case(label, "target", "failed", message=message)]
    # A time-out, a crash or a sanitizer can fail a target whose cases all passed.
    if status != "PASSED" and not results.count(cases)["failed"]:
        cases.append(results.Case(label, "target", "failed", message=status))
    return cases


def _unbuilt(label: str, event: dict[str, Any]) -> results.Case | None:
    """The case for a target that was skipped or failed to build, if it was or did."""
    if "completed" in event:
        if event["completed"].get("success"):
            return None
        message = event["completed"].get("failureDetail", {}).get("message", "")
        return results.Case(label, "build", "failed", 0, "failed to build", message)
    reason = event.get("aborted", {}).get("reason")
    message = event.get("aborted", {}).get("description") or reason
    if reason == "SKIPPED":
        return results.Case(label, "target", "skipped", message=message)
    if reason in ("ANALYSIS_FAILURE", "LOADING_FAILURE"):
        return results.Case(label, "build", "failed", message=message)
    return None


def read(path: Path) -> list[results.Case]:
    """Every case, cached or not, by target. Only the last of several tries counts."""
    found: dict[tuple[Any, ...], list[results.Case]] = {}
    for event in _events(path):
        ((kind, subject),) = event["id"].items()
        label = subject.get("label", "")
        if "testResult" in event:
            configuration = subject.get("configuration", {}).get("id")
            key = (label, configuration, subject.get("run"), subject.get("shard"))
            found[key] = _shard_cases(label, event["testResult"])
        elif kind in ("targetCompleted", "targetConfigured"):
            if case := _unbuilt(label, event):
                found[(label,)] = [case]
    return [case for key in sorted(found, key=str) for case in found[key]]


def coverage_report(path: Path) -> Path | None:
    """The combined LCOV file of a `bazel coverage`, if it made one."""
    for event in _events(path):
        for file in event.get("buildToolLogs", {}).get("log", []):
            if file["name"] == "coverage_report.lcov" and _path(file).is_file():
                return _path(file)
    return None
