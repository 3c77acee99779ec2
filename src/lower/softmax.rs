//! Rewrites `linalg.softmax` as generics.

use super::{
    decompose::{cast, compute, create_like, identity},
    module::Lowering,
    shapes::Sizes,
};
use crate::mlir::{
    builder::{Builder, Op, Value, results},
    ir, types,
};
use melior::ir::{ValueLike, attribute::IntegerAttribute};

pub fn as_generics<'c>(lowering: &Lowering<'c>, op: Op<'c>) -> Value<'c> {
    let b = &Builder::before(lowering.context, op);
    let [input, output] = [0, 1].map(|index| ir::operands(op)[index]);
    let axis = ir::attribute(op, "dimension").and_then(|axis| IntegerAttribute::try_from(axis).ok());
    let axis = axis.expect("softmax has a dimension").value() as usize;
    let sizes = Sizes::new(b.context).of(input);
    let (rank, element) = (sizes.len(), types::element(input.r#type()));
    let all = &identity(rank)[..];
    let (mut row, mut row_sizes) = (all.to_vec(), sizes.clone());
    row.remove(axis);
    row_sizes.remove(axis);
    let reduce = |name: &str, start: f64, values| {
        let empty = create_like(b, input, &row_sizes);
        let filled = compute(b, rank - 1, &[], (empty, &all[..rank - 1]), |b, _| b.float(start, element));
        compute(b, rank, &[(values, all)], (filled, &row), |b, x| b.op(name, &[x[1], x[0]]).value(element))
    };
    let greatest = reduce("arith.maximumf", f64::NEG_INFINITY, input);
    let powers =
        compute(b, rank, &[(input, all), (greatest, &row)], (create_like(b, input, &sizes), all), |b, x| {
            b.op("math.exp", &[b.op("arith.subf", &x[..2]).value(element)]).value(element)
        });
    let sum = reduce("arith.addf", 0.0, powers);
    let quotient = |b: &Builder<'c>, x: &[Value<'c>]| b.op("arith.divf", &x[..2]).value(element);
    let result = compute(b, rank, &[(powers, all), (sum, &row)], (output, all), quotient);
    results(op).first().map_or(result, |old| cast(b, result, old.r#type()))
}
