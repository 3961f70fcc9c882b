"""A platform's devices, and the way to put data and programs on them.

client = make_cpu_client()
executable = client.compile(module)
(result,) = executable.execute([client.buffer_from_pyval(np.ones(3))])
"""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from jaxlib.compiler.options import CompilerOptions
from jaxlib.device import Device
from jaxlib.executable import Executable, InterpretedExecutable, NativeExecutable
from jaxlib.ir.graph import Module
from jaxlib.runtime import native


class Client:
    """One platform in this process. Where `device` is `None`, its first is meant."""

    def __init__(
        self,
        platform: str,
        make_executable: Callable[[Module, CompilerOptions, Device], Executable],
    ) -> None:
        self.platform = platform
        self._make_executable = make_executable
        self._devices = (Device(0, platform, self),)

    def __repr__(self) -> str:
        return f"Client(platform={self.platform!r})"

    def devices(self) -> list[Device]:
        return list(self._devices)

    def local_devices(self) -> list[Device]:
        return list(self._devices)

    def device_count(self) -> int:
        return len(self._devices)

    def local_device_count(self) -> int:
        return len(self._devices)

    def process_index(self) -> int:
        return 0

    def buffer_from_pyval(
        self, value: npt.ArrayLike, device: Device | None = None
    ) -> native.Buffer:
        """Copies `value`, with the dtype that NumPy gives it."""
        return native.Buffer(np.asarray(value), self._choose(device))

    def compile(
        self,
        module: Module,
        options: CompilerOptions | None = None,
        device: Device | None = None,
    ) -> Executable:
        return self._make_executable(
            module, options or CompilerOptions(), self._choose(device)
        )

    def _choose(self, device: Device | None) -> Device:
        if device is None:
            return self._devices[0]
        if device not in self._devices:
            raise ValueError(
                f"{device!r} does not belong to this {self.platform} client; "
                "choose one of its `devices()`."
            )
        return device


def make_cpu_client() -> Client:
    """A client that compiles modules to machine code for this CPU."""
    return Client("cpu", NativeExecutable)


def make_interpreter_client() -> Client:
    """A client that evaluates modules with NumPy, as a reference."""
    return Client("interpreter", InterpretedExecutable)
