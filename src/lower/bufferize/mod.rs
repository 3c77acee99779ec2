//! Turns tensors, which are values, into memrefs, which are memory.
//!
//! A policy first adds the copies and the frees that let every op write into its destination: `reuse` for tuned
//! code, and `copies` for plain loops. Afterwards each
//! op becomes its counterpart on memrefs, and nothing is decided any more. The policies share these rules:
//!
//! - A tensor either owns a buffer, or shows memory that it does not own: an argument's, a constant's or
//!   another tensor's. Only an owner is written or freed.
//! - What a loop carries, a branch gives or a function returns owns a row-major buffer that nothing else shows.
//!
//! MLIR's one-shot bufferization is not used, since it lets results share a buffer and writes to constants.

mod blocks;
mod copies;
mod expand;
mod memrefs;
mod reuse;
mod roles;
mod views;

use super::{Mode, flow, lowering::Lowering};
use crate::{diagnostic::Result, runtime::Signature};
use roles::Roles;

pub fn run(lowering: &Lowering<'_>, exports: &[Signature], mode: Mode) -> Result<()> {
    if lowering.ops().into_iter().any(|op| flow::defined(op).any(|value| flow::is_tensor(&value))) {
        expand::to_basic_ops(lowering)?;
        let forks = blocks::close(lowering);
        let roles = Roles::new(lowering, exports, mode);
        for function in lowering.functions() {
            match mode {
                Mode::Tuned => reuse::decide(lowering.context, &roles, function),
                Mode::PlainLoops => copies::decide(lowering.context, &roles, function),
            }
        }
        forks.into_iter().for_each(|fork| blocks::pass_to_every_successor(lowering, fork));
    }
    memrefs::convert(lowering, exports);
    Ok(())
}
