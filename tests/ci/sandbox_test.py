"""What a test can see from inside Bazel's sandbox. Nothing is contacted."""

import fcntl
import os
import socket
import struct
import subprocess

import pytest

from tests import checkout

pytestmark = checkout.needs_bazel

SIOCGIFFLAGS, IFF_UP = 0x8913, 1


def is_up(name):
    with socket.socket(type=socket.SOCK_DGRAM) as handle:
        reply = fcntl.ioctl(handle, SIOCGIFFLAGS, struct.pack("40s", name.encode()))
    return struct.unpack_from("H", reply, 16)[0] & IFF_UP


def test_loopback_is_the_only_interface():
    # Some kernels put tunnel devices, which are down, into every network namespace.
    names = [name for _, name in socket.if_nameindex() if is_up(name)]
    assert names == ["lo"], (
        "Tests can reach the network. Bazel's linux-sandbox needs user namespaces."
    )


@pytest.mark.skipif("JAXFORGE_POISONED" not in os.environ, reason="no poison was laid")
def test_the_poison_reaches_into_the_sandbox():
    for program in ["python3", "gcc", os.environ["CC"]]:
        done = subprocess.run([program, "--version"], capture_output=True, text=True)
        assert done.returncode and "Not hermetic" in done.stderr
