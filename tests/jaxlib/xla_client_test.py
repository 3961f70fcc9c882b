"""Both platforms, from a module to its results."""

import copy

import numpy as np
import pytest

from jaxlib import xla_client
from jaxlib.ir.builder import Builder
from jaxlib.ir.types import TensorType

F32 = np.dtype(np.float32)
CLIENTS = {
    "cpu": xla_client.make_cpu_client,
    "interpreter": xla_client.make_interpreter_client,
}


@pytest.fixture(params=CLIENTS)
def client(request):
    client = CLIENTS[request.param]()
    assert client.platform == request.param
    return client


def affine_module(weights):
    """x -> (x @ weights + x, x)"""
    builder = Builder()
    x = builder.parameter(TensorType(weights.shape, F32))
    product = builder.op(
        "dot_general",
        x,
        builder.constant(weights),
        lhs_batching_dimensions=(),
        rhs_batching_dimensions=(),
        lhs_contracting_dimensions=(1,),
        rhs_contracting_dimensions=(0,),
        dtype=F32,
    )
    return builder.module("affine", [builder.op("add", product, x), x])


def test_devices(client):
    (device,) = client.devices()
    assert (device.id, device.platform, device.client) == (0, client.platform, client)
    assert client.device_count() == 1 and client.local_devices() == [device]
    assert copy.deepcopy(device) is device
    assert client.buffer_from_pyval([1.0]).device is device
    (foreign,) = xla_client.make_cpu_client().devices()
    assert repr(foreign) == "CpuDevice(id=0)"
    with pytest.raises(ValueError, match="does not belong"):
        client.buffer_from_pyval(1.0, foreign)


@pytest.mark.parametrize("size", [2, 200])
def test_compile_and_execute(client, size):
    x, weights = np.random.default_rng(0).integers(5, size=(2, size, size)).astype(F32)
    executable = client.compile(affine_module(weights), xla_client.CompileOptions())
    assert (executable.program is None) == (client.platform == "interpreter")
    results = executable.execute([client.buffer_from_pyval(x)])
    for result, expected in zip(results, [x @ weights + x, x], strict=True):
        np.testing.assert_array_equal(result.numpy(), expected, strict=True)
        assert result.device is client.devices()[0]


def test_bad_arguments_are_refused_alike(client):
    executable = client.compile(affine_module(np.eye(2, dtype=F32)))
    deleted = client.buffer_from_pyval(np.eye(2, dtype=F32))
    deleted.delete()
    for arguments, message in [
        ([], "INVALID_ARGUMENT"),
        ([client.buffer_from_pyval(np.eye(2))], "INVALID_ARGUMENT.*float64"),
        ([client.buffer_from_pyval(np.ones(4, F32))], r"INVALID_ARGUMENT.*\(4,\)"),
        ([deleted], "deleted"),
    ]:
        with pytest.raises(xla_client.XlaRuntimeError, match=message):
            executable.execute(arguments)
    with pytest.raises(TypeError, match="Expected a Buffer"):
        executable.execute([np.eye(2, dtype=F32)])
