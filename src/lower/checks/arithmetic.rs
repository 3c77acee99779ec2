//! Turns what would end the process into errors: integer division that traps, and `cf.assert`.

use crate::{
    lower::{
        int::{Flag, Int},
        lowering::Lowering,
        number::{self, Number},
    },
    mlir::{
        attributes,
        builder::{Builder, Op, Value},
        inspect, ir,
    },
    nest::{DIVISION_BY_ZERO, Opcode, Trap},
};

/// Kernels guard their own divisions, because a worker thread cannot end the call.
pub fn insert(lowering: &mut Lowering<'_>) {
    for function in lowering.functions() {
        let is_users = lowering.is_users(function);
        for op in ir::walk(function) {
            if ir::name(op) == "cf.assert" {
                assertion(lowering, op, &[]);
            } else if is_users && may_trap(op) {
                guard(lowering, op);
            }
        }
    }
}

/// `numbers` fill the `{}`s in the message of a `cf.assert`.
pub fn assertion<'c>(lowering: &mut Lowering<'c>, op: Op<'c>, numbers: &[Value<'c>]) {
    let message = ir::attribute(op, "msg").and_then(attributes::string).unwrap_or_default();
    let (holds, numbers) = (Flag::Dynamic(ir::operand(op, 0)), numbers.iter().copied().map(Int::of));
    lowering.require(&Builder::before(lowering.context, op), holds, &message, &numbers.collect::<Vec<_>>());
    ir::erase(op);
}

/// A negative exponent divides by the base.
const POWER: &str = "math.ipowi";

fn traps(op: Op) -> &'static [Trap] {
    Opcode::from_mlir(ir::name(op)).map_or(&[], Opcode::traps)
}

pub fn may_trap(op: Op) -> bool {
    (ir::name(op) == POWER || !traps(op).is_empty())
        && inspect::integer_constant(ir::operands(op)[1]).is_none_or(|divisor| divisor <= 0)
}

fn guard<'c>(lowering: &mut Lowering<'c>, op: Op<'c>) {
    let (b, name) = (&Builder::before(lowering.context, op), ir::name(op));
    let [left, right] = number::operands(lowering.context, op)[..] else {
        unreachable!("it has two operands")
    };
    let mut refuse = |lanes: Number<'c>, message| {
        lowering.require(b, lanes.any().not(b), &format!("'{name}' op: {message}"), &[]);
    };
    if name == POWER {
        refuse(left.equals(0) & right.below(0), DIVISION_BY_ZERO);
    }
    for trap in traps(op) {
        let mut lanes = right.equals(i128::from(trap.divisor));
        if trap.needs_minimum {
            // Only the minimum is negative both as it is and negated.
            lanes = (left & -left).below(0) & lanes;
        }
        match trap.error {
            Some(message) => refuse(lanes, message),
            None => ir::set_operand(op, 1, lanes.select(1, right).value),
        }
    }
}
