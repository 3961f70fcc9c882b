"""Donation: what a call deletes, what it leaves alone, and whose memory it takes."""

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import lax

# The first call runs through Python, and the later ones natively.
CALLS = range(3)


def host(shape=(6,), seed=0):
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(np.float32)


def fresh(shape=(6,), seed=0):
    return jax.device_put(host(shape, seed))


@pytest.fixture(params=["jit", "ahead of time"])
def prepare(request):
    def make(fun, *examples, **options):
        jitted = jax.jit(fun, **options)
        return jitted if request.param == "jit" else jitted.lower(*examples).compile()

    return make


def test_donated_array_is_deleted(prepare):
    f = prepare(lambda x, y: x + y, host(), host(), donate_argnums=0)
    for _ in CALLS:
        x, y = fresh(), fresh(seed=1)
        np.testing.assert_array_equal(f(x, y), host() + host(seed=1))
        assert (x.is_deleted(), y.is_deleted()) == (True, False)
        for use in (np.asarray, jnp.sin, lambda x, y=y: f(x, y)):
            with pytest.raises(RuntimeError, match="has been deleted"):
                use(x)
        assert not y.is_deleted()


def test_warm_calls_stay_native():
    f = jax.jit(lambda x: x + 1, donate_argnums=0)
    x = fresh()
    for _ in CALLS:
        x = f(x)
    assert f._cache_size() == 1
    np.testing.assert_array_equal(x, host() + 3)


@pytest.mark.parametrize("options", [{"donate_argnums": 2}, {"donate_argnames": "b"}])
def test_selection_passes_static_arguments_and_keywords(options):
    f = jax.jit(lambda n, z, b: n * z + b["u"] + b["v"], static_argnums=0, **options)
    for call in (f, lambda n, z, b: f(n, z=z, b=b)):
        for _ in CALLS:
            z, b = fresh(), {"u": fresh(), "v": fresh()}
            np.testing.assert_array_equal(call(2, z, b), 4 * host())
            assert [x.is_deleted() for x in (z, *b.values())] == [False, True, True]


def test_returned_and_unread_arguments(prepare):
    f = prepare(lambda x, y: (x, x + 1), host(), host(), donate_argnums=(0, 1))
    identity = prepare(lambda x: x, host(), donate_argnums=0)
    for _ in CALLS:
        x, y = fresh(), fresh()
        same, more = f(x, y)
        np.testing.assert_array_equal(identity(same), host())
        np.testing.assert_array_equal(more, host() + 1)
        assert x.is_deleted() and y.is_deleted() and same.is_deleted()


@pytest.mark.parametrize("donated", [0, 1, (0, 1)])
def test_array_passed_twice_is_refused(prepare, donated):
    f = prepare(lambda x, y: x + y, host(), host(), donate_argnums=donated)
    for _ in CALLS:
        x = fresh()
        with pytest.raises(ValueError, match="second time"):
            f(x, x)
        np.testing.assert_array_equal(f(x, fresh()), 2 * host())


def test_numpy_input_is_unchanged(prepare):
    f = prepare(lambda x: x + 1, host(), donate_argnums=0)
    x = host()
    for _ in CALLS:
        np.testing.assert_array_equal(f(x), host() + 1)
    np.testing.assert_array_equal(x, host())


@pytest.mark.parametrize(
    "share", [np.asarray, np.from_dlpack, memoryview, jax.jit(lambda x: x)]
)
def test_shared_memory_is_unchanged(prepare, share):
    f = prepare(lambda x: x + 1, host(), donate_argnums=0)
    for _ in CALLS:
        x = fresh()
        view = share(x)
        np.testing.assert_array_equal(f(x), host() + 1)
        assert x.is_deleted()
        np.testing.assert_array_equal(view, host())


def test_imported_memory_is_unchanged():
    f = jax.jit(lambda x: x + 1, donate_argnums=0)
    spare = np.zeros(64, np.float32)
    owner = spare[-spare.ctypes.data % 64 // 4 :][:6]
    for _ in CALLS:
        x = jax.dlpack.from_dlpack(owner)
        assert x.unsafe_buffer_pointer() == owner.ctypes.data
        np.testing.assert_array_equal(f(x), np.ones(6))
        assert not spare.any()


@pytest.mark.parametrize("transform", [jax.jit, jax.vmap, jax.grad, jax.make_jaxpr])
def test_transformations_ignore_donation(transform):
    f = jax.jit(lambda x, w: (x * w).sum(), donate_argnums=(0, 1))
    x, w = fresh(), fresh()
    for _ in CALLS:
        transform(lambda x: f(x, w))(x)
        np.testing.assert_array_equal([x, w], [host(), host()])


def test_debug_nans_names_the_source_and_keeps_the_argument():
    f = jax.jit(lambda x: lax.log(x) + 1, donate_argnums=0)
    good, bad = jnp.ones(3), -jnp.ones(3)
    with jax.debug_nans(True):
        with pytest.raises(FloatingPointError, match="log"):
            f(bad)
        np.testing.assert_array_equal(f(good), np.ones(3))
    assert good.is_deleted()
    np.testing.assert_array_equal(bad, -np.ones(3))
