//! Nodes with operators, so that an algorithm reads as its formula.

use crate::{
    nest::{Body, Math, NodeId, Opcode, predicate::LESS_SIGNED},
    scalar::ElementType,
};
use itertools::Itertools;
use std::{cell::RefCell, ops};

/// The highest degree of a polynomial that is evaluated as one chain.
const LONGEST_CHAIN: usize = 7;

/// A node of a body. Each operation on it adds one node.
#[derive(Clone, Copy)]
pub struct Value<'a, 'body> {
    body: &'a RefCell<&'body mut Body>,
    pub id: NodeId,
}

/// A value, or a constant that takes the type of the value that it meets.
pub trait IntoValue {
    fn beside(self, other: Value) -> NodeId;
}

impl IntoValue for Value<'_, '_> {
    fn beside(self, _: Value) -> NodeId {
        self.id
    }
}

impl IntoValue for f64 {
    fn beside(self, other: Value) -> NodeId {
        let ty = other.ty();
        other.body.borrow_mut().float(self, ty)
    }
}

impl IntoValue for i64 {
    fn beside(self, other: Value) -> NodeId {
        let ty = other.ty();
        other.body.borrow_mut().int(self, ty)
    }
}

impl<'a, 'body> Value<'a, 'body> {
    pub fn new(body: &'a RefCell<&'body mut Body>, id: NodeId) -> Self {
        Self { body, id }
    }

    pub fn ty(self) -> ElementType {
        self.body.borrow().ty(self.id)
    }

    pub fn applied(self) -> Option<(Opcode, Vec<Self>)> {
        let body = self.body.borrow();
        let (op, operands) = body.applied(self.id)?;
        Some((op, operands.iter().map(|&id| Self { id, ..self }).collect()))
    }

    pub fn as_constant(self) -> Option<f64> {
        self.body.borrow().constant(self.id)
    }

    /// A constant of the same type.
    pub fn constant(self, value: impl IntoValue) -> Self {
        Self { id: value.beside(self), ..self }
    }

    fn apply(self, op: Opcode, operands: &[NodeId]) -> Self {
        Self { id: self.body.borrow_mut().apply(op, operands), ..self }
    }

    pub fn math(self, function: Math) -> Self {
        self.apply(Opcode::Math(function), &[self.id])
    }

    pub fn with(self, op: Opcode, other: impl IntoValue) -> Self {
        self.apply(op, &[self.id, other.beside(self)])
    }

    pub fn cast(self, op: Opcode, ty: ElementType) -> Self {
        Self { id: self.body.borrow_mut().cast(op, self.id, ty), ..self }
    }

    pub fn bits(self) -> Self {
        self.cast(Opcode::Bitcast, ElementType::Int(self.ty().bits()))
    }

    /// The float that has these bits.
    pub fn float(self) -> Self {
        self.cast(Opcode::Bitcast, if self.ty().bits() == 32 { ElementType::F32 } else { ElementType::F64 })
    }

    /// `self * factor + term`, rounded once.
    pub fn mul_add(self, factor: impl IntoValue, term: impl IntoValue) -> Self {
        let factor = self.constant(factor);
        if factor.as_constant() == Some(1.0) {
            return self + term;
        }
        self.apply(Opcode::FMA, &[self.id, factor.id, term.beside(self)])
    }

    /// A product that is not negative, and may well underflow. Zen's multiplication then stalls, but not its
    /// multiply-add.
    pub fn tiny_product(self, factor: Self) -> Self {
        self.mul_add(factor, 0.0)
    }

    /// `self + self * square * series(square)`.
    pub fn odd_series(self, square: Self, series: &[f64]) -> Self {
        (self * square).mul_add(square.polynomial(series), self)
    }

    /// Horner's rule, with the constant term first. A long chain is split in two, which run side by side.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        if let [constant, rest @ ..] = coefficients
            && rest.len() > LONGEST_CHAIN
        {
            let half =
                |terms: &[f64]| (self * self).polynomial(&terms.iter().copied().step_by(2).collect_vec());
            return self.mul_add(self.mul_add(half(&rest[1..]), half(rest)), *constant);
        }
        let terms = coefficients.iter().rev().map(|&coefficient| self.constant(coefficient));
        terms.reduce(|sum, term| self.mul_add(sum, term)).expect("a polynomial has a term")
    }

    /// `other` where `condition` holds, and `self` elsewhere.
    pub fn unless(self, condition: Self, other: impl IntoValue) -> Self {
        self.apply(Opcode::Select, &[condition.id, other.beside(self), self.id])
    }

    /// The C library's `function` where `condition` holds, which must be rare, and `self` elsewhere.
    pub fn amended(self, condition: Self, function: Math, arguments: &[Self]) -> Self {
        let operands = arguments.iter().chain([&condition, &self]).map(|value| value.id);
        self.apply(Opcode::Amend(function), &operands.collect_vec())
    }

    pub fn is_sign_negative(self) -> Self {
        self.bits().with(LESS_SIGNED, 0)
    }

    /// `copysign`, for a value whose own sign bit is clear.
    pub fn signed_as(self, other: Self) -> Self {
        (self.bits() | other.bits() & other.constant(-0.0).bits()).float()
    }
}

impl ops::Neg for Value<'_, '_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Opcode::NegF, &[self.id])
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $on_floats:ident, $on_integers:ident) => {
        impl<T: IntoValue> ops::$name<T> for Value<'_, '_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.with(if self.ty().is_float() { Opcode::$on_floats } else { Opcode::$on_integers }, other)
            }
        }
    };
    ($name:ident, $method:ident, $op:ident) => {
        operator!($name, $method, $op, $op);
    };
}

operator!(Add, add, AddF, AddI);
operator!(Sub, sub, SubF, SubI);
operator!(Mul, mul, MulF);
operator!(Div, div, DivF);
operator!(BitAnd, bitand, AndI);
operator!(BitOr, bitor, OrI);
operator!(BitXor, bitxor, XOrI);
operator!(Shl, shl, ShLI);
operator!(Shr, shr, ShRUI);
