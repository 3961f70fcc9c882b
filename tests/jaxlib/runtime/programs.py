"""Programs whose entry is a Python function, so that tests need no compiler."""

import ctypes
import math

import numpy as np

from jaxlib.runtime import native

POINTER = ctypes.c_void_p
ENTRY = ctypes.CFUNCTYPE(
    ctypes.c_int32, POINTER, *[ctypes.POINTER(POINTER)] * 3, POINTER
)
DEVICE = "device"


def array_at(address, shape, dtype):
    assert address % 64 == 0
    memory = ctypes.c_char * (math.prod(shape) * np.dtype(dtype).itemsize)
    return np.ndarray(shape, dtype, memory.from_address(address))


def from_entry(function, argument_types=(), result_types=(), keepalive=None, **options):
    """`function` has the signature of `ProgramEntry`. An exception is status 1."""

    @ENTRY
    def entry(*arguments):
        status = 1
        try:
            status = function(*arguments) or 0
        except Exception as error:
            print(repr(error))
        return status

    return native.Program(
        ctypes.cast(entry, POINTER).value,
        argument_types=argument_types,
        result_types=result_types,
        device=DEVICE,
        keepalive=(entry, keepalive),
        **options,
    )


def from_numpy(function, argument_types, result_types, **options):
    """`function` maps NumPy arrays to a sequence of them."""

    def entry(run, arguments, results, constants, scratch):
        inputs = [array_at(arguments[i], *t) for i, t in enumerate(argument_types)]
        for i, output in enumerate(function(*inputs)):
            array_at(results[i], *result_types[i])[...] = output

    return from_entry(entry, argument_types, result_types, **options)
