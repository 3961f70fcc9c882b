"""Compiles, caches and runs jaxprs. Eager primitives and `jit` are both its clients."""

from collections.abc import Sequence
from typing import Any

from jax._src import config, util
from jax._src.execution import compiled, native_context
from jax._src.interpreters import lowering
from jax._src.lib import ir, native, xla_client
from jax._src.runtime import transfer
from jax._src.tracing import avals, dead_code, jaxprs, staging
from jax._src.tracing.primitive import Primitive


def backend_compile(
    module: ir.Module, device: xla_client.Device
) -> xla_client.Executable:
    """The one place where a module becomes machine code."""
    return device.client.compile(module, device=device)


@jaxprs.cached_on_jaxpr
def compile_jaxpr(
    closed: jaxprs.ClosedJaxpr, name: str, device: xla_client.Device
) -> compiled.CompiledJaxpr:
    """Compiles what the results need.

    A result that is just an input never enters the program.
    """
    positions: dict[jaxprs.Atom, int] = {
        var: i for i, var in enumerate(closed.jaxpr.invars)
    }
    forwarded = [positions.get(atom) for atom in closed.jaxpr.outvars]
    needed, used_inputs = dead_code.prune(
        closed, [source is None for source in forwarded]
    )
    executable, constants = None, []
    if needed.eqns or needed.jaxpr.outvars:
        module, captured = lowering.lower_jaxpr(needed, name, device.platform)
        executable = backend_compile(module, device)
        constants = [
            transfer.to_buffer(value, aval, device) for value, aval in captured
        ]
    kept_inputs = [index for index, used in enumerate(used_inputs) if used]
    return compiled.CompiledJaxpr(
        executable,
        device,
        closed.in_avals,
        closed.out_avals,
        kept_inputs,
        constants,
        forwarded,
    )


def run_jaxpr(closed: jaxprs.ClosedJaxpr, name: str, args: Sequence[Any]) -> list[Any]:
    """Runs a jaxpr on concrete values of its input types."""
    device, committed = transfer.choose_device(args)
    return compile_jaxpr(closed, name, device).run(args, committed)


def run_and_describe(
    closed: jaxprs.ClosedJaxpr,
    name: str,
    args: Sequence[Any],
    out_tree: native.PyTreeDef,
) -> tuple[Any, native.FastPath | None]:
    """As `run_jaxpr`, giving a pytree, and a way for native code to repeat the call."""
    device, committed = transfer.choose_device(args)
    program = compile_jaxpr(closed, name, device)
    return out_tree.unflatten(program.run(args, committed)), program.fast_path(
        out_tree, committed
    )


# Below the native cache, which tells apart more than compilation does: an array and a
# NumPy array of one type, for example.
_primitive_jaxprs = util.BoundedCache(4096)


def _apply_uncached(
    primitive: Primitive, params: tuple[tuple[str, Any], ...], *args: Any
) -> tuple[Any, native.FastPath | None]:
    in_avals = tuple(map(avals.get_aval, args))
    key = (primitive, params, in_avals, config.trace_context())
    closed = _primitive_jaxprs.get(key)
    if closed is None:

        def alone(*operands: Any) -> Sequence[Any]:
            result = primitive.bind(*operands, **dict(params))
            return result if primitive.multiple_results else [result]

        closed = _primitive_jaxprs.put(
            key, staging.stage(alone, in_avals, primitive.name)
        )
    _, out_tree = native.flatten(
        [0] * len(closed.out_avals) if primitive.multiple_results else 0
    )
    return run_and_describe(closed, primitive.name, args, out_tree)


_apply = native_context.natively_cached(
    "apply_primitive", _apply_uncached, static_argnums=(0, 1)
)


def apply_primitive(prim: Primitive, /, *args: Any, **params: Any) -> Any:
    """Evaluates one primitive on concrete values, by compiling it alone."""
    return _apply(prim, tuple(params.items()), *args)
