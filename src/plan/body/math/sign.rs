//! The sign that an expression has for any input.

use super::value::Value;
use crate::nest::{Math, Opcode};
use std::ops::{Mul, Neg};

/// A zero of either sign, and NaN, count as having both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sign {
    Positive,
    Negative,
}

/// How many ops deep to look. Without a limit, shared operands would take exponential time.
const DEPTH: u32 = 5;

impl Sign {
    pub fn of(value: Value) -> Option<Self> {
        sign(value, DEPTH)
    }
}

impl Neg for Sign {
    type Output = Self;

    fn neg(self) -> Self {
        self * Self::Negative
    }
}

impl Mul for Sign {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        if self == other { Self::Positive } else { Self::Negative }
    }
}

fn sign(value: Value, depth: u32) -> Option<Sign> {
    if let Some(constant) = value.as_constant() {
        return Some(if constant.is_sign_negative() { Sign::Negative } else { Sign::Positive });
    }
    let (op, operands) = value.applied()?;
    let depth = depth.checked_sub(1)?;
    let of = |place: usize| sign(operands[place], depth);
    let plus = |first: Sign, term: Value| {
        (term.as_constant() == Some(0.0) || sign(term, depth)? == first).then_some(first)
    };
    match op {
        Opcode::Math(Math::AbsF | Math::Sqrt) => Some(Sign::Positive),
        Opcode::NotPositive => Some(Sign::Negative),
        Opcode::ExtF | Opcode::TruncF => of(0),
        Opcode::NegF => Some(-of(0)?),
        Opcode::MulF => product(operands[0], operands[1], depth),
        // Any other divisor may be the zero of the other sign.
        Opcode::DivF if operands[1].as_constant().is_some() => Some(of(0)? * of(1)?),
        Opcode::AddF => plus(of(0)?, operands[1]),
        Opcode::SubF => plus(-of(1)?, operands[0]),
        Opcode::FMA => plus(product(operands[0], operands[1], depth)?, operands[2]),
        _ => None,
    }
}

fn product(lhs: Value, rhs: Value, depth: u32) -> Option<Sign> {
    let ((left, left_base), (right, right_base)) = (as_multiple(lhs), as_multiple(rhs));
    Some(if left_base.id == right_base.id { left * right } else { sign(lhs, depth)? * sign(rhs, depth)? })
}

/// Splits off the sign of a constant factor, so that `(-0.5 * d) * d` shows as a square.
fn as_multiple<'a, 'body>(value: Value<'a, 'body>) -> (Sign, Value<'a, 'body>) {
    let split = value.applied().and_then(|(op, operands)| match op {
        Opcode::NegF => Some((Sign::Negative, operands[0])),
        Opcode::MulF => (0..2).find_map(|place| Some((sign(operands[place], 0)?, operands[1 - place]))),
        _ => None,
    });
    split.unwrap_or((Sign::Positive, value))
}
