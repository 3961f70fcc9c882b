"""Gives every buffer of a schedule an address.

Temporaries share one scratch arena, and a range of it is reused once its buffer is
dead. A kernel may also write over an input that dies with it, if it reads each element
only where it writes it. A plain copy that is done in place needs no step at all, which
is how updates avoid copying the array that they change.
"""

import bisect
import dataclasses
import enum
from typing import NamedTuple

from jaxlib.compiler.loops.index import Index
from jaxlib.compiler.loops.kernel import Load
from jaxlib.compiler.schedule import Buffer, Launch, Schedule, Step

ALIGNMENT = 64

# Smaller buffers stay in the cache anyway, and a kernel in place may need more code.
_IN_PLACE_BYTES = 1 << 15

# With shorter rows, most vector loads would overlap the store just before, and wait for
# it.
_IN_PLACE_ROW = 64


class Space(enum.Enum):
    ARGUMENT = "arguments"
    RESULT = "results"
    CONSTANT = "constants"
    SCRATCH = "scratch"


class Address(NamedTuple):
    """A byte offset into the scratch arena, or a buffer's number in another space."""

    space: Space
    number: int


@dataclasses.dataclass
class BufferPlan:
    """Where each buffer lies.

    Attributes:
    steps: the schedule's, without the copies that became needless.
    in_place: the steps that write over one of their inputs.
    """

    steps: list[Step]
    addresses: dict[Buffer, Address]
    in_place: set[Step]
    scratch_bytes: int


@dataclasses.dataclass(eq=False)
class _Block:
    """The memory of a chain of buffers, each written over the one before."""

    nbytes: int
    first: int
    last: int
    address: Address | None = None


def plan_buffers(schedule: Schedule) -> BufferPlan:
    fixed = {
        buffer: Address(space, n)
        for space, buffers in (
            (Space.ARGUMENT, schedule.arguments),
            (Space.RESULT, schedule.results),
            (Space.CONSTANT, schedule.constants),
        )
        for n, buffer in enumerate(buffers)
    }
    last_use = {
        buffer: time
        for time, step in enumerate(schedule.steps)
        for buffer in (*step.reads, *step.writes)
    }
    blocks: dict[Buffer, _Block] = {}
    steps: list[Step] = []
    in_place: set[Step] = set()
    for time, step in enumerate(schedule.steps):
        dying = [b for b in step.reads if last_use[b] == time and b not in fixed]
        for buffer in step.writes:
            if buffer in blocks:
                continue
            donor = _donor(step, buffer, [b for b in dying if b in blocks])
            if donor is None:
                blocks[buffer] = _Block(buffer.nbytes, time, time)
            else:
                dying.remove(donor)
                in_place.add(step)
                blocks[buffer] = blocks[donor]
            blocks[buffer].last = last_use[buffer]
            blocks[buffer].address = fixed.get(buffer)
        if not (step in in_place and _is_copy(step)):
            steps.append(step)
    scratch = [block for block in dict.fromkeys(blocks.values()) if not block.address]
    scratch_bytes = _allocate(scratch)
    placed = {
        buffer: block.address for buffer, block in blocks.items() if block.address
    }
    return BufferPlan(steps, fixed | placed, in_place, scratch_bytes)


def _is_copy(step: Step) -> bool:
    if not isinstance(step, Launch):
        return False
    nodes, stores = step.kernel.nodes, step.kernel.stores
    return (
        len(nodes) == len(stores) == 1
        and isinstance(nodes[0], Load)
        and not step.kernel.reductions
    )


def _donor(step: Step, target: Buffer, dying: list[Buffer]) -> Buffer | None:
    """The dying input, if any, that `step` may overwrite as it writes `target`."""
    if not isinstance(step, Launch) or not dying:
        return None
    if not _is_copy(step):
        rows = step.kernel.axes[-1].extent if step.kernel.axes else 1
        if target.nbytes < _IN_PLACE_BYTES or rows < _IN_PLACE_ROW:
            return None
    touched: dict[Buffer, set[Index]] = {}
    for node in step.kernel.nodes:
        if isinstance(node, Load):
            touched.setdefault(step.buffers[node.slot], set()).add(node.index)
    stores = [s for s in step.kernel.all_stores if step.buffers[s.slot] is target]
    if len(stores) != 1:
        return None
    for buffer in dying:
        same_layout = (buffer.size, buffer.nbytes) == (target.size, target.nbytes)
        if same_layout and touched[buffer] == {stores[0].position}:
            return buffer
    return None


class _Arena:
    """Best-fit allocation, in which a freed range joins its free neighbours."""

    def __init__(self) -> None:
        self.size = 0
        self._by_size: list[tuple[int, int]] = []
        self._end_of: dict[int, int] = {}
        self._start_of: dict[int, int] = {}

    def allocate(self, nbytes: int) -> int:
        place = bisect.bisect_left(self._by_size, (nbytes, 0))
        if place < len(self._by_size):
            start = self._by_size[place][1]
            end = self._take(start)
            self.free(start + nbytes, end)
            return start
        start = self._start_of.get(self.size, self.size)
        if start < self.size:
            self._take(start)
        self.size = start + nbytes
        return start

    def free(self, start: int, end: int) -> None:
        if start == end:
            return
        if start in self._start_of:
            start = self._start_of[start]
            self._take(start)
        if end in self._end_of:
            end = self._take(end)
        self._end_of[start], self._start_of[end] = end, start
        bisect.insort(self._by_size, (end - start, start))

    def _take(self, start: int) -> int:
        end = self._end_of.pop(start)
        del self._start_of[end]
        del self._by_size[bisect.bisect_left(self._by_size, (end - start, start))]
        return end


def _allocate(blocks: list[_Block]) -> int:
    """Sets the addresses of the blocks, and returns the size of the arena."""
    events = [(block.first, False, n) for n, block in enumerate(blocks)]
    events += [(block.last, True, n) for n, block in enumerate(blocks)]
    arena = _Arena()
    for _, _, n in sorted(events):
        block = blocks[n]
        nbytes = -(-block.nbytes // ALIGNMENT) * ALIGNMENT
        if block.address is None:
            block.address = Address(Space.SCRATCH, arena.allocate(nbytes))
        else:
            arena.free(block.address.number, block.address.number + nbytes)
    return arena.size
