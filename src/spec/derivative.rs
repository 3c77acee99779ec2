//! The derivative of each function that a body can call.

use super::{
    Function::{self, *},
    formula::{
        Formula::{self, Number, X, Y},
        ONE, ZERO, call,
    },
};
use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, LN_10};

#[derive(Clone, Debug)]
pub enum Derivative {
    /// The partial derivative by each argument. For complex arguments the function is holomorphic.
    Partials(Vec<Formula>),
    /// It is constant between its steps.
    Flat,
    /// It passes on a part of its arguments, or is not holomorphic. Such a one has a rule of its own.
    Special,
    /// It takes or gives only integers and booleans.
    Discrete,
}

/// A formula repeats the call itself where the result serves, so that the two are one value.
pub fn of(function: Function) -> Derivative {
    let (unary, binary) = (|| call(function, [X]), || call(function, [X, Y]));
    let times = |a, b| call(Mul, [a, b]);
    let over = |a, b| call(Div, [a, b]);
    let minus = |a| call(Neg, [a]);
    let squared = |a: Formula| times(a.clone(), a);
    let one_plus = |a| call(Add, [ONE, a]);
    let one_less = |a| call(Sub, [ONE, a]);
    let unless = |condition, a| call(Select, [call(Invert, [condition]), a, ZERO]);
    let bell = |height| times(Number(height), call(Exp, [minus(squared(X))]));
    // Equal arguments share, and a NaN passes the gradient to both.
    let share = |loses| unless(call(loses, [X, Y]), call(Select, [call(Eq, [X, Y]), Number(0.5), ONE]));
    // The difference of two infinities is NaN.
    let weight = |a, b| {
        let is_finite = call(Lt, [call(Abs, [X]), Number(f64::INFINITY)]);
        let has_difference = call(BitwiseOr, [is_finite, call(Ne, [X, Y])]);
        call(Sigmoid, [call(Select, [has_difference, call(Sub, [a, b]), ZERO])])
    };
    Derivative::Partials(match function {
        Add => vec![ONE, ONE],
        Sub => vec![ONE, Number(-1.0)],
        Mul => vec![Y, X],
        Div => vec![over(ONE, Y), minus(times(binary(), over(ONE, Y)))],
        Mod => vec![ONE, minus(call(FloorDiv, [X, Y]))],
        Neg | Negf => vec![Number(-1.0)],
        MaxSigned => vec![share(Lt), share(Gt)],
        MinSigned => vec![share(Gt), share(Lt)],
        Pow | Powf => vec![
            unless(call(Eq, [Y, ZERO]), times(Y, call(function, [X, call(Sub, [Y, ONE])]))),
            unless(call(Eq, [X, ZERO]), times(binary(), call(Log, [X]))),
        ],
        Atan2 => [Y, minus(X)].map(|side| over(side, call(Add, [squared(X), squared(Y)]))).into(),
        Logaddexp => vec![weight(X, Y), weight(Y, X)],
        Square => vec![times(Number(2.0), X)],
        Reciprocal => vec![minus(squared(unary()))],
        Sqrt => vec![times(Number(0.5), over(ONE, unary()))],
        Rsqrt => vec![times(Number(-0.5), times(unary(), squared(unary())))],
        Exp => vec![unary()],
        Expm1 => vec![call(Exp, [X])],
        Exp2 => vec![times(Number(LN_2), unary())],
        Log => vec![over(ONE, X)],
        Log1p => vec![over(ONE, one_plus(X))],
        Log2 => vec![times(Number(1.0 / LN_2), over(ONE, X))],
        Log10 => vec![times(Number(1.0 / LN_10), over(ONE, X))],
        Sin => vec![call(Cos, [X])],
        Cos => vec![minus(call(Sin, [X]))],
        Tan => vec![one_plus(squared(unary()))],
        Asin => vec![call(Rsqrt, [one_less(squared(X))])],
        Acos => vec![minus(call(Rsqrt, [one_less(squared(X))]))],
        Atan => vec![over(ONE, one_plus(squared(X)))],
        Sinh => vec![call(Cosh, [X])],
        Cosh => vec![call(Sinh, [X])],
        Tanh => vec![one_less(squared(unary()))],
        Asinh => vec![call(Rsqrt, [one_plus(squared(X))])],
        Acosh => vec![call(Rsqrt, [call(Sub, [squared(X), ONE])])],
        Atanh => vec![over(ONE, one_less(squared(X)))],
        Sigmoid => vec![times(unary(), one_less(unary()))],
        Erf => vec![bell(FRAC_2_SQRT_PI)],
        Erfc => vec![bell(-FRAC_2_SQRT_PI)],
        Ceil | Floor | Round | Trunc | FloorDiv => return Derivative::Flat,
        Select | CastSigned | CastUnsigned | Abs | Sign | Real | Imag | Conj => return Derivative::Special,
        Eq | Ne | Lt | Le | Gt | Ge | Argmin | Argmax | ArgminUnsigned | ArgmaxUnsigned | DivUnsigned
        | ModUnsigned | MaxUnsigned | MinUnsigned | Popcount | Invert | BitwiseAnd | BitwiseOr
        | BitwiseXor | LeftShift | RightShift | RightShiftUnsigned => return Derivative::Discrete,
    })
}
