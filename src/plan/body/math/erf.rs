//! The error function and its complement.

use super::{
    constants::{Tables, power_of_two},
    exponentials::{HEADROOM, Reduced, in_base_e, small_expm1},
    value::Value,
};
use crate::nest::{
    Math, Opcode,
    predicate::{FLOAT_GREATER, FLOAT_LESS},
};

pub fn erf<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let table = &Tables::of(x).erf;
    let a = x.math(Math::AbsF).with(Opcode::LowerTo, table.limit);
    let near = a.mul_add((a * a).polynomial(table.near), a);
    let root = (a - table.split).polynomial(table.far);
    let square = root * root;
    near.unless(a.with(FLOAT_GREATER, table.split), square.mul_add(-square, 1.0)).signed_as(x)
}

/// `exp(-x²)` times a function that varies slowly.
pub fn erfc<'a, 'body>(x: Value<'a, 'body>) -> Value<'a, 'body> {
    let tables @ Tables { erfc: table, .. } = Tables::of(x);
    let a = x.math(Math::AbsF).with(Opcode::LowerTo, table.limit);
    let u = a / (a + table.centre);
    let slow = u.mul_add((u - 0.5).polynomial(table.series), 0.5) / (a + 0.5);

    let square = a * a;
    let Reduced { exponent, r } = in_base_e(square, -1.0, tables.exponent_bias + HEADROOM);
    // The exponential would magnify the rounding of the square.
    let r = a.mul_add(-a, square) - r;
    let raised = slow.mul_add(small_expm1(r), slow) * exponent.float();
    let tail = raised.tiny_product(x.constant(power_of_two(-HEADROOM)));
    tail.unless(x.with(FLOAT_LESS, 0.0), x.constant(2.0) - tail)
}
