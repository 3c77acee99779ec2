// RUN: rlinalg-opt generalize %s --ops %S/Inputs/ops.py -o %t.mlir
// RUN: FileCheck %s --check-prefix IR < %t.mlir

// MLIR's own passes and runner give the values that we do.
// RUN: mlir-opt %t.mlir %{to_llvm} | mlir-runner --entry-point-result=void --shared-libs=%{runner_utils} | FileCheck %s
// RUN: rlinalg-opt run %s --ops %S/Inputs/ops.py | FileCheck %s

memref.global "private" constant @x : memref<4xf32> = dense<[4.0, 2.0, 1.0, 3.0]>
memref.global "private" constant @labels : memref<4xi8> = dense<[2, 0, 2, 0]>
memref.global "private" constant @rows : memref<2x2xf32> = dense<[[1.0, 3.0], [2.0, 8.0]]>

func.func private @show(%m: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %m, %c0 : memref<?xf32>
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %m[%i] : memref<?xf32>
    vector.print %v : f32
  }
  return
}

// The mean is only written, so its old contents are not read.
// IR-LABEL: @moments
// IR: bufferization.to_tensor %arg0 restrict
// IR-NOT: bufferization.to_tensor %arg1
// IR: bufferization.to_tensor %arg2 restrict
// IR-COUNT-2: bufferization.materialize_in_destination
func.func private @moments(%x: memref<?x?xf32>, %mean: memref<?xf32>, %variance: memref<?xf32>) {
  rlinalg.moments ins(%x : memref<?x?xf32>) outs(%mean, %variance : memref<?xf32>, memref<?xf32>)
  return
}

func.func private @borders(%x: memref<4xf32>, %o: memref<?xf32>) {
  rlinalg.borders {reach = dense<5> : tensor<1xi64>}
    ins(%x, %x, %x, %x, %x : memref<4xf32>, memref<4xf32>, memref<4xf32>, memref<4xf32>, memref<4xf32>) outs(%o : memref<?xf32>)
  return
}

func.func private @groups(%x: memref<4xf32>, %l: memref<4xi8>, %total: memref<?xf32>, %least: memref<3xi64>) {
  rlinalg.groups ins(%x, %l : memref<4xf32>, memref<4xi8>) outs(%total, %least : memref<?xf32>, memref<3xi64>)
  return
}

func.func private @ones(%n: index) -> memref<?xf32> {
  %one = arith.constant 1.0 : f32
  %m = memref.alloc(%n) : memref<?xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<?xf32>)
  return %m : memref<?xf32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %x = memref.get_global @x : memref<4xf32>
  %labels = memref.get_global @labels : memref<4xi8>
  %fixed = memref.get_global @rows : memref<2x2xf32>
  %rows = memref.cast %fixed : memref<2x2xf32> to memref<?x?xf32>

  // CHECK: {{^}}2{{$}}
  // CHECK-NEXT: {{^}}5{{$}}
  // CHECK-NEXT: {{^}}2{{$}}
  // CHECK-NEXT: {{^}}10{{$}}
  %mean = call @ones(%c2) : (index) -> memref<?xf32>
  %variance = call @ones(%c2) : (index) -> memref<?xf32>
  call @moments(%rows, %mean, %variance) : (memref<?x?xf32>, memref<?xf32>, memref<?xf32>) -> ()
  call @show(%mean) : (memref<?xf32>) -> ()
  call @show(%variance) : (memref<?xf32>) -> ()

  // CHECK-NEXT: 3238
  // CHECK-NEXT: 3146
  // CHECK-NEXT: 1325
  // CHECK-NEXT: 2117
  %blurred = call @ones(%c4) : (index) -> memref<?xf32>
  call @borders(%x, %blurred) : (memref<4xf32>, memref<?xf32>) -> ()
  call @show(%blurred) : (memref<?xf32>) -> ()

  // CHECK-NEXT: {{^}}6{{$}}
  // CHECK-NEXT: {{^}}1{{$}}
  // CHECK-NEXT: {{^}}6{{$}}
  // CHECK-NEXT: ( 1, -1, 2 )
  %total = call @ones(%c3) : (index) -> memref<?xf32>
  %least = memref.alloc() : memref<3xi64>
  call @groups(%x, %labels, %total, %least) : (memref<4xf32>, memref<4xi8>, memref<?xf32>, memref<3xi64>) -> ()
  call @show(%total) : (memref<?xf32>) -> ()
  %positions = vector.load %least[%c0] : memref<3xi64>, vector<3xi64>
  vector.print %positions : vector<3xi64>
  return
}
