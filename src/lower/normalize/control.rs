//! Rewrites the rarer loops and regions as plain ones, and mends `scf.index_switch`.

use crate::{
    lower::{
        arrays,
        int::{self, Int},
        lowering::Lowering,
    },
    mlir::{
        builder::{Builder, Op},
        edit, inspect, ir,
    },
};
use itertools::izip;
use melior::ir::{ValueLike, attribute::DenseI64ArrayAttribute};

pub fn rewrite(lowering: &Lowering) {
    for op in lowering.ops_backwards() {
        match ir::name(op) {
            "scf.forall" => forall_to_loops(&Builder::before(lowering.context, op), op),
            "scf.parallel" => parallel_to_loops(&Builder::before(lowering.context, op), op),
            // An `alloca` that could pile up moves to the heap anyway.
            "memref.alloca_scope" => {
                ir::replace(op, &edit::inline(&Builder::before(lowering.context, op), ir::body(op), &[]))
            }
            "scf.index_switch" => number_the_cases(&Builder::before(lowering.context, op), op),
            _ => {}
        }
    }
}

/// The loops carry its shared tensors.
fn forall_to_loops<'c>(b: &Builder<'c>, op: Op<'c>) {
    let mut operands = ir::operands(op).into_iter();
    let [firsts, ends, steps] = ["staticLowerBound", "staticUpperBound", "staticStep"]
        .map(|list| int::read_list(op, list, &mut operands));
    let ranges: Vec<_> = izip!(firsts, ends, steps).map(Into::into).collect();
    let inits: Vec<_> = operands.collect();
    let shared = ir::arguments(ir::body(op)).split_off(ranges.len());
    let inserts = ir::ops(ir::body(edit::terminator(ir::body(op))));
    let targets: Vec<_> =
        inserts.map(|insert| (insert, shared.iter().position(|&it| it == ir::operand(insert, 1)))).collect();
    let last = arrays::for_each(b, &ranges, &inits, |b, indices, carried| {
        edit::splice(b, ir::body(op), &[indices, carried].concat());
        let mut next = carried.to_vec();
        for (insert, target) in targets {
            let whole = &mut next[target.expect("MLIR has verified that it inserts into a shared tensor")];
            let mut operands = ir::operands(insert);
            operands[1] = *whole;
            let mut b = *b;
            b.location = ir::location(insert);
            *whole = edit::with_attributes_of(b.op("tensor.insert_slice", &operands), insert)
                .value(whole.r#type());
        }
        next
    });
    ir::replace(op, &last);
}

/// The loops carry what it reduces.
fn parallel_to_loops<'c>(b: &Builder<'c>, op: Op<'c>) {
    let (operands, rank) = (ir::operands(op), ir::arguments(ir::body(op)).len());
    let range = |axis| [0, 1, 2].map(|list| Int::of(operands[list * rank + axis]));
    let ranges: Vec<_> = (0..rank).map(range).collect();
    let last = arrays::for_each(b, &ranges, &operands[3 * rank..], |b, indices, carried| {
        let reduce = edit::splice(b, ir::body(op), indices);
        let joins = izip!(ir::blocks(reduce), carried, ir::operands(reduce));
        joins.map(|(join, &so_far, term)| edit::inline(b, join, &[so_far, term])[0]).collect()
    });
    ir::replace(op, &last);
}

/// MLIR's lowering looks at only 32 bits of the selector and of the cases.
fn number_the_cases<'c>(b: &Builder<'c>, op: Op<'c>) {
    let (selector, cases) = (Int::of(ir::operand(op, 0)), inspect::i64_array(op, "cases"));
    let numbers: Vec<_> = (0..cases.len() as i64).collect();
    let pick = |others, (&case, &number): (&i64, &i64)| {
        selector.equals(b, case.into()).select(b, number.into(), others)
    };
    ir::set_operand(op, 0, cases.iter().zip(&numbers).fold(Int::Const(-1), pick).index(b));
    ir::set_attribute(op, "cases", DenseI64ArrayAttribute::new(b.context, &numbers));
}
