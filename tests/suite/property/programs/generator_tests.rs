//! The drawn programs are valid and varied, and a wrong value in them would show.

use super::{
    evaluate, generate, mlir,
    model::{Container, Id},
};
use crate::{
    property::seeds,
    support::{Scratch, llvm_tool},
};
use itertools::Itertools;

/// The ops that the drawn programs must hold between them.
const COVERED: &str = "scf.for scf.while scf.if scf.index_switch scf.execute_region scf.forall cf.br cf.cond_br \
    cf.switch func.call arith.select arith.index_castui tensor.insert tensor.extract tensor.insert_slice \
    tensor.extract_slice tensor.concat tensor.pad tensor.cast tensor.collapse_shape tensor.expand_shape \
    tensor.reshape tensor.generate tensor.from_elements tensor.splat tensor.gather tensor.scatter tensor.dim \
    tensor.empty linalg.generic linalg.matmul linalg.fill linalg.copy linalg.transpose vector.transfer_read \
    vector.transfer_write memref.alloc memref.store memref.load memref.copy bufferization.to_tensor \
    bufferization.to_buffer bufferization.materialize_in_destination";

#[test]
fn drawn_programs_are_valid() {
    let modules =
        seeds(200).map(|seed| format!("// seed {seed}\n{}", mlir::module(&generate::case(seed).program)));
    let scratch = Scratch::new();
    scratch.write("all.mlir", modules.collect_vec().join("// -----\n"));
    scratch.run(llvm_tool("mlir-opt"), &["--split-input-file", "all.mlir", "-o", "out.mlir"]).succeeds();
}

#[test]
fn drawn_programs_hold_every_kind_of_op() {
    let text: String = (0..200).map(|seed| mlir::module(&generate::case(seed).program)).collect();
    let words = text.split([' ', '(']).unique().collect_vec();
    let missing = COVERED.split_whitespace().filter(|name| !words.contains(name)).collect_vec();
    assert!(missing.is_empty(), "no program holds {missing:?}");
}

#[test]
fn most_tensors_of_drawn_programs_matter() {
    let mut shows = Vec::new();
    for seed in 0..40 {
        let program = generate::case(seed).program;
        let right = evaluate::run(&program).unwrap();
        let is_computed = |&id: &Id| {
            let has_numbers = right.first_values[id]
                .as_ref()
                .is_some_and(|array| array.elements.iter().any(Option::is_some));
            program.types[id].container == Container::Tensor && has_numbers
        };
        for id in program.walk().into_iter().flat_map(|op| op.results.clone()).filter(is_computed) {
            let wrong =
                evaluate::run_spoiling(&program, Some(id)).map(|wrong| (wrong.results, wrong.arguments));
            shows.push(
                !wrong.is_ok_and(|(results, arguments)| {
                    results == right.results && arguments == right.arguments
                }),
            );
        }
    }
    let share = shows.iter().filter(|&&shows| shows).count() as f64 / shows.len() as f64;
    println!("{:.0}% of {} tensors change the outcome when they are wrong", 100.0 * share, shows.len());
    assert!(share > 0.65, "too many values are lost to prove anything");
}
