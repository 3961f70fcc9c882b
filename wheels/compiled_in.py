"""The outside code that is compiled into jaxlib, with the licences that must go with it."""

import json
from pathlib import Path
from typing import NamedTuple

from wheels import archive


class Component(NamedTuple):
    name: str
    version: str
    license: str
    # None where the licence asks for no notice in a compiled program.
    notice: bytes | None


def components(pybind11_wheel: Path, gcc_lock: Path) -> list[Component]:
    members = archive.read(pybind11_wheel)
    (notice,) = (text for name, text in members.items() if name.endswith("/LICENSE"))
    gcc = {
        package["name"]: package["version"]
        for package in json.loads(gcc_lock.read_bytes())
    }
    return [
        Component(
            "pybind11", pybind11_wheel.name.split("-")[1], "BSD-3-Clause", notice
        ),
        Component(
            "libstdc++",
            gcc["libstdcxx-devel_linux-64"],
            "GPL-3.0-or-later WITH GCC-exception-3.1",
            None,
        ),
    ]
