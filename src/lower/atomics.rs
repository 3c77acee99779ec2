//! Atomic updates that LLVM has no instruction for, as loops that compare and exchange integers.

use super::{
    descriptor,
    lowering::Lowering,
    number::{self, Number},
    rewrite,
};
use crate::{
    mlir::{
        builder::{Builder, Op, results},
        inspect, ir,
    },
    scalar::ElementType,
};
use melior::ir::{TypeLike, ValueLike};

/// The op of `arith` for each kind of `memref.atomic_rmw`, in the order of their numbers.
const KINDS: [&str; 16] = [
    "addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxsi", "maxui", "minimumf", "minnumf",
    "minsi", "minui", "mulf", "muli", "ori", "xori",
];

pub fn expand(lowering: &Lowering) {
    for op in lowering.ops() {
        let generic = match ir::name(op) {
            "memref.atomic_rmw" => with_a_body(&Builder::before(lowering.context, op), op),
            "memref.generic_atomic_rmw" => Some(op),
            _ => None,
        };
        if let Some(generic) = generic {
            on_integers(&Builder::before(lowering.context, generic), generic);
        }
    }
}

fn with_a_body<'c>(b: &Builder<'c>, op: Op<'c>) -> Option<Op<'c>> {
    let kind = KINDS[inspect::integer(op, "kind")? as usize];
    let (operands, ty) = (ir::operands(op), results(op)[0].r#type());
    if !ty.is_float() && kind != "muli" {
        return None;
    }
    let (body, inside, old) = b.region(&[ty]);
    let new = match kind {
        "assign" => operands[0],
        _ => inside.op(&format!("arith.{kind}"), &[old[0], operands[0]]).value(ty),
    };
    inside.op("memref.atomic_yield", &[new]).build(&[]);
    let generic = b.op("memref.generic_atomic_rmw", &operands[1..]).region(body).build(&[ty]);
    ir::replace(op, &results(generic));
    Some(generic)
}

fn on_integers<'c>(b: &Builder<'c>, op: Op<'c>) {
    let (ty, body) = (results(op)[0].r#type(), ir::body(op));
    if !ty.is_float() {
        return;
    }
    let integer = b.element_type(ElementType::Int(number::bits(ty)));
    ir::set_operand(op, 0, descriptor::with_elements(b, ir::operands(op)[0], integer));
    let (first, last) = (ir::ops(body).next(), ir::ops(body).last());
    let (old, first) = (ir::arguments(body)[0], first.expect("a block has a terminator"));
    let users = ir::uses(old);
    old.set_type(integer);
    let float = Number { b: Builder::before(b.context, first), value: old }.cast("arith.bitcast", ty);
    users.into_iter().for_each(|(user, index)| ir::set_operand(user, index, float.value));
    rewrite::change_operand(b.context, last.unwrap_or(first), 0, Number::to_bits);
    rewrite::change_result(b.context, op, 0, integer, |bits| bits.cast("arith.bitcast", ty));
}
