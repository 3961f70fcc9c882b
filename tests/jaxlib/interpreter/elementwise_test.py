import cmath
import itertools
import math

import ml_dtypes
import numpy as np
import pytest
from scipy import special

from jaxlib.interpreter import evaluate
from jaxlib.ir import types
from jaxlib.ir.builder import Builder
from jaxlib.ir.ops import table

pytestmark = pytest.mark.filterwarnings("error")

INF, NAN = math.inf, math.nan


def over(dtypes):
    return pytest.mark.parametrize("dtype", types.sorted_dtypes(dtypes), ids=str)


def apply(name, *arrays, **attributes):
    builder = Builder()
    result = builder.op(name, *map(builder.constant, arrays), **attributes)
    (array,) = evaluate.run(builder.module("test", [result]), [])
    assert types.TensorType(array.shape, array.dtype) == result.type
    return array


def assert_identical(actual, expected):
    """Tells the zeros apart, and takes all NaNs as equal."""
    assert list(map(repr, actual.astype(float).tolist())) == [
        repr(float(x)) for x in expected
    ]


@over(types.ALL_DTYPES)
@pytest.mark.parametrize("shape", [(), (0,), (2, 3)])
def test_every_op_gives_its_inferred_type(dtype, shape):
    own_tests = {"compare", "select", "convert", "bitcast_convert"}
    for name, definition in table.OPS.items():
        if (
            definition.elementwise
            and dtype in definition.dtypes
            and name not in own_tests
        ):
            for fill in (0, 1, 2):
                apply(name, *[np.full(shape, fill, dtype)] * definition.arity)


def integer_references(bits):
    """Each op on Python's integers, before the result wraps around."""
    modulus = 2**bits

    def divide(x, y):
        return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1) if y else -1

    def signed(x):
        return (x + modulus // 2) % modulus - modulus // 2

    def amount(y):
        return min(y % modulus, bits)

    return {
        "add": lambda x, y: x + y,
        "subtract": lambda x, y: x - y,
        "multiply": lambda x, y: x * y,
        "divide": divide,
        "remainder": lambda x, y: x - divide(x, y) * y,
        "power": lambda x, y: pow(x, abs(y), modulus) if y >= 0 or abs(x) == 1 else 0,
        "maximum": max,
        "minimum": min,
        "and": lambda x, y: x & y,
        "or": lambda x, y: x | y,
        "xor": lambda x, y: x ^ y,
        "shift_left": lambda x, y: x << amount(y),
        "shift_right_logical": lambda x, y: x % modulus >> amount(y),
        "shift_right_arithmetic": lambda x, y: signed(x) >> amount(y),
        "negate": lambda x: -x,
        "abs": abs,
        "sign": lambda x: (x > 0) - (x < 0),
        "not": lambda x: ~x,
        "popcnt": lambda x: (x % modulus).bit_count(),
        "count_leading_zeros": lambda x: bits - (x % modulus).bit_length(),
    }


@over(types.INTEGERS)
def test_integer_ops(dtype):
    info = np.iinfo(dtype)
    edges = {
        0,
        1,
        2,
        7,
        -1,
        -2,
        -7,
        info.bits - 1,
        info.bits,
        info.min,
        info.max,
        info.max // 2 + 1,
    }
    values = sorted(x for x in edges if x >= info.min)
    for name, reference in integer_references(info.bits).items():
        if dtype in table.OPS[name].dtypes:
            cases = list(itertools.product(values, repeat=table.OPS[name].arity))
            expected = [
                (reference(*c) - info.min) % 2**info.bits + info.min for c in cases
            ]
            assert apply(name, *np.array(cases, dtype).T).tolist() == expected, name


def test_boolean_arithmetic_is_logic():
    x, y = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], bool)
    for name in ("add", "maximum", "or"):
        assert apply(name, x, y).tolist() == [False, True, True, True]
    for name in ("multiply", "minimum", "and"):
        assert apply(name, x, y).tolist() == [False, False, False, True]


@over(types.FLOATS)
@pytest.mark.parametrize(
    "name, operands, expected",
    [
        ("maximum", [[0.0, -0.0, NAN, 1], [-0.0, 0.0, 1, NAN]], [0.0, 0.0, NAN, NAN]),
        ("minimum", [[0.0, -0.0, NAN, 1], [-0.0, 0.0, 1, NAN]], [-0.0, -0.0, NAN, NAN]),
        ("clamp", [[0, 0, 3], [5, NAN, 2], [1, 1, 1]], [1, NAN, 1]),
        ("sign", [[-0.0, 0.0, NAN, -INF, 3]], [-0.0, 0.0, NAN, -1, 1]),
        ("round_nearest_afz", [[0.5, -2.5, -0.25, INF]], [1, -3, -0.0, INF]),
        ("round_nearest_even", [[0.5, -2.5, 1.5, -0.25]], [0, -2, 2, -0.0]),
        ("ceil", [[-0.5, 1.25]], [-0.0, 2]),
        ("floor", [[-0.5, 1.25]], [-1, 1]),
        ("remainder", [[-7, 7, -4, 1, 1], [2, -2, 2, 0, INF]], [-1, 1, -0.0, NAN, 1]),
        ("divide", [[1, 0, 1], [-0.0, 0, 4]], [-INF, NAN, 0.25]),
        ("power", [[NAN, -2, -2, 0], [0, 3, 0.5, -1]], [1, -8, NAN, INF]),
        ("atan2", [[-0.0], [1]], [-0.0]),
        ("rsqrt", [[-0.0, 4, INF]], [-INF, 0.5, 0]),
        ("logistic", [[-INF, 0, INF, NAN]], [0, 0.5, 1, NAN]),
        ("erf_inv", [[-1, -0.0, 1, 2, NAN]], [-INF, -0.0, INF, NAN, NAN]),
        ("next_after", [[0.0, -0.0, 1], [-0.0, 0.0, NAN]], [-0.0, 0.0, NAN]),
        ("is_finite", [[1, INF, NAN]], [1, 0, 0]),
        ("imag", [[-1, NAN]], [0, 0]),
    ],
)
def test_special_floats(dtype, name, operands, expected):
    assert_identical(apply(name, *np.array(operands, float).astype(dtype)), expected)


@over(types.FLOATS)
def test_neighbours_of_floats(dtype):
    info = ml_dtypes.finfo(dtype)
    x, towards = np.array([[0, 1, INF, 0.5], [-1, 2, 0, 0]]).astype(dtype)
    result = apply("next_after", x, towards)
    assert_identical(
        result[:3], [-info.smallest_subnormal, 1 + float(info.eps), info.max]
    )
    assert_identical(apply("round_nearest_afz", result[3:]), [0])


COMPLEX_FUNCTIONS = {
    **{
        name: getattr(cmath, name)
        for name in (
            "acos acosh asin asinh atan atanh cosh sinh tan tanh log sqrt"
        ).split()
    },
    "sine": cmath.sin,
    "cosine": cmath.cos,
    "exponential": cmath.exp,
    "exponential_minus_one": special.expm1,
    "log_plus_one": special.log1p,
    "logistic": lambda z: (1 + cmath.tanh(z / 2)) / 2,
    "rsqrt": lambda z: z**-0.5,
    "sign": lambda z: z / abs(z),
    "abs": abs,
}
REAL_FUNCTIONS = {
    "cbrt": math.cbrt,
    "erf": special.erf,
    "erfc": special.erfc,
    "erf_inv": special.erfinv,
}


@over(types.INEXACT)
def test_functions(dtype):
    is_complex = dtype in types.COMPLEXES
    points = (
        [0.3 - 0.1j, -2 + 1.5j, -0.7 - 3j, 1e-9 + 1e-9j]
        if is_complex
        else [1e-3, 0.3, 0.9]
    )
    for name, reference in (
        COMPLEX_FUNCTIONS | ({} if is_complex else REAL_FUNCTIONS)
    ).items():
        x = (np.array(points) + (name == "acosh")).astype(dtype)
        expected = [
            reference(v) for v in x.astype(complex if is_complex else float).tolist()
        ]
        rtol = max(float(ml_dtypes.finfo(dtype).eps), 1e-14)
        np.testing.assert_allclose(
            apply(name, x).astype(complex), expected, rtol, err_msg=name
        )


def test_erf_inv_is_accurate_everywhere():
    x = np.concatenate(
        [np.logspace(-300, -1), np.linspace(-1, 1, 999), 1 - 2.0 ** -np.arange(1, 54)]
    )
    np.testing.assert_allclose(apply("erf_inv", x), special.erfinv(x), rtol=2e-15)


def test_complex_numbers():
    x, y = np.array([[1 + 5j, 1 + 1j], [2 + 0j, 1 - 1j]], np.complex64)
    assert apply("maximum", x, y).tolist() == [2, 1 + 1j]
    assert apply("minimum", x, y).tolist() == [1 + 5j, 1 - 1j]
    for name, real in itertools.product(["maximum", "minimum"], [-9, 9]):
        nan = np.full_like(x, complex(real, NAN))
        assert np.isnan([apply(name, x, nan), apply(name, nan, x)]).all()
    assert apply("convert", x * 1j, dtype=np.int8).tolist() == [-5, -1]
    assert repr(apply("complex", np.array(-0.0), np.array(INF)).item()) == "(-0+infj)"
    np.testing.assert_allclose(
        apply("atan2", x / 9, y), np.arctan(x / 9 / y), rtol=1e-6
    )


@over(types.FLOATS)
def test_comparisons_with_nan(dtype):
    x, y = np.array([[1, 2, -0.0, NAN], [2, 1, 0.0, NAN]]).astype(dtype)
    truths = {
        "EQ": "0010",
        "NE": "1101",
        "LT": "1000",
        "LE": "1010",
        "GT": "0100",
        "GE": "0110",
    }
    for direction, truth in truths.items():
        assert apply("compare", x, y, comparison_direction=direction).tolist() == [
            c == "1" for c in truth
        ]


@over(types.FLOATS)
@pytest.mark.parametrize("target", types.sorted_dtypes(types.INTEGERS), ids=str)
def test_floats_saturate_as_integers(dtype, target):
    info = np.iinfo(target)
    with np.errstate(over="ignore"):
        x = np.array(
            [NAN, INF, -INF, 2.75, -2.75, -0.5, info.max, info.min, 2.0**63], float
        ).astype(dtype)
    expected = [0] + [
        int(min(max(v, info.min), info.max)) for v in x[1:].astype(float).tolist()
    ]
    assert apply("convert", x, dtype=target).tolist() == expected
    assert apply("convert", x[1], dtype=target) == info.max


def test_other_conversions():
    assert apply("convert", np.array(1 + 2**-8 + 2**-40), dtype=types.BFLOAT16) == 1
    assert apply("convert", np.array([-1, 384], np.int32), dtype=np.uint8).tolist() == [
        255,
        128,
    ]
    assert apply("convert", np.array([-0.0, 0.5, NAN]), dtype=bool).tolist() == [
        False,
        True,
        True,
    ]
    assert_identical(
        apply("convert", np.array([257, 259], np.int16), dtype=types.BFLOAT16),
        [256, 260],
    )
    assert_identical(
        apply("convert", np.array([1e5, 1 + 2**-11 + 2**-40]), dtype=np.float16),
        [INF, 1 + 2**-10],
    )


def test_bitcasts_put_the_lowest_bits_first():
    halves = apply("bitcast_convert", np.float32(1), dtype=np.uint16)
    assert halves.tolist() == [0, 0x3F80]
    assert apply("bitcast_convert", halves, dtype=np.float32) == 1
    assert apply("bitcast_convert", halves, dtype=types.BFLOAT16).tolist() == [0, 1]
