"""Runs an executable on NumPy values. Tuples are flattened, going in and coming out."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxlib.client import Client
from jaxlib.executable import Executable
from jaxlib.runtime import native
from jaxlib.xla.replicated import ReplicatedExecutable
from jaxlib.xla.shapes import flatten_pyval


class DeviceArrayBase(metaclass=abc.ABCMeta):  # noqa: B024
    """What every buffer is an instance of."""


DeviceArrayBase.register(native.Buffer)


def execute_with_python_values(
    executable: Executable, arguments: Sequence[Any], backend: Client
) -> list[np.ndarray]:
    buffers = [
        backend.buffer_from_pyval(leaf, executable.device)
        for leaf in flatten_pyval(tuple(arguments))
    ]
    return [result.numpy() for result in executable.execute(buffers)]


def execute_with_python_values_replicated(
    executable: Executable, arguments: Sequence[Sequence[Any]], backend: Client
) -> list[list[np.ndarray]]:
    """Maps each replica's arguments to that replica's results."""
    if not isinstance(executable, ReplicatedExecutable):
        executable = ReplicatedExecutable(executable, [executable.device])
    devices = executable.local_devices()
    if len(arguments) != len(devices):
        raise ValueError(
            f"Got arguments for {len(arguments)} replica(s), but {executable.name} "
            f"has {len(devices)}."
        )
    rows = [
        [backend.buffer_from_pyval(leaf, device) for leaf in flatten_pyval(tuple(row))]
        for row, device in zip(arguments, devices)
    ]
    results = executable.execute_sharded_on_local_devices([*zip(*rows, strict=True)])
    return [[shards[i].numpy() for shards in results] for i in range(len(devices))]
