"""--config=tsan stops a planted race."""

import subprocess

from tests import checkout
from tools import runfiles

pytestmark = checkout.needs_bazel


def commit(fault):
    command = [runfiles.path("FAULTS"), fault]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_sound_program_passes():
    done = commit("nothing")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_race_is_fatal():
    done = commit("race")
    assert done.returncode != 0
    assert "ThreadSanitizer: data race" in done.stderr
    assert "faults.cc" in done.stderr
