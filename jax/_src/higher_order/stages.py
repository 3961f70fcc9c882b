"""What `jit(f).lower(*args)` and its `compile()` give."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from jax._src import dispatch, dtypes
from jax._src.execution import native_context
from jax._src.higher_order import donation
from jax._src.lib import ir, native, xla_client
from jax._src.runtime import transfer
from jax._src.tracing import avals, trace


def described_aval(value: Any) -> avals.ShapedArray:
    """The type of an array, or of anything else that has a shape and a dtype."""
    if avals.valid_jaxtype(value) or not (
        hasattr(value, "shape") and hasattr(value, "dtype")
    ):
        return avals.get_aval(value)
    dtype = dtypes.canonicalize_dtype(value.dtype, allow_extended_dtype=True)
    return avals.ShapedArray(value.shape, dtype, getattr(value, "weak_type", False))


class _Stage:
    """The signature that both stages share.

    Attributes:
      in_tree: the structure of `(args, kwargs)`, less the static arguments.
      out_tree: the structure of the result.
    """

    def __init__(
        self,
        computation: dispatch.XlaComputation,
        in_tree: native.PyTreeDef,
        out_tree: native.PyTreeDef,
    ) -> None:
        self._computation = computation
        self.in_tree = in_tree
        self.out_tree = out_tree

    @property
    def in_avals(self) -> Any:
        """`(args, kwargs)`, with the type of each array in its place."""
        return self.in_tree.unflatten(self._computation.in_type)


class _CheckedCall:
    """What a compiled function does when the native cache cannot answer."""

    def __init__(
        self,
        computation: dispatch.XlaComputation,
        in_tree: native.PyTreeDef,
        out_tree: native.PyTreeDef,
    ) -> None:
        self._program = donation.load(computation)
        self._in_tree = in_tree
        self._out_tree = out_tree

    def __call__(
        self, /, *args: Any, **kwargs: Any
    ) -> tuple[Any, native.FastPath | None]:
        program = self._program
        leaves, in_tree = native.flatten((args, kwargs))
        if in_tree != self._in_tree:
            raise TypeError(
                f"{program.name} was compiled for (args, kwargs) of the structure "
                f"{self._in_tree}, but is called with {in_tree}. Pass them as they "
                "were given to `lower`, leaving out the static ones."
            )
        if any(isinstance(leaf, trace.Tracer) for leaf in leaves):
            raise TypeError(
                f"{program.name} is already compiled, so it cannot be transformed, "
                "but it is called on a tracer. Transform the jitted function instead."
            )
        self._check_devices(leaves)
        given = [avals.get_aval(leaf) for leaf in leaves]
        dispatch.check_arg_avals_for_call(program.in_avals, given)
        result = self._out_tree.unflatten(program(*leaves))
        return result, program.fast_path(self._out_tree, program.committed)

    def _check_devices(self, leaves: Sequence[Any]) -> None:
        program = self._program
        for device in map(transfer.committed_device, leaves):
            if device is not None and device is not program.device:
                raise ValueError(
                    f"{program.name} was compiled for {program.device!r}, but an "
                    f"argument is committed to {device!r}. Move it with jax.device_put."
                )


class Compiled(_Stage):
    """Machine code for one signature. A call never traces or compiles."""

    def __init__(
        self,
        computation: dispatch.XlaComputation,
        in_tree: native.PyTreeDef,
        out_tree: native.PyTreeDef,
    ) -> None:
        super().__init__(computation, in_tree, out_tree)
        checked = _CheckedCall(computation, in_tree, out_tree)
        self._call = native_context.natively_cached(computation.name, checked, ())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def as_text(self) -> str:
        """The module that was handed to the compiler."""
        return ir.to_text(self._computation.mhlo())

    def runtime_executable(self) -> xla_client.Executable:
        """Takes the buffers of the arguments in use, then of large captured arrays."""
        return self._computation.compile().xla_executable


class Lowered(_Stage):
    """A function that is traced and lowered for one signature, and not yet compiled."""

    def compiler_ir(self, dialect: str | None = None) -> ir.Module:
        """The module, in jaxlib's IR."""
        if dialect not in (None, "stablehlo"):
            raise NotImplementedError(
                f"The dialect {dialect!r} is not implemented; ask for 'stablehlo'."
            )
        return self._computation.mhlo()

    def as_text(self, dialect: str | None = None, *, debug_info: bool = False) -> str:
        """The module as StableHLO; with `debug_info`, showing each `named_scope`."""
        return ir.to_text(self.compiler_ir(dialect), locations=debug_info)

    def compile(self, compiler_options: Any = None) -> Compiled:
        """Compiles the module, on the first call only."""
        if compiler_options:
            raise NotImplementedError(
                "`compiler_options` is not implemented; leave it out."
            )
        return Compiled(self._computation, self.in_tree, self.out_tree)


@runtime_checkable
class Wrapped(Protocol):
    """A function that can also be lowered, as the result of `jit` can."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

    def lower(self, *args: Any, **kwargs: Any) -> Lowered: ...
