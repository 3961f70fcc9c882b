"""Compiles elementwise operations alone, for a chosen CPU, and runs them on arrays."""

import ctypes
import dataclasses

import llvmlite.binding as llvm
import ml_dtypes
import numpy as np
import pytest

from jaxlib.compiler.scalar import elementwise, storage
from jaxlib.compiler.scalar.code import Code

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

BOOL = np.dtype(bool)
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
HALVES = [np.dtype(np.float16), np.dtype(ml_dtypes.bfloat16)]
WIDE_FLOATS = [np.dtype(np.float32), np.dtype(np.float64)]
FLOATS = HALVES + WIDE_FLOATS
COMPLEXES = [np.dtype(np.complex64), np.dtype(np.complex128)]
DTYPES = [BOOL, *INTEGERS, *FLOATS, *COMPLEXES]

_AVX2 = ("sse4.1", "avx", "avx2", "fma", "f16c")
FEATURES = {
    "baseline": (),
    "avx2": _AVX2,
    "avx512": (*_AVX2, "avx512f", "avx512dq", "avx512bw", "avx512vl", "avx512cd"),
}


@dataclasses.dataclass(frozen=True)
class Call:
    """An operation with its operands, which are arrays of one length."""

    op_name: str
    operands: tuple
    dtype: np.dtype
    attributes: dict = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Target:
    level: str
    width: int

    def __str__(self):
        return f"{self.level}x{self.width}"

    def compile(self, code):
        """The engine that owns the machine code. No IR pass is run."""
        host = llvm.get_host_cpu_features()
        if not all(host.get(feature) for feature in FEATURES[self.level]):
            pytest.skip(f"This CPU cannot run {self.level} code.")
        features = ",".join(f"+{feature}" for feature in FEATURES[self.level])
        target = llvm.Target.from_default_triple()
        machine = target.create_target_machine("x86-64", features, opt=1)
        module = llvm.parse_assembly(code.module_text())
        module.verify()
        engine = llvm.create_mcjit_compiler(module, machine)
        engine.finalize_object()
        return engine

    def run(self, calls):
        """The result of each call. They share one module, which compiles faster."""
        code = Code(FEATURES[self.level])
        for index, call in enumerate(calls):
            self.write_loop(code, f"loop{index}", call)
        engine = self.compile(code)
        return [
            self._execute(engine.get_function_address(f"loop{index}"), call)
            for index, call in enumerate(calls)
        ]

    def write_loop(self, code, name, call):
        """Defines `name(count, result, *operands)`. Constants are 0-d operands."""
        pointers = "".join(f", ptr %in{i}" for i in range(len(call.operands)))
        with code.function(f"define void @{name}(i64 %count, ptr %out{pointers})"):
            code.line("br label %loop")
            code.label("loop")
            code.line("%i = phi i64 [0, %entry], [%next, %loop]")

            def address(base, dtype):
                item = f"[{dtype.itemsize} x i8]"
                return code.value(f"getelementptr {item}, ptr {base}, i64 %i")

            operands = [
                storage.load(code, address(f"%in{i}", x.dtype), x.dtype, self.width)
                if x.ndim
                else storage.constant(x, x.dtype, 1)
                for i, x in enumerate(call.operands)
            ]
            result = elementwise.emit(
                code, call.op_name, operands, call.dtype, call.attributes
            )
            assert result.dtype == call.dtype
            if call.op_name != "bitcast_convert":
                result = storage.splat(code, result, self.width)
            stride = call.operands[0].dtype if _keeps_bytes(call) else call.dtype
            storage.store(code, address("%out", stride), result)
            code.line(f"%next = add i64 %i, {self.width}")
            more = code.value("icmp ult i64 %next, %count")
            code.line(f"br i1 {more}, label %loop, label %done")
            code.label("done")
            code.line("ret void")

    def _execute(self, address, call):
        count = max(x.size for x in call.operands)
        operands = [np.resize(x, count + self.width) for x in call.operands]
        stride = operands[0].dtype if _keeps_bytes(call) else call.dtype
        result = np.empty(count + self.width, stride)
        invoke(address, count, *(x.ctypes.data for x in (result, *operands)))
        return result[:count].view(call.dtype)


def invoke(address, *words):
    """Calls machine code whose parameters are all pointers or 64-bit integers."""
    ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * len(words))(address)(*words)


def _keeps_bytes(call):
    return call.op_name == "bitcast_convert"


# Each level at a natural width, and between them a scalar, an odd and a split vector.
TARGETS = [
    Target("baseline", 1),
    Target("baseline", 4),
    Target("avx2", 3),
    Target("avx2", 8),
    Target("avx512", 16),
]
every_target = pytest.mark.parametrize("target", TARGETS, ids=str)


def edge_values(dtype):
    """The numbers at which operations on `dtype` tend to go wrong."""
    if dtype == BOOL:
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high, size = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
        numbers = [0, 1, 2, 3, 7, -1, -2, -7, size - 1, size, low, low + 1, high - 1]
        return np.array([n % 2**64 for n in [*numbers, high]], np.uint64).astype(dtype)
    if dtype.kind == "c":
        return make_complex(*pairs(np.array([0, -0.0, 1, -1, 0.5, -2.5])), dtype)
    info = ml_dtypes.finfo(dtype)
    limits = [info.smallest_subnormal, info.tiny, info.eps, info.max, 1 / info.eps]
    numbers = [0, 0.5, 1, 1.5, 2, 2.5, 3, np.inf, np.nan, *map(float, limits)]
    below = np.nextafter(np.array([0.5, 1], dtype), np.zeros(2, dtype))
    positive = np.concatenate([np.array(numbers).astype(dtype), below])
    return np.concatenate([positive, -positive])


def random_bits(dtype, count, seed=0):
    """Numbers of every size, since each bit pattern is equally likely."""
    generator = np.random.default_rng(seed)
    if dtype == BOOL:
        return generator.random(count) < 0.5
    return np.frombuffer(generator.bytes(count * dtype.itemsize), dtype)


def pairs(values):
    """Two arrays that together hold every ordered pair of `values`."""
    return np.repeat(values, len(values)), np.tile(values, len(values))


def make_complex(real, imag, dtype):
    result = np.empty(len(real), dtype)
    result.real, result.imag = real, imag
    return result


def assert_identical(call, actual, expected):
    """Demands equal bits, except that any NaN matches any other."""
    assert actual.dtype == expected.dtype
    parts = (np.real, np.imag) if actual.dtype.kind == "c" else (np.asarray,)
    for part in parts:
        a, b = part(actual), part(expected)
        bits = f"u{a.itemsize}"
        with np.errstate(invalid="ignore"):
            wrong = (a.view(bits) != b.view(bits)) & ((a == a) | (b == b))
        assert not wrong.any(), describe(call, actual, expected, wrong.argmax())


def describe(call, actual, expected, index):
    operands = ", ".join(repr(x[index] if x.ndim else x) for x in call.operands)
    name = f"{call.op_name}{call.attributes or ''}"
    return f"{name}({operands}) gave {actual[index]!r}, not {expected[index]!r}"
