"""Shapes, attribute records, the builder's own methods and errors, and replicas."""

import dataclasses
import sys

import numpy as np
import pytest

from jaxlib import xla_client
from jaxlib.xla_client import Shape, XlaBuilder, XlaRuntimeError, ops

MATRIX = Shape.array_shape(np.float32, (2, 3))


def test_shapes():
    nested = xla_client.shape_from_pyval((np.ones((2, 3), "f4"), (np.True_,)))
    assert repr(nested) == "(f32[2,3]{1,0}, (pred[]))"
    assert nested.is_tuple() and nested.tuple_shapes()[0] == MATRIX
    assert (MATRIX.dimensions(), MATRIX.rank()) == ((2, 3), 2)
    assert MATRIX == Shape.array_shape(xla_client.PrimitiveType.F32, [2, 3], [0, 1])
    with pytest.raises(ValueError, match="layout"):
        Shape.array_shape(np.float32, [2, 3], [0, 0])
    with pytest.raises(ValueError, match="64 deep"):
        for _ in range(64):
            nested = Shape.tuple_shape([nested])


@pytest.mark.parametrize(
    "dtype, name",
    [
        ("?", "PRED"),
        ("i1", "S8"),
        ("u8", "U64"),
        ("c8", "C64"),
        (xla_client.bfloat16, "BF16"),
    ],
)
def test_element_types(dtype, name):
    etype = xla_client.dtype_to_etype(dtype)
    assert etype.name == name
    assert xla_client.XLA_ELEMENT_TYPE_TO_DTYPE[etype] == dtype
    assert xla_client.DTYPE_TO_XLA_ELEMENT_TYPE[str(np.dtype(dtype))] is etype


def test_same_padding_is_the_least_that_gives_a_window_for_each_stride():
    for size, window, stride in np.ndindex(7, 5, 4):
        size, window, stride = size + 1, window + 1, stride + 1
        ((low, high),) = xla_client.window_padding_type_to_pad_values(
            "same", [size], [window], [stride]
        )
        assert low + high == max(range(0, size, stride)[-1] + window - size, 0)
        assert high - low in (0, 1)


def test_records():
    make = xla_client.make_convolution_dimension_numbers
    numbers = make(("NWHC", "HWIO", "CNHW"), 2)
    assert dataclasses.astuple(numbers) == (0, 3, [2, 1], 3, 2, [0, 1], 1, 0, [2, 3])
    assert dataclasses.astuple(make(None, 2)) == (0, 1, [2, 3]) * 3
    with pytest.raises(ValueError, match="NHC"):
        make(("NHC", "HWIO", "NHWC"), 2)
    groups = xla_client.make_replica_groups([(0, 2), (1, 3)])
    assert [group.replica_ids for group in groups] == [[0, 2], [1, 3]]


def test_builder():
    builder = XlaBuilder("demo")
    y = ops.Parameter(builder, 1, Shape.scalar_shape(np.float32))
    with pytest.raises(XlaRuntimeError, match="lacks parameter 0"):
        builder.build()
    x = ops.Parameter(builder, 0, MATRIX)
    assert builder.is_constant(ops.Neg(ops.Constant(builder, 1.0)))
    assert not builder.is_constant(ops.CustomCall(builder, "any", [], MATRIX))
    assert not builder.is_constant(ops.Lt(x, y))
    computation = builder.build()
    assert computation.name() == "demo"
    assert "stablehlo.compare" in computation.as_hlo_text()
    assert (
        repr(computation.program_shape()) == "(f32[2,3]{1,0}, f32[]) -> pred[2,3]{1,0}"
    )


@pytest.mark.parametrize(
    "function, message",
    [
        (lambda b, x: ops.Add(x, ops.Transpose(x, [1, 0])), "differ in dimension 0"),
        (lambda b, x: ops.Add(x, ops.Reshape(x, [6])), "broadcast_dimensions"),
        (lambda b, x: ops.Add(x, ops.Constant(b, 1.0)), "add at step f.py:7.*float64"),
        (lambda b, x: ops.Add(x, ops.Constant(XlaBuilder("far"), 1.0)), "'far'"),
        (lambda b, x: ops.Neg(ops.Tuple(b, [x])), "expected an array"),
        (lambda b, x: ops.GetTupleElement(x, 0), "not a tuple"),
        (lambda b, x: ops.Parameter(b, 0, MATRIX), "taken"),
        (lambda b, x: ops.Collapse(x, [1, 0]), "consecutive"),
        (lambda b, x: ops.While(b.build(), b.build(), x), r"and give pred\[\]"),
    ],
)
def test_errors(function, message):
    builder = XlaBuilder("demo")
    builder.set_op_metadata(xla_client.OpMetadata("", "step", "f.py", 7))
    with pytest.raises(XlaRuntimeError, match=message):
        function(builder, ops.Parameter(builder, 0, MATRIX))


def test_replicas(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=3")
    client = xla_client.make_cpu_client()
    builder = XlaBuilder("negate")
    computation = builder.build(
        ops.Neg(ops.Parameter(builder, 0, Shape.scalar_shape("i4")))
    )
    options = xla_client.CompileOptions(num_replicas=2)
    options.device_assignment = xla_client.DeviceAssignment.create([[2], [0]])
    executable = client.compile(computation, options)
    assert xla_client.execute_with_python_values_replicated(
        executable, [[np.int32(1)], [np.int32(2)]], client
    ) == [[-1], [-2]]
    shards = [
        client.buffer_from_pyval(np.int32(1), d) for d in executable.local_devices()
    ]
    (results,) = executable.execute_sharded_on_local_devices([shards])
    assert [result.device.id for result in results] == [2, 0]
    assert isinstance(results[0], xla_client.DeviceArrayBase)
    with pytest.raises(XlaRuntimeError, match="in order"):
        executable.execute_sharded_on_local_devices([shards[::-1]])
    with pytest.raises(XlaRuntimeError, match="2 replicas"):
        executable.execute(shards[:1])
    with pytest.raises(ValueError, match="has 3 device"):
        client.compile(computation, xla_client.CompileOptions(num_replicas=4))


@pytest.mark.parametrize("count", ["0", "-1", "two", "", "4097"])
def test_bad_device_counts(monkeypatch, count):
    monkeypatch.setenv("XLA_FLAGS", f"--xla_force_host_platform_device_count={count}")
    with pytest.raises(ValueError, match="from 1 to 4096"):
        xla_client.make_cpu_client()


def test_source_info():
    line = sys._getframe().f_lineno
    metadata = xla_client.CurrentSourceInfoMetadata()
    frame = xla_client.Traceback.get_traceback().frames[0]
    assert (metadata.source_file, metadata.source_line) == (
        "xla_builder_test.py",
        line + 1,
    )
    assert (frame.function_name, frame.line_num) == ("test_source_info", line + 2)
    with xla_client.tracebacks(False):
        assert xla_client.Traceback.get_traceback() is None
    assert xla_client.Traceback.enabled
