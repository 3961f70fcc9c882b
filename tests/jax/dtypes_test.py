"""Type promotion against the published table, in each mode."""

import itertools

import numpy as np
import pytest

from jax._src import config, dtypes

TYPES = {
    "b1": np.bool_, "u1": np.uint8, "u2": np.uint16, "u4": np.uint32, "u8": np.uint64,
    "i1": np.int8, "i2": np.int16, "i4": np.int32, "i8": np.int64,
    "bf": dtypes.bfloat16,
    "f2": np.float16, "f4": np.float32, "f8": np.float64, "c4": np.complex64,
    "c8": np.complex128, "i*": int, "f*": float, "c*": complex,
}  # fmt: skip

# Row and column i stand for the i-th entry of TYPES; a star marks a weak result.
TABLE = """
b1 u1 u2 u4 u8 i1 i2 i4 i8 bf f2 f4 f8 c4 c8 i* f* c*
u1 u1 u2 u4 u8 i2 i2 i4 i8 bf f2 f4 f8 c4 c8 u1 f* c*
u2 u2 u2 u4 u8 i4 i4 i4 i8 bf f2 f4 f8 c4 c8 u2 f* c*
u4 u4 u4 u4 u8 i8 i8 i8 i8 bf f2 f4 f8 c4 c8 u4 f* c*
u8 u8 u8 u8 u8 f* f* f* f* bf f2 f4 f8 c4 c8 u8 f* c*
i1 i2 i4 i8 f* i1 i2 i4 i8 bf f2 f4 f8 c4 c8 i1 f* c*
i2 i2 i4 i8 f* i2 i2 i4 i8 bf f2 f4 f8 c4 c8 i2 f* c*
i4 i4 i4 i8 f* i4 i4 i4 i8 bf f2 f4 f8 c4 c8 i4 f* c*
i8 i8 i8 i8 f* i8 i8 i8 i8 bf f2 f4 f8 c4 c8 i8 f* c*
bf bf bf bf bf bf bf bf bf bf f4 f4 f8 c4 c8 bf bf c4
f2 f2 f2 f2 f2 f2 f2 f2 f2 f4 f2 f4 f8 c4 c8 f2 f2 c4
f4 f4 f4 f4 f4 f4 f4 f4 f4 f4 f4 f4 f8 c4 c8 f4 f4 c4
f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 f8 c8 c8 f8 f8 c8
c4 c4 c4 c4 c4 c4 c4 c4 c4 c4 c4 c4 c8 c4 c8 c4 c4 c4
c8 c8 c8 c8 c8 c8 c8 c8 c8 c8 c8 c8 c8 c8 c8 c8 c8 c8
i* u1 u2 u4 u8 i1 i2 i4 i8 bf f2 f4 f8 c4 c8 i* f* c*
f* f* f* f* f* f* f* f* f* bf f2 f4 f8 c4 c8 f* f* c*
c* c* c* c* c* c* c* c* c* c4 c4 c4 c8 c4 c8 c* c* c*
"""


class Token(dtypes.ExtendedDType):
    name = "token"
    type = dtypes.prng_key
    storage = np.dtype("uint64")


def test_standard_promotion_follows_the_table():
    with config.enable_x64(True):
        for left, row in zip(TYPES.values(), TABLE.strip().splitlines(), strict=True):
            for right, code in zip(TYPES.values(), row.split(), strict=True):
                found = dtypes.result_type(left, right, return_weak_type_flag=True)
                assert found == (np.dtype(TYPES[code]), "*" in code), (left, right)
                assert dtypes.promote_types(left, right) == found[0]


def test_no_result_is_64_bit_unless_enabled():
    with config.enable_x64(False):
        pairs = itertools.product(TYPES.values(), repeat=2)
        found = {dtypes.result_type(*pair).name for pair in pairs}
    assert found.isdisjoint({"int64", "uint64", "float64", "complex128"})
    assert {"int32", "uint32", "float32", "complex64"} <= found


def test_strict_promotion_lets_only_weak_values_change():
    with config.numpy_dtype_promotion("strict"):
        assert dtypes.result_type(np.float16(1), 1, 2.0) == np.float16
        assert dtypes.result_type(np.uint8(1), 1) == np.uint8
        for pair in [
            (np.float16, np.float32),
            (np.int32, 1.0),
            (True, 1),
            (np.float32, 1j),
        ]:
            with pytest.raises(dtypes.TypePromotionError, match="astype"):
                dtypes.result_type(*pair)
    assert dtypes.result_type(np.float16, np.float32) == np.float32


@pytest.mark.parametrize(
    ("value", "name", "weak"),
    [
        (True, "bool", False),
        (1, "int64", True),
        (1.0, "float64", True),
        (np.float64(1), "float64", False),
        (np.zeros(2, ">i2"), "int16", False),
        ("float16", "float16", False),
    ],
)
def test_dtype_and_weakness_of_values(value, name, weak):
    assert (dtypes.dtype(value), dtypes.is_weakly_typed(value)) == (
        np.dtype(name),
        weak,
    )


@pytest.mark.parametrize("value", ["text", [1], np.array(["a"]), np.array([None])])
def test_other_values_have_no_dtype(value):
    with pytest.raises(TypeError):
        dtypes.dtype(value)


def test_issubdtype_knows_bfloat16_and_extended_dtypes():
    token = Token()
    assert dtypes.issubdtype(dtypes.bfloat16, np.floating)
    assert dtypes.issubdtype(np.dtype(dtypes.bfloat16), np.number)
    assert not dtypes.issubdtype(dtypes.bfloat16, np.float16)
    assert not dtypes.issubdtype(dtypes.float0, np.number)
    assert dtypes.issubdtype(token, dtypes.extended)
    assert not dtypes.issubdtype(token, np.integer)
    assert not dtypes.issubdtype(np.uint64, token)


def test_extended_dtypes_do_not_promote():
    token = Token()
    assert dtypes.result_type(token, token) is token
    with pytest.raises(ValueError, match="promotion"):
        dtypes.result_type(token, 1)
    with pytest.raises(ValueError, match="extended"):
        dtypes.canonicalize_dtype(token)


def test_a_narrowed_request_warns():
    with config.enable_x64(False), pytest.warns(UserWarning, match="JAX_ENABLE_X64"):
        dtypes.check_user_dtype_supported("float64", "zeros")
