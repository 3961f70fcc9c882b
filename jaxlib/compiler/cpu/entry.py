"""Emits a planned program as an LLVM module: its kernels, and their entry function.

i32 entry(ptr run, ptr arguments, ptr results, ptr constants, ptr scratch)
"""

import dataclasses
from typing import NamedTuple

from jaxlib.compiler.buffers import BufferPlan, Space
from jaxlib.compiler.cpu import kernels, tuning
from jaxlib.compiler.cpu.machine import Target
from jaxlib.compiler.gemm import GemmPlan
from jaxlib.compiler.loops import transforms
from jaxlib.compiler.loops.kernel import Kernel
from jaxlib.compiler.scalar.code import Code
from jaxlib.compiler.schedule import Buffer, Launch, MatrixProduct, Step

_SERVICES = {
    "jaxrt_parallel_for": "(ptr, ptr, ptr, i64, i64)",
    "jaxrt_gemm": "(ptr, ptr, ptr, ptr, ptr)",
}

_PARAMETERS = "ptr %run, ptr %arguments, ptr %results, ptr %constants, ptr %scratch"

# The entry function runs each instruction once, so it is not worth optimising.
_ENTRY = f"define i32 @entry({_PARAMETERS}) nounwind noinline optnone"


@dataclasses.dataclass(frozen=True)
class Source:
    """A program, ready for LLVM.

    Attributes:
    text: the LLVM IR.
    services: the runtime's functions that it calls.
    work: an estimate of the simple operations that its kernels do in one run.
    """

    text: str
    services: frozenset[str]
    work: int


class _Function(NamedTuple):
    name: str
    threading: tuning.Threading | None
    work: int


def emit_program(plan: BufferPlan, target: Target, parallel_threshold: int) -> Source:
    return _Emitter(plan, target, parallel_threshold).emit()


class _Emitter:
    def __init__(
        self, plan: BufferPlan, target: Target, parallel_threshold: int
    ) -> None:
        self._code = Code(target.features)
        self._plan = plan
        self._vector_bytes = target.vector_bytes
        self._parallel_threshold = parallel_threshold
        self._functions: dict[tuple[Kernel, bool], _Function] = {}
        self._gemm_plans: dict[GemmPlan, str] = {}
        self._services: set[str] = set()
        self._work = 0

    def emit(self) -> Source:
        code, steps = self._code, self._plan.steps
        slots = max((len(s.buffers) for s in steps if isinstance(s, Launch)), default=1)
        with code.function(_ENTRY):
            code.line(f"%frame = alloca [{slots} x ptr]")
            self._steps(steps)
            code.line("ret i32 0")
        return Source(code.module_text(), frozenset(self._services), self._work)

    def _steps(self, steps: list[Step]) -> None:
        for n, step in enumerate(steps, 1):
            if isinstance(step, Launch):
                self._launch(step)
            else:
                self._matrix_product(step)
            # LLVM takes more than linear time over one long block.
            if n % 32 == 0:
                block = self._code.name("steps")
                self._code.line(f"br label %{block}")
                self._code.label(block)

    def _pointer(self, buffer: Buffer, elements: int = 0) -> str:
        code = self._code
        space, number = self._plan.addresses[buffer]
        pointer, offset = f"%{space.value}", elements * buffer.dtype.itemsize
        if space == Space.SCRATCH:
            offset += number
        else:
            place = code.value(f"getelementptr ptr, ptr {pointer}, i64 {number}")
            pointer = code.value(f"load ptr, ptr {place}")
        if offset:
            pointer = code.value(f"getelementptr i8, ptr {pointer}, i64 {offset}")
        return pointer

    def _call_service(self, name: str, arguments: str) -> None:
        self._services.add(name)
        self._code.declare(name, f"declare void @{name}{_SERVICES[name]}")
        self._code.line(f"call void @{name}(ptr %run, {arguments})")

    def _function(self, kernel: Kernel, in_place: bool) -> _Function:
        function = self._functions.get((kernel, in_place))
        if function is None:
            name = self._code.name("kernel")
            tile = tuning.choose_tile(kernel, self._vector_bytes)
            threading = tuning.choose_threading(kernel, tile, self._parallel_threshold)
            shared_axis = threading.axis if threading else None
            kernels.emit_kernel(
                self._code,
                name,
                kernel,
                tile,
                shared_axis,
                in_place,
                self._vector_bytes,
            )
            function = _Function(name, threading, tuning.work(kernel))
            self._functions[kernel, in_place] = function
        return function

    def _launch(self, launch: Launch) -> None:
        code = self._code
        kernel, offsets = transforms.rebase(launch.kernel)
        name, threading, work = self._function(kernel, launch in self._plan.in_place)
        self._work += work
        for slot, buffer in enumerate(launch.buffers):
            pointer = self._pointer(buffer, offsets[slot])
            place = code.value(f"getelementptr ptr, ptr %frame, i64 {slot}")
            code.line(f"store ptr {pointer}, ptr {place}")
        if threading is None:
            code.line(f"call void @{name}(ptr %frame, i64 0, i64 0)")
        else:
            sizes = f"i64 {threading.steps}, i64 {threading.grain}"
            self._call_service(
                "jaxrt_parallel_for", f"ptr @{name}, ptr %frame, {sizes}"
            )

    def _matrix_product(self, step: MatrixProduct) -> None:
        name = self._gemm_plans.setdefault(step.plan, f"@{self._code.name('gemm')}")
        fields = ", ".join(f"i64 {field}" for field in step.plan)
        self._code.declare(
            name, f"{name} = private constant [{len(step.plan)} x i64] [{fields}]"
        )
        pointers = [name, *map(self._pointer, (*step.reads, *step.writes))]
        self._call_service("jaxrt_gemm", ", ".join(f"ptr {p}" for p in pointers))
