//! A program and all its kernels as one text, at each stage.

use super::kernels;
use crate::{
    codegen::Kernels,
    diagnostic::Result,
    lower::{self, Planned},
    mlir::{self, PrintOptions, attributes, builder::Op, ir},
    runtime::llvm::{Backend, Format, Ir, Machine},
};
use itertools::Itertools;
use melior::{
    Context,
    ir::{BlockLike, Module},
};
use rustc_hash::FxHashMap;

/// A point in the pipeline at which the program can be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Stage {
    /// The planned loops, as `scf` and `vector` ops
    Vector,
    /// MLIR's LLVM dialect
    LlvmDialect,
    /// LLVM IR, after optimization
    Llvm,
    /// Assembly
    Asm,
}

/// Each kernel goes its own way up to `stage`, as it does when it is compiled, and joins the others there.
pub fn text<'c>(
    context: &'c Context,
    planned: Planned<'c>,
    kernels: &Kernels,
    machine: &Machine,
    stage: Stage,
) -> Result<String> {
    let modules = kernels.units().iter().map(|unit| kernels.emit(context, unit));
    if stage == Stage::Vector {
        return joined(planned.module(), modules.map(Ok));
    }
    let program = planned.finish()?;
    if stage == Stage::LlvmDialect {
        return joined(&program.module, modules.map(|module| lower::kernel(context, module)));
    }
    let backend = Backend::new(machine)?;
    let mut parts = vec![program.optimized(context, &backend)?];
    for unit in kernels.units() {
        parts.push(kernels::optimized(context, &backend, kernels, unit)?);
    }
    // Joining takes time in step with both modules, so they are joined as a tree.
    let whole = parts.into_iter().tree_reduce(Ir::join).expect("there is the program");
    Ok(match stage {
        Stage::Llvm => whole.text(),
        _ => String::from_utf8_lossy(&whole.emit(Format::Assembly)?).into_owned(),
    })
}

/// Adds the symbols of `others` to `program`. A definition takes the place of its declaration.
fn joined<'c>(program: &Module<'c>, others: impl Iterator<Item = Result<Module<'c>>>) -> Result<String> {
    let top = |module: &Module<'c>| ir::blocks(ir::root(module)).flat_map(ir::ops);
    let name = |op: Op<'c>| ir::attribute(op, "sym_name").and_then(attributes::string);
    let is_declaration = |op: Op<'c>| ir::blocks(op).next().is_none();
    let body = ir::blocks(ir::root(program)).next().expect("a module has a body");
    let mut known: FxHashMap<_, _> = top(program).map(|op| (name(op), op)).collect();
    for other in others {
        let other = other?;
        for op in top(&other) {
            if known.get(&name(op)).is_none_or(|&old| is_declaration(old) && !is_declaration(op)) {
                let copy = BlockLike::append_operation(&body, (*op).clone());
                known.insert(name(op), copy).into_iter().for_each(ir::erase);
            }
        }
    }
    Ok(mlir::print(ir::root(program), PrintOptions::default()))
}
