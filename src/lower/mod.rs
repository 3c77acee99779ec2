//! Takes a module of generics down to the LLVM dialect.

mod aliases;
mod allocation;
mod arrays;
mod atomics;
mod blocks;
mod bufferize;
mod checks;
mod constants;
mod decompose;
mod descriptor;
mod entry;
mod exports;
mod flow;
mod footprint;
mod int;
mod lifetimes;
mod module;
mod normalize;
mod number;
mod poison;
mod rewrite;
mod scalars;
mod shapes;
mod simplify;
mod slice;
mod softmax;
mod span;
mod sums;
mod symbols;
mod to_llvm;
mod vectors;

pub use exports::{Geometry, signatures};

use crate::{
    codegen::Kernels,
    diagnostic::Result,
    mlir, progress,
    runtime::{Program, Signature},
};
use melior::{Context, ir::Module};
use module::Lowering;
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
}

/// A module on memrefs, in which kernels have replaced the generics that could be planned.
pub struct Planned<'c> {
    lowering: Lowering<'c>,
    exports: Vec<Signature>,
    /// The names of the functions that are not kernels.
    drivers: Vec<String>,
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
    let entry = symbols::rename_reserved(&lowering, calls.entry)?;
    let exports = exports::select(&mut lowering, entry.as_deref(), calls, mode)?;
    normalize::run(&mut lowering, &exports)?;
    scalars::expand_early(&lowering)?;
    check_and_simplify(&mut lowering, mode, strict_fp)?;
    lifetimes::free_memrefs(&mut lowering);
    progress::go_on()?;
    if let Some(kernels) = &mut kernels {
        scalars::expand_complex_terms(&lowering, strict_fp)?;
        kernels.outline(context, &lowering.module);
    }
    bufferize::run(&lowering, &exports, mode)?;
    progress::go_on()?;
    let drivers = lowering.functions().map(module::symbol).collect();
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
    lowering.run(&[
        (&["affine."], "affine-expand-index-ops,lower-affine"),
        (&["bufferization."], "bufferization-lower-deallocations,convert-bufferization-to-memref"),
    ])?;
    if cfg!(debug_assertions) {
        mlir::verify(context, lowering.root())?;
    }
    Ok(Planned { lowering, exports, drivers })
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

/// Lowers a module of one kernel, which needs no checks, to the LLVM dialect.
pub fn kernel<'c>(context: &'c Context, module: Module<'c>) -> Result<Module<'c>> {
    let mut lowering = Lowering::new(context, module);
    to_llvm::convert(&mut lowering, &Default::default())?;
    poison::freeze(&lowering, &Default::default());
    Ok(lowering.module)
}

impl<'c> Planned<'c> {
    pub fn module(&self) -> &Module<'c> {
        &self.lowering.module
    }

    /// Lowers all that is left, and gives each export an entry function.
    pub fn finish(self) -> Result<Program<'c>> {
        let Self { mut lowering, exports, drivers } = self;
        let drivers = drivers.iter().map(String::as_str).collect();
        let data = constants::extract(&lowering)?;
        let level = to_llvm::optimization_level(&lowering, &drivers);
        to_llvm::expand_vectors(&mut lowering)?;
        checks::accesses::insert(&mut lowering);
        to_llvm::expand(&mut lowering)?;
        checks::arithmetic::insert(&mut lowering, &drivers);
        allocation::lower(&mut lowering, &exports);
        let exports = entry::add(&mut lowering, exports);
        blocks::shorten(&lowering);
        let imports = to_llvm::convert(&mut lowering, &drivers)?;
        poison::freeze(&lowering, &drivers);
        Ok(Program { module: lowering.module, exports, imports, data, faults: lowering.faults, level })
    }
}
