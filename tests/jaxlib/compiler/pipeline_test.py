"""The promises of `compile_module` that are not about any one op."""

import concurrent.futures
import ctypes
import gc
import pathlib

import numpy as np
import pytest

from jaxlib.compiler import pipeline
from jaxlib.compiler.errors import CompileError
from jaxlib.compiler.options import CompilerOptions
from jaxlib.ir.builder import Builder
from jaxlib.ir.errors import IrError
from jaxlib.ir.types import TensorType
from tests.jaxlib.compiler import harness, programs
from tests.jaxlib.compiler.harness import sample


def source_of(module, **options):
    options = CompilerOptions(**options)
    return pipeline.emit_for_cpu(pipeline.make_schedule(module, options), options)[1]


def double(b, x):
    return b.op("add", x, x)


@pytest.mark.parametrize("name, lanes", [("avx512", 16), ("avx2", 8), ("baseline", 4)])
def test_vectors_have_the_width_asked_for(name, lanes):
    if not harness.has_instruction_set(name):
        pytest.skip(f"This CPU has no {name}.")
    source = source_of(harness.trace(double, sample((64,))), instruction_set=name)
    assert f"fadd <{lanes} x float>" in source.text


@pytest.mark.parametrize("size, threaded", [(1000, False), (1 << 20, True)])
def test_only_large_kernels_use_threads(size, threaded):
    x = sample((size,))
    harness.parallel_calls.clear()
    harness.check(harness.trace(double, x), [x])
    assert bool(harness.parallel_calls) == threaded


@pytest.mark.parametrize("shape", [(3_000_001,), (1_000_003, 3), (50_001, 80)])
def test_long_sums_are_accurate_and_ignore_threads(shape):
    x = np.random.default_rng(0).uniform(0, 1, shape).astype(np.float32)
    module = harness.trace(lambda b, x: programs.reduce(b, x, (0,)), x)
    (threaded,) = harness.run(module, [x], parallel_threshold=1)
    (serial,) = harness.run(module, [x], parallel_threshold=1 << 60)
    assert threaded.tobytes() == serial.tobytes()
    np.testing.assert_allclose(serial, x.sum(0, np.float64), rtol=5e-7)


def test_half_precision_sums_do_not_stall():
    x = np.ones((5000, 40), np.float16)
    module = harness.trace(lambda b, x: programs.reduce(b, x, (0,)), x)
    assert (harness.run(module, [x])[0] == 5000).all()


def test_twenty_thousand_chained_ops():
    def chain(b, x):
        one = programs.like(b, x, 1)
        for _ in range(10_000):
            x = b.op("reverse", b.op("add", x, one), dimensions=(0,))
        return x

    x = np.arange(5, dtype=np.int32)
    (result,) = harness.run(harness.trace(chain, x), [x])
    np.testing.assert_array_equal(result, x + 10_000)


def test_positions_past_32_bits():
    x = np.zeros(
        2**31 + 2**20, np.uint8
    )  # Pages that are never touched take no memory.
    rows = np.array([2**31 + 5, 7, 2**40], np.int64)
    x[[2**31 + 5, 7, -1]] = [1, 2, 3]

    def read(b, x, rows):
        ends = programs.cut(b, x, (7,), x.type.shape, (2**31 - 2,))
        return programs.take_rows(b, x, rows), ends

    program = harness.compile_module(harness.trace(read, x, rows))
    results = np.zeros(3, np.uint8), np.zeros(2, np.uint8)
    tables = [
        (ctypes.c_void_p * 2)(*(array.ctypes.data for array in group))
        for group in ((x, rows), results)
    ]
    assert harness.Entry(program.entry)(None, *tables, None, None) == 0
    assert [result.tolist() for result in results] == [[1, 2, 3], [2, 1]]


def test_loops_past_32_bits():
    size = 2**31 + 77

    def last(b):
        numbers = b.op("iota", shape=(size,), dtype=np.uint32, iota_dimension=0)
        return programs.reduce(b, numbers, (0,), "maximum")

    assert harness.run(harness.trace(last), [])[0] == size - 1


def test_large_constants_stay_out_of_the_text():
    x = sample((100_000,))
    module = harness.trace(lambda b, y: b.op("add", y, b.constant(x)), x)
    assert len(source_of(module).text) < 5000
    (constant,) = harness.compile_module(module).constants
    np.testing.assert_array_equal(constant, x)


def test_machine_code_is_freed_with_the_program():
    def is_executable(address):
        for line in pathlib.Path("/proc/self/maps").read_text().splitlines():
            span, permissions = line.split()[:2]
            start, end = (int(bound, 16) for bound in span.split("-"))
            if start <= address < end:
                return "x" in permissions
        return False

    program = harness.compile_module(harness.trace(double, sample((3,))))
    address = program.entry
    assert is_executable(address)
    del program
    gc.collect()
    assert not is_executable(address)


def test_programs_compiled_on_many_threads_stay_valid():
    arrays = [sample((n,)) for n in range(1, 150)]
    modules = [harness.trace(double, x) for x in arrays]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        compiled = list(pool.map(harness.compile_module, modules))
    for program, module, x in zip(compiled, modules, arrays):
        np.testing.assert_array_equal(harness.execute(program, module, [x])[0], 2 * x)


def test_needs_blas():
    x = sample((20, 20))
    assert harness.compile_module(harness.trace(programs.dot, x, x)).needs_blas
    assert not harness.compile_module(harness.trace(double, x)).needs_blas


def test_missing_service():
    module = harness.trace(programs.dot, sample((20, 20)), sample((20, 20)))
    with pytest.raises(CompileError, match="jaxrt_gemm"):
        pipeline.compile_module(module, CompilerOptions(), {})


def test_invalid_module():
    module = harness.trace(double, sample((3,)))
    module.body.ops[0].result.type = TensorType((4,), np.float32)
    with pytest.raises(IrError, match="add"):
        pipeline.compile_module(module, CompilerOptions(), {})


def test_combiner_that_is_not_scalar():
    inner = Builder()
    x, y = (inner.parameter(TensorType((), np.float32)) for _ in range(2))
    thrice = programs.reduce(inner, programs.broadcast(inner, y, (3,)), (0,))
    region = inner.region([inner.op("add", x, thrice)])

    def use(b, x):
        zero = b.constant(np.float32(0))
        return b.op("reduce", x, zero, regions=[region], dimensions=(0,))

    with pytest.raises(CompileError, match="single elements"):
        harness.compile_module(harness.trace(use, sample((9,))))


@pytest.mark.parametrize("bad", [{"instruction_set": "sse"}, {"max_fusion_size": 0}])
def test_bad_options(bad):
    with pytest.raises(ValueError, match="sse|max_fusion_size"):
        CompilerOptions(**bad)
