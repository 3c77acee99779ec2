//! Which loops each part of an op depends on.

use super::{Access, NodeKind, OpSpec};
use crate::{affine::Expr, limits};

const _: () = assert!(limits::RANK <= u64::BITS as usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LoopSet(u64);

impl LoopSet {
    pub fn contains(self, dim: usize) -> bool {
        self.0 & 1 << dim != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..limits::RANK).filter(move |&dim| self.contains(dim))
    }

    fn union(sets: impl Iterator<Item = Self>) -> Self {
        Self(sets.fold(0, |all, set| all | set.0))
    }
}

impl Access {
    pub fn loops(&self) -> LoopSet {
        LoopSet::union(
            self.indices.iter().flat_map(Expr::walk).filter_map(Expr::as_dim).map(|dim| LoopSet(1 << dim)),
        )
    }
}

impl OpSpec {
    /// For each node, the loops that its value depends on.
    pub fn dependences(&self) -> Vec<LoopSet> {
        let mut found = Vec::with_capacity(self.body.len());
        for node in &self.body {
            found.push(match &node.kind {
                NodeKind::Read(access) => self.accesses[*access].loops(),
                NodeKind::Index(dim) => LoopSet(1 << dim),
                kind => LoopSet::union(kind.arguments().iter().map(|&argument| found[argument])),
            });
        }
        found
    }

    /// The loops that the assignments mention. Any other is known only to a tensor that lends its shape.
    pub fn loops_in_body(&self) -> LoopSet {
        let written = self.assignments.iter().map(|assignment| self.accesses[assignment.access].loops());
        LoopSet::union(written.chain(self.dependences()))
    }
}
