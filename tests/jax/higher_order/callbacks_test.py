"""Calls of Python from traced code."""

import gc

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental import io_callback

X = np.arange(6, dtype=np.float32).reshape(2, 3)
both = pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["eager", "jit"])


@both
def test_pure_callback_on_pytrees(wrap):
    def host(pair, *, scale):
        assert isinstance(scale, jax.Array)
        return {
            "sum": np.add(*pair) * np.asarray(scale),
            "size": np.int32(pair[0].size),
        }

    like = {"sum": X, "size": np.int32(0)}
    function = wrap(lambda x: jax.pure_callback(host, like, (x, x + 1), scale=x))
    for _ in range(3):
        result = function(X)
        gc.collect()
        np.testing.assert_array_equal(result["sum"], (2 * X + 1) * X)
        assert result["size"] == 6


@both
@pytest.mark.parametrize("vectorized, shapes", [(False, [(2,)] * 3), (True, [(3, 2)])])
def test_vmap_of_pure_callback(wrap, vectorized, shapes):
    seen = []

    def host(x, y):
        seen.append(x.shape)
        return np.asarray(x) + np.asarray(y)

    def one(x, y):
        return jax.pure_callback(host, x, x, y, vectorized=vectorized)

    result = wrap(jax.vmap(one, (1, None)))(X, X[:, 0])
    np.testing.assert_array_equal(result, X.T + X[:, 0])
    assert seen == shapes


@both
@pytest.mark.parametrize("result", [X[0], X.astype(np.int32), (X, X)])
def test_wrong_results_are_refused(wrap, result):
    with pytest.raises(RuntimeError, match="result_shape_dtypes"):
        wrap(lambda x: jax.pure_callback(lambda _: result, x, x))(X)


@both
def test_exception_reaches_the_caller(wrap):
    function = wrap(lambda x: io_callback(lambda x: {0: x}[int(x)], x, x))
    assert function(np.int32(0)) == 0
    with pytest.raises(KeyError):
        function(np.int32(1))
    assert function(np.int32(0)) == 0


def test_only_effects_survive_pruning_and_keep_their_order():
    seen = []

    def note(label):
        return lambda x: seen.append(label) or x

    @jax.jit
    def inner(x):
        io_callback(note("io"), x, x, ordered=True)
        jax.pure_callback(note("pure"), x, x)
        return x + 1

    @jax.jit
    def outer(x):
        jax.debug.callback(note("first"), x * 2)
        inner(x)
        inner(x)
        jax.debug.callback(seen.append, "last")

    outer(X)
    outer(X)
    jax.effects_barrier()
    assert seen == ["first", "io", "io", "last"] * 2


@both
def test_debug_callback_under_grad_and_vmap(wrap):
    seen = []

    @wrap
    def square(x):
        jax.debug.callback(lambda x: seen.append(float(x)), x)
        return x * x

    np.testing.assert_array_equal(jax.vmap(jax.vmap(jax.grad(square)))(X), 2 * X)
    assert seen == X.ravel().tolist()


def test_transformations_that_are_refused():
    with pytest.raises(ValueError, match="JVP"):
        jax.grad(lambda x: jax.pure_callback(np.sin, x, x))(1.0)
    with pytest.raises(ValueError, match="JVP"):
        jax.grad(lambda x: io_callback(np.sin, x, x))(1.0)
    with pytest.raises(ValueError, match="ordered"):
        jax.vmap(lambda x: io_callback(np.sin, x, x, ordered=True))(X)


@both
def test_print(wrap, capsys):
    wrap(lambda x: jax.debug.print("{} {y:.2f} {z[0]}", x, y=x[1], z=x))(X[0])
    assert capsys.readouterr().out == "[0. 1. 2.] 1.00 0.0\n"
    with pytest.raises(ValueError, match="f-string"):
        jax.debug.print("no field", X)


@both
def test_keys_reach_a_callback_as_keys(wrap):
    key, seen = jax.random.key(3), []
    wrap(lambda key: jax.debug.callback(seen.append, key))(key)
    np.testing.assert_array_equal(*map(jax.random.key_data, (seen[0], key)))


def test_search_for_a_nan_repeats_no_effect():
    seen = []

    @jax.jit
    def function(x):
        jax.debug.callback(seen.append, "debug")
        return jnp.log(-io_callback(lambda x: seen.append("io") or x, x, x))

    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        function(X)
    assert seen == ["debug", "io"]


def scanned(note, x):
    return lax.scan(lambda y, _: (note(y) * 2, None), x, None, length=3)[0]


def looped(note, x):
    return lax.while_loop(lambda y: y < 5, lambda y: note(y) * 2, x)


def branched(note, x):
    return lax.cond(x > 0, lambda y: note(y) * 2, lambda y: note(-y), x)


def unused(function):
    return lambda x: (function(x), x)[1]


def forward(function):
    return lambda x: jax.jvp(function, (x,), (x,))


@both
@pytest.mark.parametrize(
    "flow, transform, expected",
    [
        (flow, transform, expected)
        for flow, expected in [
            (scanned, [1, 2, 4]),
            (looped, [1, 2, 4]),
            (branched, [1]),
        ]
        for transform in (unused, forward, jax.grad)
        if (flow, transform) != (looped, jax.grad)
    ],
)
def test_effects_in_control_flow_happen_once(wrap, flow, transform, expected):
    seen = []

    def note(y):
        jax.debug.callback(lambda y: seen.append(float(y)), y)
        return y

    wrap(transform(lambda x: flow(note, x)))(np.float32(1))
    assert seen == expected


@both
def test_effect_of_a_loop_that_carries_nothing(wrap):
    seen = []

    def body(carry, _):
        return jax.debug.callback(seen.append, "step"), None

    wrap(lambda: lax.scan(body, None, None, length=3))()
    assert seen == ["step"] * 3


def test_exception_ends_an_endless_loop():
    def step(x):
        return io_callback(lambda x: {0: x + 1, 1: x + 1}[int(x)], x, x)

    with pytest.raises(KeyError):
        lax.while_loop(lambda x: x >= 0, step, np.int32(0))


@both
def test_custom_jvp_differentiates_a_pure_callback(wrap):
    @jax.custom_jvp
    def sin(x):
        return jax.pure_callback(np.sin, x, x)

    sin.defjvp(lambda xs, ts: (sin(*xs), jnp.cos(*xs) * ts[0]))
    result = wrap(jax.vmap(jax.value_and_grad(sin)))(X[0])
    np.testing.assert_allclose(result, [np.sin(X[0]), np.cos(X[0])], rtol=1e-6)
