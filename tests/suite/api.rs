//! The Rust API as a dependent crate sees it, and the array files of `run`.

use crate::support::{BINARY, Scratch, repository};
use ndarray::{Array1, Array2, array, s};
use rlinalg::{
    Array, ArrayError, DType, Element, ElementType, ErrorKind, Kernel, Language, Library, Module, Op,
    Options, Place, View,
};
use std::{fs, os::unix::fs::FileExt, process::Command};

const SCALE: &str = "
func.func @scale(%x: memref<?x?xf32>, %by: f32) {
  linalg.elemwise_binary {fun = #linalg.binary_fn<mul>} ins(%x, %by : memref<?x?xf32>, f32)
                                                        outs(%x : memref<?x?xf32>)
  return
}
func.func @divide(%a: i32, %b: i32) -> i32 {
  %q = arith.divsi %a, %b : i32
  return %q : i32
}";

fn module() -> Module {
    Module::compile(SCALE, &Library::standard(), &Options::default()).unwrap()
}

fn op(name: &str) -> Op {
    Library::standard().op(name).unwrap()
}

/// Small whole numbers, whose sums are exact in any order.
fn matrix(rows: usize, columns: usize) -> Array2<f32> {
    Array2::from_shape_fn((rows, columns), |(i, j)| ((i * 7 + j * j) % 11) as f32 - 5.0)
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: rlinalg::Result<T>, kind: ErrorKind, message: &str) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(message), "expected `{message}` in:\n{error}");
}

#[test]
fn a_kernel_writes_only_the_elements_of_a_strided_view() {
    let (mut x, mut expected) = (matrix(9, 14), matrix(9, 14));
    expected.slice_mut(s![1..;2, ..;-3]).mapv_inplace(|value| value * 2.5);
    module().kernel("scale").unwrap().call([x.slice_mut(s![1..;2, ..;-3]).into(), 2.5.into()]).unwrap();
    assert_eq!(x, expected);
}

#[test]
fn one_kernel_serves_several_threads() {
    let (a, b) = (matrix(150, 130), matrix(130, 170));
    let kernel: Kernel = op("matmul").compile([a.view().into(), b.view().into()]).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let (kernel, a, b) = (&kernel, &a * thread as f32, &b);
            scope.spawn(move || {
                let results = kernel.call([a.view().into(), b.view().into()]).unwrap();
                assert_eq!(results[0].as_ndarray::<f32>().unwrap(), a.dot(b).into_dyn());
            });
        }
    });
}

#[test]
fn call_into_accumulates() {
    let (a, b, mut c) = (matrix(5, 4), matrix(3, 4), matrix(5, 3));
    let expected = &c + &a.dot(&b.t());
    op("matmul").call_into([a.view().into(), b.t().into()], [c.view_mut().into()]).unwrap();
    assert_eq!(c, expected);
}

#[test]
fn settings_are_part_of_a_cached_kernel_s_key() {
    let x = array![200u8, 100];
    let sum = |op: Op| op.call([x.view().into(), x.view().into()]).unwrap()[0].to_string();
    assert_eq!(sum(op("dot")), (50_000 % 256).to_string());
    assert_eq!(sum(op("dot").dtype("U", i32::DTYPE)), "50000");
    assert_eq!(sum(op("elemwise_binary").attribute("fun", "sub")), "[0, 0]");
    assert_eq!(sum(op("elemwise_binary").attribute("fun", "div")), "[1, 1]");
}

#[test]
fn each_reduction_starts_from_its_identity() {
    let x = array![-3.0f64, -2.0, -5.0];
    let reduce = |statement: &str| {
        let mut library = Library::standard();
        let head = "@linalg_structured_op\ndef fold(I=TensorDef(T, S.N), O=TensorDef(T, output=True)):";
        library.define("fold.py", Language::OpDsl, &format!("{head}\n  x = I[D.i]\n  {statement}\n"))?;
        Ok(library.op("fold")?.call([x.view().into()])?[0].as_slice::<f64>()?[0])
    };
    assert_eq!(reduce("O[None] += x"), Ok(-10.0));
    assert_eq!(reduce("O[None] *= x"), Ok(-30.0));
    assert_eq!(reduce("O[None] = O[None] - x"), Ok(10.0));
    assert_eq!(reduce("O[None] = ReduceFn.max_signed[D.i](x)"), Ok(-2.0));
    assert_eq!(reduce("O[None] = ReduceFn.min_signed[D.i](-x)"), Ok(2.0));
    assert_eq!(reduce("O[None] = TernaryFn.select(x > O[None], x, O[None])"), Ok(-2.0));
    assert_eq!(reduce("O[None] = TernaryFn.select(x > O[None], O[None], x)"), Ok(-5.0));
    let log_sum = "O[None] = UnaryFn.log(UnaryFn.exp(O[None]) + UnaryFn.exp(x))";
    assert_fails(
        reduce(log_sum),
        ErrorKind::Argument,
        "the reduction into 'O' of 'fold' has no known identity",
    );
}

#[test]
fn an_error_tells_which_step_failed() {
    let library = Library::standard();
    assert_fails(Library::load(["absent.py"]), ErrorKind::Library, "absent.py: error: cannot read");
    assert_fails(library.op("matmull"), ErrorKind::Library, "did you mean 'matmul'?");
    let broken = Module::compile(SCALE.replace("divsi", "divide"), &library, &Options::default());
    assert!(matches!(broken.as_ref().unwrap_err().diagnostics()[0].place, Place::Text(..)));
    assert_fails(broken, ErrorKind::Compile, "<string>:8:");

    let (module, x) = (module(), matrix(2, 2));
    let (scale, divide) = (module.kernel("scale").unwrap(), module.kernel("divide").unwrap());
    assert_fails(scale.call([x.view().into(), 1.into()]), ErrorKind::Argument, "read-only");
    assert_fails(divide.call([1.into(), 0.5.into()]), ErrorKind::Argument, "0.5 is not a value of type i32");
    assert_fails(divide.call([1.into(), 0.into()]), ErrorKind::Run, "zero");
    let (a, b) = (Array1::<f32>::zeros(3), Array1::<f32>::zeros(5));
    assert_fails(op("dot").call([a.view().into(), b.view().into()]), ErrorKind::Argument, "'B'");
}

#[test]
fn arrays_check_their_size_and_type() {
    let error = View::new(&[0.0f32; 5], &[2, 3]).unwrap_err();
    assert_eq!(error.to_string(), "5 elements do not make an array of 2x3xf32");
    assert!(matches!(Array::zeros(f32::DTYPE, &[usize::MAX, 2]), Err(ArrayError::OutOfMemory { .. })));
    let array = Array::zeros(i16::DTYPE, &[3]).unwrap();
    assert_eq!(array.bytes().as_ptr().addr() % 64, 0);
    assert_eq!(array.as_slice::<f32>().unwrap_err().to_string(), "an array of 3xi16 cannot be read as f32");
}

/// The bytes of booleans, read in a way that the compiler cannot assume to give 0 or 1.
fn bytes_of(booleans: &[bool]) -> Vec<u8> {
    std::hint::black_box(bytemuck::cast_slice(booleans)).to_vec()
}

#[test]
fn a_bool_never_gets_another_byte_than_0_or_1() {
    let mut odd = Array::zeros(bool::DTYPE, &[4]).unwrap();
    odd.bytes_mut().copy_from_slice(&[0, 1, 2, 255]);
    assert!(odd.as_slice::<bool>().is_err());
    assert_eq!(odd.to_string(), "[false, true, true, true]");

    let text = "
      func.func @copy(%from: memref<4xi1>, %to: memref<4xi1>) {
        memref.copy %from, %to : memref<4xi1> to memref<4xi1>
        return
      }
      func.func @stale(%to: memref<4xi1>) {
        %bytes = memref.alloc() : memref<4xi8>
        %seven = arith.constant 7 : i8
        linalg.fill ins(%seven : i8) outs(%bytes : memref<4xi8>)
        %zero = arith.constant 0 : index
        %view = memref.view %bytes[%zero][] : memref<4xi8> to memref<4xi1>
        memref.copy %view, %to : memref<4xi1> to memref<4xi1>
        return
      }";
    let module = Module::compile(text, &Library::standard(), &Options::default()).unwrap();
    let written = |write: &dyn Fn(View)| {
        let mut target = [false; 4];
        write(View::new_mut(&mut target, &[4]).unwrap());
        bytes_of(&target)
    };
    let call = |name, arguments: Vec<_>| drop(module.kernel(name).unwrap().call(arguments).unwrap());
    assert_eq!(written(&|mut to| to.assign(&odd.view()).unwrap()), [0, 1, 1, 1]);
    assert_eq!(written(&|to| op("copy").call_into([odd.view().into()], [to]).unwrap()), [0, 1, 1, 1]);
    let mut target = [false; 4];
    call("copy", vec![odd.view().into(), View::new_mut(&mut target, &[4]).unwrap().into()]);
    assert_eq!(bytes_of(&target), [0, 1, 1, 1]);
    let mut target = [false; 4];
    let stale = module.kernel("stale").unwrap();
    stale.call([View::new_mut(&mut target, &[4]).unwrap().into()]).unwrap();
    assert_eq!(bytes_of(&target), [1; 4]);
}

#[test]
fn calls_that_share_a_variable_take_turns() {
    let text = r#"
      memref.global "private" @total : memref<4096xi64> = dense<0>
      func.func @add(%x: memref<4096xi64>) -> memref<4096xi64> {
        %total = memref.get_global @total : memref<4096xi64>
        linalg.add ins(%x, %total : memref<4096xi64>, memref<4096xi64>) outs(%total : memref<4096xi64>)
        return %total : memref<4096xi64>
      }"#;
    let add =
        Module::compile(text, &Library::standard(), &Options::default()).unwrap().kernel("add").unwrap();
    let ones = Array1::<i64>::ones(4096);
    let call = || add.call([ones.view().into()]).unwrap().remove(0);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..2000).for_each(|_| drop(call())));
        }
    });
    assert!(call().as_slice::<i64>().unwrap().iter().all(|&total| total == 8001));
}

#[test]
fn a_type_that_means_nothing_is_refused() {
    let x = array![1.0f32];
    let unsigned_float = DType { element: ElementType::F32, unsigned: true };
    for dtype in [ElementType::Int(0).into(), ElementType::Int(u32::MAX).into(), unsigned_float] {
        let cast = op("copy").dtype("O", dtype).call([x.view().into()]);
        assert_fails(cast, ErrorKind::Argument, "cannot compute in the type");
        let sum = rlinalg::Einsum::new("i->", &Options::default()).dtype(dtype).call([x.view().into()]);
        assert_fails(sum, ErrorKind::Argument, "cannot compute in the type");
    }
}

#[test]
fn any_number_of_threads_may_be_asked_for() {
    let a = matrix(200, 200);
    let matmul = op("matmul").options(Options::default().threads(usize::MAX));
    let results = matmul.call([a.view().into(), a.view().into()]).unwrap();
    assert_eq!(results[0].as_ndarray::<f32>().unwrap(), a.dot(&a).into_dyn());
}

/// A `.npy` file of version 1.
fn npy(header: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn a_big_endian_column_major_file_is_read() {
    let header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
    let scratch = Scratch::new();
    scratch.write("x.npy", npy(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0]));
    let printed = scratch.rlinalg(&["run", "--op", "copy", "--input", "x.npy"]).succeeds();
    assert_eq!(printed, "result 0: 2x3xi16\n[[1, 2, 3],\n [4, 5, 256]]\n");
}

#[test]
fn a_damaged_file_is_named() {
    let header =
        |descr: &str, shape: &str| format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}");
    for (bytes, message) in [
        (b"1,2,3\n".to_vec(), "not a .npy file"),
        (npy("{'descr': '<f4'", &[]), "not a .npy file"),
        (npy(&header("'<f4'", "(3,)"), &[0; 11]), "the file ends before its array of 3xf32 does"),
        (npy(&header("'<f4'", "(99999999999999,)"), &[]), "the file ends before"),
        (npy(&header("'<U3'", "(1,)"), &[0; 12]), "the type '<U3' is not a supported number"),
        (npy(&header("'<f4'", &("(".repeat(9000) + &")".repeat(9000))), &[]), "not describe a plain array"),
    ] {
        let scratch = Scratch::new();
        let outcome = scratch.write("x.npy", bytes).rlinalg(&["run", "--op", "copy", "--input", "x.npy"]);
        assert!(outcome.fails_with(message).starts_with("x.npy: error: "));
    }
}

#[test]
fn a_tensor_is_chosen_by_name_from_a_safetensors_file() {
    let header = r#"{"a":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]},
                     "b":{"dtype":"U8","shape":[],"data_offsets":[4,5]}}"#;
    let scratch = Scratch::new();
    write_safetensors(&scratch, header, 0, &[0xc0, 0x3f, 0, 0xc0, 7]);
    let copy =
        |input, more: &[&str]| scratch.rlinalg(&[&["run", "--op", "copy", "--input", input], more].concat());

    copy("w.safetensors", &[]).fails_with("choose a tensor with FILE:NAME; the file has [a, b]");
    copy("w.safetensors:a", &["--output", "y.npy"]).fails_with("cannot hold bf16; use a .safetensors file");
    copy("w.safetensors:a", &["--output", "y.safetensors"]).succeeds();
    assert_eq!(copy("y.safetensors", &[]).succeeds(), "result 0: 2xbf16\n[1.5, -2.0]\n");
}

/// Writes `w.safetensors`, whose data is a hole of `skipped` bytes and then `data`.
fn write_safetensors(scratch: &Scratch, header: &str, skipped: u64, data: &[u8]) {
    let start = [&(header.len() as u64).to_le_bytes(), header.as_bytes()].concat();
    let file = fs::File::create(scratch.path("w.safetensors")).unwrap();
    file.write_all_at(&start, 0).unwrap();
    file.write_all_at(data, start.len() as u64 + skipped).unwrap();
}

#[test]
fn one_tensor_is_read_from_a_terabyte_of_unknown_types() {
    let (scratch, start) = (Scratch::new(), 1_u64 << 40);
    let header = serde_json::json!({
        "__metadata__": {"shape": "any text"},
        "weights": {"dtype": "Q3_NEW", "shape": [start * 8 / 3], "data_offsets": [0, start]},
        "scale": {"dtype": "I16", "shape": [2], "data_offsets": [start, start + 4]},
    });
    write_safetensors(&scratch, &header.to_string(), start, &[5, 0, 0xff, 0xff]);
    let copy = |input| scratch.rlinalg(&["run", "--op", "copy", "--input", input]);
    assert_eq!(copy("w.safetensors:scale").succeeds(), "result 0: 2xi16\n[5, -1]\n");
    copy("w.safetensors:weights").fails_with("the type Q3_NEW is not supported");
    copy("w.safetensors:bias").fails_with("the file has [scale, weights]");
}

#[test]
fn a_faulty_safetensors_file_is_told_why() {
    let scratch = Scratch::new();
    let copy = || scratch.rlinalg(&["run", "--op", "copy", "--input", "w.safetensors"]);
    for (entry, message) in [
        (r#""shape":[4],"data_offsets":[0,4]"#, "its header describes 4 bytes of tensors, but it has 2"),
        (r#""shape":[3],"data_offsets":[0,2]"#, "bytes 0 to 2 are not an array of 3xi8"),
        (r#""shape":[0],"data_offsets":[18446744073709551615,2]"#, "to 2 are not an array of 0xi8"),
        (r#""shape":[4294967296,4294967296],"data_offsets":[2,2]"#, "bytes 2 to 2 are not an array of"),
        (r#""shape":[2]"#, "in the entry of 'a': missing field `data_offsets`"),
        ("", "not a safetensors file: trailing comma"),
    ] {
        write_safetensors(&scratch, &format!(r#"{{"a":{{"dtype":"I8",{entry}}}}}"#), 0, &[1, 2]);
        copy().fails_with(message);
    }
    for (bytes, message) in [
        (&b"abc"[..], "it is too short to have a header"),
        (b"plain text", "its header has more than 100000000 bytes"),
        (b"\x09\0\0\0\0\0\0\0{}", "it ends before its header does"),
    ] {
        scratch.write("w.safetensors", bytes);
        copy().fails_with(message);
    }
}

#[test]
fn outputs_appear_together_or_not_at_all() {
    let scratch = Scratch::new();
    scratch.write("f.mlir", "func.func @f(%x: i32) -> (i32, i32) { return %x, %x : i32, i32 }");
    scratch.write("first.npy", "precious");
    let run = |second| scratch.rlinalg(&["run", "f.mlir", "--input", "1", "-o", "first.npy", "-o", second]);
    run("absent/second.npy").fails_with("absent/second.npy: error: cannot write");
    run("first.npy").fails_with("it is named for two outputs");
    assert_eq!(scratch.read("first.npy"), "precious");
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 2);
}

#[test]
fn the_demo_runs() {
    let output = Command::new(repository("examples/demo/run")).env("RLINALG_OPT", BINARY).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}");
    assert!(
        ["linalg.generic", "check passed", "median"].iter().all(|part| printed.contains(part)),
        "{printed}"
    );
}

#[test]
fn results_are_inferred_without_arrays() {
    use rlinalg::{ArgumentType, ArrayType, Element};
    let array = |dtype, shape: &[usize]| ArrayType { dtype, shape: shape.into() };
    let matmul = rlinalg::Library::standard().op("matmul").unwrap();
    let infer = |right: &[usize]| {
        matmul.infer(
            &[array(u8::DTYPE, &[1 << 20, 1 << 20]), array(f32::DTYPE, right)].map(ArgumentType::Array),
        )
    };
    assert_eq!(infer(&[1 << 20, 3]).unwrap(), [array(f32::DTYPE, &[1 << 20, 3])]);
    let error = infer(&[5, 3]).unwrap_err().to_string();
    assert!(error.contains("has size 1048576 but dimension 0 of 'B' has size 5"), "{error}");
}

#[test]
fn a_dynamic_op_has_one_kernel_for_all_sizes() {
    let matmul = op("matmul").dynamic(true);
    let kernel = matmul.compile([matrix(2, 3).view().into(), matrix(3, 4).view().into()]).unwrap();
    assert!(format!("{kernel:?}").starts_with("matmul(tensor<?x?xf32>, tensor<?x?xf32>"));
    for (m, k, n) in [(5, 7, 3), (40, 1, 33), (0, 2, 2)] {
        let (a, b, turned) = (matrix(m, k), matrix(k, n), matrix(n, k));
        for b in [b.view(), turned.t()] {
            let inputs = || [a.view().into(), b.into()];
            for results in [kernel.call(inputs()), matmul.call(inputs())] {
                assert_eq!(results.unwrap()[0].as_ndarray::<f32>().unwrap(), a.dot(&b).into_dyn());
            }
        }
    }
    let a = matrix(2, 3);
    assert_fails(kernel.call([a.view().into(), a.view().into()]), ErrorKind::Argument, "sizes disagree");
}

#[test]
fn explaining_a_call_in_place_writes_nothing() {
    let mut whole = matrix(8, 64);
    let (even, odd) = whole.multi_slice_mut((s![.., ..;2], s![.., 1..;2]));
    let plan = op("copy").explain_into([even.view().into()], [odd.into()]).unwrap();
    assert!(plan.contains("copy") && !plan.contains("plain loops"), "{plan}");
    assert_eq!(whole, matrix(8, 64));
}

#[test]
fn a_plan_counts_the_fill_of_a_new_output_as_part_of_the_op() {
    let a = matrix(8, 8);
    let plan = op("matmul").explain([a.view().into(), a.view().into()]).unwrap();
    assert!(plan.contains("kernel 0: matmul\n  loops:"), "{plan}");
}

#[test]
fn overlap_agrees_with_a_list_of_every_byte() {
    use rand::{Rng, SeedableRng, rngs::SmallRng};
    let (mut random, memory) = (SmallRng::seed_from_u64(0), [0u64; 512]);
    let mut draw = || {
        let dtype = [u8::DTYPE, f32::DTYPE, f64::DTYPE][random.random_range(0..3)];
        let (rank, size) = (random.random_range(0..4), dtype.bytes() as isize);
        let shape: Vec<usize> = (0..rank).map(|_| random.random_range(0..6)).collect();
        let strides: Vec<_> = (0..rank).map(|_| random.random_range(-12..13i32) as isize).collect();
        let first = 2048 + size * random.random_range(0..12i32) as isize;
        let bytes = shape.iter().zip(&strides).fold(
            Vec::from_iter(first..first + size),
            |bytes, (&count, stride)| {
                (0..count as isize)
                    .flat_map(|i| bytes.iter().map(move |byte| byte + i * stride * size))
                    .collect()
            },
        );
        let data = memory.as_ptr().cast::<u8>().wrapping_offset(first).cast_mut();
        // SAFETY: three axes reach at most 1,152 bytes either way from the middle, and nothing is written.
        (unsafe { View::from_raw(dtype, data, &shape, &strides, false) }, bytes)
    };
    for _ in 0..5000 {
        let ((a, bytes), (b, others)) = (draw(), draw());
        let distinct = std::collections::BTreeSet::from_iter(&bytes);
        assert_eq!(a.may_overlap(&b), others.iter().any(|byte| distinct.contains(byte)), "{a:?} {b:?}");
        assert!(a.may_overlap_itself() || distinct.len() == bytes.len(), "{a:?}");
    }
}
