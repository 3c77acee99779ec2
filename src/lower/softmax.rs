//! Rewrites `linalg.softmax` as generics.

use super::{
    arrays::{cast, compute, create_like, create_of, fill, identity},
    lowering::Lowering,
    number::Number,
    shapes::Sizes,
};
use crate::{
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, types,
    },
    scalar::ElementType,
};
use melior::ir::{Type, ValueLike};
use std::ops::Add;

/// Unless `strict_fp`, the divisor of a softmax of halves stays in `f32`. As a half it could overflow.
pub fn decompose(lowering: &Lowering<'_>, strict_fp: bool) {
    for op in lowering.ops_named("linalg.softmax") {
        let result = as_generics(&Builder::before(lowering.context, op), op, strict_fp);
        ir::replace(op, &[result]);
    }
}

fn as_generics<'c>(b: &Builder<'c>, op: Op<'c>, strict_fp: bool) -> Value<'c> {
    let [input, output] = [0, 1].map(|index| ir::operands(op)[index]);
    let axis = inspect::integer(op, "dimension").expect("softmax has a dimension") as usize;
    let sizes = Sizes::new(b.context).of(input);
    let (rank, element) = (sizes.len(), types::element(input.r#type()));
    let is_half = matches!(types::scalar_type(element), Some(ElementType::F16 | ElementType::BF16));
    let divisor = if is_half && !strict_fp { b.element_type(ElementType::F32) } else { element };
    let all = &identity(rank)[..];
    let (mut row, mut row_sizes) = (all.to_vec(), sizes.clone());
    row.remove(axis);
    row_sizes.remove(axis);

    let reduce = |start: f64, join: fn(Number<'c>, Number<'c>) -> Number<'c>, values, ty: Type<'c>| {
        let filled = fill(b, create_of(b, input, &row_sizes, ty), |b| b.float(start, ty));
        compute(b, rank, &[(values, all)], (filled, &row), |b, x| {
            join(number(b, x[1]), number(b, x[0]).to_float(ty)).value
        })
    };
    let greatest = reduce(f64::NEG_INFINITY, Number::max, input, element);
    let powers =
        compute(b, rank, &[(input, all), (greatest, &row)], (create_like(b, input, &sizes), all), |b, x| {
            (number(b, x[0]) - number(b, x[1])).unary("math.exp").value
        });
    let sum = reduce(0.0, Add::add, powers, divisor);
    let result = compute(b, rank, &[(powers, all), (sum, &row)], (output, all), |b, x| {
        (number(b, x[0]).to_float(divisor) / number(b, x[1])).to_float(element).value
    });
    results(op).first().map_or(result, |old| cast(b, result, old.r#type()))
}

fn number<'c>(b: &Builder<'c>, value: Value<'c>) -> Number<'c> {
    Number { b: *b, value }
}
