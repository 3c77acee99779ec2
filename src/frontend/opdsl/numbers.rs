//! Arithmetic on the numbers that are known when the op is read.

use super::evaluator::Evaluator;
use crate::{
    diagnostic::{Diagnostic, Result, Span},
    spec::Literal,
};
use num_complex::Complex64;
use ruff_python_ast::Operator;

impl Evaluator<'_> {
    /// Python's arithmetic, within 64 bits.
    pub fn arithmetic(&self, op: Operator, lhs: Literal, rhs: Literal, at: Span) -> Result<Literal> {
        if [lhs, rhs].iter().any(|side| matches!(side, Literal::Complex(..))) {
            return self.complex_arithmetic(op, complex(lhs), complex(rhs), at);
        }
        let (x, y) = (lhs.to_f64(), rhs.to_f64());
        let is_division = matches!(op, Operator::Div | Operator::FloorDiv | Operator::Mod);
        if (is_division && y == 0.0) || (op == Operator::Pow && x == 0.0 && y < 0.0) {
            return Err(self.division_by_zero(at).into());
        }
        let (Literal::Int(a), Literal::Int(b)) = (lhs, rhs) else {
            return self.float_arithmetic(op, x, y, at);
        };
        let (a, b) = (i128::from(a), i128::from(b));
        let floor_quotient = || (a * b.signum()).div_euclid(b.abs());
        let whole = match op {
            Operator::Add => Some(a + b),
            Operator::Sub => Some(a - b),
            Operator::Mult => Some(a * b),
            Operator::FloorDiv => Some(floor_quotient()),
            Operator::Mod => Some(a - b * floor_quotient()),
            Operator::Pow if b >= 0 => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
            Operator::LShift if b >= 0 => Some(a << b.min(64)),
            Operator::RShift if b >= 0 => Some(a >> b.min(64)),
            Operator::BitAnd => Some(a & b),
            Operator::BitOr => Some(a | b),
            Operator::BitXor => Some(a ^ b),
            _ => return self.float_arithmetic(op, x, y, at),
        };
        Ok(Literal::Int(whole.and_then(|whole| whole.try_into().ok()).ok_or_else(|| self.overflow(at))?))
    }

    fn float_arithmetic(&self, op: Operator, x: f64, y: f64, at: Span) -> Result<Literal> {
        Ok(Literal::Float(match op {
            Operator::Add => x + y,
            Operator::Sub => x - y,
            Operator::Mult => x * y,
            Operator::Div => x / y,
            Operator::Mod => float_remainder(x, y),
            Operator::FloorDiv => ((x - float_remainder(x, y)) / y).round(),
            // Otherwise Python's result is complex.
            Operator::Pow if x >= 0.0 || y.fract() == 0.0 => x.powf(y),
            _ => return Err(self.unsupported(at, "arithmetic").into()),
        }))
    }

    fn complex_arithmetic(&self, op: Operator, x: Complex64, y: Complex64, at: Span) -> Result<Literal> {
        let Complex64 { re, im } = match op {
            Operator::Add => x + y,
            Operator::Sub => x - y,
            Operator::Mult => x * y,
            Operator::Div if y == Complex64::ZERO => return Err(self.division_by_zero(at).into()),
            Operator::Div => x / y,
            // As in Python, a small whole power is exact.
            Operator::Pow if y.im == 0.0 && y.re.fract() == 0.0 && y.re.abs() <= 100.0 => x.powi(y.re as i32),
            Operator::Pow => x.powc(y),
            _ => return Err(self.error(at, format!("'{op}' does not apply to complex numbers")).into()),
        };
        Ok(Literal::Complex(re, im))
    }

    fn division_by_zero(&self, at: Span) -> Diagnostic {
        self.error(at, "this divides by zero").hint("a divisor must not be zero")
    }
}

pub fn complex(number: Literal) -> Complex64 {
    if let Literal::Complex(re, im) = number { Complex64::new(re, im) } else { number.to_f64().into() }
}

fn float_remainder(x: f64, y: f64) -> f64 {
    let remainder = x % y;
    (if remainder != 0.0 && (remainder < 0.0) != (y < 0.0) { remainder + y } else { remainder }).copysign(y)
}
