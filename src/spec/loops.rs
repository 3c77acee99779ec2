//! Which loops each part of an op depends on.

use super::{Access, NodeKind, OpSpec};
use crate::{
    affine::{Expr, LoopSet},
    limits,
};

const _: () = assert!(limits::RANK <= LoopSet::CAPACITY);

impl Access {
    pub fn loops(&self) -> LoopSet {
        self.indices.iter().flat_map(Expr::walk).filter_map(Expr::as_dim).collect()
    }
}

impl OpSpec {
    /// For each node, the loops that its value depends on.
    pub fn dependences(&self) -> Vec<LoopSet> {
        let mut found = Vec::with_capacity(self.body.len());
        for node in &self.body {
            found.push(match &node.kind {
                NodeKind::Read(access) => self.accesses[*access].loops(),
                NodeKind::Index(dim) => LoopSet::of(*dim),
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
