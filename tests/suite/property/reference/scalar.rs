//! The meaning of each scalar function.

use super::value::{Value, gaps, round, ulp, unsigned};
use rlinalg::{
    scalar::ElementType as Type,
    spec::Function::{self, *},
};
use std::cmp::Ordering;

/// An integer was divided by zero, or the least one by -1.
#[derive(Debug)]
pub struct DivisionFault;

/// The error allowed to a function that is not rounded correctly.
const APPROXIMATION_ULPS: f64 = 4.0;

unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
}

pub fn is_approximate(function: Function) -> bool {
    matches!(function, Exp | Log | Tanh | Erf | Powf | Rsqrt | Pow | Atan2 | Sigmoid | Erfc)
        || matches!(
            function,
            Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Log1p | Expm1 | Log2 | Exp2
        )
}

/// `ty` is the arguments' type. A function of one argument ignores `b`.
pub fn call(function: Function, ty: Type, a: Value, b: Value) -> Result<Value, DivisionFault> {
    Ok(match (function, a, b) {
        (Div | DivUnsigned | FloorDiv | Mod, _, Value::Int(0)) => return Err(DivisionFault),
        (Logaddexp, ..) => super::fold::fold(function, ty, ty, a, &[b]),
        (_, Value::Int(a), Value::Int(b)) => integer(function, ty, a, b)?,
        (_, Value::Float { plain: a, slack: da }, Value::Float { plain: b, slack: db }) => match function {
            Eq | Ne | Lt | Le | Gt | Ge if da + db > 0.0 && (a - b).abs() <= da + db => Value::Unknown,
            Eq | Ne | Lt | Le | Gt | Ge => compare(function, a.partial_cmp(&b)),
            _ => float(function, ty, (a, da), (b, db)),
        },
        _ => Value::Unknown,
    })
}

fn compare(function: Function, order: Option<Ordering>) -> Value {
    let holds = order.map_or(function == Ne, |order| match function {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Lt => order.is_lt(),
        Le => order.is_le(),
        Gt => order.is_gt(),
        _ => order.is_ge(),
    });
    Value::Int(-i64::from(holds))
}

fn integer(function: Function, ty: Type, a: i64, b: i64) -> Result<Value, DivisionFault> {
    let value = match function {
        Add if ty == Type::I1 => a | b,
        Add => a.wrapping_add(b),
        Mul => a.wrapping_mul(b),
        Sub => a.wrapping_sub(b),
        Neg => a.wrapping_neg(),
        Div | FloorDiv if b == -1 && a == i64::MIN >> (64 - ty.bits()) => return Err(DivisionFault),
        Div => a / b,
        DivUnsigned => (unsigned(a, ty) / unsigned(b, ty)) as i64,
        FloorDiv => floor_quotient(a, b),
        Mod => a.wrapping_sub(floor_quotient(a, b).wrapping_mul(b)),
        Pow => a.wrapping_pow(b as u32),
        Abs => a.wrapping_abs(),
        Sign => a.signum(),
        Popcount => unsigned(a, ty).count_ones().into(),
        Invert => !a,
        BitwiseAnd => a & b,
        BitwiseOr => a | b,
        BitwiseXor => a ^ b,
        // As in NumPy, any other count shifts all bits out.
        LeftShift if (0..64).contains(&b) => a << b,
        LeftShift => 0,
        RightShift => a >> (b as u64).min(63),
        MaxSigned => a.max(b),
        MinSigned => a.min(b),
        MaxUnsigned => unsigned(a, ty).max(unsigned(b, ty)) as i64,
        MinUnsigned => unsigned(a, ty).min(unsigned(b, ty)) as i64,
        _ if ty == Type::I1 => return Ok(compare(function, Some(b.cmp(&a)))),
        _ => return Ok(compare(function, Some(a.cmp(&b)))),
    };
    Ok(Value::wrapped(value, ty))
}

fn floor_quotient(a: i64, b: i64) -> i64 {
    (i128::from(a) * i128::from(b.signum())).div_euclid(i128::from(b).abs()) as i64
}

fn real(function: Function, a: f64, b: f64) -> f64 {
    match function {
        Add => a + b,
        Mul => a * b,
        Sub => a - b,
        Div => a / b,
        MaxSigned | MinSigned if a.is_nan() || b.is_nan() => f64::NAN,
        MaxSigned => std::cmp::max_by(a, b, f64::total_cmp),
        MinSigned => std::cmp::min_by(a, b, f64::total_cmp),
        Powf => a.powf(b),
        Exp => a.exp(),
        Log => a.ln(),
        Abs => a.abs(),
        Ceil => a.ceil(),
        Floor => a.floor(),
        Round => a.round(),
        Neg | Negf => -a,
        Reciprocal => a.recip(),
        Sqrt => a.sqrt(),
        Rsqrt => a.sqrt().recip(),
        Square => a * a,
        Tanh => a.tanh(),
        Erf => erf(a),
        Erfc => erfc(a),
        Pow => a.powi(b as i32),
        Sin => a.sin(),
        Cos => a.cos(),
        Tan => a.tan(),
        Asin => a.asin(),
        Acos => a.acos(),
        Atan => a.atan(),
        Atan2 => a.atan2(b),
        Sinh => a.sinh(),
        Cosh => a.cosh(),
        Log1p => a.ln_1p(),
        Expm1 => a.exp_m1(),
        Log2 => a.log2(),
        Exp2 => a.exp2(),
        Sigmoid => 1.0 / (1.0 + (-a).exp()),
        Sign if a == 0.0 => 0.0,
        Sign => a.signum(),
        Trunc => a.trunc(),
        CastSigned | CastUnsigned => a,
        _ => unreachable!("{function} takes no float"),
    }
}

/// Each argument is a value and its slack. Every function is monotonic away from 0, so the corners of
/// that box bound the result.
fn float(function: Function, ty: Type, (a, da): (f64, f64), (b, db): (f64, f64)) -> Value {
    let unrounded = real(function, a, b);
    let plain = round(unrounded, ty);
    let is_open = match function {
        // The sign of a zero is not promised.
        Div => b.abs() <= db,
        Reciprocal | Rsqrt => a.abs() <= da,
        // A negative base has a power only where the exponent is whole, which its corners need not be.
        Powf => a.abs() <= da || a < 0.0 && db > 0.0,
        Atan2 => a.abs() <= da && b <= db,
        // The corners say nothing of a wave's crest or a pole between them.
        Sin | Cos => da > 0.1,
        Tan => a.cos().abs() <= 2.0 * da,
        // A fused or wider operation may not overflow.
        Add | Sub | Mul | Square => plain.is_infinite() && a.is_finite() && b.is_finite(),
        _ => false,
    };
    if is_open {
        return Value::Unknown;
    }
    let mut slack: f64 = 0.0;
    if da + db > 0.0 {
        for (x, y) in [(a - da, b - db), (a - da, b + db), (a + da, b - db), (a + da, b + db)] {
            let corner = real(function, x, y);
            if plain.is_finite() && round(corner, ty).is_finite() {
                slack = slack.max((corner - unrounded).abs());
            } else if !Value::exact(plain).is_identical(Value::exact(round(corner, ty))) {
                return Value::Unknown;
            }
        }
    }
    // An f64 that needs more digits than an f32 has is taken to be rounded.
    let is_rounded = plain != unrounded || plain != f64::from(plain as f32);
    let ulps = match function {
        _ if !plain.is_finite() => return Value::exact(plain),
        Ceil | Floor | Round | Trunc | Sign => 0.0,
        Pow if !is_rounded && slack == 0.0 => 0.0,
        _ if is_approximate(function) => APPROXIMATION_ULPS,
        Add | Sub | Mul | Square | Div | Reciprocal if is_rounded => 1.0,
        _ if slack > 0.0 => 1.0,
        _ => return Value::exact(plain),
    };
    Value::Float { plain, slack: slack + ulps * ulp(plain.abs() + slack, ty) }
}

pub fn cast(function: Function, from: Type, to: Type, value: Value) -> Value {
    match value {
        Value::Int(value) => {
            let whole =
                if function == CastUnsigned { i128::from(unsigned(value, from)) } else { value.into() };
            match to {
                Type::F64 => Value::exact(whole as f64),
                Type::Float(_) => Value::of((whole as f32).into(), to),
                _ => Value::wrapped(whole as i64, to),
            }
        }
        Value::Float { plain, slack } if to.is_float() => float(function, to, (plain, slack), (0.0, 0.0)),
        Value::Float { plain, slack } => {
            let (whole, limit) = ((plain - slack).trunc(), 2f64.powi(to.bits() as i32 - 1));
            let is_defined = whole == (plain + slack).trunc() && (-limit..limit).contains(&whole);
            if is_defined { Value::of(whole, to) } else { Value::Unknown }
        }
        Value::Complex { .. } | Value::Unknown => Value::Unknown,
    }
}

/// A float sum, which may be taken in any order.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    /// Before it is rounded to the output's type.
    running: f64,
    count: f64,
    magnitude: f64,
    /// Of the terms.
    slack: f64,
    has_fraction: bool,
}

impl Sum {
    /// `total` is the output, of type `ty`. The running value has the type `kept_in`.
    pub fn add(&mut self, ty: Type, kept_in: Type, total: Value, term: Value) -> Value {
        let (Value::Float { plain: a, slack: da }, Value::Float { plain: b, slack: db }) = (total, term)
        else {
            return Value::Unknown;
        };
        if self.count == 0.0 {
            self.running = a;
            self.note(a, da);
        }
        self.note(b, db);
        self.running = round(self.running + b, kept_in);
        let (plain, (epsilon, _)) = (round(self.running, ty), gaps(kept_in));
        let is_exact = !self.has_fraction && self.magnitude * epsilon <= 2.0;
        let mut slack = if is_exact { 0.0 } else { self.slack + self.count * epsilon * self.magnitude };
        if !is_exact && kept_in != ty {
            slack += ulp(plain.abs() + slack, ty);
        }
        if !is_exact && round(self.magnitude + slack, ty).is_infinite() {
            return Value::Unknown;
        }
        Value::Float { plain, slack: if plain.is_finite() { slack } else { 0.0 } }
    }

    fn note(&mut self, term: f64, slack: f64) {
        self.count += 1.0;
        if term.is_finite() {
            self.magnitude += term.abs() + slack;
            self.slack += slack;
            self.has_fraction |= slack > 0.0 || term != term as i64 as f64;
        }
    }
}
