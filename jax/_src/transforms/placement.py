"""Moves pytrees of arrays between the host and devices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jax._src import tree_util
from jax._src.interpreters import ad, batching, lowering
from jax._src.lib import native, xla_client
from jax._src.runtime import array, transfer
from jax._src.tracing.primitive import Primitive


def _transpose(cotangent: Any, _: Any, *, device: Any, src: Any) -> Sequence[Any]:
    return [device_put_p.bind(cotangent, device=src, src=device)]


device_put_p = Primitive("device_put")
device_put_p.def_impl(lambda x, *, device, src: transfer.to_array(x, device))
device_put_p.def_abstract_eval(lambda x, *, device, src: x)
ad.deflinear2(device_put_p, _transpose)
batching.defvectorized(device_put_p)
# A compiled program runs on one device, so inside it there is nowhere to move to.
lowering.register_lowering(device_put_p, lambda ctx, x, *, device, src: [x])


def device_put(x: Any, device: Any = None, *, src: Any = None) -> Any:
    """The pytree `x` with arrays for leaves. NumPy arrays are copied.

    Args:
      x: a pytree of arrays and scalars.
      device: the device to commit them to, so that computations on them run there; or a
        prefix of `x` with devices for leaves. By default arrays stay put and others go
        to the default device.
      src: where cotangents go in reverse mode: one device, or None.
    """
    targets, prefix = native.flatten(device, lambda node: node is None)
    for target in (*targets, src):
        if target is not None and not isinstance(target, xla_client.Device):
            raise TypeError(
                f"device_put takes one of jax.devices() or None, got {target!r}."
            )

    def put(subtree: Any, target: xla_client.Device | None) -> Any:
        return tree_util.tree_map(
            lambda leaf: device_put_p.bind(leaf, device=target, src=src), subtree
        )

    return prefix.unflatten(map(put, prefix.flatten_up_to(x), targets))


def device_get(x: Any) -> Any:
    """The pytree `x` with its arrays as read-only NumPy arrays.

    Other leaves are unchanged.
    """

    def get(leaf: Any) -> Any:
        if isinstance(leaf, array.ArrayImpl) and isinstance(leaf.dtype, np.dtype):
            return np.asarray(leaf)
        return leaf

    return tree_util.tree_map(get, x)


def block_until_ready(x: Any) -> Any:
    """Waits for every array in the pytree `x`, and gives `x`."""
    for leaf in native.flatten(x)[0]:
        if hasattr(leaf, "block_until_ready"):
            leaf.block_until_ready()
    return x
