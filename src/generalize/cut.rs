//! Cuts an operand to the size of the loops that subscript it.

use crate::{
    mlir::{
        builder::{self, Builder, Value},
        edit::cast,
        types,
    },
    scalar::ElementType,
    verify::BoundAccess,
};
use melior::ir::{Type, TypeLike, ValueLike, attribute::DenseI64ArrayAttribute};

/// The leading corner of a tensor or a memref.
pub struct Cut<'c> {
    /// The operand's own type, which that of `whole` may lack sizes of.
    ty: Type<'c>,
    whole: Value<'c>,
    sizes: Vec<Option<i64>>,
    /// One for each of `sizes` that is `None`.
    dynamic_sizes: Vec<Value<'c>>,
}

impl<'c> Cut<'c> {
    pub fn new(builder: &Builder<'c>, access: &BoundAccess, operands: &[Value<'c>]) -> Option<Self> {
        access.cuts.iter().flatten().next()?;
        let index = builder.element_type(ElementType::Index);
        let static_size = |value: Value, dim: usize| types::shape(value.r#type())?[dim];
        let size = |value: Value<'c>, dim: usize| match static_size(value, dim) {
            Some(size) => builder.int(size, index),
            None => builder.size_of(value, dim),
        };
        let ty = operands[access.operand].r#type();
        // MLIR refuses every slice of an axis whose type says that it is empty.
        let sizes: Vec<_> = types::shape(ty)?.into_iter().map(|size| size.filter(|&it| it > 0)).collect();
        let whole = cast(builder, operands[access.operand], types::with_shape(ty, &sizes));
        let mut cut = Self { ty, whole, sizes: Vec::new(), dynamic_sizes: Vec::new() };
        for (dim, trip) in access.cuts.iter().enumerate() {
            let trip = trip.map(|axis| (operands[axis.operand], axis.dimension));
            let known = static_size(whole, dim)
                .and_then(|own| trip.map_or(Some(own), |(it, dim)| static_size(it, dim)));
            cut.sizes.push(known);
            if known.is_none() {
                // An operand that is too short stays so, and fails the check of its loop's size.
                let own = size(whole, dim);
                let least = |(other, dim)| builder.op("arith.minsi", &[own, size(other, dim)]).value(index);
                cut.dynamic_sizes.push(trip.map_or(own, least));
            }
        }
        Some(cut)
    }

    pub fn extract(&self, builder: &Builder<'c>) -> Value<'c> {
        let ty = self.whole.r#type();
        let name = if ty.is_tensor() { "tensor.extract_slice" } else { "memref.subview" };
        self.slice_op(builder, name, &[self.whole]).value(types::corner(ty, &self.sizes))
    }

    pub fn insert(&self, builder: &Builder<'c>, part: Value<'c>) -> Value<'c> {
        let whole = self.slice_op(builder, "tensor.insert_slice", &[part, self.whole]);
        cast(builder, whole.value(self.whole.r#type()), self.ty)
    }

    fn slice_op(&self, builder: &Builder<'c>, name: &str, sources: &[Value<'c>]) -> builder::NewOp<'c> {
        let list = |values: &[i64]| DenseI64ArrayAttribute::new(builder.context, values);
        let segments = [vec![1; sources.len()], vec![0, self.dynamic_sizes.len(), 0]].concat();
        builder
            .op(name, &[sources, &self.dynamic_sizes].concat())
            .attribute("static_offsets", list(&vec![0; self.sizes.len()]))
            .attribute("static_sizes", list(&types::with_dynamic_marks(&self.sizes)))
            .attribute("static_strides", list(&vec![1; self.sizes.len()]))
            .segments(&segments)
    }
}
