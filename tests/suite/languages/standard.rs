//! The standard library is complete and sound, and what `ops NAME` shows for an op works.

use crate::support::{Scratch, llvm_tool, repository};
use rlinalg::{dump, library::Library};

#[test]
fn every_op_that_mlir_defines_from_yaml_is_standard() {
    let records = llvm_tool("../include/mlir/Dialect/Linalg/IR/LinalgNamedStructuredOps.yamlgen.td");
    let records = std::fs::read_to_string(records).unwrap();
    let names = records.split("LinalgStructuredBase_Op<\"").skip(1).filter_map(|rest| rest.split('"').next());
    let (known, missing): (Vec<_>, Vec<_>) = names.partition(|name| Library::standard().contains(name));
    assert_eq!((known.len(), missing), (81, vec![]));
}

#[test]
fn an_op_read_on_demand_is_the_op_of_its_whole_file() {
    let files = std::fs::read_dir(repository("ops")).unwrap().map(|entry| entry.unwrap().path());
    let (whole, standard) = (Library::load(files).unwrap(), Library::standard());
    assert_eq!(whole.warnings(), []);
    assert_eq!(whole.user_ops().count(), standard.names().count());
    for op in whole.user_ops() {
        let embedded = standard.get(&op.name).unwrap();
        assert_eq!(dump::describe(embedded), dump::describe(op));
        assert_eq!(embedded.source.position(embedded.span.start), op.source.position(op.span.start));
        assert_ne!(dump::summary(op), "", "{} has no doc string", op.name);
    }
}

#[test]
fn the_example_of_each_op_verifies() {
    let tc = repository("test/lit/languages/Inputs/kinds.tc");
    let argmax = repository("examples/ops/argmax.py");
    let library = Library::load([&tc, &argmax]).unwrap();
    let example = |op| {
        let description = dump::describe(op);
        let (_, rest) = description.split_once("In a module:").unwrap_or_else(|| panic!("{description}"));
        rest.split("On arrays:").next().unwrap().to_string()
    };
    let scratch = Scratch::new();
    scratch.write("all.mlir", itertools::join(library.ops().map(example), "// -----\n"));
    let (tc, argmax) = (tc.to_str().unwrap(), argmax.to_str().unwrap());
    let generic =
        scratch.rlinalg(&["generalize", "all.mlir", "--split-input-file", "--ops", tc, "--ops", argmax]);
    assert_eq!(generic.succeeds().matches("linalg.generic").count(), library.ops().count());
}
