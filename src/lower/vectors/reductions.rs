//! Reductions of floats across lanes. MLIR starts a sum at `+0`, and a masked maximum at a negative number
//! next to zero.

use crate::{
    lower::{lowering::Lowering, number::Number},
    mlir::{
        builder::{Builder, Op, results},
        edit, inspect, ir,
    },
};
use melior::ir::{TypeLike, ValueLike};

/// The value that changes nothing, for each kind.
const NEUTRAL: [(&str, f64); 6] = [
    ("<add>", -0.0),
    ("<mul>", 1.0),
    ("<maximumf>", f64::NEG_INFINITY),
    ("<minimumf>", f64::INFINITY),
    ("<maxnumf>", f64::NAN),
    ("<minnumf>", f64::NAN),
];

pub fn state_neutral_values(lowering: &Lowering) {
    let is_due = |&op: &Op| ir::name(op) == "vector.reduction" && results(op)[0].r#type().is_float();
    for op in lowering.ops().into_iter().filter(is_due).collect::<Vec<_>>() {
        let kind = ir::attribute(op, "kind").map(|kind| kind.to_string()).unwrap_or_default();
        let Some(&(kind, neutral)) = NEUTRAL.iter().find(|entry| kind.ends_with(entry.0)) else { continue };
        let mask = inspect::parent(op).filter(|&parent| ir::name(parent) == "vector.mask");
        let b = Builder::before(lowering.context, mask.unwrap_or(op));
        let (mut operands, ty) = (ir::operands(op), results(op)[0].r#type());
        if let Some(mask) = mask {
            let lanes = Number { b, value: operands[0] };
            operands[0] = lanes.with(ir::operand(mask, 0)).select(lanes, lanes.literal(neutral)).value;
        }
        if kind == "<add>" && operands.len() == 1 {
            operands.push(b.float(neutral, ty));
        }
        ir::replace(mask.unwrap_or(op), &[edit::like(&b, op, &operands).value(ty)]);
    }
}
