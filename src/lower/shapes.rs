//! The sizes of tensors and memrefs, as values of the program.

use super::int::Int;
use crate::mlir::{
    builder::{Builder, Value},
    inspect, ir, types,
};
use melior::{Context, ir::ValueLike};
use rustc_hash::FxHashMap;

/// Reads each size once, right where its array is defined, unless it has been told the size.
pub struct Sizes<'c> {
    context: &'c Context,
    known: FxHashMap<usize, Vec<Int<'c>>>,
}

impl<'c> Sizes<'c> {
    pub fn new(context: &'c Context) -> Self {
        Self { context, known: FxHashMap::default() }
    }

    /// Empty for a value that has no rank.
    pub fn of(&mut self, value: Value<'c>) -> Vec<Int<'c>> {
        if !self.known.contains_key(&inspect::value_key(value)) {
            self.set(value, &[]);
        }
        self.known[&inspect::value_key(value)].clone()
    }

    /// Takes the sizes that are given and that the type does not state.
    pub fn set(&mut self, value: Value<'c>, given: &[Option<Int<'c>>]) {
        let measure = |axis| dimension(&after_definition(self.context, value), value, axis, None);
        let size = |(axis, stated): (usize, Option<i64>)| {
            stated.map(Int::from).or_else(|| *given.get(axis)?).unwrap_or_else(|| measure(axis))
        };
        let sizes = types::shape(value.r#type()).into_iter().flatten().enumerate().map(size).collect();
        self.known.insert(inspect::value_key(value), sizes);
    }
}

/// Inserts at the first place where `value` can be used.
pub fn after_definition<'c>(context: &'c Context, value: Value<'c>) -> Builder<'c> {
    let next = match ir::defining_op(value) {
        Some(op) => inspect::next(op),
        None => ir::ops(inspect::owner(value)).next(),
    };
    Builder::before(context, next.expect("a block ends in a terminator"))
}

pub fn dimension<'c>(b: &Builder<'c>, value: Value<'c>, axis: usize, known: Option<i64>) -> Int<'c> {
    known.map_or_else(|| Int::Dynamic(b.size_of(value, axis)), Int::from)
}

/// Reads all the sizes at the builder.
pub fn measure<'c>(b: &Builder<'c>, value: Value<'c>) -> Vec<Int<'c>> {
    let shape = types::shape(value.r#type()).into_iter().flatten();
    shape.enumerate().map(|(axis, known)| dimension(b, value, axis, known)).collect()
}
