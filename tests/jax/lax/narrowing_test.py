"""`reduce_precision`, against conversion to the formats that NumPy has."""

import ml_dtypes
import numpy as np
import pytest

import jax
from jax import lax
from jax.experimental import enable_x64


@pytest.mark.parametrize(
    "wide, narrow",
    [
        (np.float64, np.float32),
        (np.float32, np.float32),
        (np.float32, np.float16),
        (np.float32, ml_dtypes.bfloat16),
        (np.float16, ml_dtypes.float8_e5m2),
        (ml_dtypes.bfloat16, ml_dtypes.float8_e5m2),
    ],
)
def test_rounding_matches_a_conversion(wide, narrow):
    rng, info = np.random.default_rng(0), ml_dtypes.finfo(narrow)
    # Two bits more than fit, so that a quarter of the values are ties.
    steps = 2 ** (info.nmant + 2)
    fractions = (1 + rng.integers(0, steps, 999) / steps) * rng.choice([-1, 1], 999)
    x = np.ldexp(fractions, rng.integers(info.minexp, info.maxexp + 3, 999))
    with np.errstate(over="ignore"):
        x = np.append(x, [0, np.nan, np.inf]).astype(wide)
        expected = x.astype(float).astype(narrow).astype(float)
    with enable_x64():
        result = np.asarray(lax.reduce_precision(x, info.nexp, info.nmant))
    assert result.dtype == wide
    np.testing.assert_array_equal(result.astype(float), expected)


def test_the_format_has_no_subnormals_and_may_have_no_nan():
    result = lax.reduce_precision(np.float32([-1e-5, 6.2e-5, 7e4, np.nan]), 5, 0)
    expected = np.float32([-0.0, 2**-14, np.inf, np.inf])
    assert np.asarray(result).tobytes() == expected.tobytes()


def test_cotangents_are_rounded_too():
    gradient = jax.grad(lambda x: 1.3 * lax.reduce_precision(x, 5, 2))(np.float32(1))
    assert gradient == 1.25


def test_a_format_needs_an_exponent():
    with pytest.raises(ValueError, match="exponent_bits >= 1"):
        lax.reduce_precision(1.0, 0, 2)
