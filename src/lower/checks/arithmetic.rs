//! Turns what would end the process into errors: integer division that traps, and `cf.assert`.

use crate::{
    lower::{
        int::Flag,
        module::{self, Lowering},
        number,
    },
    mlir::{
        attributes,
        builder::{Builder, Op},
        inspect, ir,
    },
};
use rustc_hash::FxHashSet;

/// Kernels guard their own divisions, because a worker thread cannot end the call.
pub fn insert(lowering: &mut Lowering<'_>, drivers: &FxHashSet<&str>) {
    for function in lowering.functions() {
        let is_driver = drivers.contains(&*module::symbol(function));
        for op in ir::walk(function) {
            if ir::name(op) == "cf.assert" {
                let message = ir::attribute(op, "msg").and_then(attributes::string).unwrap_or_default();
                let holds = Flag::Dynamic(ir::operands(op)[0]);
                lowering.require(&Builder::before(lowering.context, op), holds, &message, &[]);
                ir::erase(op);
            } else if is_driver && may_trap(op) {
                guard(lowering, op);
            }
        }
    }
}

enum Division {
    Signed,
    SignedRemainder,
    Unsigned,
    /// A negative exponent divides by the base.
    Power,
}

fn division(op: Op) -> Option<Division> {
    match ir::name(op) {
        "arith.divsi" | "arith.ceildivsi" | "arith.floordivsi" => Some(Division::Signed),
        "arith.remsi" => Some(Division::SignedRemainder),
        "arith.divui" | "arith.remui" | "arith.ceildivui" => Some(Division::Unsigned),
        "math.ipowi" => Some(Division::Power),
        _ => None,
    }
}

pub fn may_trap(op: Op) -> bool {
    division(op).is_some()
        && inspect::integer_constant(ir::operands(op)[1]).is_none_or(|divisor| divisor <= 0)
}

fn guard<'c>(lowering: &mut Lowering<'c>, op: Op<'c>) {
    let (b, name) = (&Builder::before(lowering.context, op), ir::name(op));
    let [left, right] = number::operands(lowering.context, op)[..] else {
        unreachable!("it has two operands")
    };
    let by_zero = match division(op) {
        Some(Division::Power) => left.equals(0) & right.below(0),
        _ => right.equals(0),
    };
    lowering.require(b, by_zero.any().not(b), &format!("'{name}' op: integer division by zero"), &[]);
    match division(op) {
        Some(Division::Signed) => {
            // Only the minimum is negative both as it is and negated.
            let overflows = (left & -left).below(0) & right.equals(-1);
            let message = format!("'{name}' op: integer division of the minimum by -1 overflows");
            lowering.require(b, overflows.any().not(b), &message, &[]);
        }
        // The remainder by -1 is that by 1, but the instruction traps on the quotient of the minimum.
        Some(Division::SignedRemainder) => ir::set_operand(op, 1, right.equals(-1).select(1, right).value),
        _ => {}
    }
}
