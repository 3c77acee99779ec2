//! Every standard op that MLIR 22 has too means the same here.

use crate::support::{Scratch, llvm_tool};
use itertools::Itertools;
use rlinalg::{
    library::Library,
    mlir,
    spec::{AttributeKind, DataForm, FunctionKind, OpSpec, OperandKind, Type},
};
use std::collections::HashMap;

/// The element types of the inputs and of the outputs, and whether to ask for unsigned casts.
const TYPES: [(&str, &str, bool); 13] = [
    ("f32", "f32", false),
    ("i32", "i32", false),
    ("i1", "i1", false),
    ("complex<f32>", "complex<f32>", false),
    ("f16", "f64", false),
    ("f64", "bf16", false),
    ("i8", "i32", false),
    ("i64", "i16", false),
    ("i1", "f32", false),
    ("f32", "i32", false),
    ("i8", "i32", true),
    ("i8", "f32", true),
    ("f32", "i8", true),
];

/// A function with one use of `spec`, whose dialect is left as `DIALECT`.
fn function(spec: &OpSpec, case: usize) -> Option<String> {
    let (input, output, is_unsigned) = TYPES[case];
    let attributes = attributes(spec, is_unsigned)?;
    let container = if case.is_multiple_of(2) { "memref" } else { "tensor" };
    let trips = (2..).take(spec.loops.len()).collect_vec();
    let types = spec.operands.iter().enumerate().map(|(position, operand)| {
        let element = match &operand.element {
            Type::Fixed(element) => element.to_string(),
            _ if spec.name == "select" && position == 0 => "i1".into(),
            _ => if operand.kind == OperandKind::Output { output } else { input }.into(),
        };
        let sizes = spec.accesses_of(position)[0].affine_indices().map(|index| {
            let index = index.bind_symbols(|symbol| {
                spec.symbols[symbol].attribute.map(|it| step(it.attribute, it.element))
            });
            format!("{}x", index.unwrap().range(&trips).unwrap().max + 1)
        });
        match operand.kind {
            OperandKind::Scalar => element,
            _ if spec.is_rank_polymorphic() => format!("{container}<2x?x{element}>"),
            _ => format!("{container}<{}{element}>", sizes.format("")),
        }
    });
    let (types, last) = (types.collect_vec(), spec.operands.len() - 1);
    let arguments = types.iter().enumerate().map(|(position, ty)| format!("%a{position}: {ty}")).join(", ");
    let (name, ty, values) =
        (&spec.name, &types[last], (0..last).map(|position| format!("%a{position}")).join(", "));
    let op = format!(
        "DIALECT.{name} {{{attributes}}} ins({values} : {}) outs(%a{last} : {ty})",
        types[..last].join(", ")
    );
    Some(match container {
        "tensor" => format!(
            "func.func @{name}_{case}({arguments}) -> {ty} {{\n%r = {op} -> {ty}\nreturn %r : {ty}\n}}\n"
        ),
        _ => format!("func.func @{name}_{case}({arguments}) {{\n{op}\nreturn\n}}\n"),
    })
}

/// A stride or a dilation. No two are equal, and none is 1.
fn step(attribute: usize, element: usize) -> i64 {
    (2 + 3 * attribute + element) as i64
}

fn attributes(spec: &OpSpec, is_unsigned: bool) -> Option<String> {
    let written = spec.attributes.iter().enumerate().filter_map(|(position, attribute)| {
        let value = match &attribute.kind {
            AttributeKind::Data(data) => {
                let DataForm::Dense(shape) = &data.form else { unreachable!("an index attribute is dense") };
                let steps = (0..shape[0]).map(|element| step(position, element));
                format!("dense<[{}]> : tensor<{data}>", steps.format(", "))
            }
            AttributeKind::Function { kind: FunctionKind::Type, .. } if is_unsigned => {
                "#linalg.type_fn<cast_unsigned>".into()
            }
            AttributeKind::Function { .. } => return None,
        };
        Some(format!("{} = {value}", attribute.name))
    });
    // MLIR ignores the `cast` of `batch_reduce_matmul`. `casts.mlir` has the right result.
    let text = written.format(", ").to_string();
    (!is_unsigned || text.contains("cast") && spec.name != "batch_reduce_matmul").then_some(text)
}

/// The function that each part of a split output holds; none where the part was refused.
fn functions(output: &str) -> Vec<&str> {
    output.split("// -----").map(str::trim).filter(|part| !part.is_empty()).collect()
}

/// The words of a function, with each constant in place of its name. `--canonicalize` leaves them in any order.
fn words(function: &str) -> Vec<&str> {
    let constants: HashMap<_, _> =
        function.lines().filter_map(|line| line.trim().split_once(" = arith.constant ")).collect();
    let lines = function.lines().filter(|line| !line.contains(" = arith.constant "));
    lines
        .flat_map(|line| line.split([' ', ',']))
        .map(|word| constants.get(word).copied().unwrap_or(word))
        .collect()
}

#[test]
fn standard_ops_equal_those_of_mlir() {
    let (library, context) = (Library::standard(), mlir::context());
    mlir::load_dialects(&context, &["linalg"]);
    let shared = library
        .names()
        .filter(|name| context.is_registered_operation(&format!("linalg.{name}")))
        .collect_vec();
    assert_eq!(shared.len(), 84);
    let cases = shared.iter().cartesian_product(0..TYPES.len());
    let cases = cases.filter_map(|(name, case)| function(library.get(name).unwrap(), case)).collect_vec();
    // The prefix `rlinalg.` keeps MLIR's own definitions out of our side.
    let ours = cases.iter().filter_map(|case| {
        let text = case.replace("DIALECT", "rlinalg");
        let module =
            rlinalg::generalize::read(&context, "case", text.as_bytes(), &library, Default::default())
                .ok()?;
        let mut text = Vec::new();
        mlir::PrintOptions::default().write(mlir::ir::root(&module), &mut text).unwrap();
        Some(String::from_utf8(text).unwrap())
    });
    let scratch = Scratch::new();
    scratch.write("ours.mlir", ours.format("// -----\n").to_string());
    scratch.write("named.mlir", cases.join("// -----\n").replace("DIALECT", "linalg"));
    let tidy = [
        "--split-input-file",
        "--mlir-print-local-scope",
        "--mlir-disable-threading",
        "--canonicalize",
        "--cse",
    ];
    let opt = |arguments: &[&str]| scratch.run(llvm_tool("mlir-opt"), &[arguments, &tidy].concat());
    let ours = opt(&["ours.mlir"]).succeeds();
    let theirs = opt(&["named.mlir", "--linalg-generalize-named-ops"]).stdout;
    let (ours, theirs) = (functions(&ours), functions(&theirs));
    let name = |function: &&str| function.split(['@', '(']).nth(1).unwrap().to_owned();
    let only_in = |these: &[&str], those: &[&str]| {
        let those = those.iter().map(name).collect_vec();
        these.iter().map(name).filter(|name| !those.contains(name)).collect_vec()
    };
    // Our functions also take complex numbers, and `abs` integers.
    let beyond_mlir = ["exp_3", "log_3", "abs_1", "abs_3", "sqrt_3", "tanh_3"].map(String::from).to_vec();
    assert_eq!(
        (only_in(&ours, &theirs), only_in(&theirs, &ours)),
        (beyond_mlir.clone(), vec![]),
        "only one side accepts these"
    );
    for (ours, theirs) in ours.iter().filter(|it| !beyond_mlir.contains(&name(it))).zip(&theirs) {
        assert!(words(ours) == words(theirs), "ours:\n{ours}\nMLIR's:\n{theirs}");
    }
    assert!(ours.len() > 500, "only {} cases were compared", ours.len());
}
