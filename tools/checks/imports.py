"""Finds the imports of a Python file, and the module that each one names."""

import ast
import sys
from collections.abc import Container, Iterator
from typing import NamedTuple


class Import(NamedTuple):
    """`from module import member` or, with no member, `import module`."""

    module: str
    member: str | None
    line: int

    def target(self, modules: Container[str]) -> str:
        """The module that this loads, given those that exist."""
        submodule = f"{self.module}.{self.member}"
        return submodule if self.member and submodule in modules else self.module


def _absolute(node: ast.ImportFrom, package: str) -> str:
    if not node.level:
        return node.module or ""
    parts = package.split(".")
    return ".".join(
        [*parts[: len(parts) + 1 - node.level], *filter(None, [node.module])]
    )


def _everywhere(tree: ast.AST, package: str) -> Iterator[Import]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (Import(alias.name, None, node.lineno) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = _absolute(node, package)
            yield from (Import(module, alias.name, node.lineno) for alias in node.names)


def find(tree: ast.AST, module: str, is_package: bool) -> list[Import]:
    """Every import outside the standard library, those inside functions included."""
    package = module if is_package else module.rpartition(".")[0]
    standard = sys.stdlib_module_names | {"_typeshed"}
    found = _everywhere(tree, package)
    foreign = (i for i in found if i.module.partition(".")[0] not in standard)
    return sorted(foreign, key=lambda found: found.line)
