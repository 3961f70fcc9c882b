"""The audits of binaries, on real shared objects with one fault each."""

import struct
import subprocess

import pytest

from tests import checkout
from tests.wheels.audit import samples
from tools import runfiles
from wheels import errors
from wheels.audit import run

pytestmark = checkout.needs_bazel

OLD, NEW = "manylinux_2_17_x86_64", "manylinux_2_28_x86_64"
NAME = "jaxlib/native.so"


def built(name):
    (path,) = [p for p in runfiles.paths("SHARED_OBJECTS") if p.stem == name]
    return path.read_bytes()


def patched(folder, *options):
    path = folder / "patched.so"
    path.write_bytes(built("good"))
    subprocess.run([runfiles.path("PATCHELF"), *options, path], check=True)
    return path.read_bytes()


def wheel(folder, binary, platform=OLD, stub=b"x: int"):
    changes = {NAME: binary, "jaxlib/native.pyi": stub}
    return samples.wheel(folder, changes, "jaxlib", f"cp312-cp312-{platform}")


def only_fault(path):
    with pytest.raises(errors.ReleaseError) as caught:
        run.audit(path)
    _, fault = str(caught.value).splitlines()
    return fault.strip()


def test_a_good_wheel_passes(tmp_path):
    passed = run.audit(wheel(tmp_path, built("good"), f"manylinux2014_x86_64.{NEW}"))
    assert passed[-4:] == ["manylinux", "stack", "rpath", "exports"]


def test_a_symbol_is_held_to_every_tag(tmp_path):
    assert "manylinux" in run.audit(wheel(tmp_path, built("new_symbol"), NEW))
    assert only_fault(wheel(tmp_path, built("new_symbol"), f"{OLD}.{NEW}")) == (
        f"manylinux: {NAME} needs GLIBC_2.25 from libc.so.6 (for getrandom), "
        f"which breaks {OLD}"
    )


@pytest.mark.parametrize("platform", ["linux_x86_64", "manylinux_2_28_aarch64"])
def test_other_platforms(tmp_path, platform):
    fault = only_fault(wheel(tmp_path, built("good"), platform))
    assert f"{platform} is not a manylinux tag" in fault


def test_another_processor(tmp_path):
    binary = bytearray(built("good"))
    struct.pack_into("<H", binary, 18, 183)  # e_machine = EM_AARCH64
    assert "another processor (AArch64" in only_fault(wheel(tmp_path, bytes(binary)))


def test_a_library_outside_the_policy(tmp_path):
    binary = patched(tmp_path, "--add-needed", "libssl.so.3")
    assert f"{NAME} needs libssl.so.3" in only_fault(wheel(tmp_path, binary))


def test_an_executable_stack(tmp_path):
    fault = only_fault(wheel(tmp_path, built("executable_stack")))
    assert f"{NAME} asks for an executable stack" in fault


def test_a_missing_stack_header(tmp_path):
    header = struct.pack("<II", 0x6474E551, 6)  # PT_GNU_STACK, readable and writable
    binary = built("good").replace(header, bytes(8), 1)
    assert f"{NAME} has no GNU_STACK" in only_fault(wheel(tmp_path, binary))


@pytest.mark.parametrize("kind, flags", [("RUNPATH", []), ("RPATH", ["--force-rpath"])])
@pytest.mark.parametrize("bad", ["/opt/lib", "lib", "", "$ORIGINAL", "$ORIGIN/../.."])
def test_bad_search_paths(tmp_path, kind, flags, bad):
    binary = patched(tmp_path, *flags, "--set-rpath", f"$ORIGIN:{bad}")
    assert f"{NAME} has the {kind} {bad!r}" in only_fault(wheel(tmp_path, binary))


def test_relative_search_paths(tmp_path):
    binary = patched(tmp_path, "--set-rpath", "$ORIGIN:${ORIGIN}/../other/lib")
    assert "rpath" in run.audit(wheel(tmp_path, binary))


def test_a_stray_export(tmp_path):
    fault = only_fault(wheel(tmp_path, built("stray_export")))
    assert f"{NAME} exports 1 besides PyInit_* (stray_function)" in fault


def test_a_missing_stub(tmp_path):
    fault = only_fault(wheel(tmp_path, built("good"), stub=None))
    assert "jaxlib/native.pyi is missing" in fault


def test_a_binary_in_a_pure_wheel_under_any_name(tmp_path):
    with pytest.raises(errors.ReleaseError, match="jax/data.txt is a binary in a pure"):
        run.audit(samples.wheel(tmp_path, {"jax/data.txt": built("good")}))
