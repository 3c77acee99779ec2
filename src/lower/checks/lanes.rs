//! Tests on a scalar and on a vector of any rank, written once.

use crate::{
    lower::{int::Flag, module},
    mlir::{
        builder::{Builder, Value},
        types,
    },
};
use melior::ir::{Type, TypeLike, ValueLike};

pub struct Lanes<'a, 'c> {
    b: &'a Builder<'c>,
    /// `None` for a scalar.
    count: Option<u64>,
}

impl<'a, 'c> Lanes<'a, 'c> {
    /// As many as `ty` has.
    pub fn new(b: &'a Builder<'c>, ty: Type<'c>) -> Self {
        let count = types::shape(ty).map(|shape| shape.into_iter().flatten().product::<i64>() as u64);
        Self { b, count }
    }

    pub fn count(&self) -> u64 {
        self.count.unwrap_or(1)
    }

    pub fn of(&self, element: Type<'c>) -> Type<'c> {
        self.count.map_or(element, |count| Type::vector(&[count], element))
    }

    fn convert(&self, name: &str, value: Value<'c>) -> Value<'c> {
        let ty = self.of(module::vector_element(value.r#type()));
        self.count.map_or(value, |_| self.b.op(name, &[value]).value(ty))
    }

    pub fn flatten(&self, value: Value<'c>) -> Value<'c> {
        self.convert("vector.shape_cast", value)
    }

    pub fn splat(&self, scalar: Value<'c>) -> Value<'c> {
        self.convert("vector.broadcast", scalar)
    }

    /// Joins flat lanes with one of `vector.reduction`'s kinds.
    pub fn reduce(&self, kind: &str, value: Value<'c>) -> Value<'c> {
        if !value.r#type().is_vector() {
            return value;
        }
        let kind = self.b.parse_attribute(&format!("#vector.kind<{kind}>"));
        let reduction = self.b.op("vector.reduction", &[value]).attribute("kind", kind);
        reduction.value(module::vector_element(value.r#type()))
    }

    pub fn any(&self, flags: Value<'c>) -> Flag<'c> {
        Flag::Dynamic(self.reduce("or", flags))
    }
}
