"""A new primitive that C++ computes, and that works under `jit`, `grad` and `vmap`.

    bazel run //examples/custom_call:smoothing

Or build the extension by hand, and run this from the root of the repository:

    c++ -O2 -shared -fPIC $(python3-config --includes) \\
        examples/custom_call/smoothing_kernel.cc \\
        -o examples/custom_call/smoothing_kernel.so
    python -m examples.custom_call.smoothing
"""

import math
from typing import Any

import numpy as np

import jax
import jax.numpy as jnp
from examples.custom_call import smoothing_kernel
from jax.interpreters import ad, batching, mlir
from jaxlib import xla_client

TARGET = "example_smooth"

smooth_p = jax.core.Primitive("smooth")


def smooth(x: Any, decay: float) -> jax.Array:
    """The exponential moving average of the float32 array `x` along its last axis."""
    return smooth_p.bind(x, decay=decay)


def _result_type(x: Any, *, decay: float) -> Any:
    # The C++ cannot check what it is given, so this must.
    if x.dtype != np.float32 or not x.shape:
        raise TypeError(f"smooth takes a float32 array with an axis, but got {x}.")
    return jax.core.ShapedArray(x.shape, x.dtype)


def _lower(ctx: mlir.LoweringRuleContext, x: Any, *, decay: float) -> Any:
    *batch, length = x.type.shape
    return ctx.builder.multi_op(
        "custom_call",
        x,
        ctx.constant(decay, np.dtype(np.float32)),
        ctx.constant([math.prod(batch), length], np.dtype(np.int64)),
        call_target_name=TARGET,
        result_types=(x.type,),
        has_side_effect=False,
        backend_config=b"",
    )


def _transpose(cotangent: Any, *, decay: float) -> list[jax.Array]:
    """Smoothing is linear, and its transpose is smoothing from the other end."""
    last = (cotangent.ndim - 1,)
    return [jax.lax.rev(smooth(jax.lax.rev(cotangent, last), decay), last)]


def _batch(operands: Any, axes: Any, *, decay: float) -> tuple[jax.Array, int]:
    (x,), (axis,) = operands, axes
    if x.ndim == 1:
        raise TypeError("smooth needs an axis, but is mapped over scalars.")
    return smooth(batching.moveaxis(x, axis, 0), decay), 0


xla_client.register_custom_call_target(TARGET, smoothing_kernel.target())
smooth_p.def_abstract_eval(_result_type)
mlir.register_lowering(smooth_p, _lower)
ad.deflinear(smooth_p, _transpose)
batching.primitive_batchers[smooth_p] = _batch


def main() -> None:
    x = jnp.ones(4, jnp.float32)
    print(smooth(x, 0.5))
    print(jax.jit(jax.grad(lambda x: smooth(x, 0.5)[-1]))(x))


if __name__ == "__main__":
    main()
