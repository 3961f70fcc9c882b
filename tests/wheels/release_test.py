"""Runs the real release program, as `bazel run` would."""

import os
import re
import subprocess
import sys

import pytest

from tests import checkout
from tools import runfiles
from wheels import archive

pytestmark = checkout.needs_bazel


def release(standing_in, *arguments, **variables):
    return subprocess.run(
        [sys.executable, "-m", "wheels.release", *arguments],
        env={**os.environ, "BUILD_WORKING_DIRECTORY": str(standing_in), **variables},
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    here = tmp_path_factory.mktemp("release")
    checkout.write(here, {"my out/notes.txt": "mine", "my out/SHA256SUMS": "old"})
    done = release(here, "--out", "my out")
    assert done.returncode == 0, done.stdout + done.stderr
    return here / "my out"


def test_the_folder_holds_the_release_and_what_was_there(out):
    abi = "cp{}{}".format(*sys.version_info)
    version = r"0\.4\.27\.\d+\+forge"
    patterns = ["SHA256SUMS", "constraints.txt", rf"jax-{version}-py3-none-any\.whl"]
    patterns += [
        rf"jaxlib-{version}-{abi}-{abi}-.*manylinux_2_28_x86_64\.whl",
        "notes.txt",
    ]
    for name, pattern in zip(sorted(os.listdir(out)), patterns, strict=True):
        assert re.fullmatch(pattern, name)
    pins = (out / "constraints.txt").read_text()
    assert re.fullmatch(rf"jax=={version}\njaxlib=={version}\n", pins)


def test_checksums_cover_each_file(out):
    report = subprocess.check_output(
        ["sha256sum", "--check", "SHA256SUMS"], cwd=out, text=True
    )
    assert report.count(": OK") == 3


def test_the_wheels_hold_their_own_package_and_no_build_files(out):
    for wheel in out.glob("*.whl"):
        name = wheel.name.partition("-")[0]
        members = [m for m in archive.read(wheel) if ".dist-info/" not in m]
        assert {f"{name}/__init__.py", f"{name}/py.typed"} <= set(members)
        assert all(re.fullmatch(rf"{name}/.*\.(py|pyi|so|typed)", m) for m in members)


def test_a_wheel_that_computes_wrongly_is_not_released(out, tmp_path):
    for wheel in out.glob("*.whl"):
        members = archive.read(wheel)
        if "jax/numpy/__init__.py" in members:
            members["jax/numpy/__init__.py"] += b"\ntanh = sin\n"
        archive.write(tmp_path / wheel.name, members)
    broken = os.path.relpath(tmp_path, runfiles.REPOSITORY.parent)
    done = release(tmp_path, "--out", "new/out", WHEELS=broken)
    assert done.returncode == 1
    assert (
        "No release was written" in done.stderr
        and "Not equal to tolerance" in done.stderr
    )
    assert not (tmp_path / "new").exists()


def test_an_output_path_through_a_file_is_refused_at_once(tmp_path):
    (tmp_path / "file").write_text("mine")
    done = release(tmp_path, "--out", "file/out")
    assert done.returncode == 1 and "file is not a folder" in done.stderr
    assert not done.stdout and (tmp_path / "file").read_text() == "mine"
