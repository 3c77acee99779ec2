//! Takes a module of generics down to the LLVM dialect.

mod aliases;
mod allocation;
mod arrays;
mod atomics;
mod bufferize;
mod checks;
mod constants;
mod decompose;
mod descriptor;
mod entry;
mod exports;
mod failure;
mod flow;
mod footprint;
mod foresight;
mod int;
mod lifetimes;
mod long_blocks;
mod lowering;
mod normalize;
mod number;
mod poison;
mod reserved;
mod rewrite;
mod scalars;
mod shapes;
mod simplify;
mod slice;
mod softmax;
mod span;
mod standalone;
mod sums;
mod to_llvm;
mod unregistered;
mod vectors;

pub use exports::{Geometry, signatures};

use crate::{
    codegen::Kernels,
    diagnostic::{Diagnostic, Result},
    mlir, progress,
    runtime::{Import, Program, Signature},
};
use lowering::Lowering;
use melior::{Context, ir::Module};
use shapes::Sizes;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Tuned,
    /// The reference of `--check`. It shares no specialization, simplification or reuse of buffers with the other.
    PlainLoops,
}

/// What is known of the calls that the host will make.
#[derive(Default)]
pub struct Calls<'a> {
    /// The one function to keep.
    pub entry: Option<&'a str>,
    /// The arguments to specialize it for.
    pub geometries: &'a [Option<Geometry>],
    /// Whether each of `geometries` also stands for arrays of its class of layout with other sizes.
    pub have_any_size: bool,
    /// Whether no memref that it writes shares memory with another argument or with itself.
    pub outputs_are_apart: bool,
    /// Whether they go straight to the functions, so that no call of the runtime owns the memory.
    pub bypass_the_runtime: bool,
}

/// How far a module is lowered.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// To the ops that MLIR's passes convert to its LLVM dialect as they are meant.
    Vector,
    LlvmDialect,
}

/// A module on memrefs, in which kernels have replaced the generics that could be planned.
pub struct Planned<'c> {
    lowering: Lowering<'c>,
    exports: Vec<Signature>,
}

/// Checks, fuses and bufferizes the module, and generates its kernels. Without `kernels`, all generics stay.
pub fn plan<'c>(
    context: &'c Context,
    module: Module<'c>,
    calls: &Calls,
    mut kernels: Option<&mut Kernels>,
    strict_fp: bool,
) -> Result<Planned<'c>> {
    let mut lowering = Lowering::new(context, module);
    let mode = if kernels.is_some() { Mode::Tuned } else { Mode::PlainLoops };
    normalize::drop_scripts(&lowering);
    unregistered::drop_or_refuse(&lowering, calls.entry)?;
    let entry = reserved::rename(&lowering, calls.entry)?;
    let exports = exports::select(&mut lowering, entry.as_deref(), calls, mode)?;
    normalize::run(&mut lowering, &exports)?;
    scalars::expand_early(&lowering)?;
    check_and_simplify(&mut lowering, mode, strict_fp)?;
    lifetimes::free_memrefs(&mut lowering, calls);
    progress::go_on()?;
    if let Some(kernels) = &mut kernels {
        scalars::expand_complex_terms(&lowering, strict_fp)?;
        kernels.outline(context, &lowering.module);
    }
    bufferize::run(&lowering, &exports, mode)?;
    progress::go_on()?;
    lowering.note_users_functions();
    if let Some(kernels) = kernels {
        let apart = exports::apart_outputs(&lowering, &exports, calls);
        for (op, numbers) in kernels.generate(context, &lowering.module, &apart) {
            checks::arithmetic::assertion(&mut lowering, op, &numbers);
        }
    }
    if !strict_fp {
        sums::widen(&lowering);
    }
    scalars::expand_complex(&lowering)?;
    vectors::expand_slices(&lowering);
    // These passes fold the ops that they pass over, so they wait until no tensor is left.
    lowering.run_where_needed(&[
        (&["affine."], "affine-expand-index-ops,lower-affine"),
        (&["bufferization."], "bufferization-lower-deallocations,convert-bufferization-to-memref"),
    ])?;
    if cfg!(debug_assertions) {
        mlir::verify(context, lowering.root())?;
    }
    Ok(Planned { lowering, exports })
}

fn check_and_simplify(lowering: &mut Lowering, mode: Mode, strict_fp: bool) -> Result<()> {
    let is_tuned = mode == Mode::Tuned;
    if is_tuned {
        simplify::inline(lowering)?;
    }
    normalize::large_allocas_to_the_heap(lowering);
    let known = if is_tuned { simplify::fold(lowering) } else { Sizes::new(lowering.context) };
    checks::sizes::insert(lowering, known)?;
    softmax::decompose(lowering, strict_fp);
    decompose::composite_ops(lowering);
    if is_tuned {
        simplify::run(lowering);
    }
    checks::settle::early(lowering);
    checks::views::insert(lowering);
    checks::recursion::insert(lowering);
    Ok(())
}

/// Lowers a module of one kernel, which needs no checks.
pub fn kernel_in<'c>(form: Form, context: &'c Context, module: Module<'c>) -> Result<Module<'c>> {
    let mut lowering = Lowering::new(context, module);
    convert(&mut lowering, form)?;
    Ok(lowering.module)
}

/// Gives what the module imports, if it is in the LLVM dialect then.
fn convert(lowering: &mut Lowering, form: Form) -> Result<Vec<Import>> {
    if form == Form::Vector {
        return scalars::expand_late(lowering).map(|()| Vec::new());
    }
    let imports = to_llvm::convert(lowering)?;
    poison::freeze(lowering);
    Ok(imports)
}

impl<'c> Planned<'c> {
    /// Lowers all that is left, and gives each export an entry function.
    pub fn finish(self) -> Result<Program<'c>> {
        Ok(self.finish_and(|_, _| Ok(()))?.0)
    }

    /// As [`Planned::finish`], for a program that will not run. It also gives a failure that no call can avoid, when
    /// the arguments that have a value in `integers` have that value.
    pub fn rehearse(self, integers: &[Option<i64>]) -> Result<(Program<'c>, Option<Diagnostic>)> {
        self.finish_and(|lowering, exports| foresight::certain_failure(lowering, exports, integers))
    }

    /// Lowers the program for other tools, which call its functions as they would any of MLIR's.
    pub fn stand_alone(mut self, form: Form) -> Result<Module<'c>> {
        constants::make_translatable(&self.lowering)?;
        self.expand_and_check()?;
        standalone::leave_the_runtime(&mut self.lowering);
        convert(&mut self.lowering, form)?;
        Ok(self.lowering.module)
    }

    /// `inspect` sees the program once it has all its checks.
    fn finish_and<T>(
        mut self,
        inspect: impl FnOnce(&mut Lowering<'c>, &[Signature]) -> Result<T>,
    ) -> Result<(Program<'c>, T)> {
        let data = constants::extract(&self.lowering)?;
        let level = to_llvm::optimization_level(&self.lowering);
        self.expand_and_check()?;
        let Self { mut lowering, exports } = self;
        let found = inspect(&mut lowering, &exports)?;
        allocation::lower(&mut lowering, &exports);
        let exports = entry::add(&mut lowering, exports);
        long_blocks::shorten(&lowering);
        let imports = convert(&mut lowering, Form::LlvmDialect)?;
        Ok((
            Program { module: lowering.module, exports, imports, data, faults: lowering.faults, level },
            found,
        ))
    }

    /// Leaves loops around single accesses and single ops, each with its check.
    fn expand_and_check(&mut self) -> Result<()> {
        to_llvm::expand_vectors(&mut self.lowering)?;
        checks::accesses::insert(&mut self.lowering);
        to_llvm::expand(&mut self.lowering)?;
        checks::arithmetic::insert(&mut self.lowering);
        Ok(())
    }
}
