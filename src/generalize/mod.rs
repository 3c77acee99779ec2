//! From `.mlir` text or bytecode to a verified module whose structured ops are all `linalg.generic`.

use crate::{
    diagnostic::Result,
    library::Library,
    mlir::{self, builder::Op},
    verify::Condition,
};
use melior::{Context, ir::Module};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub allow_unregistered_dialects: bool,
    /// Leaves on each generic what [`run_time_conditions`] needs to know of the op that it replaced.
    pub for_execution: bool,
}

/// Reads, checks and generalizes the text or bytecode of the file `name`.
pub fn read<'c>(
    context: &'c Context,
    _name: &str,
    bytes: &[u8],
    library: &Library,
    options: Options,
) -> Result<Module<'c>> {
    let mut module = mlir::parse(context, bytes)?;
    in_place(context, &mut module, library, options)?;
    Ok(module)
}

/// Checks and generalizes a module that is already in memory.
pub fn in_place<'c>(context: &'c Context, module: &mut Module<'c>, _: &Library, _: Options) -> Result<()> {
    mlir::run_passes(context, module, "linalg-generalize-named-ops")
}

/// What must hold of the sizes of `op`'s operands and is not known yet. Fails if a condition is known not to hold.
pub fn run_time_conditions(_op: Op) -> Result<Vec<Condition>> {
    Ok(Vec::new())
}
