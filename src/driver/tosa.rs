//! Programs in TOSA, which MLIR's own lowerings turn into the dialects that we compile.

use crate::{
    diagnostic::Result,
    generalize::{self, ReadOptions},
    library::Library,
    mlir::{
        self,
        builder::{Op, Value, results},
        ir, resources, types,
    },
};
use melior::{
    Context,
    ir::{Module, ValueLike},
};

/// The lowerings leave this op behind, and `lower` expands it.
const APPLY_SCALE: &str = "tosa.apply_scale";

/// MLIR's `tosa-to-linalg-pipeline` without `canonicalize`, which is not sound, and without the validation against a
/// profile, which a CPU does not have. It leaves constants, slices, control flow and variables to the other passes here.
const PASSES: &str = "tosa-to-mlprogram,func.func(tosa-infer-shapes,tosa-optional-decompositions,tosa-infer-shapes,\
    tosa-make-broadcastable,tosa-to-scf,tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor)";

/// Leaves a module without TOSA as it is.
pub fn to_generics<'c>(context: &'c Context, module: &mut Module<'c>) -> Result<()> {
    let mut names = ir::walk(ir::root(module)).into_iter().map(ir::name);
    if !names.any(|name| name.starts_with("tosa.") && name != APPLY_SCALE) {
        return Ok(());
    }
    ir::walk(ir::root(module)).into_iter().try_for_each(reveal_parameter)?;
    mlir::run_passes(context, module, PASSES)?;
    // They have read the shapes, and leave those to be dropped.
    let is_spent = |&op: &Op| {
        ir::name(op).starts_with("tosa.") && ir::name(op).ends_with("_shape") && ir::is_unused(results(op)[0])
    };
    ir::walk(ir::root(module)).into_iter().rev().filter(is_spent).for_each(ir::erase);
    // The named ops that they make are MLIR's, whatever a user's library calls so.
    let options =
        ReadOptions { for_execution: true, allow_unregistered_dialects: true, ..Default::default() };
    generalize::in_place(context, module, &Library::standard(), options)
}

/// The lowerings read shifts and multipliers from their constants, and take a resource for empty.
fn reveal_parameter(op: Op) -> Result<()> {
    let is_flat = |result: &Value| types::shape(result.r#type()).is_some_and(|shape| shape.len() <= 1);
    if results(op).iter().all(is_flat) { Ok(resources::spell_out_constant(op)?) } else { Ok(()) }
}
