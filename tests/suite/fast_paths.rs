//! No op of the standard library or of the examples is left to plain loops.

use crate::support::repository;
use itertools::Itertools;
use regex_lite::Regex;
use rlinalg::{
    driver::{self, CompileOptions},
    dump,
    generalize::{self, ReadOptions},
    library::{Definition, Library},
    mlir,
};

const ELEMENTS: [&str; 11] =
    ["f32", "i8", "bf16", "i32", "f64", "i1", "f16", "i64", "complex<f64>", "i16", "index"];

/// The function that `ops NAME` shows.
fn example(op: &Definition) -> String {
    let description = dump::describe(op);
    let (_, rest) = description.split_once("In a module:").unwrap_or_else(|| panic!("{description}"));
    rest.split("On arrays:").next().unwrap().into()
}

/// Changes the types of the operands. The line that names the op has those of its attributes, which stay.
fn with_types(function: &str, change: impl Fn(&str) -> String) -> String {
    function.lines().map(|line| if line.contains("rlinalg.") { line.into() } else { change(line) }).join("\n")
}

/// `None` if the op does not take these operands.
fn plan(context: &melior::Context, library: &Library, text: &str) -> Option<String> {
    let options = ReadOptions { for_execution: true, ..Default::default() };
    let module = generalize::read(context, "in.mlir", text.as_bytes(), library, options).ok()?;
    Some(
        driver::explain(context, module, &CompileOptions::default())
            .unwrap_or_else(|error| panic!("{error}\n{text}")),
    )
}

/// Each op as its example has it. Then with dynamic sizes: on complex numbers, and on a type that changes from op to op.
fn check<'a>(library: &Library, ops: impl Iterator<Item = &'a Definition>) {
    let (context, size) = (mlir::context(), Regex::new(r"\d+x").unwrap());
    for (number, function) in ops.map(example).enumerate() {
        let dynamic = with_types(&function, |line| size.replace_all(line, "?x").into());
        let mut elements = ELEMENTS.iter().cycle().skip(number).take(ELEMENTS.len());
        let retyped = |element: &&str| with_types(&dynamic, |line| line.replace("f32", element));
        let other = elements.find_map(|element| plan(&context, library, &retyped(element)));
        let complex = plan(&context, library, &retyped(&"complex<f32>"));
        for plan in [plan(&context, library, &function), other].into_iter().chain(complex.map(Some)) {
            let plan = plan.unwrap_or_else(|| panic!("this is refused: {function}"));
            assert!(plan.contains("kernel 0") && !plan.contains("plain loops"), "{function}\n{plan}");
        }
    }
}

#[test]
fn each_standard_op_becomes_kernels() {
    let library = Library::standard();
    check(&library, library.ops());
}

#[test]
fn each_op_of_the_examples_becomes_kernels() {
    let list = |folder| std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = list(repository("examples")).flat_map(list);
    let is_library = |path: &std::path::PathBuf| {
        path.extension().is_some_and(|it| it == "py" || it == "yaml" || it == "tc")
    };
    let libraries = files.filter(is_library).map(|path| Library::load([path]).unwrap()).collect_vec();
    assert!(libraries.len() >= 15);
    libraries.iter().for_each(|library| check(library, library.user_ops()));
}
