//! What each reduction makes of a list of terms.

use super::{
    scalar::{self, Sum},
    value::{Value, part_of, round, ulp},
};
use rlinalg::{
    scalar::ElementType as Type,
    spec::Function::{self, *},
};

/// The position that a search of no terms gives.
const NOWHERE: i64 = -1;

pub fn identity(function: Function, ty: Type) -> Value {
    let lowest = || i64::MIN >> (64 - ty.bits());
    match function {
        MaxSigned | Logaddexp if ty.is_float() => Value::exact(f64::NEG_INFINITY),
        MinSigned if ty.is_float() => Value::exact(f64::INFINITY),
        MaxSigned => Value::Int(lowest()),
        MinSigned => Value::Int(!lowest()),
        MinUnsigned | BitwiseAnd => Value::Int(-1),
        Mul => Value::of(1.0, ty),
        _ => Value::of(0.0, ty),
    }
}

/// A sum of floats is kept in the type `kept_in`.
pub fn fold(function: Function, ty: Type, kept_in: Type, start: Value, terms: &[Value]) -> Value {
    match (function, ty) {
        (Add, Type::Complex(_)) => Value::from_parts([0, 1].map(|part| {
            let terms: Vec<_> = terms.iter().map(|term| term.parts()[part]).collect();
            fold(Add, part_of(ty), part_of(ty), start.parts()[part], &terms)
        })),
        (Add, Type::Float(_)) => {
            let mut sum = Sum::default();
            terms.iter().fold(start, |total, &term| sum.add(ty, kept_in, total, term))
        }
        (Logaddexp, _) => log_sum_exp(ty, &[&[start], terms].concat()).unwrap_or(Value::Unknown),
        _ => terms.iter().fold(start, |total, &term| {
            scalar::call(function, ty, total, term).expect("no reduction divides")
        }),
    }
}

/// Each term's value and its slack, unless one is unknown.
fn floats(terms: &[Value]) -> Option<Vec<(f64, f64)>> {
    let float =
        |term: &Value| if let Value::Float { plain, slack } = *term { Some((plain, slack)) } else { None };
    terms.iter().map(float).collect()
}

fn log_sum_exp(ty: Type, terms: &[Value]) -> Option<Value> {
    let terms = floats(terms)?;
    if terms.iter().any(|(plain, _)| plain.is_nan()) {
        return Some(Value::exact(f64::NAN));
    }
    let greatest = terms.iter().fold(f64::NEG_INFINITY, |greatest, term| greatest.max(term.0));
    if greatest.is_infinite() {
        return Some(Value::exact(greatest));
    }
    let plain = greatest + terms.iter().map(|(plain, _)| (plain - greatest).exp()).sum::<f64>().ln();
    // It moves no further than its terms do. Each of them may add a rounding, and `exp` and `log` a few more.
    let inherited = terms.iter().fold(0.0, |most: f64, term| most.max(term.1));
    let roundings = (terms.len() + 8) as f64 * ulp(plain.abs().max(greatest.abs()).max(1.0), ty);
    Some(Value::Float { plain: round(plain, ty), slack: inherited + roundings })
}

/// The position beside the first NaN, or else beside the first of the best terms.
pub fn search(function: Function, positions: &[i64], terms: &[Value]) -> Value {
    let winner = match terms {
        [] => return Value::Int(NOWHERE),
        [Value::Int(_), ..] => integer_winner(function, terms),
        _ => float_winner(function, terms),
    };
    winner.map_or(Value::Unknown, |winner| Value::Int(positions[winner]))
}

fn integer_winner(function: Function, terms: &[Value]) -> Option<usize> {
    let key = |term: &Value| {
        if let Value::Int(x) = *term { Some(if function == Argmin { x } else { !x }) } else { None }
    };
    let keys: Vec<i64> = terms.iter().map(key).collect::<Option<_>>()?;
    (0..keys.len()).min_by_key(|&term| keys[term])
}

/// `None` if rounding decides it.
fn float_winner(function: Function, terms: &[Value]) -> Option<usize> {
    let (terms, sign) = (floats(terms)?, if function == Argmin { 1.0 } else { -1.0 });
    if let Some(first) = terms.iter().position(|(plain, _)| plain.is_nan()) {
        return Some(first);
    }
    let key = |term: usize| sign * terms[term].0;
    let winner = (1..terms.len()).fold(0, |best, term| if key(term) < key(best) { term } else { best });
    let is_rival = |term: usize| {
        let slack = terms[term].1 + terms[winner].1;
        term != winner && slack > 0.0 && key(term) - key(winner) <= slack
    };
    (!(0..terms.len()).any(is_rival)).then_some(winner)
}
