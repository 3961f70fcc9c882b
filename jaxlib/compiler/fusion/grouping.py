"""Merges tasks into groups, each of which becomes one kernel with several outputs.

A task joins a group that runs over the same points, if it needs the group's values only
at the point in hand. Groups are kept in a valid order throughout, so no merge can close
a cycle, and each task costs a bounded amount of work.
"""

import dataclasses
import itertools
import math
import operator
from collections.abc import Sequence

from jaxlib.compiler.fusion import graph as graphs
from jaxlib.compiler.fusion.tasks import Kind, Task
from jaxlib.ir.graph import Op, Value

_MERGEABLE = (Kind.COMPUTE, Kind.REDUCE, Kind.PLACE)

# Loops this short are merged even if they share nothing: the call is most of their
# cost.
_TINY = 16

# Runs of dimensions: the size of each, and whether it is reduced.
Pattern = tuple[tuple[int, bool], ...]


@dataclasses.dataclass(eq=False)
class Group:
    """Tasks that will share a kernel.

    Attributes:
      order: its place among the groups, which may move later until it has dependents.
      size: its number of points.
      tasks: those that run at every point, in order. The REDUCE ones share `pattern`.
      epilogue: those that run at every point of the reductions' results.
      reads: the values that it loads from memory.
      counted: the values whose cost is in `cost`.
      local: the values that it computes, and so has in registers.
      cuts: the row-major strides of its tasks' shapes.
    """

    order: int
    size: int
    tasks: list[Task] = dataclasses.field(default_factory=list)
    epilogue: list[Task] = dataclasses.field(default_factory=list)
    reads: set[Value] = dataclasses.field(default_factory=set)
    pattern: Pattern | None = None
    has_dependents: bool = False
    cost: int = 0
    counted: set[Value] = dataclasses.field(default_factory=set)
    local: set[Value] = dataclasses.field(default_factory=set)
    cuts: set[int] = dataclasses.field(default_factory=set)

    @property
    def epilogue_size(self) -> int | None:
        if self.pattern is None:
            return None
        return math.prod(size for size, reduced in self.pattern if not reduced)


@dataclasses.dataclass
class _Footprint:
    """What a task evaluates.

    Attributes:
      reads: the boundary values, and whether each is needed at the task's point alone.
      costs: the cost of each value, inlined or read.
      aligned: the values, inlined or read, that are needed at the task's point.
    """

    reads: dict[Value, bool] = dataclasses.field(default_factory=dict)
    costs: dict[Value, int] = dataclasses.field(default_factory=dict)
    aligned: list[Value] = dataclasses.field(default_factory=list)


def group_tasks(
    graph: graphs.Graph, boundaries: set[Value], tasks: Sequence[Task], max_cost: int
) -> list[Group]:
    """Returns the groups in an order in which they can run."""
    grouper = _Grouper(max_cost)
    for task in tasks:
        grouper.add(task, _footprint(graph, boundaries, task))
    return sorted(grouper.groups, key=operator.attrgetter("order"))


class _Grouper:
    def __init__(self, max_cost: int) -> None:
        self.groups: list[Group] = []
        self._max_cost = max_cost
        self._clock = itertools.count()
        self._writers: dict[Value, list[Group]] = {}
        self._last_toucher: dict[Value, Group] = {}
        self._last_of_size: dict[int, Group] = {}

    def add(self, task: Task, footprint: _Footprint) -> None:
        size = math.prod(task.shape)
        needed = [*footprint.reads, *(task.outputs if task.overwrites else ())]
        before = [group for value in needed for group in self._writers.get(value, ())]
        group = self._find_group(task, size, footprint, needed, before)
        if group is None:
            group = Group(next(self._clock), size)
            self.groups.append(group)
        elif any(other.order > group.order for other in before):
            group.order = next(self._clock)
        for other in before:
            other.has_dependents |= other is not group
        for value in footprint.reads:
            self._keep_last_writer(value, group)
        self._join(group, task, size, footprint)

    def _keep_last_writer(self, value: Value, reader: Group) -> None:
        """Writers that have a dependent no longer move, so only the last matters."""
        writers = self._writers.get(value, ())
        if len(writers) > 1 and reader not in writers:
            self._writers[value] = [max(writers, key=operator.attrgetter("order"))]

    def _find_group(
        self,
        task: Task,
        size: int,
        footprint: _Footprint,
        needed: list[Value],
        before: list[Group],
    ) -> Group | None:
        if task.kind not in _MERGEABLE:
            return None
        producers = sorted(before, key=operator.attrgetter("order"), reverse=True)
        siblings = [self._last_toucher.get(value) for value in footprint.aligned]
        if _interleaves(task):
            siblings += self._writers.get(task.outputs[0], [])[-1:]
        candidates = [*producers[:4], *siblings, self._last_of_size.get(size)]
        latest = producers[0].order if producers else -1
        for group in list(dict.fromkeys(filter(None, candidates)))[:8]:
            if group.order < latest and group.has_dependents:
                continue
            if not _same_points(group, task, size):
                continue
            if any(
                group in self._writers.get(value, ())
                and not (value in group.local and footprint.reads.get(value))
                for value in needed
            ):
                continue
            if group.cost + _added_cost(group, footprint) <= self._max_cost:
                return group
        return None

    def _join(self, group: Group, task: Task, size: int, footprint: _Footprint) -> None:
        if size == group.size:
            group.tasks.append(task)
            group.cuts |= _cuts(task.shape)
        else:
            group.epilogue.append(task)
        if task.kind == Kind.REDUCE:
            group.pattern = _pattern(task)
        group.cost += _added_cost(group, footprint)
        group.counted.update(footprint.costs)
        group.reads.update(
            value for value in footprint.reads if value not in group.local
        )
        if task.kind in (Kind.COMPUTE, Kind.REDUCE):
            group.local.update(task.outputs)
        for value in task.outputs:
            self._writers.setdefault(value, []).append(group)
        if task.kind in _MERGEABLE:
            self._last_toucher.update(dict.fromkeys(footprint.aligned, group))
            if size <= _TINY:
                self._last_of_size[size] = group


def _interleaves(task: Task) -> bool:
    """Whether the task's piece shares its cache lines with other output pieces."""
    if not task.starts or task.overwrites:
        return False
    return task.shape[-1] < task.outputs[0].type.shape[-1] <= _TINY


def _added_cost(group: Group, footprint: _Footprint) -> int:
    costs = footprint.costs.items()
    return max(1, sum(cost for value, cost in costs if value not in group.counted))


def _same_points(group: Group, task: Task, size: int) -> bool:
    if group.tasks[0].kind not in _MERGEABLE:
        return False
    if size != group.size:
        return task.kind != Kind.REDUCE and size == group.epilogue_size
    if task.kind == Kind.REDUCE and group.pattern not in (None, _pattern(task)):
        return False
    # Shapes such as 2x3 and 3x2 have no common refinement, and would cost divisions.
    cuts = sorted(group.cuts | _cuts(task.shape))
    return all(larger % smaller == 0 for smaller, larger in zip(cuts, cuts[1:]))


def _cuts(shape: Sequence[int]) -> set[int]:
    return set(itertools.accumulate(reversed(shape), operator.mul))


def _pattern(task: Task) -> Pattern:
    assert task.op is not None
    reduced = task.op.attributes["dimensions"]
    sizes = [(size, d in reduced) for d, size in enumerate(task.shape) if size != 1]
    runs = itertools.groupby(sizes, key=operator.itemgetter(1))
    return tuple((math.prod(size for size, _ in run), flag) for flag, run in runs)


def _footprint(graph: graphs.Graph, boundaries: set[Value], task: Task) -> _Footprint:
    size = math.prod(task.shape)
    footprint = _Footprint()

    def operands(op: Op, aligned: bool) -> list[tuple[Value, bool]]:
        aligned = aligned and graphs.is_pointwise(op)
        return [(operand, aligned) for operand in op.operands]

    pending = [(source, True) for source in task.sources]
    if task.kind == Kind.COMPUTE:
        assert task.op is not None
        footprint.costs[task.outputs[0]] = graphs.own_cost(task.op)
        pending = operands(task.op, True)
    seen = set()
    while pending:
        value, aligned = pending.pop()
        aligned = value.type.size == size and (aligned or size == 1)
        if (value, aligned) in seen:
            continue
        seen.add((value, aligned))
        if value in boundaries:
            footprint.reads[value] = aligned and footprint.reads.get(value, True)
            footprint.costs[value] = 1
        else:
            op = graph.producers[value]
            footprint.costs[value] = graphs.own_cost(op)
            pending.extend(operands(op, aligned))
        # Sharing a constant or a broadcast saves nothing.
        if aligned and footprint.costs[value]:
            footprint.aligned.append(value)
    return footprint
