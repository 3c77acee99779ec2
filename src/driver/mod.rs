//! The pipeline, from a verified module of generics to machine code.

mod kernels;
mod show;
mod tosa;

pub use crate::lower::{Geometry, signatures};
pub use show::Stage;

use crate::{
    codegen::Kernels,
    diagnostic::{Diagnostic, Result},
    digest::Digest,
    lower::{self, Planned},
    mlir::{self, PrintOptions},
    pages::Pages,
    plan,
    runtime::{
        self, Allocator, Executable, Unlinked, aot, build_id,
        host::{self, Cpu},
        llvm::Machine,
    },
    target::Target,
};
use melior::{Context, ir::Module};
use std::{path::PathBuf, sync::Arc};

#[derive(Clone, Debug)]
pub struct CompileOptions {
    pub threads: usize,
    /// Round as plain loops do, bit for bit.
    pub strict_fp: bool,
    /// Skip the planner, and run every structured op as MLIR's scalar loops.
    pub plain_loops: bool,
    /// What to plan for, if not the CPU that the code is compiled for.
    pub target: Option<Target>,
    /// A tile that one kernel must take, so that it can be timed.
    pub pin: Option<plan::Pin>,
    /// Libraries that define the functions which the module only declares.
    pub shared_libs: Vec<PathBuf>,
    /// The one function to compile. Without it, all public functions are compiled.
    pub entry: Option<String>,
    /// For each parameter of `entry`, the only shape and strides that it will be called with, if known.
    pub specialize: Vec<Option<Geometry>>,
    /// Whether `specialize` gives only each parameter's class of layout, and leaves its sizes as they are declared.
    pub keeps_dynamic_sizes: bool,
    /// A promise that no memref which `entry` writes shares memory with another argument or with itself.
    pub outputs_are_apart: bool,
    /// Whether other tools will finish the program, so that the runtime does not call it.
    pub is_for_other_tools: bool,
    /// Provides all the memory that kernels use, none of which then lies on the stack. Tests put guards around it.
    pub allocator: Option<Allocator>,
    /// What the module's resources lie in. The code shares these, and copies any other constant.
    pub weights: Vec<Arc<Pages>>,
    /// With it, the code reports the time of each launch to `runtime::stopwatch`.
    pub roster: Option<plan::Roster>,
    /// Whether plans are put into words. [`explain`] sets it.
    pub explains: bool,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self {
            threads: host::cores(),
            strict_fp: false,
            plain_loops: false,
            target: None,
            pin: None,
            shared_libs: Vec::new(),
            entry: None,
            specialize: Vec::new(),
            keeps_dynamic_sizes: false,
            outputs_are_apart: false,
            is_for_other_tools: false,
            allocator: None,
            weights: Vec::new(),
            roster: None,
            explains: false,
        }
    }
}

/// Compiles for this process.
pub fn compile<'c>(context: &'c Context, module: Module<'c>, options: &CompileOptions) -> Result<Executable> {
    mlir::on_deep_stack(|| {
        let (planned, kernels) = plan_for_host(context, module, options)?;
        let (program, objects) = kernels::compile(context, &kernels, &Machine::host(), || {
            Unlinked::new(context, planned.finish()?, &options.weights)
        })?;
        drop(kernels);
        program.link(&objects, &options.shared_libs, options.allocator)
    })
}

/// Compiles for a program in C.
pub fn compile_ahead<'c>(
    context: &'c Context,
    module: Module<'c>,
    options: &CompileOptions,
    cpu: &Cpu,
    product: &aot::Product,
) -> Result<aot::Compiled> {
    let cpu = &cpu.within_level();
    let (planned, kernels) = plan(context, module, options, cpu, &cpu.machine())?;
    let (program, objects) = kernels::compile(context, &kernels, &cpu.machine(), || {
        aot::Unlinked::new(context, planned.finish()?, cpu, product)
    })?;
    program.link(&objects, product)
}

/// The plan of each structured op.
pub fn explain<'c>(context: &'c Context, module: Module<'c>, options: &CompileOptions) -> Result<String> {
    let options = &CompileOptions { explains: true, ..options.clone() };
    mlir::on_deep_stack(|| {
        Ok(plan_for_host(context, module, options)?.1.explanation.expect("it was asked for").to_string())
    })
}

/// Finds the errors that [`compile`] would, without compiling a kernel. Then it gives the failure that every call
/// would end in, if it sees one. `integers` are the values of those arguments of the entry that are known.
pub fn rehearse<'c>(
    context: &'c Context,
    module: Module<'c>,
    options: &CompileOptions,
    integers: &[Option<i64>],
) -> Result<Option<Diagnostic>> {
    mlir::on_deep_stack(|| {
        let (planned, _) = plan_for_host(context, module, options)?;
        let (program, failure) = planned.rehearse(integers)?;
        runtime::check_imports(&program.imports, &options.shared_libs)?;
        Ok(failure)
    })
}

/// The tiles that compete for each kernel.
pub fn contests<'c>(
    context: &'c Context,
    module: Module<'c>,
    options: &CompileOptions,
) -> Result<Vec<plan::Contest>> {
    mlir::on_deep_stack(|| Ok(plan_for_host(context, module, options)?.1.planner().contests()))
}

/// The program at `stage`. `printing` is for the stages that are MLIR.
pub fn lower<'c>(
    context: &'c Context,
    module: Module<'c>,
    options: &CompileOptions,
    cpu: &Cpu,
    stage: Stage,
    printing: PrintOptions,
) -> Result<Vec<u8>> {
    let options = &CompileOptions { is_for_other_tools: stage.is_mlir(), ..options.clone() };
    let cpu = &if stage.is_mlir() { cpu.within_level() } else { cpu.clone() };
    let (planned, kernels) = plan(context, module, options, cpu, &cpu.machine())?;
    match stage.is_mlir() {
        true => show::as_mlir(context, planned, &kernels, &cpu.machine(), stage, printing),
        false => show::as_compiled(context, planned, &kernels, &cpu.machine(), stage),
    }
}

fn plan_for_host<'c>(
    context: &'c Context,
    module: Module<'c>,
    options: &CompileOptions,
) -> Result<(Planned<'c>, Kernels)> {
    plan(context, module, options, Cpu::host(), &Machine::host())
}

fn plan<'c>(
    context: &'c Context,
    mut module: Module<'c>,
    options: &CompileOptions,
    cpu: &Cpu,
    machine: &Machine,
) -> Result<(Planned<'c>, Kernels)> {
    tosa::to_generics(context, &mut module)?;
    let target = options.target.as_ref().unwrap_or(&cpu.target).clone();
    let planning = plan::PlanOptions {
        target,
        threads: options.threads.clamp(1, host::MAX_THREADS),
        strict_fp: options.strict_fp,
        uses_stack: options.allocator.is_none(),
        pin: options.pin.clone(),
    };
    let mut kernels = Kernels::new(planning, Digest::of((build_id(), machine)));
    kernels.roster = options.roster.clone();
    kernels.explanation = options.explains.then(plan::Explanation::default);
    let planner = (!options.plain_loops).then_some(&mut kernels);
    let calls = lower::Calls {
        entry: options.entry.as_deref(),
        geometries: &options.specialize,
        have_any_size: options.keeps_dynamic_sizes,
        outputs_are_apart: options.outputs_are_apart,
        bypass_the_runtime: options.is_for_other_tools,
    };
    let planned = lower::plan(context, module, &calls, planner, options.strict_fp)?;
    Ok((planned, kernels))
}
