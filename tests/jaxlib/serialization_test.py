"""Executables as bytes, and the keys under which they are kept."""

import numpy as np
import pytest

from jaxlib import xla_client
from jaxlib.compiler.options import CompilerOptions
from jaxlib.ir import types

CLIENT = xla_client.make_cpu_client()


def adding(constant):
    builder = xla_client.XlaBuilder("adding")
    shape = xla_client.Shape.array_shape(constant.dtype, constant.shape)
    x = xla_client.ops.Parameter(builder, 0, shape)
    return builder.build(
        xla_client.ops.Add(x, xla_client.ops.Constant(builder, constant))
    )


@pytest.mark.parametrize("dtype", types.sorted_dtypes(types.NUMBERS), ids=str)
def test_a_round_trip_keeps_the_constants(dtype):
    x = np.arange(60).reshape(6, 10).astype(dtype).T
    data = CLIENT.serialize_executable(CLIENT.compile(adding(x)))
    other = xla_client.make_cpu_client()
    loaded = other.deserialize_executable(data, None)
    (result,) = loaded.execute([other.buffer_from_pyval(x)])
    np.testing.assert_array_equal(result.numpy(), x + x)
    assert loaded.local_devices() == other.devices()[:1]


def test_any_flipped_byte_or_truncation_is_refused():
    data = CLIENT.serialize_executable(CLIENT.compile(adding(np.arange(3.0))))
    for n, byte in enumerate(data):
        for damaged in (data[:n], data[:n] + bytes([byte ^ 1]) + data[n + 1 :]):
            with pytest.raises(xla_client.XlaRuntimeError, match="cannot load"):
                CLIENT.deserialize_executable(damaged)


def test_the_key_covers_every_element_and_the_options():
    x = np.arange(5000.0)
    y = np.where(x == 2500, 0, x)
    key = CLIENT.executable_key(adding(x))
    assert key == CLIENT.executable_key(adding(x.copy()))
    assert key != CLIENT.executable_key(adding(y))
    assert key != CLIENT.executable_key(adding(x), CompilerOptions(max_fusion_size=9))


def test_the_interpreter_has_nothing_to_serialize():
    client, computation = xla_client.make_interpreter_client(), adding(np.arange(3.0))
    assert client.executable_key(computation) is None
    with pytest.raises(xla_client.XlaRuntimeError, match="UNIMPLEMENTED"):
        client.serialize_executable(client.compile(computation))
