"""One program on one device or several at once."""

import concurrent.futures
import dataclasses
from collections.abc import Sequence
from typing import Any

from jaxlib import serialization
from jaxlib.device import Device
from jaxlib.executable import Executable
from jaxlib.runtime import native

# Beyond this many, replicas wait their turn. They never wait for one another.
_MAX_THREADS = 64


class ReplicatedExecutable(Executable):
    """Runs the same code, compiled once, on each device's own arguments."""

    def __init__(self, replica: Executable, devices: Sequence[Device]) -> None:
        program = replica.program if len(devices) == 1 else None
        super().__init__(replica.name, devices[0], program)
        self._replica = replica
        self._devices = tuple(devices)

    def image(self) -> serialization.Image:
        return dataclasses.replace(self._replica.image(), replicated=True)

    def local_devices(self) -> list[Device]:
        return list(self._devices)

    def execute(self, *arguments: Any, **options: Any) -> list[native.Buffer]:
        if len(self._devices) == 1:
            return self._replica.execute(*arguments, **options)
        raise native.XlaRuntimeError(
            f"INVALID_ARGUMENT: {self.name} has {len(self._devices)} replicas; run it "
            "with execute_sharded_on_local_devices."
        )

    def execute_sharded_on_local_devices(
        self, arguments: Sequence[Sequence[native.Buffer]]
    ) -> list[list[native.Buffer]]:
        """Maps `arguments[parameter][replica]` to `results[result][replica]`."""
        for position, shards in enumerate(arguments):
            places = tuple(shard.device for shard in shards)
            if places != self._devices:
                raise native.XlaRuntimeError(
                    f"INVALID_ARGUMENT: argument {position} needs one buffer on each "
                    f"of {self._devices}, in order, but is on {places}."
                )

        def run(replica: int) -> list[native.Buffer]:
            results = self._replica.execute([shards[replica] for shards in arguments])
            return [each.copy_to_device(self._devices[replica]) for each in results]

        count = len(self._devices)
        with concurrent.futures.ThreadPoolExecutor(min(count, _MAX_THREADS)) as pool:
            return [list(shards) for shards in zip(*pool.map(run, range(count)))]
