//! Which loops each part of an op depends on.

use super::{Assignment, LoopKind, NodeKind, OpSpec};
use crate::{affine::LoopSet, limits};

const _: () = assert!(limits::RANK <= LoopSet::CAPACITY);

impl OpSpec {
    /// For each node, the loops that its value depends on.
    pub fn dependences(&self) -> Vec<LoopSet> {
        let mut found = Vec::with_capacity(self.body.len());
        for node in &self.body {
            found.push(node.kind.loops(|access| self.accesses[access].loops(), |node| found[node]));
        }
        found
    }

    /// The loops that the assignments mention. Any other is known only to a tensor that lends its shape.
    pub fn loops_in_body(&self) -> LoopSet {
        let written = self.assignments.iter().map(|assignment| self.accesses[assignment.access].loops());
        LoopSet::union(written.chain(self.dependences()))
    }

    /// The loops that the reductions inside the body bind.
    pub fn bound_loops(&self) -> LoopSet {
        let bound = self.body.iter().filter_map(|node| match &node.kind {
            NodeKind::Reduce(_, loops, _) => Some(loops),
            _ => None,
        });
        bound.flatten().copied().collect()
    }

    /// A loop is a reduction if some assignment folds over it.
    pub fn loop_kind(&self, dim: usize) -> LoopKind {
        let is_reduced = self.assignments.iter().any(|assignment| assignment.reduced.contains(dim));
        if is_reduced { LoopKind::Reduction } else { LoopKind::Parallel }
    }

    /// The loops that the written element depends on, through any of its subscripts.
    pub fn target_loops(&self, assignment: &Assignment, dependences: &[LoopSet]) -> LoopSet {
        let computed = assignment.computed.iter().map(|&node| dependences[node]);
        LoopSet::union(computed) | self.accesses[assignment.access].loops()
    }

    /// The loops that an assignment runs over, if it has a nest to itself.
    pub fn own_loops(&self, assignment: &Assignment, dependences: &[LoopSet]) -> LoopSet {
        self.target_loops(assignment, dependences) | dependences[assignment.value] | assignment.reduced
    }

    /// The loops that an assignment runs over. In an op that is one nest, those are all.
    pub fn nest_loops(&self, assignment: &Assignment) -> LoopSet {
        match self.is_plain() {
            true => (0..self.loops.len()).collect(),
            false => self.own_loops(assignment, &self.dependences()),
        }
    }

    /// Whether it stores each element of its output once.
    pub fn stores_once(&self, assignment: &Assignment) -> bool {
        self.accesses[assignment.access].projection() == Some(self.nest_loops(assignment))
    }

    /// Whether it is a scatter of an argmin or an argmax, which searches the terms of each element apart.
    pub fn searches_groups(&self, assignment: &Assignment) -> bool {
        let is_search = matches!(self.body[assignment.value].kind,
            NodeKind::Reduce(callee, ..) if callee.is_search());
        is_search && !assignment.computed.is_empty() && !assignment.reduced.is_empty()
    }
}
