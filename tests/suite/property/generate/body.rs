//! Draws the scalar body of an op.

use crate::property::{
    choices::Choices,
    model::{Expr, ExprKind, Operand, Role},
};
use rlinalg::{
    scalar::ElementType,
    spec::Function::{self, *},
};

pub fn call(function: Function, arguments: impl Into<Vec<Expr>>) -> Expr {
    let arguments: Vec<Expr> = arguments.into();
    let is_comparison = matches!(function, Eq | Ne | Lt | Le | Gt | Ge);
    let ty = if is_comparison { ElementType::I1 } else { arguments[arguments.len() - 1].ty };
    Expr { ty, kind: ExprKind::Call(function, arguments) }
}

pub fn cast(function: Function, ty: ElementType, value: Expr) -> Expr {
    if value.ty == ty { value } else { Expr { ty, kind: ExprKind::Call(function, vec![value]) } }
}

pub fn counter(counter: usize, ty: ElementType) -> Expr {
    cast(CastSigned, ty, Expr { ty: ElementType::Index, kind: ExprKind::Counter(counter) })
}

pub fn read(operand: usize, access: usize, ty: ElementType) -> Expr {
    Expr { ty, kind: ExprKind::Read { operand, access } }
}

/// `sums` is the weight of addition, beside about 30 for all the others.
pub fn fold(c: &mut Choices, ty: ElementType, sums: u32) -> Function {
    let (integer, unsigned) = (u32::from(!ty.is_float()), u32::from(!ty.is_float() && ty != ElementType::I1));
    let others = [(14, MaxSigned), (12, MinSigned), (1 + 4 * integer, Mul), (3 * unsigned, MaxUnsigned)];
    c.weighted(&[&[(sums, Add), (3 * unsigned, MinUnsigned)], &others[..]].concat())
}

/// The value that `fold` leaves any other unchanged by, as near as an `f64` comes.
pub fn identity(fold: Function, ty: ElementType) -> f64 {
    let largest = if ty.is_float() { f64::INFINITY } else { 2f64.powi(ty.bits().min(53) as i32 - 1) - 1.0 };
    match fold {
        Mul => 1.0,
        MaxSigned => -largest - 1.0,
        MinSigned => largest,
        MinUnsigned => -1.0,
        _ => 0.0,
    }
}

/// A value of type `ty` that reads every access of `inputs`. A plain one only adds, subtracts and multiplies.
pub fn term(c: &mut Choices, inputs: &[Operand], loops: usize, ty: ElementType, is_plain: bool) -> Expr {
    // Some bodies work in their first input's type, and convert only the result.
    let working = if c.percent(12) { inputs[0].ty } else { ty };
    let mut values = Vec::new();
    for (position, input) in inputs.iter().enumerate().filter(|(_, input)| input.role != Role::Shape) {
        for access in 0..input.accesses.len() {
            values.push(converted(c, working, read(position, access, input.ty)));
        }
    }
    if loops > 0 && !is_plain && c.percent(20) {
        values.push(counter(c.below(loops), working));
    }
    loop {
        let at = c.below(values.len());
        if !is_plain && c.percent(55) {
            values[at] = unary(c, values[at].clone());
        }
        if values.len() == 1 {
            return converted(c, ty, values.remove(0));
        }
        let at = at.min(values.len() - 2);
        let (left, right) = (values.remove(at), values.remove(at));
        let combined = if is_plain {
            call(
                c.weighted(&[(45, Mul), (35, Add), (20 * u32::from(working != ElementType::I1), Sub)]),
                [left, right],
            )
        } else {
            binary(c, left, right)
        };
        values.insert(at, combined);
    }
}

fn converted(c: &mut Choices, ty: ElementType, value: Expr) -> Expr {
    // A negative float has no unsigned value.
    let may_be_unsigned = value.ty != ty && !value.ty.is_float();
    cast(if may_be_unsigned && c.percent(25) { CastUnsigned } else { CastSigned }, ty, value)
}

fn constant(c: &mut Choices, ty: ElementType) -> Expr {
    let value = if ty.is_float() {
        c.pick(&[0.0, 1.0, 2.0, -3.0, 0.5, -0.125])
    } else {
        c.pick(&[0.0, 1.0, 2.0, -3.0, 7.0])
    };
    Expr { ty, kind: ExprKind::Const(value) }
}

fn unary(c: &mut Choices, value: Expr) -> Expr {
    let ty = value.ty;
    if c.percent(30) || ty == ElementType::I1 {
        let constant = constant(c, ty);
        return binary(c, value, constant);
    }
    if !ty.is_float() {
        let divisor = Expr { ty, kind: ExprKind::Const(c.pick(&[2.0, 3.0, -5.0])) };
        return match c.pick(&[Neg, Mul, Div, DivUnsigned]) {
            Neg => call(Neg, [value]),
            Mul => call(Mul, [value.clone(), value]),
            division => call(division, [value, divisor]),
        };
    }
    let function = c.pick(&[
        Abs, Abs, Square, Negf, Neg, Exp, Exp, Tanh, Erf, Log, Sqrt, Rsqrt, Reciprocal, Floor, Ceil, Round,
    ]);
    let wants_positive = matches!(function, Log | Sqrt | Rsqrt) && c.percent(80);
    call(function, [if wants_positive { call(Abs, [value]) } else { value }])
}

fn binary(c: &mut Choices, left: Expr, right: Expr) -> Expr {
    let (number, float) = (u32::from(left.ty != ElementType::I1), u32::from(left.ty.is_float()));
    let integer = number - float;
    let function = c.weighted(&[
        (20, Mul),
        (20, Add),
        (20 * number, Sub),
        (8, MaxSigned),
        (8, MinSigned),
        (6 * float, Div),
        (float, Powf),
        (3 * integer, MaxUnsigned),
        (3 * integer, MinUnsigned),
        (10, Select),
    ]);
    if function != Select {
        return call(function, [left, right]);
    }
    let condition = call(c.pick(&[Gt, Lt, Ge, Le, Eq, Ne]), [left.clone(), right.clone()]);
    let otherwise = if c.percent(50) { constant(c, left.ty) } else { right };
    call(Select, [condition, left, otherwise])
}
