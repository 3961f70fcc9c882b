"""Prints the tests that the working tree's changes affect, one label a line.

It may name a test too many, and never one too few. Tests tagged `manual` are included.
"""

import argparse
import collections
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tools import query

# What chooses Bazel, its options and the external repositories, outside the graph.
_SETUP = re.compile(
    r"(MODULE|REPO)\.bazel|\.bazel\w+|.*\.bazelrc|tools/bazel"
    r"|(third_party|tools/fetch)/.*",
    re.DOTALL,
)
_LABEL = re.compile(r'(?<![\w@:])//[\w./-]*:[\w./+-]+|(?<=load\("):[\w./+-]+')
_LOAD = re.compile(r"""\bload\((?:\s|#.*\n)*["'](?:@@?(?:jax)?(?=//))?([^"'@]+)""")
_NOT_FOR_TESTS = re.compile(r"^\s*(#|coverage[ :]).*", re.MULTILINE)
_BUILD_FILES = ("BUILD", "BUILD.bazel")


class GitError(Exception):
    """The changes cannot be listed. The message is meant for the user."""


class Answer(NamedTuple):
    tests: list[str]
    why_all: str | None = None


def _git(root: Path, *arguments: str, otherwise: str = "") -> str:
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True)
    if done.returncode:
        raise GitError(otherwise or os.fsdecode(done.stderr).strip())
    return os.fsdecode(done.stdout)


def base(root: Path, revision: str | None) -> str:
    """The commit that `revision` names; without one, the merge base with main."""
    if revision is not None:
        verify = ["rev-parse", "--verify", "--end-of-options", revision + "^{commit}"]
        problem = f"{revision!r} names no commit of this repository."
        return _git(root, *verify, otherwise=problem).strip()
    problem = "HEAD has no merge base with main. Fetch main, or name a revision."
    try:
        return _git(root, "merge-base", "HEAD", "main").strip()
    except GitError:
        return _git(
            root, "merge-base", "HEAD", "origin/main", otherwise=problem
        ).strip()


def changes(root: Path, commit: str) -> dict[str, str]:
    """Git's status letter for each changed path. A rename is a `D` and an `A`."""
    options = ["--name-status", "--no-renames", "--relative", "-z"]
    fields = _git(root, "diff", *options, commit, "--").split("\0")
    new = _git(root, "ls-files", "--others", "--exclude-standard", "-z").split("\0")
    return dict(zip(fields[1::2], fields[::2])) | dict.fromkeys(new[:-1], "A")


def setup_labels(root: Path) -> set[str]:
    """The labels that MODULE.bazel, its extensions and the bazelrc files mention.

    Toolchains and flags lead every test to these, by edges that a query does not show.
    """
    labels: set[str] = set()
    pending = ["//:MODULE.bazel", "//:.bazelrc"]
    while pending:
        label = pending.pop()
        if label in labels:
            continue
        labels.add(label)
        file = root / query.path_of(label)
        if label.endswith((".bazel", "bazelrc", ".bzl")) and file.is_file():
            text = _NOT_FOR_TESTS.sub("", file.read_text("utf-8", "replace"))
            here = "//" + query.package_of(label)
            pending += [here + n if n[0] == ":" else n for n in _LABEL.findall(text)]
            pending += ["//:" + n for n in re.findall(r"%workspace%/(\S+)", text)]
    return {label for label in labels if not _SETUP.fullmatch(query.path_of(label))}


def _loads(root: Path, build_file: str) -> set[str]:
    """The .bzl files of this repository that a BUILD file loads, directly or not.

    A query lists none for a file named BUILD.bazel, and `rbuildfiles` works only after
    loading every external repository. So this reads the `load` statements.
    """
    seen: set[str] = set()
    pending = [build_file]
    while pending:
        label = pending.pop()
        if label not in seen and (file := root / query.path_of(label)).is_file():
            seen.add(label)
            here = f"//{query.package_of(label)}:"
            for name in _LOAD.findall(file.read_text("utf-8", "replace")):
                pending.append(name if name[:2] == "//" else here + name.lstrip(":"))
    return seen - {build_file}


class Graph:
    """The reverse dependencies within the main repository."""

    def __init__(self, root: Path, targets: Sequence[query.Target]) -> None:
        self.tests = sorted(t.label for t in targets if t.kind.endswith("_test"))
        self._users: dict[str, list[str]] = collections.defaultdict(list)
        self._loaders: dict[str, list[str]] = collections.defaultdict(list)
        self._files: dict[str, str] = {}
        self._packages = {query.package_of(target.label) for target in targets}
        for target in targets:
            for used in target.inputs:
                self._users[used].append(target.label)
            if target.kind == "source file":
                self._files[query.path_of(target.label)] = target.label
        # A package is a node too: its BUILD file defines it, and it defines its labels.
        # Labels that are only mentioned count, since their package may be deleted.
        for label in {*self._users, *(target.label for target in targets)}:
            if label.startswith("//"):
                self._users[query.package_of(label)].append(label)
        for path, label in self._files.items():
            if label.partition(":")[2] in _BUILD_FILES:
                self._users[label].append(os.path.dirname(path))
                for loaded in _loads(root, label):
                    self._loaders[query.path_of(loaded)].append(label)

    def _enclosing_package(self, path: str) -> str:
        while path := os.path.dirname(path):
            if path in self._packages:
                break
        return path

    def nodes(self, path: str, status: str) -> Iterator[str]:
        """What a change to `path` touches directly. Nothing, if Bazel ignores it."""
        if path in self._files:
            yield self._files[path]
        yield from self._loaders.get(path, [])
        if PurePosixPath(path).name in _BUILD_FILES and status != "M":
            # A package came or went, so the globs of the one around it changed.
            yield os.path.dirname(path)
            yield self._enclosing_package(os.path.dirname(path))
        elif status == "D":
            # Any glob of its package may have held it.
            yield self._enclosing_package(path)

    def users(self, nodes: Iterable[str]) -> set[str]:
        """`nodes`, and all that depends on them."""
        seen, pending = set(), list(nodes)
        while pending:
            node = pending.pop()
            if node not in seen:
                seen.add(node)
                pending += self._users.get(node, [])
        return seen


def affected(graph: Graph, changed: Mapping[str, str], setup: set[str]) -> Answer:
    touched: list[str] = []
    for path, status in sorted(changed.items()):
        if _SETUP.fullmatch(path):
            return Answer(graph.tests, f"{path!r} sets up the build")
        nodes = list(graph.nodes(path, status))
        if not nodes:
            return Answer(graph.tests, f"no target tells who reads {path!r}")
        touched += nodes
    reached = graph.users(touched)
    if shared := reached & setup:
        return Answer(graph.tests, f"{min(shared)} sets up the build")
    return Answer([test for test in graph.tests if test in reached])


def main() -> int:
    parser = argparse.ArgumentParser(prog="ci/affected", description=__doc__)
    parser.add_argument(
        "revision",
        metavar="REV",
        nargs="?",
        help="the commit to compare with (default: the merge base with main)",
    )
    revision = parser.parse_args().revision
    root = Path.cwd()
    try:
        changed = changes(root, base(root, revision))
        if not changed:
            return 0
        graph = Graph(root, query.targets(root, "//...:*"))
    except (GitError, query.QueryError, OSError) as error:
        print(f"ci/affected: {error}", file=sys.stderr)
        return 2
    answer = affected(graph, changed, setup_labels(root))
    if answer.why_all:
        print(f"ci/affected: every test, since {answer.why_all}.", file=sys.stderr)
    sys.stdout.writelines(test + "\n" for test in answer.tests)
    return 0


if __name__ == "__main__":
    sys.exit(main())
