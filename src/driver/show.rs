//! A program and all its kernels as one, at each stage.

use super::kernels;
use crate::{
    codegen::Kernels,
    diagnostic::Result,
    lower::{self, Form, Planned},
    mlir::{PrintOptions, builder::Op, ir, symbols},
    runtime::llvm::{Backend, Format, Ir, Machine},
};
use itertools::Itertools;
use melior::{
    Context,
    ir::{BlockLike, Module, attribute::StringAttribute},
};
use rustc_hash::FxHashMap;

/// A point in the pipeline at which the program can be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Stage {
    /// The planned loops, as `scf` and `vector` ops, for mlir-opt
    Vector,
    /// MLIR's LLVM dialect, for mlir-translate and mlir-runner
    LlvmDialect,
    /// LLVM IR, after optimization
    Llvm,
    /// Assembly
    Asm,
}

impl Stage {
    pub fn is_mlir(self) -> bool {
        matches!(self, Self::Vector | Self::LlvmDialect)
    }
}

/// One module that MLIR's own tools can finish. Each kernel goes its own way up to `stage`, as it does when it is
/// compiled, and joins the others there.
pub fn as_mlir<'c>(
    context: &'c Context,
    planned: Planned<'c>,
    kernels: &Kernels,
    machine: &Machine,
    stage: Stage,
    printing: PrintOptions,
) -> Result<Vec<u8>> {
    let form = if stage == Stage::Vector { Form::Vector } else { Form::LlvmDialect };
    let program = planned.stand_alone(form)?;
    let units = kernels.units().iter();
    join(&program, units.map(|unit| lower::kernel_in(form, context, kernels.emit(context, unit))))?;
    Backend::new(machine)?.state_data_layout(context, &program);
    state_machine(context, &program, machine);
    let mut bytes = Vec::new();
    printing.write(ir::root(&program), &mut bytes).expect("memory takes any bytes");
    Ok(bytes)
}

/// What `compile` makes of the program and its kernels, as text.
pub fn as_compiled<'c>(
    context: &'c Context,
    planned: Planned<'c>,
    kernels: &Kernels,
    machine: &Machine,
    stage: Stage,
) -> Result<Vec<u8>> {
    let program = planned.finish()?;
    let backend = Backend::new(machine)?;
    let mut parts = vec![program.optimized(context, &backend)?];
    for unit in kernels.units() {
        parts.push(kernels::optimized(context, &backend, kernels, unit)?);
    }
    // Joining takes time in step with both modules, so they are joined as a tree.
    let whole = parts.into_iter().tree_reduce(Ir::join).expect("there is the program");
    if stage == Stage::Llvm { Ok(whole.text().into()) } else { whole.emit(Format::Assembly) }
}

/// Adds the symbols of `others` to `program`. A definition takes the place of its declaration.
fn join<'c>(program: &Module<'c>, others: impl Iterator<Item = Result<Module<'c>>>) -> Result<()> {
    let body = ir::body(ir::root(program));
    let mut known: FxHashMap<_, _> = ir::top_level(program).map(|op| (symbols::name(op), op)).collect();
    for other in others {
        let other = other?;
        for op in ir::top_level(&other) {
            if known.get(&symbols::name(op)).is_none_or(|&old| !ir::has_body(old) && ir::has_body(op)) {
                let copy = BlockLike::append_operation(&body, (*op).clone());
                known.insert(symbols::name(op), copy).into_iter().for_each(ir::erase);
            }
        }
    }
    Ok(())
}

/// The code was planned for this machine's vectors, so whichever tool compiles it is told to use them.
fn state_machine<'c>(context: &'c Context, program: &Module<'c>, machine: &Machine) {
    let is_function = |&op: &Op| ir::name(op).ends_with(".func") && ir::has_body(op);
    for function in ir::top_level(program).filter(is_function) {
        ir::set_attribute(function, "target_cpu", StringAttribute::new(context, &machine.cpu));
        ir::set_attribute(function, "tune_cpu", StringAttribute::new(context, &machine.tuning));
    }
}
