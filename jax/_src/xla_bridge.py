"""Finds and starts the back ends, and lists their devices.

Nothing starts until a device is first needed. `JAX_PLATFORMS` (`jax_platforms`) names
the back ends to start, the default one first; without it all are tried, and the highest
priority wins.
"""

import dataclasses
import os
import threading
from collections.abc import Callable

from jax._src import config
from jax._src.lib import xla_client


@dataclasses.dataclass(frozen=True)
class _Registration:
    factory: Callable[[], xla_client.Client]
    priority: int
    fail_quietly: bool


class Registry:
    """Back-end factories, and the clients that they made on first use."""

    def __init__(self) -> None:
        self._registrations: dict[str, _Registration] = {}
        self._clients: dict[str, xla_client.Client] | None = None
        self._failures: dict[str, Exception] = {}
        self._lock = threading.Lock()

    def register(
        self,
        name: str,
        factory: Callable[[], xla_client.Client],
        *,
        priority: int = 0,
        fail_quietly: bool = True,
    ) -> None:
        """Adds a platform.

        A quiet failure is raised only when that platform is asked for.
        """
        with self._lock:
            if self._clients is not None:
                raise RuntimeError(
                    f"The back end '{name}' was registered after the back ends had "
                    "started; register it before the first array is made."
                )
            self._registrations[name] = _Registration(factory, priority, fail_quietly)

    def clients(self) -> dict[str, xla_client.Client]:
        """The running back ends by platform, the default one first."""
        if self._clients is None:
            with self._lock:
                if self._clients is None:
                    self._clients = self._start()
        return self._clients

    def get(self, platform: str | None = None) -> xla_client.Client:
        clients = self.clients()
        if platform is None:
            return next(iter(clients.values()))
        if platform in clients:
            return clients[platform]
        running = f"The running back ends are {', '.join(clients)}."
        if platform in self._failures:
            failure = self._failures[platform]
            raise RuntimeError(
                f"The back end '{platform}' failed to start: {failure}. {running}"
            )
        raise RuntimeError(f"Unknown backend '{platform}'. {running}")

    def renew_lock(self) -> None:
        """For a forked child, in which the thread that held the lock is gone."""
        self._lock = threading.Lock()

    def _start(self) -> dict[str, xla_client.Client]:
        known = self._registrations
        words = (config.platforms.value or "").lower().split(",")
        requested = list(dict.fromkeys(word.strip() for word in words if word.strip()))
        for name in requested:
            if name not in known:
                raise RuntimeError(
                    f"JAX_PLATFORMS asks for the back end '{name}', which is not "
                    f"known. The known ones are {', '.join(sorted(known))}."
                )
        clients = {}
        for name in requested or sorted(known, key=lambda name: -known[name].priority):
            try:
                clients[name] = known[name].factory()
            except Exception as error:
                if requested or not known[name].fail_quietly:
                    raise RuntimeError(
                        f"Unable to initialize backend '{name}': {error}"
                    ) from error
                self._failures[name] = error
        if not clients:
            raise RuntimeError(f"No back end could start: {self._failures}")
        return clients


_registry = Registry()
os.register_at_fork(after_in_child=_registry.renew_lock)

register_backend_factory = _registry.register
backends = _registry.clients

# If `cpu` cannot start, that is an error: the interpreter never stands in for it
# unasked.
register_backend_factory(
    "cpu", xla_client.make_cpu_client, priority=0, fail_quietly=False
)
register_backend_factory(
    "interpreter", xla_client.make_interpreter_client, priority=-100
)

Backend = str | xla_client.Client | None


def get_backend(platform: Backend = None) -> xla_client.Client:
    """The client of a platform, or of the default one."""
    if isinstance(platform, xla_client.Client):
        return platform
    return _registry.get(platform)


def default_backend() -> str:
    """The name of the default platform."""
    return get_backend().platform


def devices(backend: Backend = None) -> list[xla_client.Device]:
    """The devices of a back end, by default of the default one."""
    return list(get_backend(backend).devices())


def device_count(backend: Backend = None) -> int:
    """How many devices a back end has."""
    return len(devices(backend))


def local_devices(
    process_index: int | None = None,
    backend: Backend = None,
    host_id: int | None = None,
) -> list[xla_client.Device]:
    """The devices of this process.

    There is only one process, so they are all of them.
    """
    if process_index or host_id:
        raise ValueError(
            f"Unknown process_index {process_index or host_id}: the only one is 0."
        )
    return devices(backend)


def local_device_count(backend: Backend = None) -> int:
    """How many devices of a back end belong to this process."""
    return len(local_devices(backend=backend))


def default_device() -> xla_client.Device:
    """Where a computation runs when none of its arguments is committed to a device."""
    chosen = config.default_device.value
    return get_backend().devices()[0] if chosen is None else chosen
