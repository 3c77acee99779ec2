//! Rewrites the ops that stand for several, once their sizes have been checked.

mod packs;
pub mod pads;

use super::{arrays, lowering::Lowering};
use crate::mlir::{
    builder::{Builder, results},
    ir,
};
use melior::ir::ValueLike;

pub fn composite_ops(lowering: &mut Lowering<'_>) {
    for op in lowering.ops_backwards() {
        let result = match (ir::name(op), &results(op)[..]) {
            ("linalg.pack", _) => packs::pack(lowering, op),
            ("linalg.unpack", _) => packs::unpack(lowering, op),
            ("tensor.pad", _) => pads::as_plain_pad(&Builder::before(lowering.context, op), op),
            // Where a value lies is not the program's to say.
            ("bufferization.materialize_in_destination", [result]) => {
                arrays::cast(&Builder::before(lowering.context, op), ir::operand(op, 0), result.r#type())
            }
            _ => continue,
        };
        ir::replace(op, &[result]);
    }
}
