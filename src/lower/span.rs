//! Where the elements of a strided memref lie.

use crate::{
    lower::int::{Flag, Int},
    mlir::{
        builder::{Builder, Value, results},
        types,
    },
};
use melior::ir::{Type, ValueLike, r#type::MemRefType};

/// A memref's descriptor, counted in elements from its base pointer.
pub struct Span<'c> {
    pub base: Value<'c>,
    pub offset: Int<'c>,
    pub sizes: Vec<Int<'c>>,
    pub strides: Vec<Int<'c>>,
}

impl<'c> Span<'c> {
    /// `None` unless the memref has a rank and strides.
    pub fn of(b: &Builder<'c>, memref: Value<'c>) -> Option<Self> {
        let ty = memref.r#type();
        let (layout, shape, space) =
            (types::layout(ty)?, types::shape(ty)?, MemRefType::try_from(ty).ok()?.memory_space());
        let mut parts = vec![Type::index(b.context); 2 + 2 * shape.len()];
        parts[0] = MemRefType::new(types::element(ty), &[], None, space).into();
        let parts = results(b.op("memref.extract_strided_metadata", &[memref]).build(&parts));
        let known = [layout.offset].into_iter().chain(shape.iter().copied()).chain(layout.strides);
        let number = |(known, &value): (Option<i64>, _)| known.map_or(Int::Dynamic(value), Int::from);
        let mut numbers = known.zip(&parts[1..]).map(number);
        let (offset, sizes) = (numbers.next()?, numbers.by_ref().take(shape.len()).collect());
        Some(Self { base: parts[0], offset, sizes, strides: numbers.collect() })
    }

    pub fn position(&self, b: &Builder<'c>, indices: impl IntoIterator<Item = Int<'c>>) -> Int<'c> {
        let steps = indices.into_iter().zip(&self.strides).map(|(index, &stride)| index.times(b, stride));
        steps.fold(self.offset, |position, step| position.plus(b, step))
    }

    pub fn is_empty(&self, b: &Builder<'c>) -> Flag<'c> {
        self.sizes.iter().fold(Flag::Known(false), |any, size| any.or(b, size.equals(b, Int::ZERO)))
    }

    /// The positions of the lowest and the highest element. Without elements, the highest is below the lowest.
    pub fn ends(&self, b: &Builder<'c>) -> [Int<'c>; 2] {
        let [low, high] = [true, false].map(|lowest| {
            let corner = self.sizes.iter().zip(&self.strides).map(|(size, &stride)| {
                let (ascends, last) = (Int::ZERO.at_most(b, stride), size.plus(b, Int::Const(-1)));
                if lowest { ascends } else { ascends.not(b) }.select(b, Int::ZERO, last)
            });
            self.position(b, corner)
        });
        [low, self.is_empty(b).select(b, low.plus(b, Int::Const(-1)), high)]
    }
}
