"""Tells listeners what the library does, and how long it takes.

A listener runs in the thread that records the event, and its exceptions propagate.
"""

from collections.abc import Callable

_event_listeners: list[Callable[..., None]] = []
_duration_listeners: list[Callable[..., None]] = []


def register_event_listener(callback: Callable[..., None]) -> None:
    """Has `callback(event, **labels)` called for each `record_event`."""
    _event_listeners.append(callback)


def register_event_duration_secs_listener(callback: Callable[..., None]) -> None:
    """Has `callback(event, seconds, **labels)` called for each timed event."""
    _duration_listeners.append(callback)


def clear_event_listeners() -> None:
    """Removes the listeners of both kinds."""
    _event_listeners.clear()
    _duration_listeners.clear()


def record_event(event: str, **kwargs: str | int) -> None:
    """Announces that `event` happened, with labels."""
    for listener in tuple(_event_listeners):
        listener(event, **kwargs)


def record_event_duration_secs(
    event: str, duration: float, **kwargs: str | int
) -> None:
    """Announces that `event` took `duration` seconds, with labels."""
    for listener in tuple(_duration_listeners):
        listener(event, duration, **kwargs)
