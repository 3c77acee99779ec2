//! A nest in numbers: how far each access moves along each loop, and what each phase computes.

use crate::{
    nest::{Access, LoopSet, Nest, Node, NodeId, Op},
    plan::{Options, free_order, target::Target},
};
use itertools::Itertools;

/// A load or a store.
pub struct Stream {
    pub node: NodeId,
    pub is_load: bool,
    pub bytes: i64,
    /// For each loop, the bytes between iterations if they are constant, and an estimate in any case.
    pub steps: Vec<Option<i64>>,
    pub distances: Vec<i64>,
    /// The bytes that the whole nest touches.
    pub footprint: f64,
}

pub struct Layout<'a> {
    pub nest: &'a Nest,
    pub target: &'a Target,
    /// Estimates, where they are dynamic.
    pub extents: Vec<i64>,
    pub dynamic: Vec<bool>,
    pub dependences: Vec<LoopSet>,
    pub streams: Vec<Stream>,
    pub combiners: Option<Vec<Op>>,
    /// For each node, whether the reduction loops compute it.
    pub in_step: Vec<bool>,
    /// The largest expressions in the step that no accumulator enters.
    pub operands: Vec<NodeId>,
}

impl<'a> Layout<'a> {
    pub fn new(nest: &'a Nest, typical: &[i64], options: &'a Options) -> Self {
        let extents = nest.loops.iter().map(|each| each.extent.estimate(typical).max(1)).collect_vec();
        let stream = |(node, access): (NodeId, &Access), is_load| {
            let steps = (0..extents.len()).map(|each| access.address().step(each)).collect_vec();
            let bytes = nest.body.ty(node).bytes() as i64;
            let distance = |step: &Option<crate::nest::Poly>| match step {
                Some(step) => step.estimate(typical).saturating_abs().min(1 << 40),
                None => bytes + 1,
            };
            let distances = steps.iter().map(distance).collect_vec();
            let footprint = distinct(distances.iter().copied().zip(extents.iter().copied())) * bytes as f64;
            let steps = steps.iter().map(|step| step.as_ref()?.constant()).collect();
            Stream { node, is_load, bytes, steps, distances, footprint }
        };
        let loads = nest.body.loads().map(|load| stream(load, true));
        let stores = nest.stores.iter().map(|store| stream((store.value, &store.access), false));
        let streams = loads.chain(stores).collect();

        let dependences = nest.dependences();
        let reducing = nest.reduction_loops().fold(0, |set: LoopSet, each| set | 1 << each);
        let mut in_step = nest.body.needed_by(nest.reductions.iter().map(|each| each.next));
        let mut operands = Vec::new();
        for id in nest.body.ids().filter(|&id| in_step[id]) {
            let narrower = |&&operand: &&NodeId| dependences[operand] != dependences[id];
            operands.extend(nest.body.node(id).operands().iter().filter(narrower));
        }
        operands.retain(|&id| !matches!(nest.body.node(id), Node::Const(_)) && dependences[id] != 0);
        // What does not change in the reduction loops is hoisted out of them.
        nest.body.ids().for_each(|id| in_step[id] &= dependences[id] & reducing != 0);
        Self {
            nest,
            target: &options.target,
            dynamic: nest.loops.iter().map(|each| each.extent.constant().is_none()).collect(),
            combiners: free_order(nest, options.strict_fp),
            operands: operands.into_iter().sorted().dedup().collect(),
            extents,
            dependences,
            streams,
            in_step,
        }
    }

    pub fn varies(&self, node: NodeId, index: usize) -> bool {
        self.dependences[node] >> index & 1 == 1
    }

    /// The loads that a node is computed from.
    pub fn sources(&self, node: NodeId) -> impl Iterator<Item = &Stream> {
        let needed = self.nest.body.needed_by([node]);
        self.streams.iter().filter(move |stream| stream.is_load && needed[stream.node])
    }

    pub fn first_store(&self) -> &Stream {
        &self.streams[self.streams.len() - self.nest.stores.len()]
    }

    /// A lower bound on the time: each byte comes from, or goes to, the last-level cache once.
    pub fn memory_cycles(&self) -> f64 {
        let far = self.streams.iter().map(|stream| stream.footprint).sum::<f64>();
        far / if far > self.target.l2_bytes as f64 { 20.0 } else { 48.0 }
    }
}

/// About how many different values `sum(distance * i)` takes, for each `i` below its count.
pub fn distinct(loops: impl Iterator<Item = (i64, i64)>) -> f64 {
    let mut loops = loops.filter(|&(distance, count)| distance != 0 && count > 1).sorted_unstable();
    let Some((mut grid, count)) = loops.next() else { return 1.0 };
    let (mut span, mut values) = (grid as f64 * (count - 1) as f64, count as f64);
    for (distance, count) in loops {
        grid = gcd(grid, distance);
        span += distance as f64 * (count - 1) as f64;
        values = (values * count as f64).min(span / grid as f64 + 1.0);
    }
    values
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::distinct;

    #[test]
    fn overlapping_windows_count_each_element_once() {
        assert_eq!(distinct([(128, 8), (128, 3)].into_iter()), 10.0);
        assert_eq!(distinct([(256, 8), (128, 3)].into_iter()), 17.0);
        assert_eq!(distinct([(4096, 6), (4, 4), (0, 2)].into_iter()), 24.0);
    }
}
