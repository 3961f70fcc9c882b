"""Lowering and compiling ahead of time, and what reports on compilation."""

import logging
import sys

import numpy as np
import pytest

import jax
from jax import lax, monitoring, stages
from jax._src import config, dispatch
from jax._src.tracing import avals

X = np.arange(3, dtype=np.float32)


@pytest.fixture
def events():
    seen = []
    monitoring.register_event_duration_secs_listener(
        lambda event, seconds: seen.append(event.rpartition("/")[2])
    )
    yield seen
    monitoring.clear_event_listeners()


def test_each_stage_happens_once(events):
    jitted = jax.jit(
        lambda x, n, *, y: {"a": lax.mul(x, y), "b": [x] * n}, static_argnums=1
    )
    assert isinstance(jitted, stages.Wrapped)
    lowered = jitted.lower(jax.ShapeDtypeStruct((3,), np.float32), 2, y=X)
    assert events == ["jaxpr_trace_duration", "jaxpr_to_mlir_module_duration"]
    assert "stablehlo.multiply" in lowered.as_text()
    assert len(lowered.compiler_ir().body.results) == 3
    lowered.compile()
    compiled = lowered.compile()
    for _ in range(2):
        result = compiled(X, y=X + 1)
        np.testing.assert_array_equal(result["a"], X * (X + 1))
        np.testing.assert_array_equal(result["b"], [X, X])
    assert events[2:] == ["backend_compile_duration"]


def test_warm_compiled_call_runs_only_its_own_frame():
    compiled = jax.jit(lax.neg).lower(X).compile()
    compiled(X)
    frames = []
    sys.setprofile(lambda frame, event, _: event == "call" and frames.append(frame))
    try:
        compiled(X)
    finally:
        sys.setprofile(None)
    assert len(frames) == 1


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda f: f(X[:2], X), r"float32\[3\].*float32\[2\]"),
        (lambda f: f(X, X.astype(np.int32)), r"int32\[3\]"),
        (lambda f: f(X), "structure"),
        (lambda f: f(X, y=X), "structure"),
        (lambda f: jax.jit(lambda x: f(x, x))(X), "tracer"),
    ],
)
def test_compiled_function_checks_its_arguments(call, message):
    compiled = jax.jit(lambda x, y: lax.neg(x)).lower(X, X).compile()
    compiled(X, X)
    with pytest.raises(TypeError, match=message):
        call(compiled)


@pytest.mark.parametrize("keep_unused, count", [(False, 1), (True, 2)])
def test_keep_unused(keep_unused, count):
    jitted = jax.jit(lambda x, y: lax.neg(y), keep_unused=keep_unused)
    assert len(jitted.lower(1, X).compiler_ir().body.parameters) == count
    for _ in range(2):
        np.testing.assert_array_equal(jitted(1, X), -X)


def test_device_and_backend_commit_results():
    device = jax.devices()[0]
    assert not jax.jit(lax.neg)(X).committed
    for options in ({"device": device}, {"backend": device.platform}):
        jitted = jax.jit(lax.neg, **options)
        for result in (jitted(X), jitted(X), jitted.lower(X).compile()(X)):
            assert result.committed and result.devices() == {device}
    with pytest.raises(ValueError, match="not both"):
        jax.jit(lax.neg, device=device, backend="cpu")


def test_flat_functions_and_trivial_computations():
    specs = [dispatch.arg_spec(X)] * 2

    def lower(fun):
        return dispatch.lower_xla_callable(
            fun, None, None, "f", None, False, False, *specs
        )

    swap = lower(lambda x, y: [y, x])
    assert swap.is_trivial() and swap.compile().is_trivial()
    np.testing.assert_array_equal(swap.compile().call(X, -X), [-X, X])

    def negate(x, y):
        return [lax.neg(y)]

    lowered = lower(negate)
    assert "negate" in lowered.hlo().as_hlo_text()
    assert lowered.compile() is lowered.compile()
    assert lowered.compile().kept_var_idx == {1}
    np.testing.assert_array_equal(lowered.compile().call(X, X + 1), [-X - 1])
    request = (negate, None, None, "f", None, False, *specs)
    assert dispatch.xla_callable(*request) is dispatch.xla_callable(*request)


def test_log_compiles(caplog):
    def odd(x):
        return lax.neg(x)

    odd.__name__ = "{odd}%s"
    with caplog.at_level(logging.WARNING):
        jax.jit(odd)(X[:1])
        assert not caplog.messages
        with jax.log_compiles():
            jax.jit(odd)(X)
            jax.jit(odd)(X)
    assert [message.split()[1:3] for message in caplog.messages] == [
        [stage, "{odd}%s"] for stage in ("tracing", "lowering", "compiling")
    ]


def test_dumps_stay_in_their_folder(tmp_path):
    def escape(x):
        return lax.sin(x)

    escape.__name__ = "../../escape"
    with config.dump_ir_to(str(tmp_path / "ir")):
        jax.jit(escape)(X)
        jax.jit(escape)(X[:1])
    files = list((tmp_path / "ir").glob("jax_ir*_escape.mlir"))
    assert len(files) == 2
    assert all("stablehlo.sine" in file.read_text() for file in files)


def test_events_carry_labels():
    seen = []
    monitoring.register_event_listener(
        lambda *args, **labels: seen.append((args, labels))
    )
    monitoring.record_event("/a", size=1)
    monitoring.clear_event_listeners()
    monitoring.record_event("/b")
    assert seen == [(("/a",), {"size": 1})]


def test_named_scopes_nest_and_are_not_cached():
    inner = jax.jit(jax.named_call(lax.sin, name="inner"))

    def outer(x):
        with jax.named_scope("a"):
            x = inner(x)
        return lax.cos(jax.named_scope("b")(inner)(x))

    text = jax.jit(outer).lower(X).as_text(debug_info=True)
    assert 'loc("a/inner/sin")' in text and 'loc("b/inner/sin")' in text
    assert text.count("loc(") == 2


def test_named_scopes_survive_transformations():
    inner = jax.jit(jax.named_call(lax.sin, name="inner"))
    outer = jax.named_call(jax.vmap(jax.grad(inner)), name="outer")
    text = jax.jit(outer).lower(X).as_text(debug_info=True)
    assert 'loc("outer/inner/cos")' in text


def test_primitive_callable_shares_the_eager_program(events):
    expected = lax.neg(X)
    events.clear()
    run = dispatch.xla_primitive_callable(lax.neg_p, dispatch.arg_spec(X))
    np.testing.assert_array_equal(run(X), expected)
    assert not events


def test_a_type_of_the_users_own_as_an_argument(monkeypatch):
    class Box:
        contents = X

    monkeypatch.setitem(
        avals.pytype_aval_mappings, Box, lambda box: avals.get_aval(box.contents)
    )
    monkeypatch.setitem(
        dispatch.device_put_handlers,
        Box,
        lambda box, device: dispatch.device_put(box.contents, device),
    )
    np.testing.assert_array_equal(jax.jit(lax.neg)(Box()), -X)


def test_questions_reach_nested_jaxprs():
    inner = jax.jit(lambda x: lax.mul(x, np.float32(7)))
    jaxpr = jax.make_jaxpr(inner)(X[0]).jaxpr
    assert dispatch.jaxpr_has_primitive(jaxpr, "mul")
    assert not dispatch.jaxpr_has_primitive(jaxpr, "sin")
    assert list(dispatch.jaxpr_literals(jaxpr)) == [7]


def test_environment_info(capsys):
    text = jax.print_environment_info(return_string=True)
    assert jax.__version__ in text and np.__version__ in text
    jax.print_environment_info()
    assert capsys.readouterr().out == text + "\n"
