"""Type inference, through the builder."""

import re

import numpy as np
import pytest

from jaxlib.ir import types
from jaxlib.ir.builder import Builder
from jaxlib.ir.errors import IrError
from jaxlib.ir.ops import table
from jaxlib.ir.types import TensorType


def parse_types(text):
    """Reads types written as `float32[2,3] int8[]`."""
    return [
        TensorType(map(int, re.findall(r"\d+", sizes)), name)
        for name, sizes in re.findall(r"(\w+)\[(.*?)\]", text)
    ]


def first_half(*dtypes):
    builder = Builder()
    parameters = [builder.parameter(TensorType((), dtype)) for dtype in dtypes * 2]
    return [builder.region(parameters[: len(dtypes)])]


def build(name, operands, attributes):
    builder = Builder("model.py:7")
    values = map(builder.parameter, parse_types(operands))
    return [value.type for value in builder.multi_op(name, *values, **attributes)]


# One valid use of each kind of op: its operands, attributes and results.
VALID = {
    "add": ("bool[2] bool[2]", {}, "bool[2]"),
    "abs": ("complex64[0,2]", {}, "float32[0,2]"),
    "is_finite": ("bfloat16[]", {}, "bool[]"),
    "complex": ("float64[3] float64[3]", {}, "complex128[3]"),
    "compare": ("int8[3] int8[3]", {"comparison_direction": "LT"}, "bool[3]"),
    "select": ("bool[] int8[3] int8[3]", {}, "int8[3]"),
    "clamp": ("int8[] int8[3] int8[3]", {}, "int8[3]"),
    "convert": ("int8[3]", {"dtype": np.float16}, "float16[3]"),
    "bitcast_convert": ("uint8[3,4]", {"dtype": np.float32}, "float32[3]"),
    "constant": ("", {"value": np.zeros((2, 0), np.int16)}, "int16[2,0]"),
    "iota": ("", {"shape": [2, 3], "dtype": "int8", "iota_dimension": 1}, "int8[2,3]"),
    "broadcast_in_dim": (
        "int8[1,3]",
        {"shape": (3, 4, 5), "broadcast_dimensions": (2, 0)},
        "int8[3,4,5]",
    ),
    "reshape": ("int8[2,3]", {"shape": (6, 1)}, "int8[6,1]"),
    "transpose": ("int8[2,3,4]", {"permutation": (2, 0, 1)}, "int8[4,2,3]"),
    "reverse": ("int8[2,3]", {"dimensions": (1,)}, "int8[2,3]"),
    "slice": (
        "int8[8]",
        {"start_indices": (1,), "limit_indices": (8,), "strides": (3,)},
        "int8[3]",
    ),
    "concatenate": ("int8[2,3] int8[2,0] int8[2,4]", {"dimension": 1}, "int8[2,7]"),
    "pad": (
        "int8[3,0] int8[]",
        {
            "edge_padding_low": (-1, 1),
            "edge_padding_high": (2, 1),
            "interior_padding": (2, 5),
        },
        "int8[8,2]",
    ),
    "dynamic_slice": (
        "int8[4,5] uint8[] uint8[]",
        {"slice_sizes": (0, 5)},
        "int8[0,5]",
    ),
    "dynamic_update_slice": ("int8[4] int8[2] int32[]", {}, "int8[4]"),
    "gather": (
        "int8[4,5,6] int32[7,2,8]",
        {
            "offset_dims": (0, 2),
            "collapsed_slice_dims": (1,),
            "start_index_map": (2, 1),
            "index_vector_dim": 1,
            "slice_sizes": (3, 1, 2),
        },
        "int8[3,7,2,8]",
    ),
    "scatter": (
        "int8[4,5] int32[7] int8[3,7]",
        {
            "regions": first_half("int8"),
            "update_window_dims": (0,),
            "inserted_window_dims": (0,),
            "scatter_dims_to_operand_dims": (0,),
            "index_vector_dim": 1,
        },
        "int8[4,5]",
    ),
    "reduce": (
        "int8[2,3,4] bool[2,3,4] int8[] bool[]",
        {"regions": first_half("int8", "bool"), "dimensions": (2, 0)},
        "int8[3] bool[3]",
    ),
    "dot_general": (
        "int8[2,3,4] int8[4,5,3]",
        {
            "lhs_batching_dimensions": (1,),
            "rhs_batching_dimensions": (2,),
            "lhs_contracting_dimensions": (2,),
            "rhs_contracting_dimensions": (0,),
            "dtype": np.int32,
        },
        "int32[3,2,5]",
    ),
}

# A change to the valid use, of its operands (a string) or attributes, and the
# complaint.
INVALID = [
    ("add", "int8[2]", "takes 2 operand"),
    ("add", "int8[2] int8[]", "of one type"),
    ("add", "int8[2] uint8[2]", "of one type"),
    ("add", {"axis": 0}, "takes the attributes"),
    ("add", {"regions": first_half("bool")}, "takes 0 region"),
    ("abs", "uint8[2]", "does not accept uint8"),
    ("complex", "float16[] float16[]", "does not accept float16"),
    ("compare", "complex64[] complex64[]", "operands for LT"),
    ("compare", {"comparison_direction": "<"}, "not one of EQ"),
    ("select", "int8[] int8[3] int8[3]", "int8 predicates"),
    ("select", "bool[1] int8[3] int8[3]", "scalar or shaped like"),
    ("clamp", "int8[] int8[3] int8[2]", "upper bound"),
    ("clamp", "int16[] int8[3] int8[]", "of one dtype"),
    ("convert", {"dtype": None}, "not a dtype"),
    ("convert", {"dtype": object}, "not an element type"),
    ("convert", {"dtype": ">f4"}, "not an element type"),
    ("bitcast_convert", "uint8[3,2]", "last dimension of size 4"),
    ("bitcast_convert", "uint8[]", "last dimension of size 4"),
    ("bitcast_convert", {"dtype": bool}, "bool results"),
    ("constant", {"value": 1.0}, "needs a NumPy array"),
    ("iota", {"iota_dimension": 2}, "out of range"),
    ("iota", {"shape": (2, -3)}, "negative size"),
    ("iota", {"shape": (2**40, 2**40)}, "too large"),
    ("iota", {"shape": (2.0, 3)}, "bad attribute shape"),
    ("broadcast_in_dim", {"broadcast_dimensions": (0, 0)}, "repeats"),
    ("broadcast_in_dim", {"broadcast_dimensions": (0, 1)}, "cannot broadcast"),
    ("broadcast_in_dim", {"broadcast_dimensions": (0,)}, "one entry for each"),
    ("reshape", {"shape": (5,)}, "different numbers"),
    ("transpose", {"permutation": (0, 1, -1)}, "out of range"),
    ("reverse", {"dimensions": (2,)}, "out of range"),
    ("slice", {"limit_indices": (9,)}, "not a box"),
    ("slice", {"limit_indices": (0,)}, "not a box"),
    ("slice", {"strides": (0,)}, "must be positive"),
    ("concatenate", "", "at least 1 operand"),
    ("concatenate", "int8[2,3] int8[2]", "may differ only"),
    ("concatenate", "int8[2,3] int8[3,3]", "may differ only"),
    ("pad", "int8[3,0] int8[1]", "must be a scalar"),
    ("pad", {"interior_padding": (-1, 0)}, "must not be negative"),
    ("pad", {"edge_padding_low": (-10, 0)}, "negative size"),
    ("dynamic_slice", "int8[4,5] uint8[]", "one entry for each"),
    ("dynamic_slice", "int8[4,5] uint8[] int8[]", "scalars of one dtype"),
    ("dynamic_slice", "int8[4,5] bool[] bool[]", "bool indices"),
    ("dynamic_slice", {"slice_sizes": (5, 5)}, "does not fit"),
    ("dynamic_update_slice", "int8[4] int8[5] int32[]", "does not fit"),
    ("gather", {"index_vector_dim": 4}, "out of range"),
    ("gather", {"start_index_map": (1,)}, "vectors of length 2"),
    ("gather", {"offset_dims": (2, 0)}, "increasing order"),
    ("gather", {"offset_dims": (0,)}, "together need"),
    ("gather", {"slice_sizes": (3, 2, 2)}, "must be 1"),
    ("gather", {"slice_sizes": (3, 0, 2)}, "must be 1"),
    ("scatter", "int8[4,5] int32[7] int8[3,6]", "must have the shape"),
    ("scatter", "int8[4,5] int32[7] int8[6,7]", "do not fit"),
    ("scatter", {"inserted_window_dims": ()}, "together need"),
    ("scatter", {"regions": first_half("int16")}, "needs a region of type"),
    ("reduce", "int8[2,3,4] bool[2,3,4] int8[]", "scalar initial value"),
    ("reduce", "int8[2,3,4] bool[2,3] int8[] bool[]", "of one shape"),
    ("reduce", {"regions": first_half("bool", "int8")}, "needs a region of type"),
    ("reduce", {"regions": []}, "takes 1 region"),
    ("dot_general", "int8[2,3,4] int16[4,5,3]", "of one dtype"),
    ("dot_general", {"lhs_contracting_dimensions": (1,)}, "repeats"),
    ("dot_general", {"rhs_contracting_dimensions": (1,)}, "differ in size"),
    ("dot_general", {"rhs_batching_dimensions": ()}, "differ in size"),
]


@pytest.mark.parametrize("name", VALID)
def test_infers_result_types(name):
    operands, attributes, results = VALID[name]
    assert build(name, operands, attributes) == parse_types(results)


@pytest.mark.parametrize("name, change, complaint", INVALID)
def test_refuses_a_bad_use_and_says_where(name, change, complaint):
    operands, attributes, _ = VALID[name]
    if isinstance(change, str):
        operands = change
    else:
        attributes = attributes | change
    with pytest.raises(IrError, match=f"^{name} at model.py:7: .*{complaint}"):
        build(name, operands, attributes)


def test_a_refused_op_is_not_added():
    builder = Builder()
    x = builder.parameter(TensorType((2,), np.int8))
    zero = builder.parameter(TensorType((), np.int8))
    with pytest.raises(IrError, match="^frobnicate: the IR has no op"):
        builder.op("frobnicate", x)
    with pytest.raises(IrError, match="operands are IR values, not int"):
        builder.op("add", x, 1)
    with pytest.raises(IrError, match="multi_op"):
        builder.op(
            "reduce",
            x,
            x,
            zero,
            zero,
            regions=first_half("int8", "int8"),
            dimensions=[0],
        )
    assert builder.region([]).ops == ()


def test_equal_types_and_attributes_have_one_form():
    assert {TensorType([np.int64(2)], "float32")} == {TensorType((2,), types.FLOAT32)}
    builder = Builder()
    builder.op("iota", iota_dimension=np.int8(0), dtype="int8", shape=np.array([2]))
    attributes = builder.region([]).ops[0].attributes
    assert (
        repr(attributes)
        == "{'shape': (2,), 'dtype': dtype('int8'), 'iota_dimension': 0}"
    )


def test_a_constant_is_copied_only_if_it_could_change():
    builder, array = Builder(), np.zeros((2, 3), np.float32)
    builder.constant(array)
    array += 1
    array.flags.writeable = False
    builder.constant(array)
    builder.constant(array.T)
    copied, shared, transposed = (
        op.attributes["value"] for op in builder.region([]).ops
    )
    assert not copied.any() and not copied.flags.writeable
    assert shared is array
    assert transposed.flags.c_contiguous


def test_a_bitcast_is_elementwise_only_if_it_keeps_the_width():
    builder = Builder()
    x = builder.parameter(TensorType((2,), np.float32))
    for dtype in (np.int32, np.int8, np.int64):
        builder.op("bitcast_convert", x, dtype=dtype)
    assert [table.is_elementwise(op) for op in builder.region([]).ops] == [
        True,
        False,
        False,
    ]
