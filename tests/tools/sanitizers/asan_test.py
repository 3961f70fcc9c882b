"""--config=asan stops planted faults, in C++ programs and in Python's process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from jaxlib.runtime import native
from tests import checkout
from tools import runfiles

pytestmark = checkout.needs_bazel


def commit(fault):
    # The launcher sets these for Python alone.
    environment = dict(os.environ)
    del environment["ASAN_OPTIONS"], environment["LD_PRELOAD"]
    command = [runfiles.path("FAULTS"), fault]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_sound_program_passes():
    done = commit("nothing")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "fault, report",
    [
        ("heap_overflow", "heap-buffer-overflow"),
        ("use_after_free", "heap-use-after-free"),
        ("leak", "detected memory leaks"),
        ("signed_overflow", "signed integer overflow"),
    ],
)
def test_a_fault_is_fatal(fault, report):
    done = commit(fault)
    assert done.returncode != 0
    assert report in done.stderr
    assert "faults.cc" in done.stderr


def run_python(code):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_reading_a_freed_python_object_is_fatal():
    done = run_python("import ctypes; ctypes.string_at(id(bytearray(9)), 8)")
    assert done.returncode != 0
    assert "heap-use-after-free" in done.stderr


@pytest.mark.parametrize(
    "size, misuse",
    [
        (10, "ctypes.string_at(address, size + 1)"),
        (3 << 20, "ctypes.string_at(address, size + 1)"),
        (1 << 16, "del buffer; ctypes.string_at(address, size)"),
    ],
)
def test_the_array_allocator_hides_no_fault(size, misuse):
    done = run_python(f"""
import ctypes, numpy
from jaxlib.runtime import native
size = {size}
buffer = native.Buffer(numpy.zeros(size, "uint8"), object())
address = buffer.numpy().ctypes.data
print(len(ctypes.string_at(address, size)), flush=True)
{misuse}
""")
    assert done.stdout.split() == [str(size)]
    assert done.returncode != 0
    assert "use-after-poison" in done.stderr


@pytest.mark.parametrize("hook", [b"__asan_report_load8", b"__ubsan_handle_"])
def test_the_extension_is_instrumented(hook):
    assert Path(native.__file__).read_bytes().count(hook) > 0
