//! The ops on complex numbers: against `num_complex` for moderate values, and against known values at the limits.

use super::{
    case::Case,
    numbers::{Float, Type, Value},
};
use num_complex::{Complex64, c64};
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2};

type Function = fn(&[Complex64]) -> Complex64;

const ARITHMETIC: [(&str, usize, Function); 5] = [
    ("add", 2, |z| z[0] + z[1]),
    ("sub", 2, |z| z[0] - z[1]),
    ("mul", 2, |z| z[0] * z[1]),
    ("neg", 1, |z| -z[0]),
    ("conj", 1, |z| z[0].conj()),
];
const FUNCTIONS: [(&str, usize, Function); 14] = [
    ("div", 2, |z| z[0] / z[1]),
    ("pow", 2, |z| z[0].powc(z[1])),
    ("atan2", 2, |z| {
        -Complex64::I * ((z[1] + Complex64::I * z[0]) / (z[1] * z[1] + z[0] * z[0]).sqrt()).ln()
    }),
    ("sign", 1, |z| z[0] / z[0].norm()),
    ("exp", 1, |z| z[0].exp()),
    ("expm1", 1, |z| z[0].exp() - 1.0),
    ("log", 1, |z| z[0].ln()),
    ("log1p", 1, |z| (z[0] + 1.0).ln()),
    ("sqrt", 1, |z| z[0].sqrt()),
    ("rsqrt", 1, |z| z[0].sqrt().inv()),
    ("sin", 1, |z| z[0].sin()),
    ("cos", 1, |z| z[0].cos()),
    ("tan", 1, |z| z[0].tan()),
    ("tanh", 1, |z| z[0].tanh()),
];

/// An op's name, its operands and its result, where a plain formula overflows, underflows or cancels, and where
/// Annex G of C99 fixes the value.
fn limits(part: Float) -> Vec<(&'static str, Vec<Complex64>, Complex64)> {
    let (inf, nan, z) = (f64::INFINITY, f64::NAN, c64::<f64>);
    let (tiny, huge) = (part.least_normal(), 2.0 / part.least_normal());
    let least = tiny * part.epsilon();
    vec![
        ("div", vec![z(huge * 1.5, huge * 1.5), z(huge, huge)], z(1.5, 0.0)),
        ("div", vec![z(least, least), z(2.0 * least, -least)], z(0.2, 0.6)),
        ("div", vec![z(1.0, -2.0), z(0.0, 0.0)], z(inf, -inf)),
        ("div", vec![z(0.0, 0.0), z(0.0, 0.0)], z(nan, nan)),
        ("div", vec![z(inf, nan), z(2.0, 1.0)], z(inf, -inf)),
        ("div", vec![z(1.0, 2.0), z(inf, inf)], z(0.0, 0.0)),
        ("pow", vec![z(0.0, 0.0), z(0.0, 0.0)], z(1.0, 0.0)),
        ("pow", vec![z(0.0, 0.0), z(2.0, 0.0)], z(0.0, 0.0)),
        ("pow", vec![z(1.0, 0.0), z(inf, 1.0)], z(1.0, 0.0)),
        ("atan2", vec![z(huge, 0.0), z(huge, 0.0)], z(FRAC_PI_4, 0.0)),
        ("atan2", vec![z(least, 0.0), z(-least, 0.0)], z(3.0 * FRAC_PI_4, 0.0)),
        ("sign", vec![z(0.0, 0.0)], z(0.0, 0.0)),
        ("sign", vec![z(huge * 1.5, -huge * 1.5)], z(FRAC_1_SQRT_2, -FRAC_1_SQRT_2)),
        ("sign", vec![z(least, least)], z(FRAC_1_SQRT_2, FRAC_1_SQRT_2)),
        ("exp", vec![z(inf, 0.0)], z(inf, 0.0)),
        ("exp", vec![z(-inf, 1.0)], z(0.0, 0.0)),
        ("exp", vec![z(nan, 0.0)], z(nan, 0.0)),
        ("expm1", vec![z(tiny, -tiny)], z(tiny, -tiny)),
        ("expm1", vec![z(-inf, 0.0)], z(-1.0, 0.0)),
        ("log", vec![z(-0.0, 0.0)], z(-inf, PI)),
        ("log", vec![z(-1.0, -0.0)], z(0.0, -PI)),
        ("log", vec![z(nan, inf)], z(inf, nan)),
        ("log", vec![z(huge * 1.5, huge * 1.5)], z(huge.ln() + (1.5 * SQRT_2).ln(), FRAC_PI_4)),
        ("log1p", vec![z(tiny, -tiny)], z(tiny, -tiny)),
        ("log1p", vec![z(-1.0, 0.0)], z(-inf, 0.0)),
        ("log1p", vec![z(-1.0, huge)], z(huge.ln(), FRAC_PI_2)),
        ("sqrt", vec![z(-4.0, -0.0)], z(0.0, -2.0)),
        ("sqrt", vec![z(-inf, 1.0)], z(0.0, inf)),
        ("sqrt", vec![z(nan, inf)], z(inf, inf)),
        ("sqrt", vec![z(0.0, huge)], z((huge / 2.0).sqrt(), (huge / 2.0).sqrt())),
        ("rsqrt", vec![z(-4.0, 0.0)], z(0.0, -0.5)),
        ("rsqrt", vec![z(inf, 1.0)], z(0.0, 0.0)),
        ("sin", vec![z(0.0, tiny)], z(0.0, tiny)),
        ("sin", vec![z(0.0, inf)], z(0.0, inf)),
        ("cos", vec![z(0.0, huge)], z(inf, -0.0)),
        ("tan", vec![z(1.0, huge)], z(0.0, 1.0)),
        ("tanh", vec![z(-huge, 1.0)], z(-1.0, 0.0)),
        ("tanh", vec![z(tiny, 0.0)], z(tiny, 0.0)),
    ]
}

fn numbers(values: &[Value]) -> Vec<Complex64> {
    values.iter().map(|value| value.complex()).collect()
}

/// Away from zero, infinity and the branch cuts.
fn is_moderate(z: &Complex64) -> bool {
    [z.re, z.im].iter().all(|part| (0.1..10.0).contains(&part.abs()))
}

pub fn cases(part: Float) -> Vec<Case> {
    let (ty, real, flag) = (Type::Complex(part), Type::Float(part), Type::Int(1));
    let mut cases = Vec::new();
    for (name, arity, f) in ARITHMETIC {
        let case = Case::new(&format!("complex.{name}"), &vec![ty; arity], ty, move |x| {
            Some(Value::Complex(f(&numbers(x))))
        });
        cases.push(case.ulps(if name == "mul" { 2 } else { 0 }));
    }
    for (name, arity, f) in FUNCTIONS {
        let known: Vec<_> = limits(part).into_iter().filter(|limit| limit.0 == name).collect();
        let rows: Vec<_> =
            known.iter().map(|limit| limit.1.iter().copied().map(Value::Complex).collect()).collect();
        let reference = move |x: &[Value]| {
            let z = numbers(x);
            let limit = known.iter().find(|limit| format!("{:?}", limit.1) == format!("{z:?}"));
            limit.map(|limit| limit.2).or(z.iter().all(is_moderate).then(|| f(&z))).map(Value::Complex)
        };
        let case = Case::new(&format!("complex.{name}"), &vec![ty; arity], ty, reference);
        cases.push(case.also(rows).ulps(if part.bits() == 64 { 32 } else { 1 }));
    }
    type ToReal = fn(Complex64) -> f64;
    let to_real: [(&str, u64, ToReal); 4] =
        [("re", 0, |z| z.re), ("im", 0, |z| z.im), ("abs", 1, Complex64::norm), ("angle", 2, Complex64::arg)];
    let extremes =
        [part.least_normal() * part.epsilon(), 0.25 / part.least_normal()].map(|x| c64(3.0 * x, -4.0 * x));
    for (name, ulps, f) in to_real {
        let case = Case::new(&format!("complex.{name}"), &[ty], real, move |x| {
            Some(Value::Float(f(x[0].complex())))
        });
        let rows = extremes.into_iter().chain([c64(f64::NAN, f64::INFINITY)]);
        cases.push(case.also(rows.map(|z| vec![Value::Complex(z)])).ulps(ulps));
    }
    cases.push(Case::new("complex.eq", &[ty; 2], flag, |x| Some((x[0].complex() == x[1].complex()).into())));
    cases.push(Case::new("complex.neq", &[ty; 2], flag, |x| Some((x[0].complex() != x[1].complex()).into())));
    cases.push(Case::new("complex.create", &[real; 2], ty, |x| {
        Some(Value::Complex(c64(x[0].float(), x[1].float())))
    }));
    let power = |x: &[Value]| {
        let (base, exponent) = (x[0].complex(), x[1].int());
        (is_moderate(&base) && exponent.abs() < 5 || exponent == 0)
            .then(|| Value::Complex(base.powi(exponent as i32)))
    };
    cases.push(Case::new("complex.powi", &[ty, Type::Int(32)], ty, power).ulps(8));
    if part.bits() <= 32 {
        let (bits, half) = (Type::Int(2 * part.bits()), Type::Int(part.bits()));
        let split = move |x: &[Value]| {
            Some(ty.decode(&[0, part.bits()].map(|at| half.unsigned(x[0].int() >> at) as u64)))
        };
        let join = move |x: &[Value]| {
            let parts = x[0].complex().is_finite().then(|| ty.encode(x[0]))?;
            Some(Value::Int((parts[0] | parts[1] << part.bits()).into()))
        };
        cases.extend([
            Case::new("complex.bitcast", &[bits], ty, split),
            Case::new("complex.bitcast", &[ty], bits, join),
        ]);
    }
    cases
}
