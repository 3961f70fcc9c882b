"""The expected texts are ones that MLIR's parser, with the StableHLO dialect, accepts."""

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


EVERY_SYNTAX = """\
module @all {
  func.func public @main(%arg0: tensor<4xf32>) -> (tensor<f32>, tensor<ui8>) {
    %0 = stablehlo.constant dense<0.000000e+00> : tensor<f32>
    %1 = stablehlo.constant dense<1> : tensor<ui8>
    %2 = stablehlo.iota dim = 0 : tensor<4xui8>
    %3 = stablehlo.compare LT, %arg0, %arg0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
    %4 = stablehlo.select %3, %arg0, %arg0 : (tensor<4xi1>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    %5 = stablehlo.complex %arg0, %arg0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xcomplex<f32>>
    %6 = stablehlo.abs %5 : (tensor<4xcomplex<f32>>) -> tensor<4xf32>
    %7 = chlo.tan %arg0 : tensor<4xf32> -> tensor<4xf32>
    %8 = stablehlo.clamp %0, %arg0, %0 : (tensor<f32>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
    %9 = chlo.next_after %7, %8 : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
    %10 = stablehlo.convert %arg0 : (tensor<4xf32>) -> tensor<4xbf16>
    %11 = stablehlo.bitcast_convert %10 : (tensor<4xbf16>) -> tensor<4x2xi8>
    %12 = stablehlo.broadcast_in_dim %arg0, dims = [1] : (tensor<4xf32>) -> tensor<4x4xf32>
    %13 = stablehlo.transpose %12, dims = [1, 0] : (tensor<4x4xf32>) -> tensor<4x4xf32>
    %14 = stablehlo.reshape %13 : (tensor<4x4xf32>) -> tensor<16xf32>
    %15 = "stablehlo.reverse"(%arg0) {dimensions = array<i64: 0>} : (tensor<4xf32>) -> tensor<4xf32>
    %16 = stablehlo.concatenate %arg0, %15, dim = 0 : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
    %17 = stablehlo.slice %12 [0:4:2, 1:3] : (tensor<4x4xf32>) -> tensor<2x2xf32>
    %18 = stablehlo.pad %arg0, %0, low = [-1], high = [2], interior = [1] : (tensor<4xf32>, tensor<f32>) -> tensor<8xf32>
    %19 = stablehlo.dynamic_slice %arg0, %1, sizes = [2] : (tensor<4xf32>, tensor<ui8>) -> tensor<2xf32>
    %20 = stablehlo.dynamic_update_slice %arg0, %19, %1 : (tensor<4xf32>, tensor<2xf32>, tensor<ui8>) -> tensor<4xf32>
    %21 = "stablehlo.gather"(%arg0, %2) {dimension_numbers = #stablehlo.gather<offset_dims = [], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1>} : (tensor<4xf32>, tensor<4xui8>) -> tensor<4xf32>
    %22 = "stablehlo.scatter"(%arg0, %2, %arg0) ({
    ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
      stablehlo.return %arg2 : tensor<f32>
    }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<4xf32>, tensor<4xui8>, tensor<4xf32>) -> tensor<4xf32>
    %23 = stablehlo.dot_general %12, %12, batching_dims = [0] x [1], contracting_dims = [1] x [0] : (tensor<4x4xf32>, tensor<4x4xf32>) -> tensor<4xf32>
    %24:2 = "stablehlo.reduce"(%arg0, %2, %0, %1) ({
    ^bb0(%arg3: tensor<f32>, %arg4: tensor<ui8>, %arg5: tensor<f32>, %arg6: tensor<ui8>):
      %25 = stablehlo.add %arg3, %arg5 : tensor<f32>
      stablehlo.return %25, %arg6 : tensor<f32>, tensor<ui8>
    }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<4xui8>, tensor<f32>, tensor<ui8>) -> (tensor<f32>, tensor<ui8>)
    return %24#0, %24#1 : tensor<f32>, tensor<ui8>
  }
}
"""


def test_every_syntax():
    assert printer.to_text(every_syntax()) == EVERY_SYNTAX


def test_names_and_locations_stay_text():
    builder = Builder('a") }\n\\é\ud800')
    builder.constant(np.True_)
    module = builder.module('<lambda> {"\n', [])
    assert printer.to_text(module, locations=True).splitlines() == [
        r'module @"<lambda> {\22\0A" {',
        "  func.func public @main() -> () {",
        r'    %0 = stablehlo.constant dense<true> : tensor<i1> loc("a\22) }\0A\5C\C3\A9\5Cud800")',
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
