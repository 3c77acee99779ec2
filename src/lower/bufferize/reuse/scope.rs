//! The buffers that one block owns, and which tensors show each.

use super::order::{Interval, Order, Use};
use crate::mlir::builder::Value;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::{cmp::Reverse, collections::BinaryHeap};

/// The buffers of a function are numbered as they are met.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BufferId(pub usize);

/// Where a tensor's elements are.
#[derive(Clone)]
pub struct Placement {
    /// The buffers that they may be in. An argument or a constant is in none.
    pub buffers: SmallVec<[BufferId; 1]>,
    /// Whether they are all of the one buffer, in its own order.
    pub is_whole: bool,
    pub is_row_major: bool,
}

impl Placement {
    pub fn whole(buffer: BufferId) -> Self {
        Self { buffers: [buffer].into(), is_whole: true, is_row_major: true }
    }

    pub fn part(buffers: impl IntoIterator<Item = BufferId>, is_row_major: bool) -> Self {
        Self { buffers: buffers.into_iter().unique().collect(), is_whole: false, is_row_major }
    }
}

#[derive(Clone, Copy)]
struct Viewer<'c> {
    tensor: Value<'c>,
    is_whole: bool,
    last_use: usize,
}

#[derive(Clone)]
pub struct Buffer<'c> {
    id: BufferId,
    /// The tensor that first had it, through which it is freed.
    pub first_tensor: Value<'c>,
    viewers: Vec<Viewer<'c>>,
    /// No viewer is used after this position.
    last_use: usize,
}

pub struct Scope<'c> {
    /// The position at which the block ends.
    pub end: usize,
    buffers: FxHashMap<BufferId, Buffer<'c>>,
    /// Each buffer's last use, the earliest first, among entries that have been overtaken.
    due: BinaryHeap<Reverse<(usize, BufferId)>>,
}

impl<'c> Scope<'c> {
    /// A scope that owns `buffers`, which the block around it has given up.
    pub fn new(order: &Order, end: usize, buffers: &[Buffer<'c>]) -> Self {
        let mut scope = Self { end, buffers: FxHashMap::default(), due: BinaryHeap::new() };
        for buffer in buffers {
            scope.add(buffer.id, buffer.first_tensor);
            buffer
                .viewers
                .iter()
                .for_each(|viewer| scope.show(order, buffer.id, viewer.tensor, viewer.is_whole));
        }
        scope
    }

    /// Takes the new buffer of `tensor`. Nothing shows it yet.
    pub fn add(&mut self, id: BufferId, tensor: Value<'c>) {
        self.buffers.insert(id, Buffer { id, first_tensor: tensor, viewers: Vec::new(), last_use: 0 });
        self.due.push(Reverse((0, id)));
    }

    /// A buffer of an outer block outlives this one and is not written in it, so its viewers do not matter.
    pub fn show(&mut self, order: &Order, id: BufferId, tensor: Value<'c>, is_whole: bool) {
        let Some(buffer) = self.buffers.get_mut(&id) else { return };
        let last_use = order.uses(tensor, self.end).map(|it| it.1).max().unwrap_or(0);
        buffer.viewers.push(Viewer { tensor, is_whole, last_use });
        buffer.last_use = buffer.last_use.max(last_use);
        self.due.push(Reverse((buffer.last_use, id)));
    }

    pub fn is_unused_after(&self, id: BufferId, position: usize) -> bool {
        self.buffers.get(&id).is_some_and(|buffer| buffer.last_use <= position)
    }

    /// What keeps the op at `span` from having a buffer: the tensors that show parts of it to any use from there
    /// on but those in `allowed`. `None` if a tensor shows the whole so, or if the buffer is another block's.
    pub fn obstacles(
        &mut self,
        order: &Order,
        id: BufferId,
        span: Interval,
        allowed: &[Use<'c>],
    ) -> Option<Vec<Value<'c>>> {
        let viewers = &mut self.buffers.get_mut(&id)?.viewers;
        viewers.retain(|viewer| viewer.last_use >= span.start);
        let horizon =
            allowed.iter().filter_map(|it| order.span(it.op)).fold(span.end, |end, it| end.max(it.end));
        let is_in_the_way = |viewer: &&Viewer<'c>| {
            viewer.is_whole && viewer.last_use > horizon
                || order
                    .uses(viewer.tensor, self.end)
                    .any(|(it, at)| at >= span.start && !allowed.contains(&it))
        };
        viewers
            .iter()
            .filter(is_in_the_way)
            .map(|viewer| (!viewer.is_whole).then_some(viewer.tensor))
            .collect()
    }

    /// Forgets who showed a buffer that is about to be written.
    pub fn clear(&mut self, id: BufferId) {
        self.add(id, self.buffers[&id].first_tensor);
    }

    pub fn give_up(&mut self, id: BufferId) {
        self.buffers.remove(&id);
    }

    /// Gives up the buffers that nothing uses after `position`.
    pub fn take_unused_after(&mut self, position: usize) -> Vec<Buffer<'c>> {
        let mut unused = Vec::new();
        while let Some(&Reverse((_, id))) = self.due.peek().filter(|next| next.0.0 <= position) {
            self.due.pop();
            if self.is_unused_after(id, position) {
                unused.extend(self.buffers.remove(&id));
            }
        }
        unused
    }
}
