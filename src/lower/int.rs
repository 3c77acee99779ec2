//! Arithmetic on sizes that cannot overflow, and that emits no op for what is already known.

use crate::{
    affine::BinaryOp,
    mlir::{
        builder::{Builder, Op, Predicate, Value},
        inspect::{self, DYNAMIC},
    },
    scalar::ElementType,
};
use melior::ir::{Attribute, Type, TypeLike, ValueLike, attribute::DenseI64ArrayAttribute};

#[derive(Clone, Copy, PartialEq)]
pub enum Int<'c> {
    Const(i128),
    /// Of type `index` or `i128`.
    Dynamic(Value<'c>),
}

#[derive(Clone, Copy)]
pub enum Flag<'c> {
    Known(bool),
    Dynamic(Value<'c>),
}

impl<'c> Int<'c> {
    pub const ZERO: Self = Self::Const(0);

    /// `value` is an `index`.
    pub fn of(value: Value<'c>) -> Self {
        inspect::integer_constant(value).map_or(Self::Dynamic(value), Self::from)
    }

    pub fn known(self) -> Option<i64> {
        match self {
            Self::Const(value) => value.try_into().ok(),
            Self::Dynamic(_) => None,
        }
    }

    pub fn index(self, b: &Builder<'c>) -> Value<'c> {
        let index = Type::index(b.context);
        match self {
            Self::Const(value) => b.int(value.clamp(i64::MIN.into(), i64::MAX.into()) as i64, index),
            Self::Dynamic(value) if value.r#type().is_index() => value,
            Self::Dynamic(value) => b.op("arith.index_cast", &[value]).value(index),
        }
    }

    fn wide(self, b: &Builder<'c>) -> Value<'c> {
        let wide = b.element_type(ElementType::Int(128));
        match self {
            _ if self.is_narrow() => b.op("arith.index_cast", &[self.index(b)]).value(wide),
            Self::Const(value) => {
                // The C API makes integer attributes from 64 bits only.
                let value = b.parse_attribute(&format!("{value} : i128"));
                b.op("arith.constant", &[]).attribute("value", value).value(wide)
            }
            Self::Dynamic(value) => value,
        }
    }

    fn is_narrow(self) -> bool {
        matches!(self, Self::Dynamic(value) if value.r#type().is_index()) || self.known().is_some()
    }

    /// A divisor is a positive constant.
    pub fn apply(self, b: &Builder<'c>, op: BinaryOp, other: Self) -> Self {
        let emit = |name, left: Self| {
            let operands = [left.wide(b), other.wide(b)];
            Self::Dynamic(b.op(name, &operands).value(operands[0].r#type()))
        };
        match (op, self, other) {
            (BinaryOp::Add, Self::Const(x), Self::Const(y)) => Self::Const(x.saturating_add(y)),
            (BinaryOp::Mul, Self::Const(x), Self::Const(y)) => Self::Const(x.saturating_mul(y)),
            (BinaryOp::Add, Self::Const(0), kept) | (BinaryOp::Add, kept, Self::Const(0)) => kept,
            (BinaryOp::Mul, Self::Const(1), kept) | (BinaryOp::Mul, kept, Self::Const(1)) => kept,
            (BinaryOp::Add, ..) => emit("arith.addi", self),
            (BinaryOp::Mul, ..) => emit("arith.muli", self),
            (BinaryOp::FloorDiv, ..) => emit("arith.floordivsi", self),
            (BinaryOp::CeilDiv, ..) => emit("arith.ceildivsi", self),
            (BinaryOp::Mod, ..) => self.minus(b, self.apply(b, BinaryOp::FloorDiv, other).times(b, other)),
        }
    }

    pub fn plus(self, b: &Builder<'c>, other: Self) -> Self {
        self.apply(b, BinaryOp::Add, other)
    }

    pub fn minus(self, b: &Builder<'c>, other: Self) -> Self {
        self.plus(b, other.times(b, Self::Const(-1)))
    }

    pub fn times(self, b: &Builder<'c>, other: Self) -> Self {
        self.apply(b, BinaryOp::Mul, other)
    }

    pub fn product(b: &Builder<'c>, factors: &[Self]) -> Self {
        factors.iter().fold(Self::Const(1), |product, &factor| product.times(b, factor))
    }

    pub fn clamp(self, b: &Builder<'c>, least: Self, greatest: Self) -> Self {
        let raised = self.at_most(b, least).select(b, least, self);
        raised.at_most(b, greatest).select(b, raised, greatest)
    }

    /// The same number, as a constant or an `index`.
    pub fn narrow(self, b: &Builder<'c>) -> Self {
        if self.is_narrow() { self } else { Self::of(self.index(b)) }
    }

    pub fn at_most(self, b: &Builder<'c>, other: Self) -> Flag<'c> {
        self.compare(b, Predicate::AtMost, other)
    }

    pub fn equals(self, b: &Builder<'c>, other: Self) -> Flag<'c> {
        self.compare(b, Predicate::Equal, other)
    }

    /// Whether `0 <= self < size`.
    pub fn is_index_of(self, b: &Builder<'c>, size: Self) -> Flag<'c> {
        self.compare(b, Predicate::UnsignedBelow, size)
    }

    fn compare(self, b: &Builder<'c>, predicate: Predicate, other: Self) -> Flag<'c> {
        let [left, right] = match (self, other) {
            (Self::Const(x), Self::Const(y)) => return Flag::Known(predicate.holds(x, y)),
            _ if self == other => return Flag::Known(predicate.holds(0, 0)),
            _ if self.is_narrow() && other.is_narrow() => [self.index(b), other.index(b)],
            _ => [self.wide(b), other.wide(b)],
        };
        Flag::Dynamic(b.compare(predicate, left, right))
    }
}

impl From<i64> for Int<'_> {
    fn from(value: i64) -> Self {
        Self::Const(value.into())
    }
}

impl<'c> Flag<'c> {
    pub fn value(self, b: &Builder<'c>) -> Value<'c> {
        match self {
            Self::Known(value) => b.int(value.into(), b.element_type(ElementType::I1)),
            Self::Dynamic(value) => value,
        }
    }

    pub fn not(self, b: &Builder<'c>) -> Self {
        match self {
            Self::Known(value) => Self::Known(!value),
            Self::Dynamic(value) => {
                Self::Dynamic(b.op("arith.xori", &[value, b.int(1, value.r#type())]).value(value.r#type()))
            }
        }
    }

    pub fn and(self, b: &Builder<'c>, other: Self) -> Self {
        self.combine(b, "arith.andi", false, other)
    }

    pub fn or(self, b: &Builder<'c>, other: Self) -> Self {
        self.combine(b, "arith.ori", true, other)
    }

    fn combine(self, b: &Builder<'c>, name: &str, decisive: bool, other: Self) -> Self {
        match (self, other) {
            (Self::Known(value), rest) | (rest, Self::Known(value)) => {
                if value == decisive {
                    Self::Known(value)
                } else {
                    rest
                }
            }
            (Self::Dynamic(x), Self::Dynamic(y)) => Self::Dynamic(b.op(name, &[x, y]).value(x.r#type())),
        }
    }

    pub fn select(self, b: &Builder<'c>, then: Int<'c>, otherwise: Int<'c>) -> Int<'c> {
        match self {
            Self::Known(value) => {
                if value {
                    then
                } else {
                    otherwise
                }
            }
            Self::Dynamic(flag) => {
                let is_narrow = then.is_narrow() && otherwise.is_narrow();
                let [then, otherwise] =
                    [then, otherwise].map(|it| if is_narrow { it.index(b) } else { it.wide(b) });
                Int::Dynamic(b.op("arith.select", &[flag, then, otherwise]).value(then.r#type()))
            }
        }
    }
}

/// Reads a list that MLIR splits into an attribute and operands.
pub fn read_list<'c>(op: Op<'c>, name: &str, operands: &mut impl Iterator<Item = Value<'c>>) -> Vec<Int<'c>> {
    fill(inspect::i64_array(op, name).into_iter().map(|value| (value != DYNAMIC).then_some(value)), operands)
}

/// Takes one of `operands` for each size that is not known.
pub fn fill<'c>(
    sizes: impl IntoIterator<Item = Option<i64>>,
    operands: &mut impl Iterator<Item = Value<'c>>,
) -> Vec<Int<'c>> {
    let mut next = || Int::of(operands.next().expect("each dynamic entry has an operand"));
    sizes.into_iter().map(|size| size.map_or_else(&mut next, Int::from)).collect()
}

/// The inverse of [`read_list`].
pub fn split_list<'c>(b: &Builder<'c>, list: &[Int<'c>]) -> (Attribute<'c>, Vec<Value<'c>>) {
    let known: Vec<_> = list.iter().map(|entry| entry.known().unwrap_or(DYNAMIC)).collect();
    let operands = list.iter().filter(|entry| entry.known().is_none()).map(|entry| entry.index(b));
    (DenseI64ArrayAttribute::new(b.context, &known).into(), operands.collect())
}
