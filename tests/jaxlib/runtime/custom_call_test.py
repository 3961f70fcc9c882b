"""Custom calls and host callbacks, with no compiler."""

import ctypes
import gc
import weakref

import numpy as np
import pytest

from jaxlib.runtime import native
from tests.jaxlib.runtime import programs

POINTER = ctypes.c_void_p
POINTERS = ctypes.POINTER(POINTER)
SYMBOLS = native.runtime_symbols()
CUSTOM_CALL = ctypes.CFUNCTYPE(
    None,
    POINTER,
    ctypes.c_char_p,
    *[POINTERS, ctypes.c_int64] * 2,
    ctypes.c_char_p,
    ctypes.c_int64,
)(SYMBOLS["jaxrt_custom_call"])
SHOULD_STOP = ctypes.CFUNCTYPE(ctypes.c_int32, POINTER)(SYMBOLS["jaxrt_should_stop"])
NEW_CAPSULE = ctypes.PYFUNCTYPE(ctypes.py_object, POINTER, POINTER, POINTER)(
    ("PyCapsule_New", ctypes.pythonapi)
)
VECTOR = ((3,), np.dtype(np.float32))
X = np.float32([1, 2, 3])
TARGETS = []


def capsule(function):
    TARGETS.append(ctypes.CFUNCTYPE(None, POINTER, POINTERS)(function))
    return NEW_CAPSULE(ctypes.cast(TARGETS[-1], POINTER), None, None)


def vector_at(address):
    return programs.array_at(address, *VECTOR)


def calling(*names):
    """A program that makes each call in turn, from one vector to another."""

    def entry(run, arguments, results, constants, scratch):
        for name in names:
            CUSTOM_CALL(run, name.encode(), arguments, 1, results, 1, b"", 0)
        return SHOULD_STOP(run)

    return programs.from_entry(entry, [VECTOR], [VECTOR])


def execute(program):
    return program.execute([native.Buffer(X, programs.DEVICE)])[0].numpy().tolist()


def test_a_target_writes_its_only_result_and_can_be_replaced():
    for factor in (2, 5):

        def scale(out, operands, factor=factor):
            vector_at(out)[:] = factor * vector_at(operands[0])

        native.register_custom_call_target(b"test_scale", capsule(scale))
        assert execute(calling("test_scale")) == (factor * X).tolist()
    assert native.custom_call_targets().count("test_scale") == 1


def test_several_results_come_as_a_table():
    def sum_and_product(out, operands):
        results = ctypes.cast(out, POINTERS)
        x, y = vector_at(operands[0]), vector_at(operands[1])
        vector_at(results[0])[:], vector_at(results[1])[:] = x + y, x * y

    native.register_custom_call_target("test_pair", capsule(sum_and_product))
    results = native.run_custom_call("test_pair", [X, X[::-1]], [VECTOR] * 2, b"")
    np.testing.assert_array_equal(results, [X + X[::-1], X * X[::-1]])


@pytest.mark.parametrize("name", ["", "a\0b", "jaxlib_sort", "python_callback.0"])
def test_unusable_names_are_refused(name):
    with pytest.raises(ValueError, match="cannot name"):
        native.register_custom_call_target(name, capsule(print))


def test_a_target_must_be_a_capsule():
    with pytest.raises(TypeError, match="PyCapsule"):
        native.register_custom_call_target("test_function", print)


def test_an_unknown_target_is_named():
    with pytest.raises(native.XlaRuntimeError, match="NOT_FOUND.*'test_absent'"):
        execute(calling("test_absent"))


def test_an_exception_of_a_builtin_target_fails_the_call():
    with pytest.raises(native.XlaRuntimeError, match="threw"):
        native.run_custom_call("jaxlib_sort", [X], [VECTOR], b"?")


def test_a_callback_may_keep_its_operands_and_run_programs():
    kept = []
    inner = native.HostCallback(lambda x: [x[::-1]], [VECTOR], [VECTOR])

    def function(x):
        kept.append(x)
        return (x + np.float32(execute(calling(inner.target_name))),)

    outer = native.HostCallback(function, [VECTOR], [VECTOR])
    assert execute(calling(outer.target_name)) == [4, 4, 4]
    assert kept[0].tolist() == [1, 2, 3] and not kept[0].flags.writeable


def test_an_exception_comes_out_and_later_calls_are_skipped():
    error, calls = ZeroDivisionError("mine"), []

    def fail(x):
        calls.append(x)
        raise error

    callback = native.HostCallback(fail, [VECTOR], [VECTOR])
    with pytest.raises(ZeroDivisionError) as caught:
        execute(calling(callback.target_name, callback.target_name))
    assert caught.value is error and len(calls) == 1
    assert caught.traceback[-1].name == "fail"


@pytest.mark.parametrize(
    "returned, error, message",
    [
        (X, TypeError, "tuple or list"),
        ([[1.0, 2.0, 3.0]], TypeError, "NumPy array"),
        ([X, X], native.XlaRuntimeError, "1 arrays, but returned 2"),
        ([X[:2]], native.XlaRuntimeError, r"has shape \(2,\)"),
        ([np.int32(X)], native.XlaRuntimeError, "dtype int32"),
    ],
)
def test_wrong_results_are_refused(returned, error, message):
    callback = native.HostCallback(lambda x: returned, [VECTOR], [VECTOR])
    with pytest.raises(error, match=message):
        execute(calling(callback.target_name))


def test_a_call_of_other_types_is_refused():
    callback = native.HostCallback(lambda x: [x], [VECTOR], [VECTOR])
    name = callback.target_name
    assert native.resolve_custom_call(name, [VECTOR], [VECTOR]) is callback
    with pytest.raises(native.XlaRuntimeError, match="other operand or result types"):
        native.run_custom_call(name, [X[:1]], [VECTOR], b"")


def test_a_callback_in_a_cycle_is_collected():
    def function(x):
        return [x]

    function.callback = native.HostCallback(function, [VECTOR], [VECTOR])
    name, alive = function.callback.target_name, weakref.ref(function)
    del function
    gc.collect()
    assert alive() is None
    with pytest.raises(native.XlaRuntimeError, match="no longer exists"):
        execute(calling(name))
