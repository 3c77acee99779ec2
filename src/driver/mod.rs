//! The pipeline, from text to machine code.

use crate::{
    diagnostic::{Diagnostic, Result},
    plan::target::Target,
    runtime::{Executable, host},
};
use melior::{Context, ir::Module};
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Options {
    pub threads: usize,
    /// Round as plain loops do, bit for bit.
    pub strict_fp: bool,
    /// Skip the planner, and run every structured op as MLIR's scalar loops.
    pub plain_loops: bool,
    /// What to plan for, if not the host.
    pub target: Option<Target>,
    /// Libraries that define the functions which the module only declares.
    pub shared_libs: Vec<PathBuf>,
    /// The one function to compile. Without it, all public functions are compiled.
    pub entry: Option<String>,
    /// For each parameter of `entry`, the only shape and strides that it will be called with, if known.
    pub specialize: Vec<Option<Geometry>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: host::cores(),
            strict_fp: false,
            plain_loops: false,
            target: None,
            shared_libs: Vec::new(),
            entry: None,
            specialize: Vec::new(),
        }
    }
}

/// The sizes of an array, and its strides in elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
}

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

pub fn compile(_context: &Context, _module: Module, _options: &Options) -> Result<Executable> {
    Err(Diagnostic::error("this build cannot compile").into())
}

/// The signatures of the functions that [`compile`] would give, without generating code. No parameter is
/// marked as written.
pub fn signatures(_module: &Module, _entry: Option<&str>) -> Result<Vec<crate::runtime::Signature>> {
    Err(Diagnostic::error("this build cannot compile").into())
}

/// The plan of each structured op.
pub fn explain(_context: &Context, _module: Module, _options: &Options) -> Result<String> {
    Err(Diagnostic::error("this build cannot compile").into())
}

pub fn lower(_context: &Context, _module: Module, _options: &Options, _stage: Stage) -> Result<String> {
    Err(Diagnostic::error("this build cannot compile").into())
}
