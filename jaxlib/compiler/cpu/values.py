"""Emits the nodes, indices and stores of a kernel, for the tile in hand.

A node that does not vary within the tile is computed on one lane, and repeated on use.
"""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np

from jaxlib.compiler.cpu import barriers
from jaxlib.compiler.cpu.memory import Memory
from jaxlib.compiler.cpu.tiles import Tile
from jaxlib.compiler.errors import CompileError
from jaxlib.compiler.loops import kernel as loops
from jaxlib.compiler.loops.index import Atom, Axis, Digit, Index, Lookup
from jaxlib.compiler.scalar import elementwise, storage
from jaxlib.compiler.scalar.code import Code, Lanes
from jaxlib.ir import types


@dataclasses.dataclass
class Scope:
    """What is known at one place in the loop nest.

    Attributes:
      positions: the first lane's value of each axis whose loop is open.
      values: the nodes that are already computed.
    """

    tile: Tile
    positions: dict[Axis, str] = dataclasses.field(default_factory=dict)
    values: dict[int, Lanes] = dataclasses.field(default_factory=dict)
    indices: dict[tuple[Index, np.dtype], Lanes] = dataclasses.field(
        default_factory=dict
    )

    def inner(self, tile: Tile, positions: dict[Axis, str]) -> "Scope":
        return Scope(tile, self.positions | positions, dict(self.values))


def apply(
    code: Code, node: loops.Apply, values: Sequence[Lanes] | dict[int, Lanes]
) -> Lanes:
    operands = [values[n] for n in node.operands]
    if node.name == "multiply":
        operands = [barriers.before_multiply(code, lanes) for lanes in operands]
    try:
        return elementwise.emit(
            code, node.name, operands, node.dtype, dict(node.attributes)
        )
    except NotImplementedError as error:
        raise CompileError(f"Cannot compile for the CPU: {error}") from None


class Values:
    """The emitter of one kernel's nodes. `pointers` holds the address of each slot."""

    def __init__(
        self, code: Code, kernel: loops.Kernel, pointers: list[str], vector_bytes: int
    ) -> None:
        self._code = code
        self._nodes = kernel.nodes
        self._pointers = pointers
        self._vector_bytes = vector_bytes
        self._dependencies = loops.node_dependencies(kernel)

    def compute(self, scope: Scope, numbers: Iterable[int]) -> None:
        """Computes the nodes that `scope` lacks. They must come in order."""
        for number in numbers:
            if number not in scope.values:
                scope.values[number] = self._node(scope, self._nodes[number])

    def hoist(self, scope: Scope, numbers: Iterable[int]) -> None:
        """Computes the nodes that neither the unopened loops nor the lanes change."""
        settled = scope.positions.keys() - scope.tile.axes
        self.compute(scope, (n for n in numbers if self._dependencies[n] <= settled))

    def store(self, scope: Scope, store: loops.Store) -> None:
        lanes, tile = scope.values[store.node], scope.tile
        memory = Memory(self._code, lanes.dtype, self._vector_bytes)
        pointer, indices = self._address(scope, memory, store.slot, store.position)
        lanes = storage.splat(self._code, lanes, tile.width)
        if indices is not None:
            memory.scatter(pointer, indices, tile.mask(), lanes)
        elif tile.width > 1:
            memory.store(pointer, tile.offsets(store.position), lanes)
        else:
            storage.store(self._code, pointer, lanes)

    def _node(self, scope: Scope, node: loops.Node) -> Lanes:
        if isinstance(node, loops.Apply):
            return apply(self._code, node, scope.values)
        if isinstance(node, loops.Literal):
            return storage.constant(node.value, node.dtype, 1)
        if isinstance(node, loops.Position):
            wide = self._index(scope, node.index, _counter_dtype(node.index))
            return self._resize(wide, node.dtype)
        assert isinstance(node, loops.Load), node
        memory = Memory(self._code, node.dtype, self._vector_bytes)
        pointer, indices = self._address(scope, memory, node.slot, node.index)
        if indices is not None:
            return memory.gather(pointer, indices, scope.tile.mask())
        if self._varies(scope, node.index):
            return memory.load(pointer, scope.tile.offsets(node.index))
        return barriers.load_scalar(self._code, pointer, node.dtype)

    def _varies(self, scope: Scope, index: Index) -> bool:
        return not loops.axes_of(index, self._dependencies).isdisjoint(scope.tile.axes)

    def _address(
        self, scope: Scope, memory: Memory, slot: int, index: Index
    ) -> tuple[str, str | None]:
        """A pointer, and a typed vector of indices from it unless they are constant."""
        pointer = self._pointers[slot]
        irregular = tuple(term for term in index.terms if not isinstance(term[0], Axis))
        if self._varies(scope, Index(irregular)):
            lanes = self._index(scope, index, _counter_dtype(index))
            # With one lane left at the end of an axis, the index comes out as a scalar.
            lanes = storage.splat(self._code, lanes, scope.tile.width)
            return pointer, f"{lanes.type} {lanes.parts[0]}"
        first = self._sum(scope, Index(index.terms), types.INT64)
        return memory.advance(
            memory.advance(pointer, first.parts[0]), index.offset
        ), None

    def _index(self, scope: Scope, index: Index, dtype: np.dtype) -> Lanes:
        """The value of `index` in each lane."""
        total = self._sum(scope, index, dtype)
        offsets = [offset or 0 for offset in scope.tile.offsets(index)]
        if not any(offsets):
            return total
        return self._binary(
            "add", total, storage.constant(offsets, dtype, len(offsets))
        )

    def _sum(self, scope: Scope, index: Index, dtype: np.dtype) -> Lanes:
        """The value of `index`, with its axis terms taken at the first lane."""
        total = scope.indices.get((index, dtype))
        if total is None:
            total = storage.constant(index.offset, dtype, 1)
            for atom, factor in index.terms:
                term = self._resize(self._atom(scope, atom), dtype)
                if term.parts == ("0",):
                    continue
                if factor != 1:
                    term = self._binary("mul", term, storage.constant(factor, dtype, 1))
                total = (
                    term if total.parts == ("0",) else self._binary("add", total, term)
                )
            scope.indices[index, dtype] = total
        return total

    def _atom(self, scope: Scope, atom: Atom) -> Lanes:
        if isinstance(atom, Lookup):
            return scope.values[atom.node]
        if not isinstance(atom, Digit):
            return Lanes(types.INT64, 1, (scope.positions[atom],))
        dtype = _counter_dtype(atom.source)
        lanes = self._index(scope, atom.source, dtype)
        if atom.divisor != 1:
            lanes = self._binary(
                "udiv", lanes, storage.constant(atom.divisor, dtype, 1)
            )
        if atom.source.bounds()[1] // atom.divisor >= atom.modulus:
            lanes = self._binary(
                "urem", lanes, storage.constant(atom.modulus, dtype, 1)
            )
        return lanes

    def _binary(self, instruction: str, x: Lanes, y: Lanes) -> Lanes:
        width = max(x.width, y.width)
        x, y = (storage.splat(self._code, lanes, width) for lanes in (x, y))
        name = self._code.value(f"{instruction} {x.type} {x.parts[0]}, {y.parts[0]}")
        return Lanes(x.dtype, width, (name,))

    def _resize(self, lanes: Lanes, dtype: np.dtype) -> Lanes:
        """Changes the dtype of integers that are not negative, and fit."""
        result = Lanes(dtype, lanes.width, lanes.parts)
        if lanes.dtype.itemsize == dtype.itemsize or lanes.parts == ("0",):
            return result
        cast = "zext" if lanes.dtype.itemsize < dtype.itemsize else "trunc"
        name = self._code.value(
            f"{cast} {lanes.type} {lanes.parts[0]} to {result.type}"
        )
        return Lanes(dtype, lanes.width, (name,))


def _counter_dtype(index: Index) -> np.dtype:
    """Indices have 64 bits, unless 32 hold them: vectors of those are twice as fast."""
    low, high = index.bounds()
    return types.INT32 if max(high, high - low) < 2**31 else types.INT64
