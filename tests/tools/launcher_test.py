"""What tools/bazel refuses before it downloads anything."""

import os
import shutil
import subprocess

import pytest

from tools import runfiles

HOSTS = "Supported: Linux x86_64 with glibc 2.28 or newer"


def refusal(tmp_path, fakes, *arguments):
    """Runs the launcher with only the basic programs, some replaced by `fakes`."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for (
        name
    ) in "bash dirname getconf grep readlink sed sha256sum uname xargs echo".split():
        if name not in fakes:
            (folder / name).symlink_to(shutil.which(name, path=os.defpath))
    for name, script in fakes.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    done = subprocess.run(
        [runfiles.REPOSITORY / "tools/bazel", "build", *arguments],
        env={"PATH": str(folder), "HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2, done.stderr
    assert not (tmp_path / "home").exists()
    return done.stderr


@pytest.mark.parametrize("system, cpu", [("Darwin", "arm64"), ("Linux", "aarch64")])
def test_another_os_or_cpu(tmp_path, system, cpu):
    uname = f'if [ "$1" = -s ]; then echo {system}; else echo {cpu}; fi'
    assert f"cannot build on {system} {cpu}. {HOSTS}" in refusal(
        tmp_path, {"uname": uname}
    )


@pytest.mark.parametrize("getconf", ["echo glibc 2.17", "exit 1"])
def test_an_old_or_other_c_library(tmp_path, getconf):
    assert HOSTS in refusal(tmp_path, {"getconf": getconf})


@pytest.mark.parametrize("arguments", [["--config=py310"], ["--config", "py310"]])
def test_an_unsupported_python(tmp_path, arguments):
    assert "Supported: py311 (3.11) py312 (3.12)" in refusal(tmp_path, {}, *arguments)


@pytest.mark.parametrize("fakes", [{}, {"python3": "exit 1"}, {"python3": "exit 0"}])
def test_no_usable_python_to_download_with(tmp_path, fakes):
    assert "needs Python 3.10 or newer, with pip" in refusal(tmp_path, fakes)
