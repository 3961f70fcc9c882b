"""A jaxpr as a loaded program, with the mapping between arrays and its buffers."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from jax._src import dtypes
from jax._src.execution import results, special_values
from jax._src.lib import native, xla_client
from jax._src.runtime import array, transfer
from jax._src.tracing import avals, jaxprs


@dataclasses.dataclass(frozen=True)
class CompiledJaxpr:
    """Runs a jaxpr on one device.

    Attributes:
      executable: takes the kept inputs, then `constants`. None if there is nothing to
        compute.
      kept_inputs: the positions of the inputs that the executable reads.
      forwarded: for each result, the input that it repeats, or None for the
        executable's next.
      jaxpr: what the executable computes, from the kept inputs.
      committed: whether a plain call commits its results to `device`.
    """

    name: str
    executable: xla_client.Executable | None
    device: xla_client.Device
    in_avals: Sequence[avals.ShapedArray]
    out_avals: Sequence[avals.ShapedArray]
    kept_inputs: Sequence[int]
    constants: Sequence[xla_client.Buffer]
    forwarded: Sequence[int | None]
    jaxpr: jaxprs.ClosedJaxpr
    committed: bool

    def __call__(self, *args: Any) -> list[Any]:
        return self.run(args, self.committed)

    def run(
        self, args: Sequence[Any], committed: bool, blame_caller: bool = False
    ) -> list[Any]:
        """The results. `blame_caller` is as in `special_values.check_results`."""

        def buffer_of(index: int) -> xla_client.Buffer:
            return transfer.to_buffer(args[index], self.in_avals[index], self.device)

        inputs = [*map(buffer_of, self.kept_inputs), *self.constants]
        computed = iter(
            () if self.executable is None else self.executable.execute(inputs)
        )
        buffers = [
            [next(computed) for _ in range(results.aval_to_num_buffers(aval))]
            if source is None
            else [buffer_of(source).copy_to_device(self.device)]
            for aval, source in zip(self.out_avals, self.forwarded)
        ]
        sticky = self.device if committed else None
        values = results.SimpleResultHandler(
            [results.aval_to_result_handler(sticky, aval) for aval in self.out_avals]
        )(buffers)
        if special_values.needs_check_special():
            kept = [args[index] for index in self.kept_inputs]
            special_values.check_results(
                self.name, self.jaxpr, kept, values, blame_caller=blame_caller
            )
        return values

    def fast_path(
        self, out_tree: native.PyTreeDef, committed: bool
    ) -> native.FastPath | None:
        """The same as `run`, for native code; None if only Python can do it."""
        if special_values.needs_check_special():
            return None
        program = None if self.executable is None else self.executable.program
        if self.executable is not None and program is None:
            return None
        if any(
            aval.dtype == dtypes.float0 for aval in (*self.in_avals, *self.out_avals)
        ):
            return None
        # There, the constants are numbered before the call's own leaves.
        count = len(self.constants)
        return native.FastPath(
            program,
            array_type=array.ArrayImpl,
            device=self.device,
            out_tree=out_tree,
            out_avals=self.out_avals,
            committed=committed,
            constants=self.constants,
            kept_inputs=[*(count + index for index in self.kept_inputs), *range(count)],
            forwarded=[
                None if index is None else count + index for index in self.forwarded
            ],
        )
