"""What libraries build their own transformations from."""

import functools

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import core, lax
from jax.extend import linear_util
from jax.extend.core import primitives
from jax.interpreters import mlir, partial_eval, xla

SCALAR = core.ShapedArray((), np.float32)


@linear_util.transformation
def shifted(offset, x):
    result = yield (x + offset,), {}
    yield result * 10


@linear_util.transformation_with_aux
def negated(x):
    result = yield (-x,), {}
    yield result, x


def test_wrappers_nest_and_aux_exists_after_one_call():
    inner, aux = negated(linear_util.wrap_init(lambda x, k: x - k, {"k": 1}))
    fun = shifted(inner, 2)
    with pytest.raises(linear_util.StoreException):
        aux()
    assert (fun.call_wrapped(3), aux()) == (-60, 5)
    with pytest.raises(linear_util.StoreException):
        fun.call_wrapped(3)
    _, empty = negated(fun)
    assert linear_util.merge_linear_aux(empty, aux) == (False, 5)
    with pytest.raises(linear_util.StoreException):
        linear_util.merge_linear_aux(aux, aux)


def test_an_exception_closes_wrappers_innermost_first():
    closed = []

    @linear_util.transformation
    def noting(name):
        try:
            yield (yield (), {})
        finally:
            closed.append(name)

    with pytest.raises(ZeroDivisionError):
        noting(noting(linear_util.wrap_init(lambda: 1 / 0), "in"), "out").call_wrapped()
    assert closed == ["in", "out"]


def test_cache_restores_aux():
    calls = []

    def f(x):
        calls.append(x)
        return x

    run = linear_util.cache(lambda fun, x: fun.call_wrapped(x))
    for x in (1, 1, 2):
        fun, aux = negated(linear_util.wrap_init(f))
        assert (run(fun, x), aux()) == (-x, x)
    assert calls == [-1, -2]


def test_trace_then_prune():
    weights = np.arange(3, dtype=np.float32)
    fun = linear_util.wrap_init(lambda x, y: [lax.sin(x), y * weights])
    jaxpr, types, consts = partial_eval.trace_to_jaxpr_dynamic(fun, [SCALAR] * 2)
    assert [aval.shape for aval in types] == [(), (3,)]
    pruned, used = partial_eval.dce_jaxpr(jaxpr, [False, True])
    assert used == [False, True]
    (result,) = core.eval_jaxpr(pruned, consts, np.float32(2))
    np.testing.assert_array_equal(result, 2 * weights)
    pruned, used = partial_eval.dce_jaxpr(jaxpr, [True, False], instantiate=True)
    assert used == [True, True]
    assert [eqn.primitive for eqn in pruned.eqns] == [primitives.sin_p]
    with pytest.raises(ValueError, match="2 results"):
        partial_eval.dce_jaxpr(jaxpr, [True])


def test_every_primitive_of_lax_is_listed():
    for name, value in vars(lax).items():
        if isinstance(value, core.Primitive):
            assert getattr(primitives, name) is value


def test_apply_primitive_runs_the_lowering():
    double_p = core.Primitive("double")
    double_p.def_abstract_eval(lambda x: x)
    double_p.def_impl(functools.partial(xla.apply_primitive, double_p))
    mlir.register_lowering(double_p, mlir.lower_fun(lambda x: x + x, False))
    assert double_p.bind(np.float32(2)) == 4


def test_default_matmul_precision_yields_to_an_explicit_one():
    def precision(**options):
        x = np.ones((2, 2), np.float32)
        closed = jax.make_jaxpr(lambda x: jnp.matmul(x, x, **options))(x)
        return closed.eqns[0].params["precision"]

    assert precision() is None
    with jax.default_matmul_precision("float32"):
        assert precision() == (lax.Precision.HIGHEST,) * 2
        assert precision(precision="high") == (lax.Precision.HIGH,) * 2
    with pytest.raises(ValueError, match="bfloat16"):
        jax.config.update("jax_default_matmul_precision", "exact")


def test_xla_computation_runs_with_only_its_arguments():
    table, x = np.arange(100, dtype=np.float32), np.float32(3)
    make = jax.xla_computation(lambda n, x: x * table + n, 0, return_shape=True)
    computation, shape = make(2, x)
    assert shape == jax.ShapeDtypeStruct((100,), np.float32)
    backend = jax.lib.xla_bridge.get_backend()
    (result,) = backend.compile(computation).execute([backend.buffer_from_pyval(x)])
    np.testing.assert_array_equal(np.asarray(result), 3 * table + 2)
    with pytest.raises(NotImplementedError, match="callbacks"):
        jax.xla_computation(lambda x: jax.debug.print("{}", x))(x)
    with pytest.raises(NotImplementedError, match="donate_argnums"):
        jax.xla_computation(jnp.sin, donate_argnums=0)
