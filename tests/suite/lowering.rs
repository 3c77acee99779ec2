//! Calls of compiled code: arguments, results, failure, and the libraries for C.

use crate::support::{BINARY, Scratch, llvm_tool, repository};
use ndarray::{Array2, ArrayView2, s};
use rlinalg::{
    View,
    driver::{self, CompileOptions, Geometry, Stage},
    generalize,
    library::Library,
    mlir,
    runtime::{Executable, host::Cpu},
    scalar::ElementType,
    target::{Isa, Target},
};

fn compile(text: &str, options: &CompileOptions) -> Executable {
    let context = mlir::context();
    let reading = generalize::ReadOptions { for_execution: true, ..Default::default() };
    let module = generalize::read(&context, "test.mlir", text.as_bytes(), &Library::standard(), reading);
    driver::compile(&context, module.unwrap(), options).unwrap()
}

fn two_threads() -> CompileOptions {
    CompileOptions { threads: 2, ..CompileOptions::default() }
}

fn numbers(rows: usize, columns: usize) -> Array2<i32> {
    Array2::from_shape_fn((rows, columns), |(row, column)| (row * 31 + column * 7) as i32 % 23 - 11)
}

const ACCUMULATE: &str = "
    !t = tensor<?x?xi32>
    func.func @main(%a: !t, %b: !t, %c: !t) -> !t {
      %r = linalg.matmul ins(%a, %b : !t, !t) outs(%c : !t) -> !t
      return %r : !t
    }";

#[test]
fn specialized_tensors_pass_with_any_strides_and_are_never_written() {
    let (a, b, c) = (numbers(70, 37), numbers(45, 74), numbers(1, 45));
    let views: [ArrayView2<i32>; 3] =
        [a.slice(s![..;-1, ..]), b.slice(s![.., ..;-2]).reversed_axes(), c.broadcast((70, 45)).unwrap()];
    let geometry =
        |view: &ArrayView2<i32>| Geometry { shape: view.shape().into(), strides: view.strides().into() };
    for plain_loops in [false, true] {
        let specialize = views.iter().map(geometry).map(Some).collect();
        let options = CompileOptions { entry: Some("main".into()), specialize, plain_loops, ..two_threads() };
        let results = compile(ACCUMULATE, &options).functions()[0].call(&mut views.map(View::from)).unwrap();
        assert_eq!(results[0].as_ndarray::<i32>().unwrap(), (views[0].dot(&views[1]) + views[2]).into_dyn());
        assert_eq!(c, numbers(1, 45));
    }
}

#[test]
fn threads_share_a_function_and_each_gets_its_own_failure() {
    let executable = compile(ACCUMULATE, &two_threads());
    let call = |a: &Array2<i32>, b: &Array2<i32>, c: &Array2<i32>| {
        executable.functions()[0].call(&mut [a, b, c].map(|array| View::from(array.view())))
    };
    let work = |size: usize| {
        let (square, wide) = (numbers(size, size), numbers(size, size + 1));
        let expected = (square.dot(&square) + &square).into_dyn();
        for _ in 0..20 {
            let message = call(&wide, &square, &square).unwrap_err().to_string();
            assert!(message.starts_with("test.mlir:4:12: error: 'linalg.matmul' op"), "{message}");
            assert!([size, size + 1].iter().all(|n| message.contains(&format!("size {n}"))), "{message}");
            assert_eq!(call(&square, &square, &square).unwrap()[0].as_ndarray::<i32>().unwrap(), expected);
        }
    };
    std::thread::scope(|scope| [3, 90, 101, 130].map(|size| scope.spawn(move || work(size))).len());
}

#[test]
fn a_failed_check_comes_before_any_write() {
    let text = "
        func.func @main(%first: memref<?xi32>, %second: memref<?xi32>) {
          %one = arith.constant 1 : i32
          linalg.fill ins(%one : i32) outs(%first : memref<?xi32>)
          linalg.copy ins(%first : memref<?xi32>) outs(%second : memref<?xi32>)
          return
        }";
    let (mut first, mut second) = ([0; 2], [0; 3]);
    let mut views = [View::new_mut(&mut first, &[2]).unwrap(), View::new_mut(&mut second, &[3]).unwrap()];
    let error = compile(text, &two_threads()).functions()[0].call(&mut views).unwrap_err();
    assert!(error.to_string().contains("'linalg.copy' op"), "{error}");
    drop(views);
    assert_eq!((first, second), ([0; 2], [0; 3]));
}

#[test]
fn each_result_owns_aligned_memory_that_outlives_the_code() {
    let text = "
        !odd = memref<2xi32, strided<[2], offset: 1>>
        memref.global constant @table : memref<2xi32> = dense<[8, 9]>
        func.func @main(%x: memref<4xi32>) -> (memref<4xi32>, memref<4xi32>, memref<4xi32>, !odd, memref<2xi32>) {
          %copy = memref.alloc() : memref<4xi32>
          memref.copy %x, %copy : memref<4xi32> to memref<4xi32>
          %odd = memref.subview %copy[1] [2] [2] : memref<4xi32> to !odd
          %table = memref.get_global @table : memref<2xi32>
          return %x, %copy, %copy, %odd, %table : memref<4xi32>, memref<4xi32>, memref<4xi32>, !odd, memref<2xi32>
        }";
    let x = [1, 2, 3, 4];
    let results =
        compile(text, &two_threads()).functions()[0].call(&mut [View::new(&x, &[4]).unwrap()]).unwrap();
    let values: Vec<&[i32]> = results.iter().map(|result| result.as_slice().unwrap()).collect();
    assert_eq!(values, [&x[..], &x, &x, &[2, 4], &[8, 9]]);
    let addresses: std::collections::BTreeSet<_> = values.iter().map(|it| it.as_ptr() as usize).collect();
    assert!(addresses.len() == 5 && addresses.iter().all(|address| address % 64 == 0));
}

#[test]
fn writes_are_found_through_views_and_calls_and_arguments_are_checked() {
    let text = "
        !m = memref<4xf32>
        func.func private @copy(%from: memref<?xf32>, %to: memref<?xf32>) {
          linalg.copy ins(%from : memref<?xf32>) outs(%to : memref<?xf32>)
          return
        }
        func.func @main(%a: !m, %b: !m) {
          %from = memref.cast %a : !m to memref<?xf32>
          %to = memref.cast %b : !m to memref<?xf32>
          call @copy(%from, %to) : (memref<?xf32>, memref<?xf32>) -> ()
          return
        }";
    let executable = compile(text, &two_threads());
    let main = executable.function("main").unwrap();
    assert_eq!(main.signature().parameters.iter().map(|it| it.written).collect::<Vec<_>>(), [false, true]);
    let floats = ndarray::Array1::<f32>::zeros(8);
    let four = || View::from(floats.slice(s![..4]));
    let message = |mut views: Vec<View>| main.call(&mut views).unwrap_err().diagnostics.remove(0).message;
    assert_eq!(message(vec![four()]), "'@main' takes 2 arguments, but got 1");
    let got = |view| message(vec![view, four()]).replace(" of '@main' is memref<4xf32>, but got", ":");
    assert_eq!(got(floats.view().into()), "argument 0: 8xf32");
    assert_eq!(got(View::new(&[0i32; 4], &[4]).unwrap()), "argument 0: 4xi32");
    assert_eq!(got(floats.slice(s![..;2]).into()), "argument 0: 4xf32 with strides [2]");
    assert_eq!(got(four()), "argument 1: a read-only array, and the function writes to it");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_library_runs_only_on_a_cpu_that_has_its_instructions() {
    let scratch = Scratch::new();
    let text = "func.func @square(%x: tensor<99xf32>) -> tensor<99xf32> {
        %y = arith.mulf %x, %x : tensor<99xf32>
        return %y : tensor<99xf32>
    }";
    let main = r#"
        #include <stdio.h>
        #include "k.h"
        int main(void) {
          float x[99] = {[98] = 3}, y[99] = {0};
          int status = square(x, y);
          printf("%d %g %s", status, y[98], rlinalg_last_error());
        }"#;
    scratch.write("k.mlir", text).write("main.c", main);
    let host = Cpu::host().level;
    for (level, cpu) in (1..).zip(["x86-64", "x86-64-v2", "haswell", "znver4"]) {
        scratch.rlinalg(&["compile", "k.mlir", "-o", "k.o", "--header", "k.h", "--cpu", cpu]).succeeds();
        scratch.run("cc", &["main.c", "k.o", "-pthread", "-o", "main"]).succeeds();
        let refusal =
            format!("3 0 square needs a CPU of level x86-64-v{level}, but this one is of level {host}");
        assert_eq!(
            scratch.run(scratch.path("main"), &[]).succeeds(),
            if level > host { &refusal } else { "0 9 " }
        );
    }
}

#[test]
fn the_c_example_builds_with_cmake_and_gives_the_values_of_the_jit() {
    let (scratch, example) = (Scratch::new(), repository("examples/c").display().to_string());
    scratch.run("cmake", &["-S", &example, "-B", ".", &format!("-DRLINALG_OPT={BINARY}")]).succeeds();
    scratch.run("cmake", &["--build", "."]).succeeds();
    let needed = scratch.run(llvm_tool("llvm-readelf"), &["--needed-libs", "shortest_paths"]).succeeds();
    let mut libraries = needed.split_whitespace().filter(|word| word.starts_with("lib"));
    assert!(
        libraries.all(|name| ["libc.", "libm.", "libpthread."].iter().any(|it| name.starts_with(it))),
        "{needed}"
    );

    let library = rlinalg::Library::load([format!("{example}/ops.py")]).unwrap();
    let module =
        rlinalg::Module::load(format!("{example}/paths.mlir"), &library, &Default::default()).unwrap();
    let extend = |paths: View| module.kernel("extend_paths").unwrap().call([paths.into()]).unwrap().remove(0);
    let far = f32::INFINITY;
    let roads = [0., 3., far, 20., far, 0., 4., far, far, far, 0., 5., 1., far, far, 0.];
    let paths = extend(extend(View::new(&roads, &[4, 4]).unwrap()).view());
    let rows = paths.as_slice::<f32>().unwrap().chunks(4).map(|row| itertools::join(row, " "));
    let expected =
        format!("between towns:\n{}\nfrom depots:\n2 5 9 9\n7 9 1 6\n", itertools::join(rows, "\n"));
    let printed = scratch.run(scratch.path("shortest_paths"), &[]).succeeds();
    assert!(printed.starts_with(&expected) && printed.contains("0 3 7 12"), "{printed}");
    assert!(printed.contains("error: 'rlinalg.min_plus' op"), "{printed}");
}

/// The pack of `x` is filled outside the empty loop, along which its stride is zero.
#[test]
fn an_empty_operand_is_never_read() {
    const SUM: &str = "
        !empty = memref<?x?x?xf32, strided<[1, 1, 0], offset: ?>>
        func.func @main(%w: memref<?x?xf32>, %x: !empty, %y: memref<?x?x?xf32>) {
          linalg.generic {
            indexing_maps = [affine_map<(i, j, k, r) -> (i + r, j)>, affine_map<(i, j, k, r) -> (r, i, k)>,
                             affine_map<(i, j, k, r) -> (i, j, k)>],
            iterator_types = [\"parallel\", \"parallel\", \"parallel\", \"reduction\"]}
            ins(%w, %x : memref<?x?xf32>, !empty) outs(%y : memref<?x?x?xf32>) {
          ^bb0(%a: f32, %b: f32, %sum: f32):
            %term = arith.addf %a, %b : f32
            %next = arith.addf %sum, %term : f32
            linalg.yield %next : f32
          }
          return
        }";
    let target = Target { l1_bytes: 512, l2_bytes: 2048, ..Target::generic(Isa::Avx2) };
    let executable =
        compile(SUM, &CompileOptions { target: Some(target), threads: 1, ..CompileOptions::default() });
    // SAFETY: a view without elements needs no memory.
    let empty = |address, strides: &[isize]| unsafe {
        View::from_raw(
            ElementType::F32.into(),
            std::ptr::without_provenance_mut(address),
            &[1, 1, 0],
            strides,
            true,
        )
    };
    let w = ndarray::arr2(&[[1f32]]);
    let results =
        executable.functions()[0].call(&mut [w.view().into(), empty(64, &[1, 1, 0]), empty(128, &[0, 0, 1])]);
    assert!(results.unwrap().is_empty());
}

#[test]
fn endless_recursion_is_an_error_on_a_small_stack() {
    const ENDLESS: &str = "
        func.func @main(%x: f32) -> f32 {
          %y = call @main(%x) : (f32) -> f32
          %z = arith.addf %y, %x : f32
          return %z : f32
        }";
    let executable = compile(ENDLESS, &two_threads());
    let call =
        || executable.functions()[0].call(&mut [ndarray::arr0(1f32).view().into()]).unwrap_err().to_string();
    let message = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(128 << 10).spawn_scoped(scope, call).unwrap().join().unwrap()
    });
    assert!(message.contains("the calls nest too deeply"), "{message}");
}

/// `--check` can only see a fault in what its reference does not do too.
#[test]
fn plain_loops_share_no_decision_with_tuned_code() {
    let text = "
        !t = tensor<?xi32>
        func.func private @add(%x: !t, %sum: !t) -> !t {
          %r = linalg.add ins(%x, %x : !t, !t) outs(%sum : !t) -> !t
          return %r : !t
        }
        func.func @main(%x: !t, %size: index) -> !t {
          %part = tensor.extract_slice %x[0] [%size] [1] : !t to !t
          %twice = call @add(%part, %part) : (!t, !t) -> !t
          return %twice : !t
        }";
    let traits = |plain_loops| {
        let context = mlir::context();
        let module = generalize::read(
            &context,
            "test.mlir",
            text.as_bytes(),
            &Library::standard(),
            Default::default(),
        );
        let specialize = vec![Some(Geometry { shape: vec![77], strides: vec![1] })];
        let options = CompileOptions { entry: Some("main".into()), specialize, plain_loops, ..two_threads() };
        let lowered = driver::lower(
            &context,
            module.unwrap(),
            &options,
            Cpu::host(),
            Stage::Vector,
            Default::default(),
        );
        let lowered = String::from_utf8(lowered.unwrap()).unwrap();
        (
            lowered.contains("memref<77xi32>"),
            lowered.contains("call @add"),
            lowered.matches("memref.alloc(").count(),
        )
    };
    assert_eq!(traits(false), (true, false, 1));
    // The slice is copied, and so is the destination.
    assert_eq!(traits(true), (false, true, 2));
}
