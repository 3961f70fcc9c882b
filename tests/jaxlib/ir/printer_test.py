"""MLIR's parser, with the StableHLO dialect, accepts each of the expected texts."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from jaxlib.ir import literals, printer
from jaxlib.ir.builder import Builder
from jaxlib.ir.types import TensorType


def every_syntax():
    inner = Builder()
    scalars = [inner.parameter(TensorType((), t)) for t in ("float32", "uint8") * 2]
    pairs = inner.region([inner.op("add", scalars[0], scalars[2]), scalars[3]])
    inner = Builder()
    overwrite = inner.region([inner.parameter(scalars[0].type) for _ in range(2)][1:])

    b = Builder()
    x = b.parameter(TensorType((4,), np.float32))
    zero, start = b.constant(np.float32(0)), b.constant(np.uint8(1))
    iota = b.op("iota", shape=[4], dtype=np.uint8, iota_dimension=0)
    b.op("select", b.op("compare", x, x, comparison_direction="LT"), x, x)
    b.op("abs", b.op("complex", x, x))
    b.op("next_after", b.op("tan", x), b.op("clamp", zero, x, zero))
    b.op("bitcast_convert", b.op("convert", x, dtype=ml_dtypes.bfloat16), dtype=np.int8)
    square = b.op("broadcast_in_dim", x, shape=[4, 4], broadcast_dimensions=[1])
    b.op("reshape", b.op("transpose", square, permutation=[1, 0]), shape=[16])
    b.op("concatenate", x, b.op("reverse", x, dimensions=[0]), dimension=0)
    b.op("slice", square, start_indices=[0, 1], limit_indices=[4, 3], strides=[2, 1])
    b.op(
        "pad",
        x,
        zero,
        edge_padding_low=[-1],
        edge_padding_high=[2],
        interior_padding=[1],
    )
    b.op(
        "dynamic_update_slice",
        x,
        b.op("dynamic_slice", x, start, slice_sizes=[2]),
        start,
    )
    b.op(
        "gather",
        x,
        iota,
        offset_dims=[],
        collapsed_slice_dims=[0],
        start_index_map=[0],
        index_vector_dim=1,
        slice_sizes=[1],
    )
    b.op(
        "scatter",
        x,
        iota,
        x,
        regions=[overwrite],
        update_window_dims=[],
        inserted_window_dims=[0],
        scatter_dims_to_operand_dims=[0],
        index_vector_dim=1,
    )
    b.op(
        "dot_general",
        square,
        square,
        lhs_batching_dimensions=[0],
        rhs_batching_dimensions=[1],
        lhs_contracting_dimensions=[1],
        rhs_contracting_dimensions=[0],
        dtype=np.float32,
    )
    return b.module(
        "all",
        b.multi_op("reduce", x, iota, zero, start, regions=[pairs], dimensions=[0]),
    )


def test_every_syntax():
    expected = Path(__file__).parent / "testdata/every_syntax.mlir"
    assert printer.to_text(every_syntax()) == expected.read_text()


def test_names_and_locations_stay_text():
    builder = Builder('a") }\n\\é\ud800')
    builder.constant(np.True_)
    module = builder.module('<lambda> {"\n', [])
    assert printer.to_text(module, locations=True).splitlines() == [
        r'module @"<lambda> {\22\0A" {',
        "  func.func public @main() -> () {",
        r"    %0 = stablehlo.constant dense<true> : tensor<i1> "
        r'loc("a\22) }\0A\5C\C3\A9\5Cud800")',
        "    return",
        "  }",
        "}",
    ]
    assert "loc(" not in printer.to_text(module)


@pytest.mark.parametrize(
    "array, text",
    [
        (np.zeros((2, 0), np.float32), ""),
        (np.array([[1, -2], [3, 4]], np.int8), "[[1, -2], [3, 4]]"),
        (np.array(2**64 - 1, np.uint64), "18446744073709551615"),
        (np.array([0.1, -0.0], np.float32), "[1.000000e-01, -0.000000e+00]"),
        (np.array(1 / 3, np.float32), "3.33333343e-01"),
        (np.array(1 / 3), "3.3333333333333331e-01"),
        (np.array([np.inf, np.nan], np.float16), "[0x7C00, 0x7E00]"),
        (np.array(-np.inf, ml_dtypes.bfloat16), "0xFF80"),
        (np.array(complex(1, np.inf), np.complex64), "(1.000000e+00,0x7F800000)"),
        (np.full(101, 0x01AB, np.uint16), f'"0x{"AB01" * 101}"'),
        (np.ones(101, bool), f"[{', '.join(['true'] * 101)}]"),
    ],
)
def test_constants(array, text):
    assert literals.dense(array) == f"dense<{text}>"
