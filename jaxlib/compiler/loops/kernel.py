"""The loop IR: a kernel is a space of points, and what is computed at each.

A kernel says nothing of loop order, vectors or threads, and refers to buffers by slot
number. It is plain hashable data, so equal kernels are emitted once.

    for each point of the axes that are not reduced:
        for each point of the reduced axes:
            perform `stores`; feed the `reductions`
        perform `final_stores`, which may use `Reduced` nodes

Nodes refer to earlier nodes by their position in `Kernel.nodes`.
"""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxlib.compiler.loops.index import Axis, Index, Lookup, Role


@dataclasses.dataclass(frozen=True, slots=True)
class Literal:
    dtype: np.dtype
    bits: bytes

    @property
    def value(self) -> np.ndarray:
        return np.frombuffer(self.bits, self.dtype).reshape(())


@dataclasses.dataclass(frozen=True, slots=True)
class Load:
    dtype: np.dtype
    slot: int
    index: Index


@dataclasses.dataclass(frozen=True, slots=True)
class Position:
    """An index as an int32 or int64 value."""

    dtype: np.dtype
    index: Index


@dataclasses.dataclass(frozen=True, slots=True)
class Apply:
    """An elementwise op of the IR."""

    dtype: np.dtype
    name: str
    operands: tuple[int, ...]
    attributes: tuple[tuple[str, Any], ...] = ()


@dataclasses.dataclass(frozen=True, slots=True)
class Reduced:
    """One component of the outcome of a reduction."""

    dtype: np.dtype
    reduction: int
    component: int


@dataclasses.dataclass(frozen=True, slots=True)
class Argument:
    """A combiner's argument: the accumulated components, then the new ones."""

    dtype: np.dtype
    number: int


Node = Literal | Load | Position | Apply | Reduced | Argument


class Combiner(NamedTuple):
    """An associative and commutative function, with nodes of its own."""

    nodes: tuple[Node, ...]
    results: tuple[int, ...]


class Reduction(NamedTuple):
    """Combines `inputs` over the reduced axes. It has no initial value."""

    inputs: tuple[int, ...]
    combiner: Combiner


class Store(NamedTuple):
    slot: int
    position: Index
    node: int


class Ragged(NamedTuple):
    """`axis` stops at `usual`, short of its extent, unless `block` has its last."""

    axis: Axis
    block: Axis
    usual: int


@dataclasses.dataclass(frozen=True)
class Kernel:
    """See the module's description. No axis has an extent below 2."""

    axes: tuple[Axis, ...]
    nodes: tuple[Node, ...]
    stores: tuple[Store, ...]
    reductions: tuple[Reduction, ...] = ()
    final_stores: tuple[Store, ...] = ()
    ragged: Ragged | None = None

    def with_role(self, role: Role) -> list[Axis]:
        return [axis for axis in self.axes if axis.role == role]

    @property
    def points(self) -> int:
        return math.prod(axis.extent for axis in self.axes)

    @property
    def all_stores(self) -> tuple[Store, ...]:
        return self.stores + self.final_stores

    @property
    def updates_memory(self) -> bool:
        """Whether it reads a slot that it writes, so that no point may run twice."""
        loaded = {node.slot for node in self.nodes if isinstance(node, Load)}
        return any(store.slot in loaded for store in self.all_stores)

    @property
    def body_roots(self) -> list[int]:
        """The nodes that are used at every point."""
        inputs = [n for reduction in self.reductions for n in reduction.inputs]
        return [*inputs, *store_roots(self.stores)]

    def indices(self) -> Iterator[Index]:
        for node in self.nodes:
            if isinstance(node, Load | Position):
                yield node.index
        for store in self.all_stores:
            yield store.position

    def needed_by(self, roots: list[int]) -> list[int]:
        """`roots` and all that they use, in order."""
        needed = set(roots)
        for number in range(len(self.nodes) - 1, -1, -1):
            if number in needed:
                needed.update(operands(self.nodes[number]))
        return sorted(needed)


def lookups(index: Index) -> list[int]:
    return [atom.node for atom in index.atoms() if isinstance(atom, Lookup)]


def operands(node: Node) -> tuple[int, ...]:
    if isinstance(node, Apply):
        return node.operands
    return tuple(lookups(node.index)) if isinstance(node, Load | Position) else ()


def store_roots(stores: tuple[Store, ...]) -> list[int]:
    return [n for store in stores for n in (store.node, *lookups(store.position))]


def axes_of(index: Index, dependencies: list[frozenset[Axis]]) -> frozenset[Axis]:
    """The axes that `index` varies with, given those of the nodes."""
    axes: set[Axis] = set()
    for atom in index.atoms():
        if isinstance(atom, Axis):
            axes.add(atom)
        elif isinstance(atom, Lookup):
            axes |= dependencies[atom.node]
    return frozenset(axes)


def node_dependencies(kernel: Kernel) -> list[frozenset[Axis]]:
    """For each node, the axes that it varies with."""
    written = {store.slot for store in kernel.all_stores}
    found: list[frozenset[Axis]] = []
    for node in kernel.nodes:
        if isinstance(node, Load) and node.slot in written:
            found.append(frozenset(kernel.axes))
        elif isinstance(node, Load | Position):
            found.append(axes_of(node.index, found))
        elif isinstance(node, Reduced):
            found.append(frozenset(kernel.with_role(Role.PARALLEL)))
        else:
            found.append(frozenset().union(*(found[n] for n in operands(node))))
    return found
