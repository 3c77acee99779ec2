//! Arithmetic on a scalar, or on each lane of a vector of any rank, written as expressions.

use super::int::Flag;
use crate::{
    mlir::{
        builder::{Builder, FloatPredicate, Op, Predicate, Value, results},
        inspect, ir, types,
    },
    scalar::ElementType,
};
use melior::{
    Context,
    ir::{
        Attribute, Type, TypeLike, ValueLike,
        attribute::{DenseElementsAttribute, FloatAttribute, IntegerAttribute},
        r#type::IntegerType,
    },
};
use std::ops;

/// A value, and the place where ops on it go. Integers are signed unless a method says otherwise.
#[derive(Clone, Copy)]
pub struct Number<'c> {
    pub b: Builder<'c>,
    pub value: Value<'c>,
}

/// The second operand of an op: a number, or a literal that takes the type of the first.
pub trait SecondNumber<'c>: Copy {
    fn like(self, first: Number<'c>) -> Number<'c>;
}

impl<'c> SecondNumber<'c> for Number<'c> {
    fn like(self, _: Number<'c>) -> Number<'c> {
        self
    }
}

impl<'c> SecondNumber<'c> for i128 {
    fn like(self, first: Number<'c>) -> Number<'c> {
        // The C API makes integer attributes from 64 bits only.
        first.constant(if first.bits() > 64 {
            first.b.parse_attribute(&format!("{self} : {}", first.element()))
        } else {
            IntegerAttribute::new(first.element(), self as i64).into()
        })
    }
}

impl<'c> SecondNumber<'c> for f64 {
    fn like(self, first: Number<'c>) -> Number<'c> {
        first.constant(FloatAttribute::new(first.b.context, first.element(), self).into())
    }
}

/// The operands of `op`, for ops that go before it.
pub fn operands<'c>(context: &'c Context, op: Op<'c>) -> Vec<Number<'c>> {
    let b = Builder::before(context, op);
    ir::operands(op).into_iter().map(|value| Number { b, value }).collect()
}

/// The width of an integer, an `index` or a float.
pub fn bits(element: Type) -> u32 {
    match IntegerType::try_from(element) {
        Ok(integer) => integer.width(),
        Err(_) if element.is_float() => element.float_width(),
        Err(_) => ElementType::Index.bits(),
    }
}

/// The sizes of a vector; none for a scalar.
pub fn shape(ty: Type) -> Vec<u64> {
    types::shape(ty).into_iter().flatten().flatten().map(|size| size as u64).collect()
}

/// A scalar or a vector like `ty`, of other elements.
pub fn shaped<'c>(ty: Type<'c>, element: Type<'c>) -> Type<'c> {
    if ty.is_vector() { Type::vector(&shape(ty), element) } else { element }
}

impl<'c> Number<'c> {
    pub fn with(self, value: Value<'c>) -> Self {
        Self { value, ..self }
    }

    pub fn ty(self) -> Type<'c> {
        self.value.r#type()
    }

    pub fn element(self) -> Type<'c> {
        types::lane(self.ty())
    }

    pub fn bits(self) -> u32 {
        bits(self.element())
    }

    pub fn is_float(self) -> bool {
        self.element().is_float()
    }

    /// The value of an integer constant that is the same in all lanes.
    pub fn known(self) -> Option<i64> {
        inspect::integer_constant(self.value)
    }

    /// A constant of this number's type.
    pub fn literal(self, value: impl SecondNumber<'c>) -> Self {
        value.like(self)
    }

    fn constant(self, element: Attribute<'c>) -> Self {
        let ty = self.ty();
        let value = if ty.is_vector() { DenseElementsAttribute::splat(ty, element).into() } else { element };
        self.with(self.b.op("arith.constant", &[]).attribute("value", value).value(ty))
    }

    /// An op whose result has this number's type.
    pub fn unary(self, name: &str) -> Self {
        self.with(self.b.op(name, &[self.value]).value(self.ty()))
    }

    pub fn binary(self, name: &str, other: impl SecondNumber<'c>) -> Self {
        self.with(self.b.op(name, &[self.value, other.like(self).value]).value(self.ty()))
    }

    /// Converts each lane with the op `name`, unless it has the type already.
    pub fn cast(self, name: &str, element: Type<'c>) -> Self {
        if self.element() == element {
            return self;
        }
        self.with(self.b.op(name, &[self.value]).value(shaped(self.ty(), element)))
    }

    /// Cuts an integer to the integer type `element`, or extends its sign.
    pub fn resize(self, element: Type<'c>) -> Self {
        self.resize_with("arith.extsi", "arith.index_cast", element)
    }

    pub fn resize_unsigned(self, element: Type<'c>) -> Self {
        self.resize_with("arith.extui", "arith.index_castui", element)
    }

    fn resize_with(self, extension: &str, of_index: &str, element: Type<'c>) -> Self {
        if element.is_index() || self.element().is_index() {
            return self.cast(of_index, element);
        }
        self.cast(if bits(element) < self.bits() { "arith.trunci" } else { extension }, element)
    }

    /// Converts a float to a wider or a narrower one.
    pub fn to_float(self, element: Type<'c>) -> Self {
        self.cast(if bits(element) < self.bits() { "arith.truncf" } else { "arith.extf" }, element)
    }

    /// A float, in at least the precision of `least`.
    pub fn widened(self, least: ElementType) -> Self {
        if self.bits() < least.bits() { self.to_float(self.b.element_type(least)) } else { self }
    }

    pub fn integer_type(self, bits: u32) -> Type<'c> {
        self.b.element_type(ElementType::Int(bits))
    }

    /// The integer that has the same bits.
    pub fn to_bits(self) -> Self {
        self.cast("arith.bitcast", self.integer_type(self.bits()))
    }

    fn compare(
        self,
        of_integers: Predicate,
        of_floats: FloatPredicate,
        other: impl SecondNumber<'c>,
    ) -> Self {
        let (name, predicate) = if self.is_float() {
            ("arith.cmpf", of_floats as i64)
        } else {
            ("arith.cmpi", of_integers as i64)
        };
        let op = self.b.op(name, &[self.value, other.like(self).value]);
        let flags = shaped(self.ty(), self.integer_type(1));
        self.with(op.attribute("predicate", self.b.word_attribute(predicate)).value(flags))
    }

    /// Like the other comparisons, false for a NaN.
    pub fn equals(self, other: impl SecondNumber<'c>) -> Self {
        self.compare(Predicate::Equal, FloatPredicate::Equal, other)
    }

    pub fn differs(self, other: impl SecondNumber<'c>) -> Self {
        self.compare(Predicate::NotEqual, FloatPredicate::NotEqual, other)
    }

    pub fn below(self, other: impl SecondNumber<'c>) -> Self {
        self.compare(Predicate::Below, FloatPredicate::Below, other)
    }

    pub fn above(self, other: impl SecondNumber<'c>) -> Self {
        self.compare(Predicate::Above, FloatPredicate::Above, other)
    }

    pub fn at_least(self, other: impl SecondNumber<'c>) -> Self {
        self.compare(Predicate::AtLeast, FloatPredicate::AtLeast, other)
    }

    pub fn is_nan(self) -> Self {
        self.compare(Predicate::NotEqual, FloatPredicate::EitherIsNan, self)
    }

    pub fn is_infinite(self) -> Self {
        self.abs().equals(f64::INFINITY)
    }

    pub fn is_finite(self) -> Self {
        self.abs().below(f64::INFINITY)
    }

    pub fn is_odd(self) -> Self {
        (self & 1).differs(0)
    }

    pub fn abs(self) -> Self {
        self.unary("math.absf")
    }

    pub fn with_sign_of(self, other: Self) -> Self {
        self.binary("math.copysign", other)
    }

    /// The greater; NaN if either is.
    pub fn max(self, other: impl SecondNumber<'c>) -> Self {
        self.binary(if self.is_float() { "arith.maximumf" } else { "arith.maxsi" }, other)
    }

    pub fn min(self, other: impl SecondNumber<'c>) -> Self {
        self.binary(if self.is_float() { "arith.minimumf" } else { "arith.minsi" }, other)
    }

    /// `then` where this condition holds, else `otherwise`.
    pub fn select(self, then: impl SecondNumber<'c>, otherwise: Self) -> Self {
        let operands = [self.value, then.like(otherwise).value, otherwise.value];
        self.with(self.b.op("arith.select", &operands).value(otherwise.ty()))
    }

    /// A scalar in each lane of a number of `other`'s shape.
    pub fn spread_like(self, other: Self) -> Self {
        if !other.ty().is_vector() {
            return self;
        }
        self.with(self.b.op("vector.broadcast", &[self.value]).value(shaped(other.ty(), self.ty())))
    }

    pub fn lane_count(self) -> u64 {
        shape(self.ty()).into_iter().product()
    }

    /// The lanes of a vector, in another shape.
    pub fn reshaped(self, shape: &[u64]) -> Self {
        let ty = Type::vector(shape, self.element());
        if ty == self.ty() {
            self
        } else {
            self.with(self.b.op("vector.shape_cast", &[self.value]).value(ty))
        }
    }

    /// A vector with one dimension; a scalar as it is.
    pub fn flattened(self) -> Self {
        if self.ty().is_vector() { self.reshaped(&[self.lane_count()]) } else { self }
    }

    /// Applies `change` to each scalar, in row-major order.
    pub fn map_lanes(self, mut change: impl FnMut(Self) -> Self) -> Self {
        if !self.ty().is_vector() {
            return change(self);
        }
        let scalars = vec![self.element(); self.lane_count() as usize];
        let lanes = results(self.b.op("vector.to_elements", &[self.flattened().value]).build(&scalars));
        let lanes: Vec<_> = lanes.into_iter().map(|lane| change(self.with(lane)).value).collect();
        let flat = Type::vector(&[self.lane_count()], lanes[0].r#type());
        self.with(self.b.op("vector.from_elements", &lanes).value(flat)).reshaped(&shape(self.ty()))
    }

    /// The vector 0, 1, 2, ... of `index`, in the shape of this one.
    pub fn lane_numbers(self) -> Self {
        let flat = Type::vector(&[self.lane_count()], Type::index(self.b.context));
        self.with(self.b.op("vector.step", &[]).value(flat)).reshaped(&shape(self.ty()))
    }

    /// Joins all lanes with one of `vector.reduction`'s kinds.
    pub fn reduce(self, kind: &str) -> Self {
        if !self.ty().is_vector() {
            return self;
        }
        let kind = self.b.parse_attribute(&format!("#vector.kind<{kind}>"));
        let reduction = self.b.op("vector.reduction", &[self.flattened().value]).attribute("kind", kind);
        self.with(reduction.value(self.element()))
    }

    /// Whether a condition holds in some lane.
    pub fn any(self) -> Flag<'c> {
        Flag::Dynamic(self.reduce("or").value)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: $of_integers:literal $(, $of_floats:literal)?;)*) => {$(
        impl<'c, T: SecondNumber<'c>> ops::$trait<T> for Number<'c> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                $(if self.is_float() {
                    return self.binary($of_floats, other);
                })?
                self.binary($of_integers, other)
            }
        }
    )*};
}

operators! {
    Add add: "arith.addi", "arith.addf";
    Sub sub: "arith.subi", "arith.subf";
    Mul mul: "arith.muli", "arith.mulf";
    Div div: "arith.divsi", "arith.divf";
    BitAnd bitand: "arith.andi";
    BitOr bitor: "arith.ori";
    BitXor bitxor: "arith.xori";
    Shl shl: "arith.shli";
    // It shifts in zeros.
    Shr shr: "arith.shrui";
}

impl ops::Neg for Number<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.is_float() { self.unary("arith.negf") } else { self.literal(0) - self }
    }
}

impl ops::Not for Number<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}
