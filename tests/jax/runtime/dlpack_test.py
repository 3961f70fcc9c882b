"""DLPack and the buffer protocol, with NumPy on the other side."""

import weakref

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import dlpack
from tests.jax import modes

DTYPES = ["bool", "int8", "uint16", "int32", "float16", "float32", "complex64"]
LAYOUTS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.transpose(2, 0, 1),
    "rows": lambda x: x[:, ::2],
    "reversed": lambda x: x[::-1, :, ::-1],
    "unaligned": lambda x: x.ravel()[1:],
    "empty": lambda x: x[:, :0],
    "scalar": lambda x: x[1, 1, 1, ...],
}


def aligned(dtype):
    values = (np.arange(24) % 7).astype(dtype)
    raw = np.empty(values.nbytes + 64, np.uint8)
    result = raw[-raw.ctypes.data % 64 :][: values.nbytes].view(dtype)
    result[:] = values
    return result.reshape(2, 3, 4)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_both_directions(dtype, layout):
    expected = LAYOUTS[layout](aligned(dtype))
    x = dlpack.from_dlpack(expected)
    np.testing.assert_array_equal(np.asarray(x), expected, strict=True)
    np.testing.assert_array_equal(np.from_dlpack(x), expected, strict=True)


def test_an_export_is_shared_read_only_and_outlives_the_array():
    x = jnp.array([1, 2, 3])
    view = np.from_dlpack(x)
    assert view.ctypes.data == x.unsafe_buffer_pointer() and not view.flags.writeable
    x.delete()
    assert view.tolist() == [1, 2, 3]
    with pytest.raises(RuntimeError, match="deleted"):
        dlpack.to_dlpack(x)


def test_an_import_is_shared_and_holds_the_producer():
    source = aligned("float32")
    x = dlpack.from_dlpack(source, copy=False)
    assert x.unsafe_buffer_pointer() == source.ctypes.data and x.committed
    expected, alive = source * 2, weakref.ref(source)
    del source
    assert alive() is not None
    np.testing.assert_array_equal(x * 2, expected)
    x.delete()
    assert alive() is None


@pytest.mark.parametrize("max_version", [None, (1, 0)])
@pytest.mark.parametrize("copy_out", [None, True])
@pytest.mark.parametrize("copy_in", [None, True])
def test_capsules_and_copies(max_version, copy_out, copy_in):
    x = jnp.array([1, 2, 3], jnp.bfloat16)
    capsule = dlpack.to_dlpack(x, max_version=max_version, copy=copy_out)
    y = dlpack.from_dlpack(capsule, copy=copy_in)
    assert y.dtype == x.dtype and y.tolist() == x.tolist()
    shared = y.unsafe_buffer_pointer() == x.unsafe_buffer_pointer()
    assert shared == (not copy_out and not copy_in)
    with pytest.raises(TypeError, match="consumed"):
        dlpack.from_dlpack(capsule)


def test_an_unused_capsule_gives_its_memory_up():
    source = aligned("int32")
    capsule, alive = dlpack.to_dlpack(dlpack.from_dlpack(source)), weakref.ref(source)
    del source
    assert alive() is not None
    del capsule
    assert alive() is None


@pytest.mark.parametrize("layout", ["transposed", "unaligned"])
def test_a_needed_copy_can_be_forbidden(layout):
    with pytest.raises(ValueError, match="without a copy"):
        dlpack.from_dlpack(LAYOUTS[layout](aligned("float32")), copy=False)


def test_dtypes_are_canonical():
    source = aligned("float64")
    x = dlpack.from_dlpack(source)
    assert x.dtype == modes.FLOAT and x.tolist() == source.tolist()
    if not modes.X64:
        with pytest.raises(ValueError, match="jax_enable_x64"):
            dlpack.from_dlpack(source, copy=False)


def test_any_nonzero_byte_is_true():
    x = dlpack.from_dlpack(aligned("uint8").view(bool))
    np.testing.assert_array_equal(np.asarray(x).view("uint8"), aligned("uint8") != 0)


def test_what_cannot_be_exported():
    x = jnp.array([1, 2, 3])
    for options in ({"stream": 1}, {"dl_device": (2, 0)}):
        with pytest.raises(BufferError):
            dlpack.to_dlpack(x, **options)
    with pytest.raises(BufferError, match="key"):
        dlpack.to_dlpack(jax.random.key(0))
    with pytest.raises(TypeError, match="concrete"):
        jax.jit(dlpack.to_dlpack)(x)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("layout", ["dense", "scalar"])
def test_a_memoryview_is_shared_read_only_and_outlives_the_array(dtype, layout):
    expected = LAYOUTS[layout](aligned(dtype))
    x = jnp.array(expected)
    view = memoryview(x)
    assert view.readonly and np.asarray(view).ctypes.data == x.unsafe_buffer_pointer()
    x.delete()
    np.testing.assert_array_equal(np.asarray(view), expected, strict=True)
    with pytest.raises(RuntimeError, match="deleted"):
        memoryview(x)


def test_dtypes_with_no_buffer_format():
    x = jnp.array([1, 2], jnp.bfloat16)
    for array in (x, jax.random.key(0)):
        with pytest.raises(BufferError, match="format"):
            memoryview(array)
    assert np.asarray(x).dtype == jnp.bfloat16
