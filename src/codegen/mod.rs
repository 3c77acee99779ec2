//! Replaces `linalg.generic` by planned `scf` and `vector` loops.

use crate::plan::target::Target;
use melior::{Context, ir::Module};

/// The code generator's state for one module. It acts on either side of bufferization.
pub struct Kernels {
    pub target: Target,
    pub threads: usize,
    pub strict_fp: bool,
}

impl Kernels {
    pub fn new(target: Target, threads: usize, strict_fp: bool) -> Self {
        Self { target, threads, strict_fp }
    }

    /// On tensors: replaces each run of structured ops by one placeholder that bufferizes as they would.
    pub fn outline<'c>(&mut self, _context: &'c Context, _module: &Module<'c>) {}

    /// On memrefs: replaces placeholders and generics by calls to kernels. Generics that it cannot plan stay.
    pub fn generate<'c>(&mut self, _context: &'c Context, _module: &Module<'c>) {}

    /// The plan of each op, for the user.
    pub fn explain(&self) -> String {
        String::new()
    }
}
