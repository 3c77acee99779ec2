//! Numbers the ops of a function in the order of the text, so that "later" is a comparison.

use crate::{
    lower::bufferize::roles,
    mlir::{
        builder::{Op, Value},
        edit,
        inspect::op_key,
        ir,
    },
};
use rustc_hash::FxHashMap;

/// The position of an op, and that of the last op inside it.
#[derive(Clone, Copy)]
pub struct Interval {
    pub start: usize,
    pub end: usize,
}

/// An operand.
#[derive(Clone, Copy, PartialEq)]
pub struct Use<'c> {
    pub op: Op<'c>,
    pub index: usize,
}

/// Ops that are added later have no position. They stand before the op that is being decided.
pub struct Order(FxHashMap<usize, Interval>);

impl Order {
    pub fn new(function: Op) -> Self {
        let mut spans = FxHashMap::<usize, Interval>::default();
        for (start, op) in ir::walk(function).into_iter().enumerate().rev() {
            let last = ir::blocks(op).last().and_then(|block| ir::ops(block).last());
            spans.insert(
                op_key(op),
                Interval { start, end: last.map_or(start, |last| spans[&op_key(last)].end) },
            );
        }
        Self(spans)
    }

    pub fn span(&self, op: Op) -> Option<Interval> {
        self.0.get(&op_key(op)).copied()
    }

    pub fn end_of(&self, block: ir::Block) -> usize {
        self.0[&op_key(edit::terminator(block))].end
    }

    /// Takes note that `old` is about to be erased, and that `new` stands in its place, if anything does.
    pub fn replace(&mut self, old: Op, new: Option<Op>) {
        let span = self.0.remove(&op_key(old));
        self.0.extend(new.map(op_key).zip(span));
    }

    /// The uses of a tensor's memory up to the position `end`, each with its own position.
    pub fn uses<'c>(&self, tensor: Value<'c>, end: usize) -> impl Iterator<Item = (Use<'c>, usize)> {
        let uses = ir::uses(tensor).into_iter().filter(|&(op, _)| !roles::only_measures(op));
        uses.filter_map(|(op, index)| Some((Use { op, index }, self.span(op)?.start)))
            .filter(move |it| it.1 <= end)
    }
}
