//! Input past a limit is refused where it stands, and input within the limits needs no more stack than a small thread's.

use crate::support::{Scratch, llvm_tool};
use itertools::Itertools;
use rlinalg::{diagnostic::Result, generalize, library::Library, limits, mlir};

/// Generalizes on a thread with little stack, as a caller of the library might.
fn read(bytes: impl AsRef<[u8]> + Send) -> Result<()> {
    let read = move || {
        let context = mlir::context();
        let module =
            generalize::read(&context, "in.mlir", bytes.as_ref(), &Library::standard(), Default::default())?;
        mlir::on_deep_stack(|| drop(module));
        Ok(())
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(128 << 10).spawn_scoped(scope, read).unwrap().join().unwrap()
    })
}

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]> + Send, place: &str, message: &str) {
    let error = read(text).unwrap_err().to_string();
    assert!(error.starts_with(place) && error.contains(message), "{error}");
    assert!(error.len() < 1000, "the excerpt is not shortened");
}

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), middle, &close.repeat(depth)].concat()
}

fn with_attribute(value: &str) -> String {
    format!("module attributes {{test.value = {value}}} {{}}")
}

#[test]
fn nesting() {
    let forms = |depth| {
        [
            nested("module {", "", "}", depth),
            with_attribute(&nested("[", "", "]", depth)),
            with_attribute(&nested("tuple<", "i1", ">", depth)),
            with_attribute(&format!("affine_map<(i) -> ({})>", nested("(", "i", ")", depth))),
        ]
    };
    for text in forms(limits::MODULE_NESTING - 5) {
        read(text).unwrap();
    }
    for text in forms(100_000) {
        assert_refused(text, "in.mlir:1:", "nested more than 1000 deep");
    }
}

#[test]
fn nesting_in_bytecode() {
    let scratch = Scratch::new();
    scratch.write("in.mlir", nested("module {", "", "}", limits::MODULE_NESTING + 10));
    scratch.run(llvm_tool("mlir-opt"), &["in.mlir", "--emit-bytecode", "-o", "in.mlirbc"]).succeeds();
    assert_refused(
        std::fs::read(scratch.path("in.mlirbc")).unwrap(),
        "in.mlir:1:",
        "nested more than 1000 deep",
    );
}

#[test]
fn long_expressions() {
    let map = |index: String| with_attribute(&format!("affine_map<(i, j) -> ({index})>"));
    read(map("i + j + ".repeat(400) + "1")).unwrap();
    assert_refused(map("i + j + ".repeat(50_000) + "1"), "in.mlir:1:", "more than 1000 operators");
    assert_refused(map("- ".repeat(100_000) + "i"), "in.mlir:1:", "more than 1000 operators");
    read(with_attribute(&format!("[{}]", std::iter::repeat_n("-1.0e-3", 5000).join(", ")))).unwrap();
}

#[test]
fn aliases() {
    let chain = |length: usize, copies| {
        let link =
            |level: usize| format!("#a{} = [{}]\n", level + 1, vec![format!("#a{level}"); copies].join(", "));
        format!("#a0 = 1\n{}{}", (0..length).map(link).join(""), with_attribute(&format!("#a{length}")))
    };
    read(chain(900, 1)).unwrap();
    assert_refused(chain(100_000, 1), "in.mlir:1002:", "nested more than 1000 deep");
    assert_refused(chain(60, 2), "in.mlir:20:", "#a19 expands to more than 1000000 aliases");
}

#[test]
fn rank() {
    let fill = |rank| {
        let ty = format!("memref<{}f32>", "1x".repeat(rank));
        format!("func.func @f(%x: f32, %o: {ty}) {{\nlinalg.fill ins(%x : f32) outs(%o : {ty})\nreturn\n}}")
    };
    read(fill(limits::RANK)).unwrap();
    assert_refused(fill(limits::RANK + 1), "in.mlir:2:1:", "to have a rank within the limit of 64");
    assert_refused(fill(100_000), "in.mlir:1:", "longer than 1000 characters");
}

#[test]
fn attributes() {
    let names = (0..100_000).map(|number| format!("a{number}")).join(", ");
    assert_refused(
        format!("\"rlinalg.fill\"() {{{names}}} : () -> ()"),
        "in.mlir:1:1:",
        "more than 500 attributes",
    );
}

#[test]
fn file_size() {
    let scratch = Scratch::new();
    std::fs::File::create(scratch.path("in.mlir")).unwrap().set_len(limits::MODULE_BYTES + 1).unwrap();
    scratch
        .rlinalg(&["verify", "in.mlir"])
        .fails_with("in.mlir: error: cannot read the file: it is larger than the limit");
}

#[test]
fn many_faults_are_counted() {
    let error = read(format!("func.func @f() {{\n{}return\n}}", "\"rlinalg.x\"() : () -> ()\n".repeat(150)))
        .unwrap_err();
    assert_eq!(error.diagnostics.len(), 150);
    assert!(error.to_string().ends_with("\nand 50 more"));
}
