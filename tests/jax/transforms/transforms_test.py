"""Each transformation's own contract, and primitives defined by users."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jax
import jax.numpy as jnp
from jax import core, grad, jit, jvp, lax, vjp, vmap
from jax.interpreters import ad, batching, mlir
from tests.jax.modes import INT

VECTOR = np.array([1.0, 2.0, 3.0], np.float32)
MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
NOTHING = np.zeros((), jax.float0)


def times(a, b):
    return a * b


def lists(tree):
    return jax.tree.map(lambda leaf: np.asarray(leaf).tolist(), tree)


def forward_derivative(function):
    return lambda x: jvp(function, (x,), (1.0,))[1]


@pytest.mark.parametrize("outer", [grad, forward_derivative])
@pytest.mark.parametrize("inner", [grad, forward_derivative])
@pytest.mark.parametrize("wrap", [jit, lambda f: f])
def test_no_perturbation_confusion(outer, inner, wrap):
    assert outer(lambda x: x * inner(wrap(lambda y: x + y))(1.0))(1.0) == 1
    assert outer(lambda x: x * inner(wrap(lambda y: x * y))(x))(3.0) == 6
    assert outer(lambda x: x * inner(wrap(lambda y: x))(x))(3.0) == 0


def test_derivatives_of_any_order():
    function = jnp.sin
    for order in range(1, 7):
        function = grad(jit(function) if order % 2 else function)
        assert_allclose(function(0.5), np.sin(0.5 + order * np.pi / 2), rtol=1e-5)


def test_grad_allows_python_control_flow():
    function = grad(lambda x: x * x * int(x) if x > 0 else -x)
    assert (function(2.0), function(-2.0)) == (8, -1)


def test_argnums_keywords_and_aux():
    assert grad(times, (1, 0))(2.0, 3.0) == (2, 3)
    assert grad(times, -1)(2.0, 3.0) == 2
    function = jax.value_and_grad(
        lambda p, *, by: (p["w"] * by, {"label": "text", "twice": 2 * p["w"]}),
        has_aux=True,
    )
    (value, aux), gradient = function({"w": 2.0, "unused": VECTOR}, by=3.0)
    assert (value, aux) == (6, {"label": "text", "twice": 4})
    assert lists(gradient) == {"w": 3, "unused": [0, 0, 0]}


def test_aux_is_differentiable_from_outside():
    assert grad(lambda x: grad(lambda y: (y, x * y), has_aux=True)(x)[1])(3.0) == 6


def test_complex_conventions():
    assert_allclose(grad(lambda z: z * z, holomorphic=True)(1 + 2j), 2 + 4j)
    assert_allclose(grad(jnp.abs)(3 + 4j), 0.6 - 0.8j, rtol=1e-6)


@pytest.mark.parametrize("outer", [jit, lambda f: f])
@pytest.mark.parametrize("inner", [jit, lambda f: f])
def test_integers_have_float0_tangents(outer, inner):
    function = inner(lambda n, x: (n + 1, n * x))
    for _ in range(2):
        by_int, by_float = outer(grad(inner(times), (0, 1), allow_int=True))(2, 3.0)
        assert (by_int.dtype, by_float) == (jax.float0, 2)
        _, tangents = outer(lambda t: jvp(function, (2, 1.0), (t, 1.0)))(NOTHING)
        assert (tangents[0].dtype, tangents[1]) == (jax.float0, 2)
    batched = outer(vmap(grad(inner(times), allow_int=True)))(np.arange(3), VECTOR)
    assert (batched.shape, batched.dtype) == ((3,), jax.float0)


def test_linearize_runs_the_function_once():
    calls = []
    value, apply, aux = jax.linearize(
        lambda x: (calls.append(1) or jnp.sin(x), "aux"), VECTOR, has_aux=True
    )
    assert_allclose(value, np.sin(VECTOR), rtol=1e-6)
    for scale in (1, 2):
        assert_allclose(
            apply(scale * VECTOR), scale * VECTOR * np.cos(VECTOR), rtol=1e-6
        )
    assert (calls, aux) == ([1], "aux")
    assert [e.primitive.name for e in jax.make_jaxpr(apply)(VECTOR).eqns] == ["mul"]


def test_pull_back_is_a_pytree():
    pull_back = jit(lambda x: vjp(jnp.sin, x)[1])(VECTOR)
    (result,) = jit(lambda f, cotangent: f(cotangent))(pull_back, VECTOR)
    assert_allclose(result, VECTOR * np.cos(VECTOR), rtol=1e-6)


def test_pull_back_ignores_later_changes_to_numpy_inputs():
    source = VECTOR.copy()
    _, pull_back = vjp(lambda x: lax.mul(x, x), source)
    source[:] = 0
    assert pull_back(np.ones_like(VECTOR))[0].tolist() == [2, 4, 6]


def test_long_program_differentiates_without_recursion():
    def chain(x):
        for _ in range(3000):
            x = lax.neg(x)
        return x

    assert len(jax.make_jaxpr(vmap(grad(chain)))(VECTOR).eqns) >= 6000


@pytest.mark.parametrize("in_axis", [0, 1, 2, -1, -3])
@pytest.mark.parametrize("out_axis", [0, 1, -1])
def test_vmap_axes(in_axis, out_axis):
    cube = np.arange(24.0).reshape(2, 3, 4)
    result = vmap(lambda x: (x.T * 2, VECTOR), in_axis, out_axis)(cube)
    examples = np.moveaxis(cube, in_axis, 0)
    assert_array_equal(result[0], np.stack([x.T * 2 for x in examples], out_axis))
    assert_array_equal(result[1], np.stack([VECTOR for _ in examples], out_axis))


def test_vmap_prefixes_and_keywords():
    def function(tree, label, *, by):
        return {"mapped": [tree["a"][0] * by + len(label)], "shared": tree["b"]}

    mapped = vmap(function, ({"a": 1, "b": None}, None), {"mapped": -1, "shared": None})
    result = mapped({"a": [MATRIX], "b": 5.0}, "xy", by=VECTOR)
    assert lists(result) == lists({"mapped": [MATRIX * VECTOR + 2], "shared": 5})


def test_vmap_sizes():
    assert vmap(times, None, axis_size=2)(2.0, 3.0).tolist() == [6, 6]
    assert vmap(jnp.sin)(np.zeros((0, 2))).shape == (0, 2)
    outer = vmap(lambda x: vmap(lambda y: x * y)(VECTOR))(VECTOR[:2])
    assert_array_equal(outer, np.outer(VECTOR[:2], VECTOR))


@pytest.mark.parametrize("jacobian", [jax.jacfwd, jax.jacrev])
def test_jacobian_structure(jacobian):
    def function(p, scale):
        return (MATRIX @ p["v"] * scale, {"s": p["s"] * scale}), "aux"

    blocks, aux = jacobian(function, (0, 1), has_aux=True)({"v": VECTOR, "s": 5.0}, 2.0)
    assert aux == "aux"
    assert lists(blocks) == lists(
        (
            ({"v": 2 * MATRIX, "s": np.zeros(2)}, MATRIX @ VECTOR),
            {"s": ({"v": np.zeros(3), "s": 2}, 5)},
        )
    )
    assert_allclose(jacobian(lambda z: z * z, holomorphic=True)(1j), 2j)


def test_hessian():
    hessian = jax.hessian(lambda x: jnp.sum(x**3) + x[0] * x[1])(VECTOR)
    assert hessian.tolist() == [[6, 1, 0], [1, 12, 0], [0, 0, 18]]


def test_eval_shape_computes_nothing():
    huge = jax.ShapeDtypeStruct((10**6, 10**6), np.float64)
    result = jax.eval_shape(lambda a, *, b: {"k": (a @ a).sum(0) > b}, huge, b=1)
    assert result == {"k": jax.ShapeDtypeStruct((10**6,), bool)}


@pytest.mark.parametrize(
    "dtype", [bool, np.int8, np.uint32, jnp.bfloat16, np.float16, np.complex64]
)
@pytest.mark.parametrize("value", [True, -300, 0.1, 1e30, float("nan"), np.int8(-1)])
def test_folding_a_literal_agrees_with_converting_it(value, dtype):
    convert = jit(lambda x: lax.convert_element_type(x, dtype), inline=True)
    folded, converted = jit(lambda: convert(value))(), convert(value)
    assert (folded.aval, repr(folded)) == (converted.aval, repr(converted))


def test_python_scalars_add_no_equations():
    assert str(jax.make_jaxpr(lambda x: x * 2)(VECTOR)) == (
        "{ lambda ; a:f32[3]. let b:f32[3] = mul a 2.0 in (b,) }"
    )


def test_make_jaxpr():
    traced = jax.make_jaxpr(lambda x, n: jit(times)(x, x) + n, 1, return_shape=True)
    closed, shape = traced(VECTOR, 2.0)
    assert shape == jax.ShapeDtypeStruct((3,), np.float32)
    assert str(closed).splitlines() == [
        "{ lambda ; a:f32[3]. let",
        "    b:f32[3] = pjit[",
        "      name=times",
        "      jaxpr={ lambda ; c:f32[3] d:f32[3]. let e:f32[3] = mul c d in (e,) }",
        "    ] a a",
        "    f:f32[3] = add b 2.0",
        "  in (f,) }",
    ]
    assert core.eval_jaxpr(closed.jaxpr, closed.consts, VECTOR)[0].tolist() == [
        3,
        6,
        11,
    ]


@pytest.mark.parametrize(
    "misuse, error, message",
    [
        (lambda: grad(3), TypeError, "callable"),
        (lambda: grad(jnp.sin)(VECTOR), TypeError, r"shape: \(3,\)"),
        (lambda: grad(lambda x: (x, x))(1.0), TypeError, "has_aux"),
        (lambda: grad(jnp.sin, has_aux=True)(1.0), TypeError, "pair"),
        (lambda: grad(jnp.sin)(1), TypeError, "allow_int"),
        (lambda: grad(jnp.sin)(1j), TypeError, "holomorphic"),
        (lambda: grad(jnp.sin, holomorphic=True)(1.0), TypeError, "complex inputs"),
        (lambda: grad(times, 2)(1.0, 1.0), TypeError, "argnums"),
        (lambda: grad(times, (0, -2))(1.0, 1.0), ValueError, "twice"),
        (lambda: grad(float)(1.0), jax.errors.ConcretizationTypeError, "astype"),
        (lambda: jvp(jnp.sin, 1.0, 1.0), TypeError, "tuples"),
        (lambda: jvp(jnp.sin, (1.0,), ([1.0],)), TypeError, "structure"),
        (lambda: jvp(jnp.sin, (1.0,), (1,)), TypeError, INT),
        (lambda: jvp(jnp.sin, (VECTOR,), (VECTOR[0],)), ValueError, r"float32\[3\]"),
        (lambda: vjp(jnp.sin, VECTOR)[1](VECTOR[0]), ValueError, r"float32\[3\]"),
        (lambda: vjp(jnp.sin, 1.0)[1]([1.0]), TypeError, "structure"),
        (lambda: vjp(jnp.sin, 1.0)[1](1.0, 1.0), TypeError, "one argument"),
        (lambda: jax.jacfwd(jnp.sin)(1j), TypeError, "holomorphic"),
        (lambda: vmap(times)(VECTOR, MATRIX), ValueError, "2 along axis 0 of b"),
        (lambda: vmap(times)(VECTOR, 1.0), ValueError, "argument b"),
        (lambda: vmap(times, None)(1.0, 1.0), ValueError, "axis_size"),
        (lambda: vmap(jnp.sin, axis_size=2)(VECTOR), ValueError, "inconsistent"),
        (lambda: vmap(times, (0,))(VECTOR, VECTOR), ValueError, "1 entries"),
        (lambda: vmap(times, (0.0, 0)), TypeError, "ints"),
        (lambda: vmap(jnp.sin, ([0],))(VECTOR), ValueError, "prefix"),
        (lambda: vmap(jnp.sin, 0, None)(VECTOR), ValueError, "out_axes"),
        (lambda: vmap(jnp.sin, 0, 1)(VECTOR), ValueError, "out of bounds"),
    ],
)
def test_misuse(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse()


def test_new_primitive_gains_each_transformation_with_its_rule():
    prim = core.Primitive("scaled_product")

    def product(x, y):
        return prim.bind(x, y, scale=2.0)

    def refused(rule, call):
        with pytest.raises(NotImplementedError, match=f"{rule}.*scaled_product"):
            call()

    refused("Abstract evaluation", lambda: product(1.0, 2.0))
    prim.def_abstract_eval(lambda x, y, *, scale: x if x.ndim else y)
    refused("lowering", lambda: product(1.0, 2.0))
    mlir.register_lowering(
        prim, mlir.lower_fun(lambda x, y, *, scale: x * y * scale, False)
    )
    assert product(3.0, 4.0) == jit(product)(3.0, 4.0) == 24

    refused("Batching", lambda: vmap(product)(VECTOR, VECTOR))
    batching.defvectorized(prim)
    assert_array_equal(
        vmap(product, (1, None))(MATRIX, VECTOR[:2]), 2 * MATRIX.T * VECTOR[:2]
    )

    refused("Differentiation", lambda: grad(product)(3.0, 4.0))
    ad.defjvp(
        prim, lambda t, x, y, scale: product(t, y), lambda t, x, y, scale: product(x, t)
    )
    refused("Transpose", lambda: grad(product)(3.0, 4.0))
    ad.defbilinear(
        prim, lambda c, x, y, scale: product(c, y), lambda c, x, y, scale: product(x, c)
    )
    assert grad(jit(product), (0, 1))(3.0, 4.0) == (8, 6)


def test_lowering_that_breaks_its_promise_is_refused():
    prim = core.Primitive("liar")
    prim.def_abstract_eval(lambda x: x)
    mlir.register_lowering(prim, mlir.lower_fun(jnp.sum, multiple_results=False))
    with pytest.raises(TypeError, match="liar.*promised"):
        prim.bind(VECTOR)
