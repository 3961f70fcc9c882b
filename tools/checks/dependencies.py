"""Checks that a target's `deps` are exactly what its sources import."""

import ast
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tools.checks import imports, layers


class Target(NamedTuple):
    label: str
    layer: str
    sources: Mapping[str, str]  # The module in each file.
    deps: Mapping[str, Sequence[str]]  # The modules that each dependency offers.
    owners: Mapping[str, str]  # The target of each module anywhere below this one.
    generated_build_file: bool


def _offered(module: str, modules: Container[str]) -> bool:
    return module in modules or module.partition(".")[0] + ".*" in modules


def _cure(target: Target, edit: str) -> str:
    if target.generated_build_file:
        return f"Run `tools/bazel run //tools:sync_build`, or {edit}."
    return edit[0].upper() + edit[1:] + "."


def _undeclared(target: Target, found: imports.Import, module: str) -> str:
    owner = target.owners.get(module) or target.owners.get(
        module.partition(".")[0] + ".*"
    )
    if owner:
        cure = _cure(target, f"add {owner} to the deps of {target.label}")
        return f"imports {module}, which is only a transitive dependency. {cure}"
    cure = _cure(target, f"add its target to the deps of {target.label}")
    what = f"{found.member} from {module}" if found.member else module
    return f"imports {what}, which no dependency provides. {cure}"


def faults(target: Target, table: layers.Layers) -> Iterator[str]:
    """Yields a message for each import against the layers, and each wrong dependency."""
    unused = dict(target.deps)
    own = set(target.sources.values())
    for path, name in target.sources.items():
        try:
            tree = ast.parse(Path(path).read_bytes(), path)
        except SyntaxError as error:
            yield f"{path}:{error.lineno}: {error.msg}"
            return
        for found in imports.find(tree, name, Path(path).stem == "__init__"):
            module = found.target(target.owners)
            providers = [d for d, has in target.deps.items() if _offered(module, has)]
            for provider in providers:
                unused.pop(provider, None)
            if module in own:
                continue
            # A member that is no known module may still be one that is not declared.
            named = (
                f"{module}.{found.member}" if found.member and not providers else module
            )
            if fault := table.fault(target.layer, named):
                yield f"{path}:{found.line}: {fault}"
            elif not providers:
                yield f"{path}:{found.line}: {_undeclared(target, found, module)}"
    for dep in unused:
        cure = _cure(target, f"remove it from the deps of {target.label}")
        yield f"{', '.join(target.sources)}: imports nothing from {dep}. {cure}"
