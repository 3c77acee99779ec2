//! Powers whose exponent is an integer.

use super::Expander;
use crate::{
    lower::{number::Number, rewrite},
    mlir::{
        builder::{Op, Value, results},
        ir,
    },
    scalar::ElementType,
};
use melior::ir::ValueLike;

/// Each product rounds, and a greater power of a float would gather too much of that.
pub const MOST_FACTORS: i64 = 8;

/// Makes the powers that need no loop ops that kernels can hold.
pub fn early<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    if !matches!(ir::name(op), "math.ipowi" | "math.fpowi") {
        return None;
    }
    let &[base, exponent] = &expander.operands(op)[..] else { return None };
    let power = if base.is_float() {
        float_power(base.widened(ElementType::F32), exponent).to_float(base.element())
    } else {
        exponent.known().filter(|&known| known >= 0)?;
        by_squaring([base], [base.literal(1)], exponent, product)[0]
    };
    rewrite::replace(op, &[power]);
    Some(())
}

/// A negative exponent gives the reciprocal, rounded toward zero. That of zero has been refused by now.
pub fn late<'c>(expander: &mut Expander<'_, 'c>, op: Op<'c>) -> Option<()> {
    let &[base, exponent] = &(ir::name(op) == "math.ipowi").then(|| expander.operands(op))?[..] else {
        return None;
    };
    let [power] = by_squaring([base], [base.literal(1)], exponent, product);
    let vanishes = exponent.below(0) & base.differs(1) & base.differs(-1);
    rewrite::replace(op, &[vanishes.select(0, power)]);
    Some(())
}

fn product<'c>([x]: [Number<'c>; 1], [y]: [Number<'c>; 1]) -> [Number<'c>; 1] {
    [x * y]
}

fn float_power<'c>(base: Number<'c>, exponent: Number<'c>) -> Number<'c> {
    const EXACT: i64 = 1 << f32::MANTISSA_DIGITS;
    match exponent.known() {
        Some(0..=MOST_FACTORS) => by_squaring([base], [base.literal(1.0)], exponent, product)[0],
        Some(known) if (-EXACT..EXACT).contains(&known) => base.binary("math.powf", known as f64),
        _ => {
            let base = base.widened(ElementType::F64);
            // Beyond 53 bits, the conversion forgets whether the exponent is odd.
            let whole = exponent.resize(exponent.integer_type(exponent.bits()));
            let magnitude = base.abs().binary("math.powf", whole.cast("arith.sitofp", base.element()));
            exponent.is_odd().select(magnitude.with_sign_of(base), magnitude)
        }
    }
}

/// `base` to the magnitude of `exponent`. A base has `N` parts.
pub fn by_squaring<'c, const N: usize>(
    base: [Number<'c>; N],
    one: [Number<'c>; N],
    exponent: Number<'c>,
    multiply: fn([Number<'c>; N], [Number<'c>; N]) -> [Number<'c>; N],
) -> [Number<'c>; N] {
    let Some(known) = exponent.known().map(i64::unsigned_abs) else {
        return in_a_loop(base, one, exponent.below(0).select(-exponent, exponent), multiply);
    };
    let Some(top) = known.checked_ilog2() else { return one };
    (0..top).rev().fold(base, |power, bit| {
        let square = multiply(power, power);
        if known >> bit & 1 == 1 { multiply(square, base) } else { square }
    })
}

/// Each turn takes the lowest bit of the unsigned `exponent`, until no lane has any left.
fn in_a_loop<'c, const N: usize>(
    base: [Number<'c>; N],
    one: [Number<'c>; N],
    exponent: Number<'c>,
    multiply: fn([Number<'c>; N], [Number<'c>; N]) -> [Number<'c>; N],
) -> [Number<'c>; N] {
    let state = |power: [Number<'c>; N], factor: [Number<'c>; N], left: Number<'c>| -> Vec<Value<'c>> {
        power.iter().chain(&factor).chain([&left]).map(|number| number.value).collect()
    };
    // A shift by one is too far for an `i1`.
    let exponent = exponent.resize_unsigned(exponent.integer_type(exponent.bits().max(8)));
    let (b, initial) = (exponent.b, state(one, base, exponent));
    let types: Vec<_> = initial.iter().map(ValueLike::r#type).collect();

    let (test, inside, carried) = b.region(&types);
    let goes_on = Number { b: inside, value: carried[2 * N] }.differs(0).reduce("or");
    inside.op("scf.condition", &[&[goes_on.value], &carried[..]].concat()).build(&[]);

    let (turn, inside, carried) = b.region(&types);
    let part = |index: usize| Number { b: inside, value: carried[index] };
    let (power, factor, left) =
        (std::array::from_fn(part), std::array::from_fn(|i| part(N + i)), part(2 * N));
    let (is_odd, grown) = (left.is_odd(), multiply(power, factor));
    let power = std::array::from_fn(|i| is_odd.select(grown[i], power[i]));
    inside.op("scf.yield", &state(power, multiply(factor, factor), left >> 1)).build(&[]);

    let last = results(b.op("scf.while", &initial).region(test).region(turn).build(&types));
    std::array::from_fn(|i| exponent.with(last[i]))
}
