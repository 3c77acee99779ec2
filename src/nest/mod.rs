//! Loop nests as plain data: the planner's input. The number of a loop within its nest is called its `axis`.

mod access;
mod body;
mod complex;
mod condition;
mod fold;
mod graph;
mod indices;
mod op;
pub mod predicate;
mod reductions;
mod search;
mod traps;
mod values;
mod windows;

pub use crate::affine::{Atom, Counter, LoopSet, Poly};
pub use access::Access;
pub use body::{Body, BufferId, Node, NodeId, Rule};
pub use condition::IndexCondition;
pub use fold::Fold;
pub use graph::{Buffer, Graph, Guard, Stage, Storage};
pub use op::{Math, Opcode, float_bits};
pub use search::Search;
pub use traps::{DIVISION_BY_ZERO, Trap};
pub use values::Bounds;

use crate::scalar::ElementType;
use itertools::Itertools;

/// A loop from zero. The stores do not depend on one that reduces.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub extent: Poly,
    pub reduces: bool,
    /// Its steps may store to the same place, as those of a scatter do. So they run in order, on one thread.
    pub collides: bool,
}

impl Loop {
    pub fn parallel(extent: impl Into<Poly>) -> Self {
        Self { extent: extent.into(), reduces: false, collides: false }
    }

    pub fn reduction(extent: impl Into<Poly>) -> Self {
        Self { extent: extent.into(), reduces: true, collides: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reduction {
    pub init: NodeId,
    pub next: NodeId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Store {
    pub access: Access,
    pub value: NodeId,
}

/// At each point of the parallel loops: start the reductions, advance them through the reduction loops
/// in order, and store. Only points that differ in loops that collide store to one place, and a nest with such
/// loops has no reductions. Fills and epilogues are part of the one body.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Nest {
    pub loops: Vec<Loop>,
    pub body: Body,
    pub reductions: Vec<Reduction>,
    pub stores: Vec<Store>,
}

impl Nest {
    /// The most loops that a nest may start with. Planning adds some, and a [`LoopSet`] holds 64.
    pub const MAX_LOOPS: usize = 24;

    /// A nest that stores one node, which has no operands, at each point of its loops.
    pub fn storing(loops: Vec<Loop>, node: Node, ty: ElementType, access: Access) -> Self {
        let mut body = Body::default();
        let stores = vec![Store { access, value: body.add(node, ty) }];
        Self { loops, body, reductions: Vec::new(), stores }
    }

    pub fn extents(&self) -> Vec<Poly> {
        self.loops.iter().map(|each| each.extent.clone()).collect()
    }

    /// Each loop as an index.
    pub fn positions(&self) -> Vec<Poly> {
        (0..self.loops.len()).map(Poly::of_loop).collect()
    }

    /// Whether the loop is known to take exactly one step.
    pub fn is_unit(&self, axis: usize) -> bool {
        self.loops[axis].extent == 1.into()
    }

    pub fn parallel_loops(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.loops.len()).filter(|&index| !self.loops[index].reduces)
    }

    pub fn reduction_loops(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.loops.len()).filter(|&index| self.loops[index].reduces)
    }

    /// The parallel loops, in the order of the first output's dimensions.
    pub fn store_order(&self) -> Vec<usize> {
        let dimension =
            |&axis: &usize| self.stores[0].access.indices().iter().position(|index| index.varies(axis));
        self.parallel_loops().sorted_by_key(dimension).collect()
    }

    pub fn iterations(&self) -> Poly {
        self.loops.iter().map(|each| &each.extent).product()
    }

    /// How many points the parallel loops have.
    pub fn outputs(&self) -> Poly {
        self.parallel_loops().map(|index| &self.loops[index].extent).product()
    }

    /// How many steps each reduction takes.
    pub fn terms(&self) -> Poly {
        self.reduction_loops().map(|index| &self.loops[index].extent).product()
    }

    /// What each reduction is after a step.
    pub fn next_values(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.reductions.iter().map(|reduction| reduction.next)
    }

    /// For each node, whether the steps of the reductions need it. The others only start or finish them.
    pub fn in_step(&self) -> Vec<bool> {
        self.body.needed_by(self.next_values())
    }

    /// What the steps of the reductions load.
    pub fn loads_in_step(&self) -> impl Iterator<Item = &Access> {
        let in_step = self.in_step();
        self.body.loads().filter(move |load| in_step[load.0]).map(|load| load.1)
    }

    /// Loads, then stores, each with the node that it moves.
    pub fn accesses(&self) -> impl Iterator<Item = (NodeId, &Access)> {
        self.body.loads().chain(self.stores.iter().map(|store| (store.value, &store.access)))
    }

    /// Every expression in which loops occur.
    pub fn indices(&self) -> impl Iterator<Item = &Poly> {
        let computed = self.body.ids().filter_map(|id| match self.body.node(id) {
            Node::Index(index) => Some(index),
            _ => None,
        });
        self.accesses().flat_map(|(_, access)| access.polys()).chain(computed)
    }

    /// Every expression in which parameters occur.
    pub fn polys(&self) -> impl Iterator<Item = &Poly> {
        self.indices().chain(self.loops.iter().map(|each| &each.extent))
    }

    /// For each node, the loops along which it varies.
    pub fn dependences(&self) -> Vec<LoopSet> {
        self.body.dependences()
    }

    /// The loops that collide, outermost first.
    pub fn colliding_loops(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.loops.len()).filter(|&index| self.loops[index].collides)
    }

    /// Whether it stores to the buffer of this access.
    pub fn writes_buffer_of(&self, access: &Access) -> bool {
        self.stores.iter().any(|store| store.access.buffer == access.buffer)
    }

    pub fn scatters(&self) -> bool {
        self.loops.iter().any(|each| each.collides)
            || self.stores.iter().any(|store| store.access.is_indirect())
    }

    /// Whether the body computes the position of anything that it loads or stores.
    pub fn is_indirect(&self) -> bool {
        self.accesses().any(|(_, access)| access.is_indirect())
    }

    /// What the stores need: their values and their subscripts.
    pub fn stored_nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.stores
            .iter()
            .flat_map(|store| [store.value].into_iter().chain(store.access.subscripts.iter().copied()))
    }

    /// The nodes for whose sake all others are there.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.reductions
            .iter()
            .flat_map(|reduction| [reduction.init, reduction.next])
            .chain(self.stored_nodes())
    }

    /// Rebuilds the body through `rule`, and drops what is then unused.
    pub fn rewrite(&self, rule: Rule) -> Self {
        self.copy(rule).pruned()
    }

    /// As [`Self::rewrite`], and the rule is also told which node of this body it replaces.
    pub fn rewrite_each(&self, rule: &mut dyn FnMut(&mut Body, NodeId, Node, ElementType) -> NodeId) -> Self {
        let needed = self.body.needed_by(self.roots());
        let mut ids = self.body.ids().filter(|&id| needed[id]);
        self.rewrite(&mut |body, node, ty| {
            rule(body, ids.next().expect("nodes are copied in order"), node, ty)
        })
    }

    pub fn pruned(&self) -> Self {
        self.copy(&mut |body, node, ty| body.add(node, ty))
    }

    /// Rebuilds the body through `rule`, and keeps all that the rule adds.
    pub fn copy(&self, rule: Rule) -> Self {
        let mut nest = Self { body: Body::default(), ..self.clone() };
        let reductions =
            nest.reductions.iter_mut().flat_map(|reduction| [&mut reduction.init, &mut reduction.next]);
        let stored = nest
            .stores
            .iter_mut()
            .flat_map(|Store { access, value }| [value].into_iter().chain(&mut access.subscripts));
        let roots: Vec<_> = reductions.chain(stored).collect();
        let originals: Vec<_> = roots.iter().map(|root| **root).collect();
        let copies = self.body.copy_into(&mut nest.body, &originals, rule);
        roots.into_iter().zip(copies).for_each(|(root, copy)| *root = copy);
        nest
    }

    pub fn map_accesses(&self, change: impl Fn(&Access) -> Access) -> Self {
        let mut nest = self.copy(&mut |body, node, ty| match node {
            Node::Load(access) => body.add(Node::Load(change(&access)), ty),
            other => body.add(other, ty),
        });
        nest.stores.iter_mut().for_each(|store| store.access = change(&store.access));
        nest
    }

    /// Changes every index and extent.
    pub fn map_polys(&self, change: impl Fn(&Poly) -> Poly) -> Self {
        let mut nest = self.copy(&mut |body, node, ty| body.add(node.map_indices(&change), ty));
        nest.stores.iter_mut().for_each(|store| store.access = store.access.map(&change));
        nest.loops.iter_mut().for_each(|each| each.extent = change(&each.extent));
        nest
    }

    /// The same body under new `loops`, in terms of which the old loops stand at `positions`.
    pub fn reindexed(&self, loops: Vec<Loop>, positions: &[Poly]) -> Self {
        Self { loops, ..self.map_polys(|poly| poly.at(positions)) }
    }

    /// Replaces one loop by `loops`, in terms of which it stands at `position`.
    pub fn with_loop_replaced(&self, index: usize, loops: &[Loop], position: Poly) -> Self {
        let place = |axis| Poly::of_loop(if axis < index { axis } else { axis + loops.len() - 1 });
        let positions =
            (0..self.loops.len()).map(|axis| if axis == index { position.clone() } else { place(axis) });
        self.reindexed(
            [&self.loops[..index], loops, &self.loops[index + 1..]].concat(),
            &positions.collect_vec(),
        )
    }

    /// The loop and the divisor of a quotient `i floordiv c` in which `c` divides the extent.
    pub fn even_quotient(&self, quotient: &Atom) -> Option<(usize, i64)> {
        let Atom::FloorDiv(dividend, divisor) = quotient else { return None };
        let axis = dividend.as_loop().filter(|&axis| self.loops[axis].extent.modulo(*divisor) == 0.into())?;
        Some((axis, *divisor))
    }

    /// Makes two loops of each such quotient and its remainder, until the nest has `most` loops.
    pub fn with_quotients_as_loops(mut self, most: usize) -> Self {
        while self.loops.len() < most {
            let mut found = Vec::new();
            self.indices().for_each(|index| index.visit(&mut |atom| found.extend(self.even_quotient(atom))));
            let Some((axis, divisor)) = found.into_iter().max_by_key(|pair| pair.1) else { break };
            let whole = &self.loops[axis];
            let loops =
                [whole.extent.floor_div(divisor), divisor.into()].map(|extent| Loop { extent, ..*whole });
            let split = self.with_loop_replaced(
                axis,
                &loops,
                Poly::of_loop(axis) * divisor + Poly::of_loop(axis + 1),
            );
            let extents = split.extents();
            self = split.map_polys(|poly| poly.within(&extents));
        }
        self
    }

    /// What it loads and where it stores that, if it stores nothing else.
    pub fn as_copy(&self) -> Option<(&Access, &Access)> {
        let [store] = &self.stores[..] else { return None };
        Some((self.body.loaded(store.value)?, &store.access))
    }

    /// The part in which one loop runs from `begin` for `extent` steps.
    pub fn restricted(&self, index: usize, begin: &Poly, extent: Poly) -> Self {
        let (mut loops, mut positions) = (self.loops.clone(), self.positions());
        loops[index].extent = extent;
        positions[index] = &positions[index] + begin;
        self.reindexed(loops, &positions)
    }
}
