"""A program as a sequence of steps over flat buffers.

A step says which buffers it reads and writes, and that is all that buffer planning asks
of it. A new kind of step needs a class here, and a case in a back end's entry function.
"""

import dataclasses

import numpy as np

from jaxlib.compiler.gemm import GemmPlan
from jaxlib.compiler.loops.kernel import Kernel, Load


@dataclasses.dataclass(eq=False, slots=True)
class Buffer:
    """Memory for `size` elements. The first step that writes it starts its life."""

    size: int
    dtype: np.dtype

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


@dataclasses.dataclass(eq=False)
class Launch:
    """Runs a kernel, with a buffer in each of its slots."""

    kernel: Kernel
    buffers: tuple[Buffer, ...]

    @property
    def reads(self) -> list[Buffer]:
        loads = (node for node in self.kernel.nodes if isinstance(node, Load))
        return list(dict.fromkeys(self.buffers[load.slot] for load in loads))

    @property
    def writes(self) -> list[Buffer]:
        stores = self.kernel.all_stores
        return list(dict.fromkeys(self.buffers[store.slot] for store in stores))


@dataclasses.dataclass(eq=False)
class MatrixProduct:
    plan: GemmPlan
    reads: list[Buffer]
    writes: list[Buffer]


Step = Launch | MatrixProduct


@dataclasses.dataclass
class Schedule:
    """Every buffer that is not listed here is a temporary."""

    arguments: list[Buffer]
    results: list[Buffer]
    constants: dict[Buffer, np.ndarray]
    steps: list[Step]
