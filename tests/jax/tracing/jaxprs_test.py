"""The tracing layer alone, with primitives of the test's own."""

import gc
import pickle
import threading
import weakref

import numpy as np
import pytest

from jax._src import config, errors
from jax._src.tracing import avals, checker, dead_code, effects, jaxprs, staging, trace
from jax._src.tracing.avals import ShapedArray, get_aval
from jax._src.tracing.primitive import Primitive

F32 = ShapedArray((), np.float32)


def make_primitive(name, impl):
    primitive = Primitive(name)
    primitive.def_impl(impl)
    primitive.def_abstract_eval(lambda x, *rest, **params: x)
    return primitive


plus = make_primitive("plus", np.add).bind
scale = make_primitive("scale", lambda x, *, by, note=None: x * by).bind


def stage(function, count=1):
    return staging.stage(function, [F32] * count, "a test")


def test_equal_avals_are_one_object():
    aval = ShapedArray((2, 3), np.dtype("float32"))
    assert ShapedArray([np.int64(2), 3], "float32") is aval
    assert pickle.loads(pickle.dumps(aval)) is aval
    assert aval.update(weak_type=True) is not aval
    with pytest.raises(AttributeError):
        aval.shape = ()


def test_unused_avals_are_freed():
    first = weakref.ref(ShapedArray((123456789,), np.int8))
    for size in range(5000):
        ShapedArray((size, 7, 7), np.int8)
    gc.collect()
    assert first() is None


@pytest.mark.parametrize(
    "value, narrow, wide, weak",
    [
        (True, "bool", "bool", False),
        (1, "int32", "int64", True),
        (1.0, "float32", "float64", True),
        (1j, "complex64", "complex128", True),
        (np.float64(1), "float32", "float64", False),
        (np.zeros((), ">i8"), "int32", "int64", False),
    ],
)
def test_aval_of_scalar(value, narrow, wide, weak):
    with config.enable_x64(False):
        assert get_aval(value) is ShapedArray((), narrow, weak)
    with config.enable_x64(True):
        assert get_aval(value) is ShapedArray((), wide, weak)


@pytest.mark.parametrize("value", ["a", None, [1], np.array(["a"]), np.array([None])])
def test_other_values_have_no_aval(value):
    assert not avals.valid_jaxtype(value)


def test_staging_captures_arrays_once_and_inlines_scalars():
    table = np.ones(2, np.float32)
    closed = staging.stage(
        lambda x: [plus(plus(plus(x, table), table), 2.0)], [get_aval(table)], "a test"
    )
    assert len(closed.consts) == 1
    assert closed.eqns[-1].invars[1].val == 2.0
    np.testing.assert_array_equal(jaxprs.jaxpr_as_fun(closed)(table)[0], [5, 5])


def test_printer():
    assert str(stage(lambda x: [plus(x, 1.0)])) == (
        "{ lambda ; a:f32[]. let b:f32[] = plus a 1.0 in (b,) }"
    )
    inner = stage(lambda x: [plus(x, x)])
    outer = stage(lambda x: [scale(x, by=2), scale(x, note=inner, by=3)][1:])
    assert str(outer).splitlines() == [
        "{ lambda ; a:f32[]. let",
        "    _:f32[] = scale[by=2] a",
        "    b:f32[] = scale[",
        "      by=3",
        "      note={ lambda ; c:f32[]. let d:f32[] = plus c c in (d,) }",
        "    ] a",
        "  in (b,) }",
    ]


def test_long_program_needs_no_recursion():
    def chain(x):
        for _ in range(20_000):
            x = plus(x, 1.0)
        return [x]

    closed = stage(chain)
    checker.check_jaxpr(closed.jaxpr)
    assert jaxprs.jaxpr_as_fun(dead_code.prune(closed)[0])(0.0) == [20_000]
    assert str(closed).count("plus") == 20_000


def test_pruning_keeps_effects_and_reports_inputs():
    log = Primitive("log")
    log.multiple_results = True
    printing = frozenset([effects.Effect()])
    log.def_effectful_abstract_eval(lambda x: ([], printing))

    def function(x, y, z):
        log.bind(y)
        return [plus(x, x), plus(z, z)]

    pruned, used = dead_code.prune(stage(function, 3), [True, False])
    assert used == [True, True, False]
    assert [eqn.primitive.name for eqn in pruned.eqns] == ["log", "plus"]
    assert pruned.effects == printing


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda eqns: eqns[::-1], "not defined"),
        (lambda eqns: [eqns[0], *eqns], "second time"),
        (lambda eqns: eqns[:1], "the results"),
        (
            lambda eqns: [
                eqns[0].replace(outvars=[jaxprs.Var(F32.update(shape=(2,)))])
            ],
            "but it binds",
        ),
    ],
)
def test_checker_finds(damage, message):
    good = stage(lambda x: [plus(plus(x, x), x)]).jaxpr
    with pytest.raises(checker.JaxprTypeError, match=message):
        checker.check_jaxpr(
            jaxprs.Jaxpr([], good.invars, good.outvars, damage(good.eqns))
        )


def test_leak_names_the_line_that_made_the_tracer():
    leaked = []
    stage(lambda x: leaked.append(plus(x, x)) or [])
    for use in (lambda: plus(*leaked, 1), lambda: stage(lambda _: leaked)):
        with pytest.raises(errors.UnexpectedTracerError, match=r"jaxprs_test.py:\d+"):
            use()


def test_other_threads_neither_see_a_trace_nor_may_use_its_tracers():
    seen = []

    def elsewhere(x):
        seen.append(plus(1, 2))
        try:
            plus(x, x)
        except errors.UnexpectedTracerError as error:
            seen.append("another thread" in str(error))

    def function(x):
        thread = threading.Thread(target=elsewhere, args=(x,))
        thread.start()
        thread.join()
        return [x]

    assert not stage(function).eqns
    assert seen == [3, True]


def test_an_error_unwinds_the_stack():
    with pytest.raises(ZeroDivisionError):
        stage(lambda x: stage(lambda y: 1 / 0))
    assert trace.find_top_trace([]).level == 0


def test_compile_time_eval_runs_constants_and_records_the_rest():
    def function(x):
        with trace.ensure_compile_time_eval():
            return [plus(x, plus(1.0, 2.0))]

    (eqn,) = stage(function).eqns
    assert eqn.invars[1].val == 3.0
