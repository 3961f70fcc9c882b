"""Listeners for events, such as the time that each compilation takes."""

from jax._src.monitoring import clear_event_listeners as clear_event_listeners
from jax._src.monitoring import record_event as record_event
from jax._src.monitoring import record_event_duration_secs as record_event_duration_secs
from jax._src.monitoring import (
    register_event_duration_secs_listener as register_event_duration_secs_listener,
)
from jax._src.monitoring import register_event_listener as register_event_listener
