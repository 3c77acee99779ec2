//! Complex numbers, by the school formulas on their parts.

use super::{
    scalar,
    value::{Value, ulp},
};
use rlinalg::{
    scalar::ElementType as Type,
    spec::Function::{self, *},
};

/// `part` is the type of the parts. Either argument may be real, and a function of one ignores `y`.
pub fn call(function: Function, part: Type, x: Value, y: Value) -> Value {
    let ([a, b], [c, d]) = (x.parts(), y.parts());
    let real = |function, x, y| scalar::call(function, part, x, y).expect("only integers fail");
    let product = |x, y| real(Mul, x, y);
    let parts = match function {
        Add | Sub => [real(function, a, c), real(function, b, d)],
        Mul => [real(Sub, product(a, c), product(b, d)), real(Add, product(a, d), product(b, c))],
        Neg => [real(Neg, a, a), real(Neg, b, b)],
        Conj => [a, real(Neg, b, b)],
        Exp => [Cos, Sin].map(|wave| product(real(Exp, a, a), real(wave, b, b))),
        Real => return a,
        Imag => return b,
        Abs => return magnitude(x, part),
        _ => unreachable!("{function} is not drawn on complex numbers"),
    };
    // What an infinity gives depends on the formula.
    let is_finite = |part: &Value| matches!(part, Value::Float { plain, .. } if plain.is_finite());
    if parts.iter().all(is_finite) { Value::from_parts(parts) } else { Value::Unknown }
}

fn magnitude(value: Value, part: Type) -> Value {
    let Value::Complex { plain: [re, im], slack } = value else { return Value::Unknown };
    let plain = re.hypot(im);
    Value::Float { plain, slack: 2.0 * slack + 2.0 * ulp(plain, part) }
}
