"""A pytest plugin that applies Bazel's `--test_filter` and sharding."""

import difflib
import re
from collections.abc import Sequence

import pytest


def _names(item: pytest.Item) -> set[str]:
    """What a filter may call a test: `Class`, `method`, `Class.method`, `method[case]`."""
    path, bracket, case = item.nodeid.partition("::")[2].partition("[")
    parts = path.split("::")
    runs = {
        ".".join(parts[start:stop])
        for start in range(len(parts))
        for stop in range(start + 1, len(parts) + 1)
    }
    return runs | {".".join(parts[i:]) + bracket + case for i in range(len(parts))}


def _patterns(test_filter: str) -> list[str]:
    """Splits at the commas that are not inside a case's brackets."""
    parts = re.split(r",(?![^\[]*\])", test_filter)
    return [part.strip().replace("::", ".") for part in parts if part.strip()]


def _matches(pattern: str, names: set[str]) -> bool:
    expression = ".*".join(map(re.escape, pattern.split("*")))
    return any(re.fullmatch(expression, name) for name in names)


class Selection:
    """Keeps the tests that match the filter, then every `shards`-th of those."""

    def __init__(self, test_filter: str, shard: int, shards: int) -> None:
        self._patterns = _patterns(test_filter)
        self._shard, self._shards = shard, shards
        self.problem: str | None = None
        self.shard_is_empty = False

    def _no_match(self, items: Sequence[pytest.Item]) -> str:
        known = sorted(
            {name for item in items for name in _names(item) if "[" not in name}
        )
        close = [m for p in self._patterns for m in difflib.get_close_matches(p, known)]
        hint = f" Did you mean {', '.join(close)}?" if close else ""
        return (
            f"No test matches --test_filter={','.join(self._patterns)}.{hint} "
            "A filter is a function, Class or Class.method, and * is a wildcard."
        )

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        matching = [
            item
            for item in items
            if not self._patterns
            or any(_matches(p, _names(item)) for p in self._patterns)
        ]
        if items and not matching:
            self.problem = self._no_match(items)
        # Sorted, since cases made from a set come in another order in each process.
        mine = set(
            sorted(matching, key=lambda i: i.nodeid)[self._shard :: self._shards]
        )
        self.shard_is_empty = bool(matching) and not mine
        config.hook.pytest_deselected(items=[i for i in items if i not in mine])
        items[:] = [item for item in items if item in mine]


class EmptyFiles:
    """Finds test files that hold no test, which pytest would pass over beside others."""

    def __init__(self) -> None:
        self._with_tests: set[str] = set()
        self._collected: set[str] = set()

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.nodeid.endswith(".py") and report.passed:
            self._collected.add(report.nodeid)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._with_tests.add(item.nodeid.partition("::")[0])

    def files(self) -> list[str]:
        return sorted(self._collected - self._with_tests)
