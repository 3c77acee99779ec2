// RUN: rlinalg-opt run %s --dynamic --plan-for avx2 | FileCheck %s

// An output axis with a stride of zero is sound while its size is one, also as the vector axis of a blocked sum.
!image = memref<1x?x?x?xi32>
!filter = memref<?x?x?x?xi32>
!output = memref<1x?x?x?xi32, strided<[1, 1, 1, 0]>>

func.func @convolve(%image: !image, %filter: !filter, %output: !output) attributes {no_inline} {
  %zero = arith.constant 0 : i32
  linalg.fill ins(%zero : i32) outs(%output : !output)
  linalg.conv_2d_nhwc_hwcf ins(%image, %filter : !image, !filter) outs(%output : !output)
  return
}

// CHECK: 36
func.func @main() {
  %two = arith.constant 2 : i32
  %image = memref.alloc() : memref<1x3x3x1xi32>
  %filter = memref.alloc() : memref<3x3x1x1xi32>
  %output = memref.alloc() : memref<i32>
  linalg.fill ins(%two : i32) outs(%image : memref<1x3x3x1xi32>)
  linalg.fill ins(%two : i32) outs(%filter : memref<3x3x1x1xi32>)
  %one = arith.constant 1 : index
  %i = memref.cast %image : memref<1x3x3x1xi32> to !image
  %f = memref.cast %filter : memref<3x3x1x1xi32> to !filter
  %o = memref.reinterpret_cast %output to offset: [0], sizes: [1, %one, %one, %one], strides: [1, 1, 1, 0] : memref<i32> to !output
  call @convolve(%i, %f, %o) : (!image, !filter, !output) -> ()
  %sum = memref.load %output[] : memref<i32>
  vector.print %sum : i32
  return
}
