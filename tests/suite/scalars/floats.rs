//! The ops on floats, against `f64` arithmetic and the C library's functions of `f64`.

use super::{
    case::Case,
    integers,
    numbers::{Float, Rounding, Type, Value},
};
use itertools::iproduct;
use std::cmp::Ordering;

pub const USUAL: [Float; 4] = [Float("f16"), Float("bf16"), Float("f32"), Float("f64")];
const SCALE: Float = Float("f8E8M0FNU");
pub const SMALL: [Float; 11] = [
    Float("f8E4M3FN"),
    Float("f8E5M2"),
    Float("f8E4M3FNUZ"),
    Float("f8E5M2FNUZ"),
    Float("f8E4M3B11FNUZ"),
    Float("f8E4M3"),
    Float("f8E3M4"),
    SCALE,
    Float("f6E3M2FN"),
    Float("f6E2M3FN"),
    Float("f4E2M1FN"),
];
const FLAG: Type = Type::Int(1);
/// In the order of their numbers in `arith`.
const MODES: [Rounding; 5] = [
    Rounding::NearestEven,
    Rounding::Downward,
    Rounding::Upward,
    Rounding::TowardZero,
    Rounding::NearestAway,
];

// Rust lacks the first two, and its own inverse hyperbolic functions overflow.
unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
}

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> Option<f64>;

const EXACT: [(&str, Unary); 8] = [
    ("arith.negf", |x| -x),
    ("math.absf", f64::abs),
    ("math.ceil", f64::ceil),
    ("math.floor", f64::floor),
    ("math.round", f64::round),
    ("math.roundeven", f64::round_ties_even),
    ("math.trunc", f64::trunc),
    ("math.sqrt", f64::sqrt),
];
const APPROXIMATE: [(&str, Unary); 23] = [
    ("math.acos", f64::acos),
    ("math.acosh", |x| acosh(x)),
    ("math.asin", f64::asin),
    ("math.asinh", |x| asinh(x)),
    ("math.atan", f64::atan),
    ("math.atanh", |x| atanh(x)),
    ("math.cbrt", f64::cbrt),
    ("math.cos", f64::cos),
    ("math.cosh", f64::cosh),
    ("math.erf", |x| erf(x)),
    ("math.erfc", |x| erfc(x)),
    ("math.exp", f64::exp),
    ("math.exp2", f64::exp2),
    ("math.expm1", f64::exp_m1),
    ("math.log", f64::ln),
    ("math.log10", f64::log10),
    ("math.log1p", f64::ln_1p),
    ("math.log2", f64::log2),
    ("math.rsqrt", |x| 1.0 / x.sqrt()),
    ("math.sin", f64::sin),
    ("math.sinh", f64::sinh),
    ("math.tan", f64::tan),
    ("math.tanh", f64::tanh),
];
const BINARY: [(&str, Binary); 10] = [
    ("arith.addf", |x, y| Some(x + y)),
    ("arith.subf", |x, y| Some(x - y)),
    ("arith.mulf", |x, y| Some(x * y)),
    ("arith.divf", |x, y| Some(x / y)),
    ("arith.remf", |x, y| Some(x % y)),
    ("arith.maximumf", |x, y| Some(maximum(x, y))),
    ("arith.minimumf", |x, y| Some(-maximum(-x, -y))),
    // Of two zeros, these may give either.
    ("arith.maxnumf", |x, y| (x != 0.0 || y != 0.0).then(|| x.max(y))),
    ("arith.minnumf", |x, y| (x != 0.0 || y != 0.0).then(|| x.min(y))),
    ("math.copysign", |x, y| (!y.is_nan()).then(|| x.copysign(y))),
];

fn maximum(x: f64, y: f64) -> f64 {
    if x.is_nan() || y.is_nan() { f64::NAN } else { std::cmp::max_by(x, y, f64::total_cmp) }
}

fn unary(name: &str, float: Float, f: Unary) -> Case {
    Case::new(name, &[Type::Float(float)], Type::Float(float), move |x| Some(Value::Float(f(x[0].float()))))
}

fn binary(name: &str, float: Float, f: Binary) -> Case {
    let ty = Type::Float(float);
    Case::new(name, &[ty; 2], ty, move |x| f(x[0].float(), x[1].float()).map(Value::Float))
}

fn multiply_add(float: Float, [a, b, c]: [f64; 3]) -> Option<f64> {
    // Below `f64`, the product is exact, and so is what the sum leaves of the smaller term.
    let (sum, [large, small]) =
        (a.mul_add(b, c), if (a * b).abs() > c.abs() { [a * b, c] } else { [c, a * b] });
    float.round(sum, small.partial_cmp(&(sum - large)).unwrap_or(Ordering::Equal), Rounding::NearestEven)
}

/// The ops whose result is exactly defined.
pub fn arithmetic(float: Float) -> Vec<Case> {
    let ty = Type::Float(float);
    let mut cases: Vec<_> = EXACT.map(|(name, f)| unary(name, float, f)).into();
    cases.extend(BINARY.map(|(name, f)| binary(name, float, f)));
    // Which of less, equal, greater and unordered each predicate holds for.
    let predicates =
        ["", "=", ">", ">=", "<", "<=", "<>", "<=>", "=?", ">?", ">=?", "<?", "<=?", "<>?", "?", "<=>?"];
    for (number, holds) in predicates.into_iter().enumerate() {
        let compare = move |x: &[Value]| {
            let order = x[0].float().partial_cmp(&x[1].float());
            Some(
                holds.contains(order.map_or('?', |order| ['<', '=', '>'][(order as i8 + 1) as usize])).into(),
            )
        };
        cases.push(
            Case::new("arith.cmpf", &[ty; 2], FLAG, compare).properties(format!("predicate = {number}")),
        );
    }
    type Class = fn(f64, Float) -> bool;
    let classes: [(&str, Class); 4] = [
        ("math.isnan", |x, _| x.is_nan()),
        ("math.isinf", |x, _| x.is_infinite()),
        ("math.isfinite", |x, _| x.is_finite()),
        ("math.isnormal", |x, float| x.is_finite() && x.abs() >= float.least_normal()),
    ];
    cases.extend(
        classes.map(|(name, f)| Case::new(name, &[ty], FLAG, move |x| Some(f(x[0].float(), float).into()))),
    );
    cases.push(Case::new("arith.select", &[FLAG, ty, ty], ty, |x| {
        Some(x[if x[0].int() == 0 { 2 } else { 1 }])
    }));

    // The product is a tie, which only the least of addends decides.
    let ties =
        [1.0, -1.0].map(|sign| [1.5, 1.0 + float.epsilon(), sign * float.least_normal() * float.epsilon()]);
    let ties = ties.map(|row| row.map(Value::Float).to_vec());
    let fused = move |x: &[Value]| multiply_add(float, [0, 1, 2].map(|at| x[at].float())).map(Value::Float);
    let clamped = |x: &[Value]| {
        let [x, least, greatest] = [0, 1, 2].map(|at| x[at].float());
        Some(Value::Float(-maximum(-maximum(x, least), -greatest)))
    };
    cases.push(Case::new("math.fma", &[ty; 3], ty, fused).also(ties.clone()));
    cases.push(Case::new("math.clampf", &[ty; 3], ty, clamped).also(ties));
    cases
}

pub fn functions(float: Float) -> Vec<Case> {
    let ty = Type::Float(float);
    let mut cases: Vec<_> = APPROXIMATE.map(|(name, f)| unary(name, float, f)).into();
    cases.push(unary("math.sincos", float, f64::sin).result(0, [ty; 2]));
    cases.push(unary("math.sincos", float, f64::cos).result(1, [ty; 2]));
    cases.push(binary("math.atan2", float, |y, x| Some(y.atan2(x))));
    cases.push(binary("math.powf", float, |x, y| Some(x.powf(y))));
    let power = |x: &[Value]| {
        let (base, exponent) = (x[0].float(), x[1].int());
        let sign = if exponent % 2 == 0 { 1.0 } else { base };
        Some(Value::Float(base.abs().powf(exponent as f64).copysign(sign)))
    };
    cases.extend([32, 64].map(|bits| Case::new("math.fpowi", &[ty, Type::Int(bits)], ty, power)));
    cases.into_iter().map(|case| case.ulps(if float.bits() < 32 { 1 } else { 4 })).collect()
}

fn truncations(from: Float, to: Float) -> impl Iterator<Item = Case> {
    let case = move |mode: Rounding| {
        let reference = move |x: &[Value]| to.round(x[0].float(), Ordering::Equal, mode).map(Value::Float);
        let ties = to.ties(from).into_iter().map(|x| vec![Value::Float(x)]);
        Case::new("arith.truncf", &[Type::Float(from)], Type::Float(to), reference).also(ties)
    };
    let stated = MODES.map(|mode| case(mode).properties(format!("roundingmode = {} : i32", mode as u8)));
    [case(Rounding::NearestEven)].into_iter().chain(stated)
}

/// To and from each of the floats `others` and of the integers `integers`.
pub fn casts(float: Float, others: &[Float], integers: &[Type]) -> Vec<Case> {
    let (ty, mut cases) = (Type::Float(float), Vec::new());
    for &wide in others.iter().filter(|wide| wide.bits() > float.bits()) {
        cases.push(Case::new("arith.extf", &[ty], Type::Float(wide), |x| Some(x[0])));
        cases.extend(truncations(wide, float));
    }
    for (&int, (sign, is_signed)) in iproduct!(integers, [('s', true), ('u', false)]) {
        let read = move |x: i128| if is_signed { int.wrap(x) } else { int.unsigned(x) };
        let to_float = move |x: &[Value]| {
            let (exact, near) = (read(x[0].int()), read(x[0].int()) as f64);
            float.round(near, exact.cmp(&(near as i128)), Rounding::NearestEven).map(Value::Float)
        };
        // Just beside a tie of each of the usual floats, where rounding twice shows.
        let ties = iproduct!([8, 11, 24, 53], [-1, 0, 1], [1, -1]).map(|(digits, beside, sign)| {
            let power = 1 << int.bits().saturating_sub(2);
            vec![Value::Int(int.wrap(sign * (power + (power >> digits) + beside)))]
        });
        cases.push(Case::new(&format!("arith.{sign}itofp"), &[int], ty, to_float).also(ties));
        let to_integer = move |x: &[Value]| {
            let whole = Some(x[0].float()).filter(|x| x.is_finite())? as i128;
            (read(whole) == whole).then_some(Value::Int(whole))
        };
        cases.push(Case::new(&format!("arith.fpto{sign}i"), &[ty], int, to_integer));
    }
    let bits = Type::Int(float.bits());
    cases.push(Case::new("arith.bitcast", &[bits], ty, move |x| Some(ty.decode(&bits.encode(x[0])))));
    cases
}

pub fn usual_casts() -> Vec<Case> {
    USUAL.into_iter().flat_map(|float| casts(float, &USUAL, &integers::TYPES[..5])).collect()
}

pub fn scalings() -> Vec<Case> {
    let (small, wide) = (Type::Float(SMALL[0]), Type::Float(Float("f32")));
    let with = |scale: Type| {
        let up = |x: &[Value]| Some(Value::Float(x[0].float() * SCALE.nearest(x[1].float())?));
        let quotient = |x: &[Value]| Some(x[0].float() / SCALE.nearest(x[1].float())?);
        let down = move |x: &[Value]| Some(Value::Float((quotient(x)? as f32).into()));
        [
            Case::new("arith.scaling_extf", &[small, scale], wide, up),
            Case::new("arith.scaling_truncf", &[wide, scale], small, down),
        ]
    };
    [Type::Float(SCALE), wide].into_iter().flat_map(with).collect()
}
