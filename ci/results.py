"""What came of a test case, and of a cell."""

import collections
import dataclasses
from collections.abc import Iterable
from typing import Literal

Outcome = Literal["passed", "failed", "skipped"]


@dataclasses.dataclass(frozen=True)
class Case:
    """A test case, a whole target, or a command that runs no tests."""

    group: str
    name: str
    outcome: Outcome
    seconds: float = 0.0
    message: str = ""
    details: str = ""


@dataclasses.dataclass(frozen=True)
class CellResult:
    """A cell with no cases was never started."""

    name: str
    cases: tuple[Case, ...] = ()
    seconds: float = 0.0
    interrupted: bool = False

    @property
    def verdict(self) -> str:
        if self.interrupted:
            return "interrupted"
        if not self.cases:
            return "not run"
        return "failed" if count(self.cases)["failed"] else "passed"


def count(cases: Iterable[Case]) -> collections.Counter[Outcome]:
    return collections.Counter(case.outcome for case in cases)
