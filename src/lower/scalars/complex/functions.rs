//! The elementary functions of complex numbers. The C library has most, with their branch cuts and limits.

use super::{
    arithmetic::{self, Complex, add, divide, multiply, real, size},
    parts, whole,
};
use crate::{
    lower::scalars::Expander,
    scalar::{ElementType, FloatType},
};

/// `None` unless the parts are `f64`.
pub fn compute<'c>(
    expander: &mut Expander<'_, 'c>,
    name: &str,
    operands: Vec<Complex<'c>>,
) -> Option<Complex<'c>> {
    let z = Some(operands[0]).filter(|z| z[0].bits() == 64)?;
    Some(match name {
        "exp" | "log" | "sqrt" | "sin" | "cos" | "tan" | "tanh" => call(expander, &format!("c{name}"), &[z]),
        "rsqrt" => divide(real(z, 1.0), call(expander, "csqrt", &[z])),
        "pow" => arithmetic::one_if_trivial(z, operands[1], call(expander, "cpow", &operands)),
        "expm1" => exp_minus_one(expander, z),
        "log1p" => log_of_one_plus(expander, z),
        "atan2" => arctangent(expander, z, operands[1]),
        _ => return None,
    })
}

fn call<'c>(expander: &mut Expander<'_, 'c>, name: &str, arguments: &[Complex<'c>]) -> Complex<'c> {
    let ty = arguments[0][0].b.element_type(ElementType::Complex(FloatType::F64));
    parts(expander.call(name, &arguments.iter().map(|&z| whole(z, ty)).collect::<Vec<_>>()))
}

/// Near zero, `e^x cos y - 1` is `(e^x - 1) cos y - 2 sin²(y/2)`, in which no digits cancel.
fn exp_minus_one<'c>(expander: &mut Expander<'_, 'c>, z @ [x, y]: Complex<'c>) -> Complex<'c> {
    let [re, im] = call(expander, "cexp", &[z]);
    let sine = (y * 0.5).unary("math.sin");
    let near = x.unary("math.expm1") * y.unary("math.cos") - sine * sine * 2.0;
    [x.abs().below(1.0).select(near, re - 1.0), im]
}

/// Near zero, `log |1 + z|` is half of `log1p(x (2 + x) + y²)`.
fn log_of_one_plus<'c>(expander: &mut Expander<'_, 'c>, z @ [x, y]: Complex<'c>) -> Complex<'c> {
    let [re, im] = call(expander, "clog", &[[x + 1.0, y]]);
    let near = (x * (x + 2.0) + y * y).unary("math.log1p") * 0.5;
    [size(z).below(0.5).select(near, re), im]
}

/// `-i log((x + iy) / sqrt(x² + y²))`, which a common factor does not change.
fn arctangent<'c>(expander: &mut Expander<'_, 'c>, y: Complex<'c>, x: Complex<'c>) -> Complex<'c> {
    let scale = arithmetic::scale_for_squares(size([size(x), size(y)]));
    let [x, y] = [x, y].map(|z| z.map(|part| part * scale));
    let radius = call(expander, "csqrt", &[add(multiply(x, x), multiply(y, y))]);
    let [re, im] = call(expander, "clog", &[divide(add(x, [-y[1], y[0]]), radius)]);
    [im, -re]
}
