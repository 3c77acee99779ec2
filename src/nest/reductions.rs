//! Rewrites that remove or replace the reductions of a nest.

use super::{Body, Nest, Node, NodeId, Poly, Reduction, Store};
use itertools::Itertools;

impl Nest {
    /// Without its reduction loops, whose extents must be constants. The body then holds each of their steps.
    pub fn written_out(&self) -> Self {
        let (mut body, mut positions) = (Body::default(), vec![Poly::default(); self.loops.len()]);
        self.parallel_loops().enumerate().for_each(|(new, old)| positions[old] = Poly::of_loop(new));
        let mut copy = |roots: Vec<_>, positions: &[Poly], running: &[NodeId]| {
            self.body.copy_into(&mut body, &roots, &mut |body, node, ty| match node {
                Node::Accumulator(index) => running[index],
                other => body.add(other.map_indices(|index| index.at(positions)), ty),
            })
        };
        let mut running =
            copy(self.reductions.iter().map(|reduction| reduction.init).collect(), &positions, &[]);
        let steps = self.reduction_loops().map(|axis| 0..self.loops[axis].extent.offset());
        for step in steps.multi_cartesian_product() {
            self.reduction_loops().zip(step).for_each(|(axis, position)| positions[axis] = position.into());
            running = copy(self.next_values().collect(), &positions, &running);
        }
        let values = copy(self.stores.iter().map(|store| store.value).collect(), &positions, &running);
        let accesses = self.stores.iter().map(|store| store.access.map(|index| index.at(&positions)));
        let stores = accesses.zip(values).map(|(access, value)| Store { access, value }).collect();
        let loops = self.parallel_loops().map(|axis| self.loops[axis].clone()).collect();
        Self { loops, body, reductions: Vec::new(), stores }.pruned()
    }

    /// [Written out](Self::written_out), if no loop reduces and each reduction so takes a single step.
    pub fn settled(self) -> Self {
        if self.reductions.is_empty() || self.reduction_loops().next().is_some() {
            self
        } else {
            self.written_out()
        }
    }

    /// Without the reductions whose results nothing needs, such as the position beside a maximum.
    pub fn without_dead_reductions(&self) -> Self {
        let (mut live, mut roots) = (Vec::new(), self.stored_nodes().collect_vec());
        loop {
            let needed = self.body.needed_by(roots.iter().copied());
            let read = self.body.ids().filter(|&id| needed[id]).filter_map(|id| match self.body.node(id) {
                Node::Accumulator(index) => Some(*index),
                _ => None,
            });
            let read = read.sorted().dedup().collect_vec();
            if read == live {
                break;
            }
            roots.extend(read.iter().map(|&index| self.reductions[index].next));
            live = read;
        }
        let reductions = live.iter().map(|&index| self.reductions[index]).collect();
        Self { reductions, ..self.clone() }.rewrite(&mut |body, node, ty| match node {
            Node::Accumulator(old) => {
                body.add(Node::Accumulator(live.partition_point(|&index| index < old)), ty)
            }
            other => body.add(other, ty),
        })
    }

    /// Puts a reduction, which may have another type, in place of the one of this number. From its final value,
    /// `result` builds what the stores read of the old one.
    pub fn with_reduction(
        mut self,
        index: usize,
        reduction: Reduction,
        result: impl Fn(&mut Body, NodeId) -> NodeId,
    ) -> Self {
        self.reductions[index] = reduction;
        self.replace_result(index, |body| {
            let last = body.add(Node::Accumulator(index), body.ty(reduction.next));
            result(body, last)
        });
        self.pruned()
    }

    /// Makes the stores read what `result` builds, in place of the final value of one reduction.
    pub fn replace_result(&mut self, index: usize, result: impl Fn(&mut Body) -> NodeId) {
        let stored: Vec<_> = self.stores.iter().map(|store| store.value).collect();
        let copies = self.body.clone().copy_into(&mut self.body, &stored, &mut |body, node, ty| {
            if node == Node::Accumulator(index) { result(body) } else { body.add(node, ty) }
        });
        self.stores.iter_mut().zip(copies).for_each(|(store, copy)| store.value = copy);
    }
}
