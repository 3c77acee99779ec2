//! Where a read outside an input lands. The back end recognizes these forms.

use crate::{
    generalize::scalars::{Scalar, Scalars},
    mlir::builder::{Builder, Predicate},
    scalar::ElementType::{self, Index},
    spec::{Border, Function::*, Literal},
};

/// The index inside an axis of size `n` that `x` stands for.
pub fn fold<'c>(scalars: &Scalars<'c>, mode: Border, x: Scalar<'c>, n: Scalar<'c>) -> Scalar<'c> {
    let number = |value| scalars.integer(value, Index);
    let less = |value, amount| scalars.call(Sub, &[value, number(amount)]);
    let period = match mode {
        Border::Edge => {
            return scalars.call(MinSigned, &[scalars.call(MaxSigned, &[x, number(0)]), less(n, 1)]);
        }
        Border::Constant(_) => return x,
        Border::Wrap => n,
        Border::Reflect => less(scalars.call(Mul, &[n, number(2)]), 2),
        Border::Symmetric => scalars.call(Mul, &[n, number(2)]),
    };
    let period = scalars.call(MaxSigned, &[period, number(1)]);
    let phase = remainder(scalars, x, period);
    let mirror = match mode {
        Border::Reflect => period,
        Border::Symmetric => less(period, 1),
        _ => return phase,
    };
    scalars.call(Select, &[scalars.call(Lt, &[phase, n]), phase, scalars.call(Sub, &[mirror, phase])])
}

/// `x mod divisor`, for a divisor that is not negative.
pub fn remainder<'c>(scalars: &Scalars<'c>, x: Scalar<'c>, divisor: Scalar<'c>) -> Scalar<'c> {
    let signed = scalars.op("arith.remsi", &[x, divisor], Index);
    let is_negative = scalars.call(Lt, &[signed, scalars.integer(0, Index)]);
    scalars.call(Select, &[is_negative, scalars.call(Add, &[signed, divisor]), signed])
}

/// What `read` gives if each index of `sides` is within the size beside it, and otherwise `outside`.
pub fn constant<'c>(
    scalars: &Scalars<'c>,
    sides: &[[Scalar<'c>; 2]],
    outside: Literal,
    ty: ElementType,
    read: impl FnOnce(&Scalars<'c>) -> Scalar<'c>,
) -> Scalar<'c> {
    let tests = sides.iter().map(|&[x, n]| scalars.compare(Predicate::UnsignedBelow, x, n));
    let is_inside =
        tests.reduce(|all, next| scalars.call(BitwiseAnd, &[all, next])).expect("an axis has the border");
    let inside = |b: &Builder<'c>| vec![read(&Scalars(*b)).value];
    let beyond = |b: &Builder<'c>| vec![Scalars(*b).constant(outside, ty).value];
    Scalar { value: scalars.0.branch(is_inside.value, inside, beyond)[0], ty }
}
