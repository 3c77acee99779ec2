//! The sizes of tensors and memrefs, as values of the program.

use super::int::{self, Int};
use crate::mlir::{
    builder::{Builder, Op, Value, results},
    inspect, ir, types,
};
use melior::{
    Context,
    ir::{Type, TypeLike, ValueLike},
};
use rustc_hash::FxHashMap;

/// Computes each size once, and as near to its source as it can be.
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
        let shape = types::shape(value.r#type()).unwrap_or_default();
        let context = self.context;
        let measure = || {
            let first_user = match ir::defining_op(value) {
                Some(op) => inspect::next(op),
                None => ir::ops(inspect::owner(value)).next(),
            };
            let b = Builder::before(context, first_user.expect("a block ends in a terminator"));
            (0..shape.len()).map(|axis| dimension(&b, value, axis, shape[axis])).collect()
        };
        self.known.entry(inspect::value_key(value)).or_insert_with(measure).clone()
    }

    /// Notes the sizes of the results of `op`, where its operands give them.
    pub fn pass_through(&mut self, op: Op<'c>) {
        let operands = ir::operands(op);
        for (result, &operand) in results(op).into_iter().rev().zip(operands.iter().rev()) {
            let shape = types::shape(result.r#type()).unwrap_or_default();
            let sizes = match ir::name(op) {
                _ if !shape.contains(&None) => continue,
                "tensor.empty" => int::fill(shape, &mut operands.iter().copied()),
                "tensor.cast" | "linalg.generic" | "linalg.softmax" => self.of(operand),
                _ => continue,
            };
            if !sizes.is_empty() {
                self.known.insert(inspect::value_key(result), sizes);
            }
        }
    }
}

pub fn dimension<'c>(b: &Builder<'c>, value: Value<'c>, axis: usize, known: Option<i64>) -> Int<'c> {
    let name = if value.r#type().is_tensor() { "tensor.dim" } else { "memref.dim" };
    let index = Type::index(b.context);
    match known {
        Some(size) => size.into(),
        None => Int::Dynamic(b.op(name, &[value, b.int(axis as i64, index)]).value(index)),
    }
}
