//! The `complex` dialect, as arithmetic on the parts and calls of the C library.
//!
//! Only `create`, `re`, `im` and `constant` are left.

mod arithmetic;
mod formulas;
mod functions;

use super::{Expander, floats, powers};
use crate::{
    lower::number::{self, Number},
    mlir::{
        builder::{Op, results},
        inspect, ir, types,
    },
    scalar::ElementType,
};
use arithmetic::{Complex, divide, multiply};
use melior::ir::{Type, TypeLike, ValueLike};

fn is_in_generic(op: Op) -> bool {
    inspect::ancestors(op).any(|op| ir::name(op) == "linalg.generic")
}

pub fn expand_term<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    let name = ir::name(op).strip_prefix("complex.")?;
    (is_in_generic(op) && !matches!(name, "add" | "sub")).then(|| expand(expander, op))?
}

/// Gives a function in a generic a form that kernels can hold.
pub fn approximate<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    let name = ir::name(op).strip_prefix("complex.").filter(|_| is_in_generic(op))?;
    let operands = expander.operands(op);
    let ty = operands.first()?.ty();
    let wide = |index: usize| in_f64(parts(operands[index]));
    let result = match name {
        "exp" => formulas::exp(parts(operands[0]).map(|part| part.widened(ElementType::F32))),
        _ if number::bits(types::part(ty)) > 64 => return None,
        "log" => formulas::log(wide(0)),
        "sqrt" => formulas::sqrt(wide(0)),
        "tanh" => formulas::tanh(wide(0)),
        "pow" => match small_whole_number(operands[1]) {
            Some(exponent) => arithmetic::power(wide(0), exponent),
            None => formulas::pow(wide(0), wide(1)),
        },
        _ => return None,
    };
    ir::replace(op, &[whole(result, ty).value]);
    Some(())
}

/// A constant exponent, as an integer, if so few products make the power.
fn small_whole_number(z: Number) -> Option<Number> {
    let made = inspect::defined_by(z.value, "complex.create")?;
    let [re, im] = [0, 1].map(|part| inspect::float_constant(ir::operand(made, part)));
    let count = (2..=powers::MOST_FACTORS).find(|&count| (re, im) == (Some(count as f64), Some(0.0)))?;
    Some(z.with(z.b.int(count, z.b.word_type())))
}

pub fn expand<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    let name = ir::name(op).strip_prefix("complex.")?;
    let (operands, ty) = (expander.operands(op), results(op)[0].r#type());
    let z = |index: usize| parts(operands[index]);
    let result = match name {
        "create" | "constant" | "re" | "im" => return None,
        "eq" => equal(z(0), z(1)),
        "neq" => !equal(z(0), z(1)),
        "abs" => arithmetic::magnitude(in_f64(z(0))).to_float(ty),
        "angle" => {
            let [re, im] = z(0);
            floats::arctangent(im, re)
        }
        "bitcast" => bitcast(operands[0], ty),
        _ => whole(compute(expander, name, &operands)?, ty),
    };
    ir::replace(op, &[result.value]);
    Some(())
}

/// The ops whose result is complex. Those of several steps are computed in `f64`, and rounded at the end.
fn compute<'c>(expander: &mut Expander<'_, 'c>, name: &str, operands: &[Number<'c>]) -> Option<Complex<'c>> {
    let (z @ [re, im], other) = (parts(operands[0]), || parts(operands[1]));
    Some(match name {
        "add" => arithmetic::add(z, other()),
        "sub" => arithmetic::subtract(z, other()),
        "mul" => multiply(z, other()),
        "neg" => [-re, -im],
        "conj" => [re, -im],
        "div" => divide(in_f64(z), in_f64(other())),
        "sign" => arithmetic::sign(in_f64(z)),
        "powi" => arithmetic::power(in_f64(z), operands[1]),
        _ => return functions::compute(expander, name, operands.iter().map(|&z| in_f64(parts(z))).collect()),
    })
}

fn parts(z: Number) -> Complex {
    ["complex.re", "complex.im"].map(|name| z.cast(name, types::part(z.ty())))
}

fn whole<'c>(z: Complex<'c>, ty: Type<'c>) -> Number<'c> {
    z[0].with(z[0].b.op("complex.create", &z.map(|part| part.to_float(types::part(ty)).value)).value(ty))
}

fn in_f64(z: Complex) -> Complex {
    z.map(|part| part.widened(ElementType::F64))
}

fn equal<'c>([a, b]: Complex<'c>, [c, d]: Complex<'c>) -> Number<'c> {
    a.equals(c) & b.equals(d)
}

/// The real part is the low half, as it is in memory.
fn bitcast<'c>(x: Number<'c>, ty: Type<'c>) -> Number<'c> {
    let bits = if x.ty().is_complex() {
        let halves = parts(x).map(Number::to_bits);
        let [low, high] = halves.map(|half| half.resize_unsigned(x.integer_type(2 * half.bits())));
        low | high << i128::from(halves[0].bits())
    } else {
        x.to_bits()
    };
    if !ty.is_complex() {
        return bits.cast("arith.bitcast", ty);
    }
    let (part, width) = (types::part(ty), number::bits(types::part(ty)));
    let halves = [bits, bits >> i128::from(width)];
    whole(halves.map(|half| half.resize(x.integer_type(width)).cast("arith.bitcast", part)), ty)
}
