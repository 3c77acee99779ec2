//! Turns what would end the process into errors: integer division that traps, and `cf.assert`.

use super::lanes::Lanes;
use crate::{
    lower::{
        int::Flag,
        module::{self, Lowering},
    },
    mlir::{
        attributes,
        builder::{Builder, Op, Predicate, Value},
        inspect, ir,
    },
};
use melior::ir::ValueLike;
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

#[derive(PartialEq)]
enum Division {
    Signed,
    Unsigned,
    /// A negative exponent divides by the base.
    Power,
}

fn division(op: Op) -> Option<Division> {
    match ir::name(op).split_once('.')? {
        ("arith", "divsi" | "remsi" | "ceildivsi" | "floordivsi") => Some(Division::Signed),
        ("index", "divs" | "rems" | "ceildivs" | "floordivs") => Some(Division::Signed),
        ("arith", "divui" | "remui" | "ceildivui") => Some(Division::Unsigned),
        ("index", "divu" | "remu" | "ceildivu") => Some(Division::Unsigned),
        ("math", "ipowi") => Some(Division::Power),
        _ => None,
    }
}

pub fn may_trap(op: Op) -> bool {
    division(op).is_some()
        && inspect::integer_constant(ir::operands(op)[1]).is_none_or(|divisor| divisor <= 0)
}

fn guard<'c>(lowering: &mut Lowering<'c>, op: Op<'c>) {
    let (b, name) = (&Builder::before(lowering.context, op), ir::name(op));
    let lanes = Lanes::new(b, ir::operands(op)[0].r#type());
    let [left, right] = [0, 1].map(|index| lanes.flatten(ir::operands(op)[index]));
    let [zero, minus_one] =
        [0, -1].map(|value| lanes.splat(b.int(value, module::vector_element(left.r#type()))));
    let test = |predicate, x, y| b.compare(predicate, x, y);
    let combine = |name, x: Value<'c>, y| b.op(name, &[x, y]).value(x.r#type());
    let by_zero = match division(op) {
        Some(Division::Power) => combine(
            "arith.andi",
            test(Predicate::Equal, left, zero),
            test(Predicate::AtMost, right, minus_one),
        ),
        _ => test(Predicate::Equal, right, zero),
    };
    lowering.require(b, lanes.any(by_zero).not(b), &format!("'{name}' op: integer division by zero"), &[]);
    if division(op) == Some(Division::Signed) {
        // Only the minimum is negative both as it is and negated.
        let both = combine("arith.andi", left, combine("arith.subi", zero, left));
        let is_minimum = test(Predicate::AtMost, both, minus_one);
        let overflows = combine("arith.andi", is_minimum, test(Predicate::Equal, right, minus_one));
        let message = format!("'{name}' op: integer division of the minimum by -1 overflows");
        lowering.require(b, lanes.any(overflows).not(b), &message, &[]);
    }
}
