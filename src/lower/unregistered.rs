//! Ops of dialects that MLIR does not have. A module may carry them, but no one knows what they would do.

use super::{
    exports,
    lowering::{self, Lowering},
};
use crate::{
    diagnostic::{Error, Result},
    library,
    mlir::{builder::Op, ir, symbols},
};
use melior::ir::operation::OperationLike;

/// Drops those that stand beside the functions, and refuses those that a call could reach.
pub fn drop_or_refuse(lowering: &Lowering, entry: Option<&str>) -> Result<()> {
    let is_unregistered = |op: &Op| op.type_id().is_none();
    if !lowering.ops().iter().any(is_unregistered) {
        return Ok(());
    }
    let top = lowering.top_level();
    top.filter(|op| is_unregistered(op) && op.result_count() == 0).for_each(ir::erase);

    let mut unvisited = symbols::functions_by_name(&lowering.module);
    let mut pending: Vec<_> =
        exports::signatures(&lowering.module, entry)?.into_iter().map(|it| it.name).collect();
    let mut faults = Vec::new();
    while let Some(name) = pending.pop() {
        for op in unvisited.remove(&name).into_iter().flat_map(ir::walk) {
            pending.extend(symbols::callee(op));
            let dialect = ir::name(op).split('.').next().unwrap_or_default();
            faults.extend(
                is_unregistered(&op).then(|| lowering::refuse(op).hint(library::dialect_hint(dialect))),
            );
        }
    }
    Error::check(faults)
}
