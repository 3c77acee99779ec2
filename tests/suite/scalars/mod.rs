//! Every op of `arith`, `math` and `complex` on edge values, in each form that it can have in a program, against
//! values that neither MLIR nor LLVM computed.

mod case;
mod complex;
mod floats;
mod forms;
mod integers;
mod numbers;

use crate::support::llvm_tool;
use case::{Case, Term};
use forms::Form;
use itertools::{Itertools, iproduct};
use numbers::{Float, Type};

fn integer_cases() -> Vec<Case> {
    let arithmetic = integers::TYPES.into_iter().flat_map(integers::arithmetic);
    arithmetic
        .chain(integers::casts())
        .chain(integers::index_dialect())
        .chain(integers::rescaling())
        .collect()
}

fn float_cases() -> Vec<Case> {
    let all =
        floats::USUAL.into_iter().flat_map(|float| [floats::arithmetic(float), floats::functions(float)]);
    all.flatten().chain(floats::usual_casts()).collect()
}

/// All small floats share their arithmetic, so one stands for the rest there.
fn small_float_cases() -> Vec<Case> {
    let (first, single) = (floats::SMALL[0], [Float("f32")]);
    let casts = floats::SMALL[1..].iter().flat_map(|&float| floats::casts(float, &single, &[]));
    let others = [floats::USUAL.as_slice(), &[first]].concat();
    let all = [
        floats::casts(first, &floats::USUAL, &[Type::Int(32)]),
        floats::casts(Float("f4E2M1FN"), &others[4..], &[]),
        floats::arithmetic(first),
        floats::scalings(),
    ];
    casts.chain(all.into_iter().flatten()).collect()
}

fn complex_cases() -> Vec<Case> {
    ["f16", "f32", "f64"].into_iter().map(Float).flat_map(complex::cases).collect()
}

fn has_vector_form(case: &Case) -> bool {
    case.ops().iter().all(|op| !op.name.starts_with("complex.") && !op.name.starts_with("index."))
}

/// The others leave their generic to plain loops, which is the scalar form.
fn has_kernel_form(case: &Case) -> bool {
    case.ops().iter().all(|op| {
        let is_held = op.operands.iter().chain(&op.results).all(|ty| ty.bits() == 1 || ty.bits() >= 8);
        let is_complex = op.name.starts_with("complex.");
        let needs_128_bits =
            op.name.ends_with("i_extended") && op.name.contains("mul") && op.ty().bits() == 64;
        is_held && !is_complex && !needs_128_bits && op.name != "math.ipowi"
    })
}

fn check_in_all_forms(cases: &[Case]) {
    forms::check(cases, Form::Scalar);
    for form in [Form::Vector, Form::Constant] {
        forms::check(cases.iter().filter(|case| has_vector_form(case)), form);
    }
    for is_strict in [true, false] {
        forms::check(cases.iter().filter(|case| has_kernel_form(case)), Form::Kernel { is_strict });
    }
}

#[test]
fn ops_on_integers() {
    check_in_all_forms(&integer_cases());
}

#[test]
fn ops_on_floats() {
    check_in_all_forms(&float_cases());
}

#[test]
fn ops_on_small_floats() {
    check_in_all_forms(&small_float_cases());
}

/// No vector holds one.
#[test]
fn ops_on_complex_numbers() {
    forms::check(&complex_cases(), Form::Scalar);
}

/// These have other formulas in a kernel.
#[test]
fn functions_of_complex_numbers_in_kernels() {
    let mut cases = Vec::new();
    for case in ["f32", "f64"].map(Float).into_iter().flat_map(complex::cases) {
        if case.op.name == "complex.pow" {
            let cube = Term::Constant(case.inputs[1], numbers::Value::Complex(3.0.into()));
            cases.push(case.on(&case.inputs[..1], vec![Term::Input(0), cube]));
        }
        if ["complex.log", "complex.sqrt", "complex.tanh", "complex.pow"].contains(&&*case.op.name) {
            cases.push(case);
        }
    }
    forms::check(&cases, Form::Kernel { is_strict: false });
}

/// Folders and the planner both have rules for `x * 1` and the like.
#[test]
fn ops_with_a_constant_operand() {
    let (single, mut cases) = (Float("f32"), Vec::new());
    let ops = [
        integers::arithmetic(Type::Int(8)),
        floats::arithmetic(single),
        floats::functions(single),
        complex::cases(single),
    ];
    for case in ops.iter().flatten().filter(|case| case.inputs.len() == 2 && !case.op.name.contains(".cmp")) {
        let ty = case.inputs[1];
        let constants = ty.edges().into_iter().take(if case.op.name.contains("powi") { 11 } else { 7 });
        cases.extend(
            constants
                .map(|value| case.on(&case.inputs[..1], vec![Term::Input(0), Term::Constant(ty, value)])),
        );
    }
    forms::check(&cases, Form::Scalar);
    forms::check(cases.iter().filter(|case| has_kernel_form(case)), Form::Kernel { is_strict: false });
}

/// The compiler works these out itself, because they may be sizes.
#[test]
fn ops_on_constant_integers() {
    let mut cases = Vec::new();
    let all = [integers::arithmetic(Type::Int(8)), integers::index_dialect(), integers::casts()].concat();
    for case in &all {
        let telling = case.rows.iter().filter(|row| row[0].int() < -1 && row[row.len() - 1].int() != 0);
        for row in telling.take(12) {
            let constants = case.inputs.iter().zip(row).map(|(&ty, &value)| Term::Constant(ty, value));
            cases.push(case.on(&[Type::Int(1)], constants.collect()));
        }
    }
    forms::check(&cases, Form::Scalar);
}

/// Folders also look at the op that gives an operand, and may take one op to undo the other.
#[test]
fn ops_that_seem_to_undo_each_other() {
    let mut cases = Vec::new();
    let types =
        [Type::Int(8), Type::Int(32), Type::Index, Type::Float(Float("bf16")), Type::Float(Float("f32"))];
    let is_plain = |case: &Case| {
        case.op.properties.is_empty() && [case.inputs[0], case.op.ty()].iter().all(|ty| types.contains(ty))
    };
    let casts = integers::casts().into_iter().chain(floats::usual_casts()).filter(is_plain).collect_vec();
    for (first, second) in
        iproduct!(&casts, &casts).filter(|(first, second)| first.op.ty() == second.inputs[0])
    {
        cases.push(second.on(&first.inputs, vec![first.term()]));
    }

    let all =
        [floats::arithmetic(Float("f32")), floats::functions(Float("f32")), complex::cases(Float("f32"))]
            .concat();
    let named = |name| all.iter().find(|case| case.op.name == name).unwrap();
    let pairs = [
        ["arith.addf", "arith.subf"],
        ["arith.mulf", "arith.divf"],
        ["complex.add", "complex.sub"],
        ["complex.exp", "complex.log"],
    ];
    for [first, second] in pairs.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]).map(|pair| pair.map(named)) {
        let operands = [first.term()].into_iter().chain(second.operands[1..].iter().cloned());
        cases.push(second.on(&first.inputs, operands.collect()));
    }
    forms::check(&cases, Form::Scalar);
}

#[test]
fn the_tables_have_every_op() {
    let cases = [integer_cases(), float_cases(), small_float_cases(), complex_cases()].concat();
    let pattern = regex_lite::Regex::new(r#"StringLiteral\("((?:arith|math|complex)\.\w+)"\)"#).unwrap();
    for dialect in ["Arith", "Math", "Complex"] {
        let header = llvm_tool(&format!("../include/mlir/Dialect/{dialect}/IR/{dialect}Ops.h.inc"));
        let header =
            std::fs::read_to_string(&header).unwrap_or_else(|error| panic!("{}: {error}", header.display()));
        let names = pattern.captures_iter(&header).map(|found| found[1].to_string()).collect_vec();
        // Constants are the operands of the others.
        let is_missing =
            |name: &&String| !name.ends_with(".constant") && cases.iter().all(|case| case.op.name != **name);
        assert!(names.len() > 20, "{dialect} has only {names:?}");
        assert_eq!(names.iter().filter(is_missing).collect_vec(), [""; 0]);
    }
}
