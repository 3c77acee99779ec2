//! Constants that are long enough to be taken out of the text while it is read.

use crate::support::{Scratch, llvm_tool};
use itertools::Itertools;

const COUNT: usize = 40_000;

/// The `i32`s 0, 3, 6, ... in hexadecimal.
fn digits() -> String {
    (0..COUNT as u32).map(|index| format!("{:08X}", (3 * index).swap_bytes())).join("")
}

fn literal(digits: &str) -> String {
    format!("dense<\"0x{digits}\">")
}

fn resources(name: &str, digits: &str) -> String {
    format!(
        "{{-#\n  dialect_resources: {{\n    builtin: {{\n      {name}: \"0x04000000{digits}\"\n    }}\n  }}\n#-}}\n"
    )
}

/// Gives an element of a constant.
fn program(value: &str, element: &str, count: usize) -> String {
    format!(
        "func.func @main(%at: index) -> {element} {{
           %all = arith.constant {value} : tensor<{count}x{element}>
           %one = tensor.extract %all[%at] : tensor<{count}x{element}>
           return %one : {element}
         }}\n"
    )
}

fn numbers(value: &str) -> String {
    program(value, "i32", COUNT)
}

/// Each way to write the constant, with a name.
fn spellings() -> Vec<(&'static str, String)> {
    let (upper, lower) = (digits(), digits().to_lowercase());
    let mixed = [&upper[..upper.len() / 2], &lower[upper.len() / 2..]].concat();
    let resource = numbers("dense_resource<table>") + &resources("table", &upper);
    let global = format!(
        "!table = memref<{COUNT}xi32>
         memref.global constant @table : !table = {}
         func.func @main(%at: index) -> i32 {{
           %all = memref.get_global @table : !table
           %one = memref.load %all[%at] : !table
           return %one : i32
         }}",
        literal(&upper)
    );
    let typed = format!("{} : tensor<{COUNT}xi32>", literal(&upper));
    let plain = numbers(&literal(&upper));
    let noted = |note: &str| plain.replace("-> i32 {", &format!("-> i32 attributes {{my.note = {note}}} {{"));
    vec![
        ("a literal", plain.clone()),
        ("small letters", numbers(&literal(&lower))),
        ("both kinds of letter", numbers(&literal(&mixed))),
        ("a resource", resource.clone()),
        ("a quoted name", numbers("dense_resource<\"a table\">") + &resources("\"a table\"", &lower)),
        ("other line ends", format!("\u{feff}{}", resource.replace('\n', "\r\n"))),
        ("a global", global),
        ("an alias", format!("#table = {typed}\n{}", plain.replace(&typed, "#table"))),
        ("a copy in a comment", format!("// {typed}\n{plain}")),
        ("a copy in a string", noted(&format!("\"0x{lower}\""))),
        ("a copy in a list", noted(&format!("[{typed}]"))),
        (
            "a resource in a list",
            resource.replace(
                "-> i32 {",
                &format!("-> i32 attributes {{my.note = [dense_resource<table> : tensor<{COUNT}xi32>]}} {{"),
            ),
        ),
    ]
}

#[test]
fn each_spelling_runs_and_is_printed_as_mlir_prints_it() {
    let scratch = Scratch::new();
    for (name, text) in spellings() {
        scratch.write("in.mlir", &text).write("plain.mlir", text.trim_start_matches('\u{feff}'));
        let last = scratch.rlinalg(&["run", "in.mlir", "--input", "39999"]).succeeds();
        assert!(last.contains("119997"), "{name}: {last}");
        let printed = scratch.rlinalg(&["generalize", "in.mlir"]).succeeds();
        let expected = scratch.run(llvm_tool("mlir-opt"), &["plain.mlir"]).succeeds();
        assert!(printed.trim_end() == expected.trim_end(), "{name}");
    }
}

#[test]
fn a_literal_of_booleans_is_packed_and_a_resource_is_not() {
    let scratch = Scratch::new();
    let digits = "0200".repeat(COUNT);
    let as_literal = program(&literal(&digits), "i1", 16 * COUNT);
    let as_resource = program("dense_resource<mask>", "i1", 2 * COUNT) + &resources("mask", &digits);
    for (text, set, clear) in [(as_literal, "17", "16"), (as_resource, "2", "1")] {
        let element =
            |at| scratch.write("in.mlir", &text).rlinalg(&["run", "in.mlir", "--input", at]).succeeds();
        assert!(element(set).contains("true") && element(clear).contains("false"));
    }
}

#[test]
fn a_fault_in_or_after_the_digits_is_at_its_column() {
    let scratch = Scratch::new();
    let fails = |text: &str, at: &str, message: &str| {
        let text = text.replace('\n', " ");
        let column = text.find(at).unwrap() + 1;
        let outcome = scratch.write("in.mlir", &text).rlinalg(&["run", "in.mlir", "--input", "40000"]);
        outcome.fails_with(&format!("in.mlir:1:{column}: error: {message}"));
    };
    let (digits, valid) = (digits(), numbers(&literal(&digits())));
    fails(&valid, "tensor.extract", "index 40000 is outside dimension 0");
    fails(&valid.replace("return %one", "return %none"), "%none", "use of undeclared SSA value name");
    fails(&numbers(&literal(&format!("{digits}00"))), "dense", "elements hex data size is invalid");
    fails(&numbers(&literal(&format!("{digits}0"))), "\"0x", "expected string containing hex digits");
    fails(
        &numbers(&literal(&format!("{digits}zz{digits}"))),
        "\"0x",
        "expected string containing hex digits",
    );
    let short = numbers("dense_resource<table>") + &resources("table", &digits[8..]);
    fails(
        &short,
        "arith.constant",
        "dense_resource<table> has 159996 bytes, but tensor<40000xi32> needs 160000",
    );
}

#[test]
fn plain_loops_get_the_weights_that_the_checked_call_has_packed() {
    let text = format!(
        "func.func @main(%x: tensor<32x200xi32>, %sums: tensor<32x200xi32>) -> tensor<32x200xi32> {{
           %w = arith.constant {} : tensor<200x200xi32>
           %y = rlinalg.matmul_transpose_b ins(%x, %w : tensor<32x200xi32>, tensor<200x200xi32>)
               outs(%sums : tensor<32x200xi32>) -> tensor<32x200xi32>
           return %y : tensor<32x200xi32>
         }}",
        literal(&digits())
    );
    let scratch = Scratch::new();
    assert!(
        scratch
            .write("in.mlir", text)
            .rlinalg(&["explain", "in.mlir"])
            .succeeds()
            .contains("once for all calls")
    );
    let outcome = scratch.rlinalg(&["run", "in.mlir", "--input=random", "--input=random", "--check"]);
    assert!(outcome.stderr.contains("check passed"), "{outcome:?}");
}
