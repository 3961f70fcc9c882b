"""Computations built with `ops`, on both platforms, against NumPy."""

import ctypes
import math

import numpy as np
import pytest

from jaxlib import xla_client
from jaxlib.xla_client import Shape, XlaBuilder, ops

X = np.float32([[0.5, 1.25, 2.5], [3, 0.75, 1]])
Y = np.float32([[2, 1.25, 0.5], [4, 3, 0.25]])
N = np.int32([[5, -6, 7], [0, 9, -1]])
M = np.int32([[1, 2, 3], [4, 5, 6]])
Z = X + 1j * Y
ONE, TWO = np.float32(1), np.int32(2)


@pytest.fixture(scope="module", params=["cpu", "interpreter"])
def client(request):
    return getattr(xla_client, f"make_{request.param}_client")()


def build(function, *examples):
    """`function` gets the builder, then a parameter like each example."""
    builder = XlaBuilder("test")
    parameters = [
        ops.Parameter(builder, number, xla_client.shape_from_pyval(example))
        for number, example in enumerate(examples)
    ]
    return builder.build(function(builder, *parameters))


def check(client, function, arguments, *expected):
    executable = client.compile(build(function, *arguments))
    results = xla_client.execute_with_python_values(executable, arguments, client)
    for result, wanted in zip(results, map(np.asarray, expected), strict=True):
        assert (result.shape, result.dtype) == (wanted.shape, wanted.dtype)
        np.testing.assert_allclose(
            result, wanted, rtol=2e-6 * (wanted.dtype.kind in "fc")
        )


def each(function, x):
    return np.vectorize(function, otypes=[x.dtype])(x)


ELEMENTWISE = [
    ([N], {"Abs": abs(N), "Neg": -N, "Not": ~N, "Sign": np.sign(N)}),
    ([M], {"Clz": each(lambda m: 32 - int(m).bit_length(), M)}),
    ([M], {"PopulationCount": np.bitwise_count(M).astype(np.int32)}),
    ([X], {"Cbrt": np.cbrt(X), "Ceil": np.ceil(X), "Floor": np.floor(X)}),
    ([X], {"Sin": np.sin(X), "Cos": np.cos(X), "Tan": np.tan(X), "Tanh": np.tanh(X)}),
    ([X], {"Exp": np.exp(X), "Expm1": np.expm1(X), "Erf": each(math.erf, X)}),
    ([X], {"Log": np.log(X), "Log1p": np.log1p(X), "Round": np.floor(X + 0.5)}),
    ([X], {"Sqrt": np.sqrt(X), "Rsqrt": X**-0.5, "IsFinite": np.isfinite(X)}),
    ([Z], {"Real": X, "Imag": Y, "Conj": Z.conj()}),
    ([X, Y], {"Add": X + Y, "Sub": X - Y, "Mul": X * Y, "Div": X / Y, "Pow": X**Y}),
    ([X, Y], {"Max": np.maximum(X, Y), "Min": np.minimum(X, Y), "Complex": Z}),
    ([X, Y], {"Atan2": np.arctan2(X, Y), "Eq": X == Y, "Ne": X != Y}),
    ([X, Y], {"Lt": X < Y, "Le": X <= Y, "Gt": X > Y, "Ge": X >= Y}),
    ([N, M], {"And": N & M, "Or": N | M, "Xor": N ^ M, "Rem": np.fmod(N, M)}),
    ([N, M], {"ShiftLeft": N << M, "ShiftRightArithmetic": N >> M}),
    ([N, M], {"ShiftRightLogical": (N.view("u4") >> M.view("u4")).view("i4")}),
]


@pytest.mark.parametrize("arguments, expected", ELEMENTWISE)
def test_elementwise(client, arguments, expected):
    def function(b, *xs):
        return ops.Tuple(b, [getattr(ops, name)(*xs) for name in expected])

    check(client, function, arguments, *expected.values())


def numbers(kind, **fields):
    result = kind()
    for name, value in fields.items():
        setattr(result, name, value)
    return result


def add():
    return build(lambda b, x, y: ops.Add(x, y), ONE, ONE)


def gather_rows(b, x, rows):
    dims = numbers(
        xla_client.GatherDimensionNumbers,
        offset_dims=[1],
        collapsed_slice_dims=[0],
        start_index_map=[0],
        index_vector_dim=1,
    )
    return ops.Gather(x, rows, dims, [1, 3])


def scatter_rows(b, x, rows, updates):
    dims = numbers(
        xla_client.ScatterDimensionNumbers,
        update_window_dims=[1],
        inserted_window_dims=[0],
        scatter_dims_to_operand_dims=[0],
        index_vector_dim=1,
    )
    return ops.Scatter(x, rows, updates, add(), dims)


def map_plus_one(b, x):
    plus_one = build(lambda b, x: ops.Add(x, ops.Constant(b, ONE)), ONE)
    return ops.Map(b, [x], plus_one, [0, 1])


S32 = xla_client.PrimitiveType.S32
PADDING = xla_client.make_padding_config([(1, 0, 0), (0, 2, 0)])
ROWWISE = xla_client.make_dot_dimension_numbers((([1], [1]), ([0], [0])))
CASES = {
    "scalar": (lambda b, x, y: ops.Sub(x, y), [ONE, X], 1 - X),
    "placed": (lambda b, x, y: ops.Sub(x, y, [0]), [X, Y[:, 0]], X - Y[:, :1]),
    "ones": (lambda b, x, y: ops.Sub(x, y), [X[:1], Y[:, :1]], X[:1] - Y[:, :1]),
    "clamp": (lambda b, *xs: ops.Clamp(*xs), [ONE, X, np.float32(2)], X.clip(1, 2)),
    "select": (lambda b, *xs: ops.Select(*xs), [X < Y, X, ONE], np.where(X < Y, X, 1)),
    "convert": (lambda b, x: ops.ConvertElementType(x, S32), [X], X.astype("i4")),
    "bitcast": (lambda b, x: ops.BitcastConvertType(x, S32), [X], X.view("i4")),
    "iota": (lambda b: ops.Iota(b, S32, 3), [], np.int32([0, 1, 2])),
    "broadcast": (lambda b, x: ops.Broadcast(x, [2]), [X], np.stack([X, X])),
    "reshape": (lambda b, x: ops.Reshape(x, [3, 2]), [X], X.reshape(3, 2)),
    "reorder": (lambda b, x: ops.Reshape(x, [1, 0], [6]), [X], X.T.ravel()),
    "collapse": (lambda b, x: ops.Collapse(x, [0, 1]), [X], X.ravel()),
    "rev": (lambda b, x: ops.Rev(x, [1]), [X], X[:, ::-1]),
    "concat": (lambda b, *xs: ops.ConcatInDim(b, xs, 1), [X, Y], np.hstack([X, Y])),
    "pad": (
        lambda b, x, y: ops.Pad(x, y, PADDING),
        [X, ONE],
        np.pad(X, [(1, 0), (0, 2)], constant_values=1),
    ),
    "slice": (lambda b, x: ops.SliceInDim(x, 0, 3, 2, 1), [X], X[:, ::2]),
    "dynamic": (lambda b, x, i: ops.DynamicSlice(x, [i], [2]), [X[0], TWO], X[0, 1:]),
    "update": (
        lambda b, x, y, i: ops.DynamicUpdateSlice(x, y, [i]),
        [N[0], M[0, :1], TWO],
        np.int32([5, -6, 1]),
    ),
    "dot": (lambda b, x, y: ops.Dot(x, y), [X, Y.T], X @ Y.T),
    "batched": (lambda b, x, y: ops.DotGeneral(x, y, ROWWISE), [X, Y], (X * Y).sum(1)),
    "gather": (gather_rows, [X, np.int32([1, 1, 0])], X[[1, 1, 0]]),
    "scatter": (scatter_rows, [X, np.int32([1, 0]), Y], X + Y[::-1]),
    "reduce": (
        lambda b, x, y: ops.Reduce(b, [x], [y], add(), [1]),
        [X, np.float32(0)],
        X.sum(1),
    ),
    "call": (lambda b, x: ops.Call(b, add(), [x, x]), [ONE], np.float32(2)),
    "map": (map_plus_one, [X], X + 1),
}


@pytest.mark.parametrize("name", CASES)
def test_array_ops(client, name):
    check(client, *CASES[name])


def test_nested_tuples_and_tokens_are_flattened(client):
    def function(b, tree):
        token = ops.AfterAll(b, [ops.CreateToken(b)])
        both = ops.Tuple(b, [token, ops.GetTupleElement(tree, 1)])
        return ops.Tuple(b, [ops.GetTupleElement(both, 1), ops.Constant(b, (M, ONE))])

    check(client, function, [((X, Y), (N, TWO))], N, TWO, M, ONE)


def test_while(client):
    def step(b, state):
        count, x = ops.GetTupleElement(state, 0), ops.GetTupleElement(state, 1)
        return ops.Tuple(b, [ops.Sub(count, ops.Constant(b, TWO)), ops.Add(x, x)])

    def more(b, state):
        return ops.Gt(ops.GetTupleElement(state, 0), ops.Constant(b, TWO))

    def function(b, count, x):
        state = (TWO, X)
        return ops.While(
            build(more, state), build(step, state), ops.Tuple(b, [count, x])
        )

    check(client, function, [np.int32(8), X], TWO, X * 8)


@pytest.mark.parametrize(
    "selector, first",
    [
        (np.True_, True),
        (np.False_, False),
        (TWO * 0, True),
        (TWO, False),
        (-TWO, False),
    ],
)
def test_conditional(client, selector, first):
    negate = build(lambda b, x: ops.Neg(x), X)
    flip = build(lambda b, y: ops.Transpose(y, [1, 0]), Y.T)

    def function(b, which, x, y):
        if selector.dtype == bool:
            return ops.Conditional(which, x, negate, y, flip)
        return ops.Conditional(which, [negate, flip], [x, y])

    check(client, function, [selector, X, Y.T], -X if first else Y)


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p))
def copy_six_floats(out, operands):
    ctypes.memmove(out, operands[0], 24)


def test_custom_calls_and_layouts(client):
    signature = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)
    new_capsule = signature(("PyCapsule_New", ctypes.pythonapi))
    capsule = new_capsule(ctypes.cast(copy_six_floats, ctypes.c_void_p), None, None)
    xla_client.register_custom_call_target(b"copy_six", capsule, platform="cpu")
    flat = Shape.array_shape(X.dtype, [6])
    columns = Shape.array_shape(X.dtype, [2, 3], [0, 1])

    def function(b, x):
        plain = ops.CustomCall(b, b"copy_six", [x], flat)
        read = ops.CustomCallWithLayout(b, b"copy_six", [x], flat, [columns])
        written = ops.CustomCallWithLayout(b, b"copy_six", [plain], columns, [flat])
        return ops.Tuple(b, [plain, read, written])

    check(client, function, [X], X.ravel(), X.ravel("F"), X.reshape(3, 2).T)


def test_reduce_precision_rounds_like_a_cast_without_subnormals(client):
    rng = np.random.default_rng(0)
    spread = rng.normal(size=500) * 2.0 ** rng.integers(-10, 20, 500)
    edges = [np.nan, np.inf, -np.inf, 0, 65519, 65520, 2049, 2051, 2**-14]
    x = np.float32([*spread[abs(spread) > 2**-14], *edges, 2**-15])
    with np.errstate(over="ignore"):
        half = np.float32([*x[:-1].astype(np.float16), 0])
    brain = x.astype(xla_client.bfloat16).astype(np.float32)

    def function(b, x):
        return ops.Tuple(
            b, [ops.ReducePrecision(x, 5, 10), ops.ReducePrecision(x, 8, 7)]
        )

    check(client, function, [x], half, brain)
