"""Reads the targets of a checkout with `bazel query`.

Ask for patterns such as `//...:*`, and follow the edges in Python. `deps` and `rdeps`
take every branch of a `select` into the external repositories, and download them all.
"""

import json
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple


class QueryError(Exception):
    """Bazel could not load the checkout. The message holds what it said."""


class Target(NamedTuple):
    label: str
    kind: str  # A rule's class, or "source file", "generated file" or "package group".
    inputs: list[str]  # The labels that it uses.
    attributes: Mapping[str, list[str]]  # A rule's text attributes, over all branches.


def package_of(label: str) -> str:
    return label.removeprefix("//").partition(":")[0]


def path_of(label: str) -> str:
    """Where a source file of the main repository is, from the root of the checkout."""
    return label.removeprefix("//").replace(":", "/", 1).lstrip("/")


def _target(line: str) -> Target:
    message = json.loads(line)
    if rule := message.get("rule"):
        attributes = {
            attribute["name"]: [attribute["stringValue"]]
            if "stringValue" in attribute
            else attribute.get("stringListValue", [])
            for attribute in rule.get("attribute", [])
        }
        inputs = rule.get("ruleInput", []) + attributes.get("visibility", [])
        return Target(rule["name"], rule["ruleClass"], inputs, attributes)
    if file := message.get("sourceFile"):
        return Target(file["name"], "source file", file.get("packageGroup", []), {})
    if file := message.get("generatedFile"):
        return Target(file["name"], "generated file", [file["generatingRule"]], {})
    if group := message.get("packageGroup"):
        inputs = group.get("includedPackageGroup", [])
        return Target(group["name"], "package group", inputs, {})
    raise QueryError(f"bazel query gave a target of unknown type {message['type']}.")


def parse(lines: Iterable[str]) -> list[Target]:
    """The targets in the lines of `--output=streamed_jsonproto`."""
    return [_target(line) for line in lines if line.strip()]


def targets(checkout: Path, expression: str) -> list[Target]:
    done = subprocess.run(
        [checkout / "tools/bazel", "query", "--output=streamed_jsonproto", expression],
        cwd=checkout,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise QueryError(f"bazel query failed:\n{done.stderr.rstrip()}")
    return parse(done.stdout.split("\n"))
