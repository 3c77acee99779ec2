//! Rewrites what the later steps would otherwise each have to know. Plain loops and tuned code both start here.

mod buffers;
mod control;
mod globals;
mod memrefs;
mod signs;
mod tensors;

pub use memrefs::large_allocas_to_the_heap;

use super::lowering::Lowering;
use crate::{
    diagnostic::Result,
    mlir::{builder::Op, ir},
    runtime::Signature,
};

/// A file may carry the script with which `mlir-opt` would have lowered it.
pub fn drop_scripts(lowering: &Lowering) {
    let is_script = |&op: &Op| {
        ir::name(op).starts_with("transform.") || ir::attribute(op, "transform.with_named_sequence").is_some()
    };
    lowering.top_level().filter(is_script).for_each(ir::erase);
}

pub fn run(lowering: &mut Lowering, exports: &[Signature]) -> Result<()> {
    signs::erase(lowering);
    buffers::settle_crossings(lowering, exports);
    globals::rewrite(lowering)?;
    control::rewrite(lowering);
    tensors::rewrite(lowering);
    memrefs::rewrite(lowering)
}
