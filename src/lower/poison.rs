//! Gives a fixed value to each result that LLVM would call poison, such as the integer of a NaN.
//!
//! LLVM may drop a store of poison, and a check of it, which would let a program leave its arrays.

use super::lowering::Lowering;
use crate::mlir::{
    builder::{Builder, Op, results},
    ir,
};
use melior::ir::{TypeLike, ValueLike};

/// The module is in the LLVM dialect. Kernels make no address of a shift, and are left as fast as they are.
pub fn freeze(lowering: &Lowering) {
    for function in lowering.top_level() {
        let is_users = lowering.is_users(function);
        let may_be_poison = |&op: &Op| match ir::name(op) {
            "llvm.fptosi" | "llvm.fptoui" => true,
            "llvm.shl" | "llvm.lshr" | "llvm.ashr" => is_users,
            "llvm.mlir.poison" => is_users && results(op)[0].r#type().is_integer(),
            _ => false,
        };
        for op in ir::walk(function).into_iter().filter(may_be_poison) {
            let value = results(op)[0];
            let uses = ir::uses(value);
            let frozen =
                Builder::after(lowering.context, op).op("llvm.freeze", &[value]).value(value.r#type());
            uses.into_iter().for_each(|(user, position)| ir::set_operand(user, position, frozen));
        }
    }
}
