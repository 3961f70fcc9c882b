"""Branches and loops against the same programs in plain Python, and differences."""

import types

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import lax
from jax._src import dispatch


def python_scan(f, carry, xs=None, length=None, reverse=False, unroll=1):
    rows = range(length if xs is None else len(jax.tree_util.tree_leaves(xs)[0]))
    ys = {}
    for i in reversed(rows) if reverse else rows:
        carry, ys[i] = f(carry, jax.tree_util.tree_map(lambda x, i=i: x[i], xs))
    return carry, jax.tree_util.tree_map(lambda *y: jnp.stack(y), *map(ys.get, rows))


def python_while(test, body, value):
    while test(value):
        value = body(value)
    return value


def python_fori(lower, upper, body, value):
    for i in range(lower, upper):
        value = body(i, value)
    return value


PYTHON = types.SimpleNamespace(
    cond=lambda p, yes, no, *args: yes(*args) if p else no(*args),
    switch=lambda i, fs, *args: fs[min(max(int(i), 0), len(fs) - 1)](*args),
    scan=python_scan,
    while_loop=python_while,
    fori_loop=python_fori,
    map=lambda f, xs: jnp.stack([f(x) for x in xs]),
)


def branch(flow, w, x):
    a, b = flow.cond(
        x[0] > 0,
        lambda v: (jnp.sin(v * w), jnp.ones_like(w)),
        lambda v: (v * v, jnp.cos(w) * w),
        x,
    )
    return a.sum() * b


def three_ways(flow, w, x):
    ways = [lambda: jnp.exp(x[1] * w), lambda: w * w, lambda: jnp.zeros_like(w)]
    return flow.switch((x[0] * 3).astype(int), ways)


def recurrence(flow, w, x, **options):
    def step(carry, v):
        count, a, b = carry
        return (count + 1, jnp.sin(b * jnp.cos(w)) + v, a * v + count), (a * b, count)

    (_, a, b), (ys, counts) = flow.scan(step, (0, 0.5, 0), x, **options)
    return a + b + (ys * counts * x).sum()


def backwards_unrolled(flow, w, x):
    return recurrence(flow, w, x, reverse=True, unroll=2)


def nested(flow, w, x):
    inner = jax.jit(lambda a, b: jnp.tanh(a * b) + jnp.sin(b))

    def step(i, total):
        def halve(t):
            return flow.map(lambda v: inner(v * t, w), x).sum() / 2

        return flow.cond(total > 0, halve, lambda t: t * t + w + i, total)

    return flow.fori_loop(1, 4, step, x[0])


def until_large(flow, w, x):
    def step(state):
        count, a, b = state
        return count + 1, jnp.sin(b) + a, b * w + x[1]

    _, a, b = flow.while_loop(lambda s: s[0] < 4 * x[0] + 1, step, (0, 0.0, 1.0))
    return a * b


REVERSIBLE = [branch, three_ways, recurrence, backwards_unrolled, nested]
PROGRAMS = [*REVERSIBLE, until_large]
W = np.array([0.7, -0.4, 0.9])
X = np.array([[0.4, 0.2, -0.3, 0.8, 0.1], [-0.6, 0.5, 0.9, 0.3, 0.2], [0.9] * 5])


@pytest.fixture
def x64():
    with jax.experimental.enable_x64():
        yield


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=2e-5, atol=1e-7)


def difference(f, x, step=1e-6):
    return (f(x + step) - f(x - step)) / (2 * step)


@pytest.mark.parametrize("program", PROGRAMS)
def test_values(program):
    expected = [program(PYTHON, jnp.asarray(w), jnp.asarray(x)) for w, x in zip(W, X)]
    jitted = jax.jit(lambda w, x: program(lax, w, x))
    close([jitted(w, x) for w, x in zip(W, X)], expected)
    close(program(lax, jnp.asarray(W[0]), jnp.asarray(X[0])), expected[0])
    with jax.disable_jit():
        close(jitted(jnp.asarray(W[1]), jnp.asarray(X[1])), expected[1])


@pytest.mark.parametrize("program", PROGRAMS)
def test_vmap(program, x64):
    def grid(w, x):
        return jax.vmap(jax.vmap(lambda *a: program(lax, *a), (0, None)), (None, 1))(
            w, x
        )

    with jax.enable_checks():
        actual = jax.jit(grid)(W, X.T)
    close(actual, [[program(PYTHON, w, jnp.asarray(x)) for w in W] for x in X])


@pytest.mark.parametrize("program", PROGRAMS)
def test_forward_derivatives(program, x64):
    x = jnp.asarray(X[0])
    expected = difference(lambda w: program(PYTHON, w, x), W[0])
    close(jax.jvp(lambda w: program(lax, w, x), (W[0],), (1.0,))[1], expected)
    value, linear = jax.linearize(lambda w: program(lax, w, x), W[0])
    close(value, program(PYTHON, W[0], x))
    close(linear(2.0), 2 * expected)


@pytest.mark.parametrize("program", REVERSIBLE)
def test_gradients_in_either_order_with_vmap(program, x64):
    def f(w, x):
        return program(lax, w, x)

    exact = jax.grad(lambda w, x: program(PYTHON, w, x), (0, 1))
    expected = [np.array(part) for part in zip(*map(exact, W, X))]
    with jax.enable_checks():
        inside = jax.jit(jax.vmap(jax.grad(f, (0, 1))))(W, X)
        outside = jax.jit(jax.grad(lambda *a: jax.vmap(f)(*a).sum(), (0, 1)))(W, X)
    for actual in (inside, outside):
        close(actual[0], expected[0])
        close(actual[1], expected[1])


@pytest.mark.parametrize("program", REVERSIBLE)
def test_second_derivative(program, x64):
    x = jnp.asarray(X[0])
    expected = difference(jax.grad(lambda w: program(PYTHON, w, x)), W[0])
    close(jax.jit(jax.grad(jax.grad(lambda w: program(lax, w, x))))(W[0]), expected)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("length", "unroll"), [(0, 1), (1, 1), (7, 3), (4, True)])
def test_scan_lengths(length, unroll, reverse):
    xs = np.arange(2 * length, dtype=np.int32).reshape(length, 2)
    total, sums = lax.scan(
        lambda c, x: (c + x, c + x), np.zeros(2, np.int32), xs, None, reverse, unroll
    )
    order = slice(None, None, -1 if reverse else 1)
    np.testing.assert_array_equal(sums, xs[order].cumsum(0)[order])
    np.testing.assert_array_equal(total, xs.sum(0))


def test_fori_loop_with_traced_and_mapped_bounds():
    def total(n):
        return lax.fori_loop(1, n, lambda i, s: s + i, 0)

    assert jax.jit(total)(np.int8(5)) == 10
    assert jax.vmap(total)(jnp.array([-3, 2, 6])).tolist() == [0, 1, 15]
    assert total(-3) == 0


@pytest.mark.parametrize(
    ("index", "expected"), [(-4, 0), (1, 1), (np.int8(9), 2), (np.uint32(2**31), 2)]
)
def test_switch_clips_its_index(index, expected):
    assert lax.switch(index, [lambda: 0, lambda: 1, lambda: 2]) == expected


def test_forms_of_cond():
    assert lax.cond(0.5, lambda x: x, lambda x: -x, operand=3) == 3
    assert lax.cond(False, 1, lambda x: x, (2, 3), lambda x: x[0] * x[1]) == 6


def test_keys_in_carries_and_results():
    def step(key, _):
        key, used = jax.random.split(key)
        return key, used

    data = [
        jax.random.key_data(flow.scan(step, jax.random.key(0), length=3)[1])
        for flow in (lax, PYTHON)
    ]
    np.testing.assert_array_equal(*data)


def test_weak_carries_take_the_dtype_of_the_body():
    xs = np.ones(3, np.float16)
    (a, b), _ = lax.scan(lambda c, x: ((c[0] + x, c[0] + c[1]), None), (0, 0), xs)
    assert (a.dtype, b.dtype, a, b) == (np.float16, np.float16, 3, 3)


def test_branch_not_taken_leaks_no_nan():
    f = jax.vmap(lambda x: lax.cond(x > 0, jnp.sqrt, lambda v: v, x))
    close(jax.grad(lambda x: f(x).sum())(jnp.array([-1.0, 4.0])), [1, 0.25])


@jax.custom_jvp
def odd_slope(x):
    return jnp.sin(x)


odd_slope.defjvp(lambda x, dot: (odd_slope(x[0]), 2 * dot[0] * x[0]))


@pytest.mark.parametrize("g", [odd_slope, jax.checkpoint(jnp.sin)])
def test_custom_rules_survive_to_second_order(g):
    def f(flow, w):
        def step(c, x):
            return g(c * x + g(w)), flow.cond(x > 0, g, same, c)

        return flow.scan(step, w, jnp.arange(3.0))[1].sum()

    second = jax.grad(jax.grad(f, 1), 1)
    close(second(lax, 0.3), second(PYTHON, 0.3))


def test_invariant_residuals_are_not_stacked():
    def loss(w, xs):
        return lax.scan(lambda h, x: (jnp.sin(w) @ h * x, None), xs[0], xs)[0].sum()

    traced = jax.make_jaxpr(jax.grad(loss))(jnp.ones((3, 3)), jnp.ones((11, 3)))
    found = {var.aval.shape for eqn in traced.eqns for var in eqn.outvars}
    assert (11, 3) in found
    assert (11, 3, 3) not in found


def test_transposing_a_scan_with_a_counter():
    def weigh(x):
        return lax.fori_loop(0, 3, lambda i, total: total + x[i] * (i + 1), 0.0)

    (weights,) = jax.linear_transpose(weigh, jnp.ones(3))(2.0)
    assert weights.tolist() == [2, 4, 6]


@pytest.fixture
def modules(monkeypatch):
    """Each module that is compiled."""
    seen, original = [], dispatch.backend_compile

    def record(backend, module, *args, **kwargs):
        seen.append(module)
        return original(backend, module, *args, **kwargs)

    monkeypatch.setattr(dispatch, "backend_compile", record)
    return seen


def all_ops(region):
    for op in region.ops:
        yield op
        for inner in op.regions:
            yield from all_ops(inner)


def test_eager_calls_compile_once(modules):
    def double(x):
        return x * 2

    def small(x):
        return x < 9

    def add(i, x):
        return x + i

    def run(x):
        lax.cond(True, double, jnp.sin, x)
        lax.while_loop(small, double, x)
        lax.map(double, np.full(3, x))
        jax.grad(lambda v: lax.fori_loop(0, 3, add, v))(x)

    run(1.0)
    first = len(modules)
    run(2.0)
    assert len(modules) == first >= 4


def test_captured_arrays_are_not_embedded(modules):
    table = np.arange(1000, dtype=np.int32)
    look_up = jax.jit(lambda i: jnp.asarray(table)[i])

    def step(i, total):
        return total + lax.cond(i > 1, look_up, lambda _: np.int32(0), i)

    assert jax.jit(lambda n: lax.fori_loop(0, n, step, np.int32(0)))(5).item() == 9
    ops = list(all_ops(modules[-1].body))
    assert {"while", "case"} <= {op.name for op in ops}
    assert all(
        op.results[0].type.shape != (1000,) for op in ops if op.name == "constant"
    )


def test_unused_work_is_dropped(modules):
    def f(x):
        def both(pair):
            return pair[0] + 1, jnp.sin(pair[1])

        pair = lax.while_loop(lambda pair: pair[0] < 3, both, (x, x))
        pair = lax.fori_loop(0, 2, lambda _, pair: both(pair), pair)
        return lax.cond(x > 0, both, lambda pair: pair, pair)[0]

    assert jax.jit(f)(1.0).item() == 6
    assert {op.name for op in all_ops(modules[-1].body)} & {"sine", "while"} == {
        "while"
    }


def test_effects_happen_once_a_step_and_in_order():
    seen = []

    def note(value):
        jax.debug.callback(lambda v: seen.append(int(v)), value)

    def f(w):
        def step(i, x):
            note(w)
            lax.cond(i == 1, lambda: note(i), lambda: None)
            return jnp.sin(x) * w

        return lax.fori_loop(0, 3, step, w)

    for run in (f, jax.jit(jax.grad(f)), jax.jit(lambda w: (f(w), 0)[1])):
        seen.clear()
        run(7.0)
        assert seen == [7, 7, 1, 7]


def same(x):
    return x


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "scalar", lambda: lax.cond(np.ones(2), same, same, 1)),
        (TypeError, "scalar", lambda: lax.cond(None, same, same, 1)),
        (TypeError, "callable", lambda: lax.cond(True, 1, 2)),
        (TypeError, "identical types", lambda: lax.cond(True, lambda: 1, lambda: 1.0)),
        (TypeError, "structure", lambda: lax.cond(True, lambda: 1, lambda: (1,))),
        (TypeError, "not an array", lambda: lax.cond(True, same, same, "text")),
        (TypeError, "integer", lambda: lax.switch(1.0, [same, same], 1)),
        (ValueError, "empty", lambda: lax.switch(0, [])),
        (TypeError, "boolean scalar", lambda: lax.while_loop(same, same, 1)),
        (TypeError, "identical", lambda: lax.while_loop(same, jnp.atleast_1d, True)),
        (TypeError, "pair", lambda: lax.scan(lambda c, x: c, 0, length=2)),
        (ValueError, "needs `length`", lambda: lax.scan(same, 0)),
        (ValueError, "no leading axis", lambda: lax.scan(same, 0, 1.0)),
        (ValueError, "sizes", lambda: lax.scan(same, 0, (np.ones(2), np.ones(3)))),
        (ValueError, "sizes", lambda: lax.scan(same, 0, np.ones(2), 3)),
        (ValueError, "unroll", lambda: lax.scan(same, 0, length=2, unroll=0)),
        (TypeError, "equal", lambda: lax.fori_loop(np.int8(0), np.int16(2), same, 0)),
        (
            ValueError,
            "Reverse-mode",
            lambda: jax.grad(lambda w: until_large(lax, w, X[0]))(1.0),
        ),
    ],
)
def test_errors(error, words, call):
    with pytest.raises(error, match=words):
        call()
