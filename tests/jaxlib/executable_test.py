"""Callbacks and interrupts in whole modules, compiled and interpreted."""

import gc
import signal
import threading

import numpy as np
import pytest

from jaxlib import xla_client
from jaxlib.ir.builder import Builder
from jaxlib.ir.types import TensorType
from jaxlib.runtime import native

SCALAR = TensorType((), np.dtype(np.int32))
TYPES = [(SCALAR.shape, SCALAR.dtype)]


@pytest.fixture(params=[xla_client.make_cpu_client, xla_client.make_interpreter_client])
def client(request):
    return request.param()


def call(name):
    def step(builder, x):
        return builder.multi_op(
            "custom_call",
            x,
            call_target_name=name,
            result_types=(SCALAR,),
            has_side_effect=True,
            backend_config=b"",
        )

    return step


def square(builder, x):
    return [builder.op("multiply", x, x)]


def loop(step):
    """A module that applies `step` until it gives 0."""
    condition, body, main = Builder(), Builder(), Builder()
    zero = condition.constant(np.int32(0))
    unfinished = condition.op(
        "compare", condition.parameter(SCALAR), zero, comparison_direction="NE"
    )
    regions = (
        condition.region([unfinished]),
        body.region(step(body, body.parameter(SCALAR))),
    )
    results = main.multi_op("while", main.parameter(SCALAR), regions=regions)
    return main.module("loop", results)


def run(client, executable, x):
    (result,) = executable.execute([client.buffer_from_pyval(np.int32(x))])
    return result.numpy().item()


def test_an_executable_keeps_its_callback_alive(client):
    seen = []

    def count_down(x):
        seen.append(x.item())
        return [x - 1]

    callback = native.HostCallback(count_down, TYPES, TYPES)
    executable = client.compile(loop(call(callback.target_name)))
    del callback
    gc.collect()
    assert run(client, executable, 3) == 0 and seen == [3, 2, 1]


def test_an_exception_ends_a_loop(client):
    table = {3: [np.int32(2)], 1: [np.int32(0)]}
    callback = native.HostCallback(lambda x: table[x.item()], TYPES, TYPES)
    executable = client.compile(loop(call(callback.target_name)))
    with pytest.raises(KeyError, match="2"):
        run(client, executable, 3)
    assert run(client, executable, 1) == 0


def test_bad_targets_are_refused_when_compiling(client):
    with pytest.raises(native.XlaRuntimeError, match="NOT_FOUND.*'absent'"):
        client.compile(loop(call("absent")))
    callback = native.HostCallback(print, TYPES, [((9,), SCALAR.dtype)])
    with pytest.raises(native.XlaRuntimeError, match="other operand or result types"):
        client.compile(loop(call(callback.target_name)))


def test_ctrl_c_ends_an_endless_loop(client):
    executable = client.compile(loop(square))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            run(client, executable, 1)
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, previous)
    assert run(client, executable, 2) == 0
