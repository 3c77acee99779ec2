//! The ops on tensors and memrefs that several stages build.

use super::{Builder, Value};
use melior::ir::{Attribute, Type, TypeLike, ValueLike};

impl<'c> Builder<'c> {
    /// `tensor.dim` or `memref.dim`.
    pub fn size_of(&self, array: Value<'c>, axis: usize) -> Value<'c> {
        let name = if array.r#type().is_tensor() { "tensor.dim" } else { "memref.dim" };
        let index = Type::index(self.context);
        self.op(name, &[array, self.int(axis as i64, index)]).value(index)
    }

    /// The counter of a loop of the generic whose body this builds.
    pub fn loop_index(&self, dim: usize) -> Value<'c> {
        self.op("linalg.index", &[])
            .attribute("dim", self.word_attribute(dim as i64))
            .value(Type::index(self.context))
    }

    /// The tensor `ty` that shows the memory of `memref`. No other tensor may be made of that memory.
    pub fn show_as_tensor(&self, memref: Value<'c>, ty: Type<'c>) -> Value<'c> {
        self.op("bufferization.to_tensor", &[memref])
            .attribute("restrict", Attribute::unit(self.context))
            .value(ty)
    }

    /// Writes the elements of `tensor` to `memref`.
    pub fn materialize(&self, tensor: Value<'c>, memref: Value<'c>) {
        let op = self.op("bufferization.materialize_in_destination", &[tensor, memref]);
        op.attribute("writable", Attribute::unit(self.context)).build(&[]);
    }
}
