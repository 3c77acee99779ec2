//! A nest in numbers: how far each access moves along each loop, and what each phase computes.

use super::{Request, ports::latency};
use crate::{
    nest::{Access, LoopSet, Nest, Node, NodeId, Opcode, Poly},
    plan::PlanOptions,
    target::{LINE_BYTES, Speeds, Target},
};
use itertools::Itertools;
use num_integer::gcd;

/// Beyond this, all extents and distances are planned alike, and the product of two cannot overflow.
const LARGEST: i64 = 1 << 30;
/// An operand is read across its rows if they are at least this far apart, and more than so many.
const LONG_ROW_BYTES: i64 = 8 * LINE_BYTES;
const MANY_ROWS: i64 = 16;
/// Batches that lie closer together share their lines.
const BATCH_BYTES: i64 = 4 * LINE_BYTES;

/// A load or a store.
pub struct Stream {
    pub node: NodeId,
    pub is_load: bool,
    pub is_constant: bool,
    /// See [`Request::rows_in_lanes`].
    pub has_rows_in_lanes: bool,
    /// See [`Request::handed_on`].
    pub is_handed_on: bool,
    pub bytes: i64,
    /// For each loop, the bytes between iterations if they are constant, and an estimate in any case.
    pub steps: Vec<Option<i64>>,
    pub distances: Vec<i64>,
    /// The loops that its subscripts from data vary with.
    pub indirect: LoopSet,
    /// The bytes that the whole nest touches.
    pub footprint: f64,
}

pub struct Layout<'a> {
    pub nest: &'a Nest,
    pub target: &'a Target,
    pub typical: &'a [i64],
    /// Estimates, where they are dynamic.
    pub extents: Vec<i64>,
    pub dynamic: Vec<bool>,
    limits: Vec<Option<i64>>,
    pub dependences: Vec<LoopSet>,
    pub streams: Vec<Stream>,
    pub combiners: Option<Vec<Opcode>>,
    /// Whether each lane of a vector can reduce terms of its own.
    pub splits_across_lanes: bool,
    /// For each node, whether the reduction loops compute it.
    pub in_step: Vec<bool>,
    /// The inputs of the step: its loads, or the largest expressions that vary with fewer loops than it does.
    pub operands: Vec<NodeId>,
    /// The loop outside which an element-wise nest computes all that does not vary with it.
    long_row: Option<usize>,
    /// In cycles: from one value of an accumulator to the next.
    pub recurrence: f64,
    /// Whether accumulators can wait in the outputs between blocks of a reduction loop.
    pub resumable: bool,
}

impl<'a> Layout<'a> {
    pub fn new(request: &'a Request, options: &'a PlanOptions) -> Self {
        let Request { nest, typical, .. } = request;
        let extents =
            nest.loops.iter().map(|each| each.extent.estimate(typical).clamp(1, LARGEST)).collect_vec();
        let stream = |(node, access): (NodeId, &Access), is_load| {
            let steps = (0..extents.len()).map(|axis| access.byte_offset().step(axis)).collect_vec();
            let bytes = nest.body.ty(node).bytes() as i64;
            let distance = |step: &Option<Poly>| match step {
                Some(step) => step.estimate(typical).saturating_abs().min(LARGEST),
                None => bytes + 1,
            };
            let mut distances = steps.iter().map(distance).collect_vec();
            let (indirect, mut apart) = (access.indirect_loops(), row_bytes(access, typical));
            // They are planned for as if they picked one row after the other, unless they move further by themselves.
            for axis in indirect.iter().collect_vec().into_iter().rev() {
                let own = distance(&access.byte_offset().with_data(|_| Some(0.into())).step(axis));
                distances[axis] = apart.max(own).clamp(bytes + 1, LARGEST);
                apart = if own > apart { apart } else { distances[axis] * extents[axis] };
            }
            let footprint = distinct(distances.iter().copied().zip(extents.iter().copied())) * bytes as f64;
            let steps = steps.iter().map(|step| step.as_ref()?.constant()).collect();
            let is_constant = request.constant[access.buffer] && access.byte_offset().params().is_empty();
            let has_rows_in_lanes = request.rows_in_lanes[access.buffer];
            Stream {
                node,
                is_load,
                is_constant,
                has_rows_in_lanes,
                is_handed_on: request.handed_on[access.buffer],
                bytes,
                steps,
                distances,
                indirect,
                footprint,
            }
        };
        let loads = nest.body.loads().map(|load| stream(load, true));
        let stores = nest.stores.iter().map(|store| stream((store.value, &store.access), false));
        let streams = loads.chain(stores).collect_vec();

        let dependences = nest.dependences();
        let reducing = nest.reduction_loops().collect::<LoopSet>();
        let all: LoopSet = (0..extents.len()).collect();
        let mut in_step = nest.in_step();
        let mut operands = Vec::new();
        for id in nest.body.ids().filter(|&id| in_step[id]) {
            let narrower = |&&operand: &&NodeId| {
                let is_whole = dependences[operand] & all == dependences[id] & all;
                !is_whole || dependences[id].includes(all) && nest.body.loaded(operand).is_some()
            };
            operands.extend(nest.body.node(id).operands().iter().filter(narrower));
        }
        // A multiply-add negates for nothing.
        for operand in &mut operands {
            if let Some((Opcode::NegF, &[positive])) = nest.body.applied(*operand) {
                *operand = positive;
            }
        }
        operands.retain(|&id| !matches!(nest.body.node(id), Node::Const(_)) && !dependences[id].is_empty());
        // What does not change in the reduction loops is hoisted out of them.
        nest.body.ids().for_each(|id| in_step[id] &= !(dependences[id] & reducing).is_empty());
        // And so is what does not change along the rows of an element-wise nest, as the scale of a norm.
        let store = &streams[streams.len() - 1];
        let row = store.steps.iter().position(|&step| step == Some(store.bytes));
        let row =
            row.filter(|&row| nest.reductions.is_empty() && extents[row] >= LONG_ROW_BYTES / store.bytes);
        let in_order = options.strict_fp || request.keeps_order;
        Self {
            nest,
            target: &options.target,
            typical,
            dynamic: nest.loops.iter().map(|each| each.extent.constant().is_none()).collect(),
            limits: nest.loops.iter().map(|each| Some(each.extent.limit()?.max(1))).collect(),
            // Calls that race to compute a constant must only ever write its final values.
            resumable: can_resume(nest)
                && nest.stores.iter().all(|store| !request.constant[store.access.buffer]),
            long_row: row,
            recurrence: longest_path(nest, &options.target.core.speeds, &[], |id| {
                matches!(nest.body.node(id), Node::Accumulator(_))
            }),
            combiners: nest.free_order(in_order),
            splits_across_lanes: nest.free_order(in_order).is_some() || !in_order && nest.searches_in_order(),
            operands: operands.into_iter().sorted().dedup().collect(),
            extents,
            dependences,
            streams,
            in_step,
        }
    }

    /// In cycles: the longest path through the step, or through an element-wise body. It starts at the packs.
    pub fn depth(&self, packed: &[NodeId]) -> f64 {
        let is_hoisted = |id: NodeId| self.long_row.is_some_and(|row| !self.varies(id, row));
        longest_path(self.nest, &self.target.core.speeds, packed, |id| !is_hoisted(id))
    }

    /// The most iterations that a loop can have, if that is known.
    pub fn limit(&self, axis: usize) -> Option<i64> {
        self.limits[axis]
    }

    pub fn varies(&self, node: NodeId, axis: usize) -> bool {
        self.dependences[node].contains(axis)
    }

    /// The loads that a node is computed from.
    pub fn sources(&self, node: NodeId) -> impl Iterator<Item = &Stream> {
        let needed = self.nest.body.needed_by([node]);
        self.streams.iter().filter(move |stream| stream.is_load && needed[stream.node])
    }

    /// Whether one of the nodes is computed from this load.
    pub fn feeds(&self, stream: &Stream, nodes: &[NodeId]) -> bool {
        stream.is_load && self.nest.body.needed_by(nodes.iter().copied())[stream.node]
    }

    /// How many values a node takes in the whole nest.
    pub fn instances(&self, node: NodeId) -> f64 {
        (0..self.extents.len())
            .filter(|&axis| self.varies(node, axis))
            .map(|axis| self.extents[axis] as f64)
            .product()
    }

    /// Whether windows overlap in what a load reads.
    pub fn slides(&self, stream: &Stream) -> bool {
        stream.is_load && stream.footprint < self.instances(stream.node) * stream.bytes as f64
    }

    /// Whether a load reads one part of complex numbers that follow each other along some loop.
    pub fn is_part_of_pair(&self, stream: &Stream) -> bool {
        let access = self.nest.body.loaded(stream.node).filter(|_| stream.is_load);
        stream.steps.contains(&Some(2 * stream.bytes))
            && access.is_some_and(|access| self.nest.place_in_pair(access, stream.bytes).is_some())
    }

    pub fn first_store(&self) -> &Stream {
        &self.streams[self.streams.len() - self.nest.stores.len()]
    }

    /// Whether the stream comes from beyond the second-level cache.
    pub fn is_far(&self, stream: &Stream) -> bool {
        let total: f64 = self.streams.iter().map(|stream| stream.footprint).sum();
        total > self.target.l2_bytes as f64 && stream.footprint > total.min(self.target.l2_bytes as f64) / 4.0
    }

    /// A lower bound on a stream's time: each byte moves once, and a line is read before it is written.
    pub fn streaming_cycles(&self, stream: &Stream) -> f64 {
        let speeds = &self.target.core.speeds;
        let bytes_per_cycle = match (self.is_far(stream), stream.is_load) {
            (false, _) => speeds.near_bytes_per_cycle,
            (true, true) => speeds.far_read_bytes_per_cycle,
            (true, false) => speeds.far_write_bytes_per_cycle,
        };
        stream.footprint / bytes_per_cycle
    }

    /// Whether a large operand is read once and across its rows. That is done a few whole rows at a time.
    pub fn crosses_rows(&self, stream: &Stream, vector: usize) -> bool {
        let Ok(only) = self.nest.reduction_loops().exactly_one() else { return false };
        stream.is_load
            && self.resumable
            && stream.indirect.is_empty()
            && self.is_far(stream)
            && stream.steps[vector].is_some_and(|step| step == stream.bytes || step == 2 * stream.bytes)
            && stream.distances[only] >= LONG_ROW_BYTES
            && self.extents[only] > MANY_ROWS
    }

    /// The bytes of a stream in one batch. A batch loop is one that every operand varies with.
    pub fn sweep(&self, stream: &Stream) -> f64 {
        let batched = |&axis: &usize| {
            self.operands.len() > 1 && self.operands.iter().all(|&operand| self.varies(operand, axis))
        };
        let batches =
            self.nest.parallel_loops().filter(batched).filter(|&axis| stream.distances[axis] >= BATCH_BYTES);
        stream.footprint / batches.map(|axis| self.extents[axis] as f64).product::<f64>()
    }
}

/// The bytes between the rows that subscripts from data pick.
fn row_bytes(access: &Access, typical: &[i64]) -> i64 {
    let [first, second] =
        [0, 1].map(|row| access.byte_offset().with_data(|_| Some(row.into())).estimate(typical));
    second.saturating_sub(first).saturating_abs()
}

/// Whether each accumulator has an output of its own type, whose old contents only the start reads.
fn can_resume(nest: &Nest) -> bool {
    let later = nest.next_values().chain(nest.stores.iter().map(|store| store.value));
    let later = nest.body.needed_by(later);
    let rereads = |id| nest.body.loaded(id).is_some_and(|access| nest.writes_buffer_of(access));
    nest.reductions.len() <= nest.stores.len()
        && nest
            .reductions
            .iter()
            .zip(&nest.stores)
            .all(|(reduction, store)| nest.body.ty(reduction.next) == nest.body.ty(store.value))
        && !nest.body.ids().any(|id| later[id] && rereads(id))
}

/// The latency from the leaves that `starts` picks to the next accumulators, or else to what is stored.
fn longest_path(nest: &Nest, speeds: &Speeds, packed: &[NodeId], starts: impl Fn(NodeId) -> bool) -> f64 {
    let mut depths = Vec::<f64>::new();
    for id in nest.body.ids() {
        depths.push(match nest.body.node(id) {
            Node::Apply(op, operands) if !packed.contains(&id) => {
                operands.iter().map(|&id| depths[id]).fold(f64::MIN, f64::max) + latency(*op, speeds)
            }
            _ if starts(id) => 0.0,
            _ => f64::MIN,
        });
    }
    let stored = nest.stores.iter().map(|store| store.value).filter(|_| nest.reductions.is_empty());
    nest.next_values().chain(stored).map(|id| depths[id]).fold(1.0, f64::max)
}

/// About how many different values `sum(distance * i)` takes, for each `i` below its count.
pub fn distinct(loops: impl Iterator<Item = (i64, i64)>) -> f64 {
    // Loops whose steps interleave form a group, which can at most fill its grid. Groups multiply.
    let (mut closed, mut reach) = (1.0, 0.0);
    let (mut grid, mut span, mut values) = (0, 0.0, 1.0);
    for (distance, count) in loops.filter(|&(distance, count)| distance != 0 && count > 1).sorted_unstable() {
        if distance as f64 > reach {
            (closed, grid, span, values) = (closed * values, 0, 0.0, 1.0);
        }
        let length = distance as f64 * (count - 1) as f64;
        (grid, span, reach) = (gcd(grid, distance), span + length, reach + length);
        values = (values * count as f64).min(span / grid as f64 + 1.0);
    }
    closed * values
}

#[cfg(test)]
mod tests {
    use super::distinct;

    #[test]
    fn overlapping_windows_count_each_element_once() {
        assert_eq!(distinct([(128, 8), (128, 3)].into_iter()), 10.0);
        assert_eq!(distinct([(256, 8), (128, 3)].into_iter()), 17.0);
        assert_eq!(distinct([(32, 2), (256, 3), (14848, 3), (14848, 6)].into_iter()), 48.0);
        assert_eq!(distinct([(4096, 6), (4, 4), (0, 2)].into_iter()), 24.0);
    }
}
