"""Reads and writes BUILD files, keeping all that a person wrote in them.

A call to one of `KINDS` is generated, unless a `# keep` line stands above it. In a
generated call, comments and the attributes that sync_build does not write are kept.
"""

import ast
import dataclasses
import json
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

_RULES = "//jaxlib:jax.bzl"
KINDS = {
    "jax_cc_library": "//tools/rules:cc.bzl",
    "jax_cc_test": "//tools/rules:cc.bzl",
    "jax_test": _RULES,
    "jax_test_library": _RULES,
    "package_files": "//tools/rules:package_files.bzl",
    "pybind_extension": _RULES,
    "pybind_library": _RULES,
    "pytype_library": _RULES,
    "pytype_strict_binary": _RULES,
    "pytype_strict_library": _RULES,
}
_SYMBOLS = KINDS | {"if_building_jaxlib": _RULES, "py_deps": _RULES}
_WRITTEN = ("name", "srcs", "hdrs", "stub", "layer", "deps", "stub_deps", "exports")
_INTERNAL = 'visibility = ["//jax:internal"],'


class BuildFileError(Exception):
    """A BUILD file cannot be read. The message names it."""


@dataclasses.dataclass
class Rule:
    """A call to write. Each attribute's value is Starlark text."""

    kind: str
    name: str
    attributes: dict[str, str]


@dataclasses.dataclass
class Edits:
    """What a person added to a generated call."""

    kind: str
    comment: str
    attributes: dict[str, str]  # Whole lines, with their comments.


@dataclasses.dataclass
class BuildFile:
    head: list[str] = dataclasses.field(default_factory=list)  # Docstring and loads.
    by_hand: list[str] = dataclasses.field(default_factory=list)
    names: set[str] = dataclasses.field(default_factory=set)  # Of hand-written targets.
    kept: dict[str, str] = dataclasses.field(default_factory=dict)  # File -> target.
    edits: dict[str, Edits] = dataclasses.field(default_factory=dict)

    def mentioned_labels(self) -> list[str]:
        edited = (t for edits in self.edits.values() for t in edits.attributes.values())
        return re.findall(r'"(//[^"]*)"', "\n".join([*self.by_hand, *edited]))


def quote(value: str | Iterable[str]) -> str:
    return json.dumps(value if isinstance(value, str) else list(value))


def _strings(call: ast.Call, *attributes: str) -> list[str]:
    values = [keyword.value for keyword in call.keywords if keyword.arg in attributes]
    nodes = [node for value in values for node in getattr(value, "elts", [value])]
    return [
        n.value
        for n in nodes
        if isinstance(n, ast.Constant) and isinstance(n.value, str)
    ]


def _edits(kind: str, call: ast.Call, comment: str, lines: Sequence[str]) -> Edits:
    attributes, start = {}, call.lineno
    for keyword in call.keywords:
        text = "\n".join(lines[start : keyword.end_lineno])
        if keyword.arg and keyword.arg not in _WRITTEN and text.strip() != _INTERNAL:
            attributes[keyword.arg] = text
        start = keyword.end_lineno or start
    return Edits(kind, comment, attributes)


def parse(text: str) -> BuildFile:
    """Splits a file, which buildifier has formatted, into generated and other parts."""
    result, lines, start = BuildFile(), text.split("\n"), 0
    for index, statement in enumerate(ast.parse(text).body):
        comment = "\n".join(lines[start : statement.lineno - 1]).strip()
        whole = "\n".join(lines[start : statement.end_lineno]).strip()
        start = statement.end_lineno or start
        match statement:
            case ast.Expr(value=ast.Constant()) if index == 0:
                result.head.append(whole + "\n")
            case ast.Expr(value=ast.Call(func=ast.Name(id="load"))):
                result.head.append(whole)
            case ast.Expr(value=ast.Call(func=ast.Name(id=kind)) as call):
                name = "".join(_strings(call, "name"))
                if kind in KINDS and not re.search(r"^# keep\b", comment, re.MULTILINE):
                    result.edits[name] = _edits(kind, call, comment, lines)
                    continue
                result.by_hand.append(whole)
                result.names.add(name)
                if kind in KINDS:
                    files = _strings(call, "srcs", "hdrs", "stub")
                    result.kept |= dict.fromkeys(files, name)
            case _:
                result.by_hand.append(whole)
    if trailing := "\n".join(lines[start:]).strip():
        result.by_hand.append(trailing)
    return result


def _call(rule: Rule, edits: Edits) -> str:
    # A person may relax a strict library.
    relaxed = (rule.kind, edits.kind) == ("pytype_strict_library", "pytype_library")
    lines = {
        name: f"{name} = {value}," for name, value in rule.attributes.items() if value
    }
    for name, text in edits.attributes.items():
        if name == "visibility" or name not in rule.attributes:
            lines[name] = text
    opening = f"{edits.kind if relaxed else rule.kind}("
    body = [edits.comment, opening, f"name = {quote(rule.name)},", *lines.values(), ")"]
    return "\n".join(body)


def render(old: BuildFile, rules: Iterable[Rule]) -> str:
    """The new text, for buildifier to format."""
    calls = [
        _call(rule, old.edits.get(rule.name, Edits(rule.kind, "", {})))
        for rule in sorted(rules, key=lambda rule: rule.name)
    ]
    body = "\n\n".join([*old.by_hand, *calls, "package_files()"])
    head = "\n".join(old.head)
    loads = [
        f"load({quote(file)}, {quote(symbol)})"
        for symbol, file in _SYMBOLS.items()
        if f"{symbol}(" in body and quote(symbol) not in head
    ]
    return "\n".join([head, *loads, "", body, ""])


def tidy(buildifier: Path, texts: Mapping[str, str], fix: bool) -> dict[str, str]:
    """Formats each package's BUILD text. With `fix`, drops and orders the loads too."""
    with tempfile.TemporaryDirectory() as scratch:
        files = {package: Path(package, "BUILD.bazel") for package in texts}
        for package, file in files.items():
            (scratch / file).parent.mkdir(parents=True, exist_ok=True)
            (scratch / file).write_text(texts[package], encoding="utf-8")
        lint = ["--lint=fix", "--warnings=load"] if fix else []
        command = [buildifier.absolute(), *lint, "--", *files.values()]
        done = subprocess.run(
            command,
            cwd=scratch,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
        )
        if done.returncode:
            raise BuildFileError(done.stderr.strip())
        return {
            p: (scratch / file).read_text(encoding="utf-8") for p, file in files.items()
        }
