"""The concrete array: a buffer on one device, and its abstract value."""

import operator
from typing import Any, Self

import numpy as np

from jax._src import basearray, dtypes, xla_bridge
from jax._src.lib import native, xla_client
from jax._src.runtime import dlpack_export
from jax._src.tracing import avals, trace


class ArrayImpl(native.ArrayBase, basearray.Array):
    """A `jax.Array` that has contents.

    Native code makes most of them, without `__init__`.
    """

    __slots__ = ()
    # `==` is elementwise. Type checkers have no way to say that a subclass is
    # unhashable.
    __hash__: Any = None

    aval: avals.ShapedArray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.aval.shape

    @property
    def dtype(self) -> Any:
        return self.aval.dtype

    @property
    def ndim(self) -> int:
        return self.aval.ndim

    @property
    def size(self) -> int:
        return self.aval.size

    @property
    def weak_type(self) -> bool:
        return self.aval.weak_type

    @property
    def committed(self) -> bool:
        """Whether the array was put on its device on purpose, so work follows it."""
        return self._committed

    def devices(self) -> set[xla_client.Device]:
        return {self._live_buffer().device}

    def block_until_ready(self) -> Self:
        """Gives the array.

        Computations finish before they return, so there is no wait.
        """
        self._live_buffer()
        return self

    def is_ready(self) -> bool:
        self._live_buffer()
        return True

    def delete(self) -> None:
        """Frees the memory now. Any later use of the array is an error."""
        self._buffer.delete()

    def is_deleted(self) -> bool:
        return self._buffer.is_deleted()

    def unsafe_buffer_pointer(self) -> int:
        return self._live_buffer().unsafe_buffer_pointer()

    def _live_buffer(self) -> xla_client.Buffer:
        if self._buffer.is_deleted():
            raise RuntimeError(
                f"Array has been deleted with shape={self.aval.str_short()}. An array is "
                "deleted by its `delete` method, or by donating it to a jitted function."
            )
        return self._buffer

    def _storage(self) -> np.ndarray:
        return self._live_buffer().numpy()

    def _numpy(self) -> np.ndarray:
        if isinstance(self.aval.dtype, dtypes.ExtendedDType):
            raise TypeError(
                f"An array of dtype {self.dtype} has no NumPy form; "
                f"jax.random.key_data gives the bits of a key."
            )
        return self._storage()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._numpy(), dtype=dtype, copy=copy)

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if isinstance(self.aval.dtype, dtypes.ExtendedDType):
            raise BufferError(f"DLPack cannot describe the dtype {self.dtype}.")
        buffer = self._live_buffer()
        return dlpack_export.export(buffer, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack_export.HOST

    def item(self, *args: Any) -> Any:
        return self._numpy().item(*args)

    def tolist(self) -> Any:
        return self._numpy().tolist()

    def tobytes(self, order: Any = "C") -> bytes:
        return self._numpy().tobytes(order)

    def __len__(self) -> int:
        if not self.aval.ndim:
            raise TypeError("len() of unsized object")
        return self.aval.shape[0]

    def __bool__(self) -> bool:
        trace.check_truth_value(self.aval)
        return bool(self.item())

    def __int__(self) -> int:
        trace.check_scalar(self.aval)
        return int(self.item())

    def __float__(self) -> float:
        trace.check_scalar(self.aval)
        return float(self.item())

    def __complex__(self) -> complex:
        trace.check_scalar(self.aval)
        return complex(self.item())

    def __index__(self) -> int:
        trace.check_index(self.aval)
        return self.item()

    def __copy__(self) -> "ArrayImpl":
        buffer = self._live_buffer()
        return ArrayImpl(
            self.aval, buffer.copy_to_device(buffer.device), self._committed
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> "ArrayImpl":
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._storage(), self.aval)

    def __format__(self, format_spec: str) -> str:
        if isinstance(self.aval.dtype, dtypes.ExtendedDType):
            return format(str(self), format_spec)
        return format(self._numpy() if self.ndim else self.item(), format_spec)

    def __str__(self) -> str:
        if isinstance(self.aval.dtype, dtypes.ExtendedDType):
            return repr(self)
        return str(self._numpy())

    def __repr__(self) -> str:
        if self.is_deleted():
            return f"Array({self.aval.str_short()}, deleted)"
        if isinstance(self.aval.dtype, dtypes.ExtendedDType):
            words = self._storage()[..., None].view(np.uint32)
            return f"Array({self.shape}, dtype={self.dtype}) overlaying:\n{words}"
        suffix = f"dtype={self.dtype}{', weak_type=True' if self.weak_type else ''})"
        width = np.get_printoptions()["linewidth"]
        if self.size:
            body = np.array2string(
                self._numpy(),
                max_line_width=width,
                separator=", ",
                prefix="Array(",
                suffix=",",
            )
        else:
            body = "[], " + f"shape={self.shape}"
        text = f"Array({body},"
        last_line = len(text) - text.rfind("\n") - 1
        return (
            text
            + (" " if last_line + 1 + len(suffix) <= width else "\n      ")
            + suffix
        )


avals.pytype_aval_mappings[ArrayImpl] = operator.attrgetter("aval")


def _unpickle(storage: np.ndarray, aval: avals.ShapedArray) -> ArrayImpl:
    if not isinstance(aval.dtype, dtypes.ExtendedDType):
        aval = aval.update(dtype=dtypes.canonicalize_dtype(aval.dtype))
        storage = avals.to_storage(storage, aval)
    device = xla_bridge.default_device()
    return ArrayImpl(aval, device.client.buffer_from_pyval(storage, device), False)
