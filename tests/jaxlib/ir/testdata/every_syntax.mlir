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
