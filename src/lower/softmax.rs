//! Rewrites `linalg.softmax` as generics.

use super::{
    arrays::{cast, compute, create_like, create_of, identity},
    module::Lowering,
    shapes::Sizes,
};
use crate::{
    mlir::{
        builder::{Builder, Op, Value, results},
        ir, types,
    },
    scalar::ElementType,
};
use melior::ir::{Type, ValueLike, attribute::IntegerAttribute};

/// Unless `strict_fp`, the divisor of a softmax of halves stays in `f32`. As a half it could overflow.
pub fn decompose(lowering: &Lowering<'_>, strict_fp: bool) {
    for op in lowering.ops_named("linalg.softmax") {
        let result = as_generics(&Builder::before(lowering.context, op), op, strict_fp);
        ir::replace(op, &[result]);
    }
}

fn as_generics<'c>(b: &Builder<'c>, op: Op<'c>, strict_fp: bool) -> Value<'c> {
    let [input, output] = [0, 1].map(|index| ir::operands(op)[index]);
    let axis = ir::attribute(op, "dimension").and_then(|axis| IntegerAttribute::try_from(axis).ok());
    let axis = axis.expect("softmax has a dimension").value() as usize;
    let sizes = Sizes::new(b.context).of(input);
    let (rank, element) = (sizes.len(), types::element(input.r#type()));
    let is_half = matches!(types::scalar_type(element), Some(ElementType::F16 | ElementType::BF16));
    let divisor = if is_half && !strict_fp { b.element_type(ElementType::F32) } else { element };
    let all = &identity(rank)[..];
    let (mut row, mut row_sizes) = (all.to_vec(), sizes.clone());
    row.remove(axis);
    row_sizes.remove(axis);

    let reduce = |name: &str, start: f64, values, ty: Type<'c>| {
        let empty = create_of(b, input, &row_sizes, ty);
        let filled = compute(b, rank - 1, &[], (empty, &all[..rank - 1]), |b, _| b.float(start, ty));
        compute(b, rank, &[(values, all)], (filled, &row), |b, x| {
            b.op(name, &[x[1], convert(b, "arith.extf", x[0], ty)]).value(ty)
        })
    };
    let greatest = reduce("arith.maximumf", f64::NEG_INFINITY, input, element);
    let powers =
        compute(b, rank, &[(input, all), (greatest, &row)], (create_like(b, input, &sizes), all), |b, x| {
            b.op("math.exp", &[b.op("arith.subf", &x[..2]).value(element)]).value(element)
        });
    let sum = reduce("arith.addf", 0.0, powers, divisor);
    let result = compute(b, rank, &[(powers, all), (sum, &row)], (output, all), |b, x| {
        let quotient = b.op("arith.divf", &[convert(b, "arith.extf", x[0], divisor), x[1]]).value(divisor);
        convert(b, "arith.truncf", quotient, element)
    });
    results(op).first().map_or(result, |old| cast(b, result, old.r#type()))
}

fn convert<'c>(b: &Builder<'c>, cast: &str, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
    if value.r#type() == ty { value } else { b.op(cast, &[value]).value(ty) }
}
