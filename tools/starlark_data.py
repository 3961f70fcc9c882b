"""Reads the literal constants of a `.bzl` file, so that Bazel and Python share tables."""

import ast
from pathlib import Path
from typing import Any


def read(path: Path, name: str) -> Any:
    """The value of the top-level assignment `name = <literal>`. Nothing is executed."""
    for statement in ast.parse(path.read_text(), str(path)).body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=found)]) if found == name:
                return ast.literal_eval(statement.value)
    raise LookupError(f"{path} does not define {name}")
