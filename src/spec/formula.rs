//! The functions that MLIR has no op for, in terms of those that it has.

use super::Function::{self, *};
use Formula::{LastBit, Number, X, Y};

/// An expression over the arguments of a call. Its numbers have the arguments' type.
#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    X,
    Y,
    Number(f64),
    /// The number of bits in the type, less one.
    LastBit,
    Call(Function, Vec<Formula>),
    /// An MLIR op that no function stands for, whose result has the arguments' type.
    Op(&'static str, Vec<Formula>),
}

pub(super) const ZERO: Formula = Number(0.0);
pub(super) const ONE: Formula = Number(1.0);

pub(super) fn call<const N: usize>(function: Function, arguments: [Formula; N]) -> Formula {
    Formula::Call(function, arguments.into())
}

fn op(name: &'static str, x: Formula, y: Formula) -> Formula {
    Formula::Op(name, vec![x, y])
}

pub fn sigmoid() -> Formula {
    call(Div, [ONE, call(Add, [ONE, call(Exp, [call(Neg, [X])])])])
}

/// Equal arguments are a case of their own, since the difference of two infinities is NaN.
pub fn logaddexp() -> Formula {
    let distance = call(Abs, [call(Sub, [X, Y])]);
    let distance = call(Select, [call(Eq, [X, Y]), ZERO, distance]);
    call(Add, [call(MaxSigned, [X, Y]), call(Log1p, [call(Exp, [call(Neg, [distance])])])])
}

pub fn integer_sign() -> Formula {
    call(MaxSigned, [call(MinSigned, [X, ONE]), Number(-1.0)])
}

/// What is neither above nor below zero gives 0 or NaN.
pub fn float_sign() -> Formula {
    let unless_positive = call(Select, [call(Lt, [X, ZERO]), Number(-1.0), call(Abs, [X])]);
    call(Select, [call(Gt, [X, ZERO]), ONE, unless_positive])
}

/// Whether the remainder of a division toward zero has another sign than the divisor.
fn was_rounded_up(remainder: &Formula) -> Formula {
    let signs_differ = call(BitwiseXor, [call(Lt, [remainder.clone(), ZERO]), call(Lt, [Y, ZERO])]);
    call(BitwiseAnd, [call(Ne, [remainder.clone(), ZERO]), signs_differ])
}

fn with_sign_of_divisor(remainder: Formula) -> Formula {
    call(Select, [was_rounded_up(&remainder), call(Add, [remainder.clone(), Y]), remainder])
}

pub fn integer_remainder() -> Formula {
    with_sign_of_divisor(op("arith.remsi", X, Y))
}

/// A zero too has the sign of the divisor.
pub fn float_remainder() -> Formula {
    op("math.copysign", with_sign_of_divisor(op("arith.remf", X, Y)), Y)
}

/// `floor(x / y)` would be 10 for `1 // 0.1`, and so disagree with the remainder.
pub fn float_floor_quotient() -> Formula {
    let remainder = op("arith.remf", X, Y);
    let truncated = call(Round, [call(Div, [call(Sub, [X, remainder.clone()]), Y])]);
    let floored = call(Sub, [truncated, call(Select, [was_rounded_up(&remainder), ONE, ZERO])]);
    let quotient = call(Div, [X, Y]);
    call(Select, [call(Eq, [Y, ZERO]), quotient.clone(), op("math.copysign", floored, quotient)])
}

/// A count that is negative or past the last bit shifts every bit out, as in NumPy.
pub fn shift_in_zeros(name: &'static str) -> Formula {
    let count = call(MinUnsigned, [Y, LastBit]);
    call(Select, [call(Eq, [count.clone(), Y]), op(name, X, count), ZERO])
}

pub fn shift_in_signs() -> Formula {
    op("arith.shrsi", X, call(MinUnsigned, [Y, LastBit]))
}
