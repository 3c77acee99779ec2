//! Predicts the cycles that a nest takes with a given tile. The prediction only has to rank tiles. It counts
//! what a tile does, and takes the price of each thing from the target's core.

use super::{
    Pattern, Tile,
    layout::{Layout, Stream, distinct},
    ports::{Ports, moves_and_shuffles},
    tails::SHORT_LOOP,
};
use crate::{
    nest::{LoopSet, Node, NodeId, Opcode},
    target::Prices,
};
use itertools::Itertools;

/// What the tail of a dynamic reduction across lanes takes, in whole vectors.
const MASKED_VECTORS: f64 = 1.5;
/// The integer registers that are left for the addresses of one operand.
const ADDRESS_REGISTERS: f64 = 10.0;
/// With fewer spare registers, a temporary is likely to be spilled.
const SAFE_REGISTERS: f64 = 2.0;
/// The most constants that are expected to stay in registers.
const HELD_CONSTANTS: usize = 3;
/// The most tiles that a core is expected to work on at once.
const OVERLAPPING_TILES: f64 = 4.0;

pub struct Model<'a> {
    pub layout: &'a Layout<'a>,
    pub tile: &'a Tile,
    pub order: &'a [usize],
    pub packed: &'a [NodeId],
    /// See [`Layout::depth`].
    pub depth: f64,
}

pub struct Prediction {
    pub cycles: f64,
    pub adds_on_multipliers: f64,
    pub interleave: usize,
    pub stand_ins: LoopSet,
}

/// The work of one tile of a certain size.
struct Work {
    /// Before and after the reduction loops; all of it, if there are none.
    ends: Ports,
    step: Ports,
    /// For each node, how many instructions compute it.
    counts: Vec<f64>,
}

/// The vector registers that a step wants.
#[derive(Default)]
struct Registers {
    /// For accumulators and temporaries.
    working: f64,
    /// For operands and constants.
    inputs: f64,
}

impl Model<'_> {
    pub(super) fn prices(&self) -> &Prices {
        &self.layout.target.core.prices
    }

    /// `None` if the tile does not fit the registers.
    pub fn predict(&self) -> Option<Prediction> {
        let (layout, target, prices) = (self.layout, self.layout.target, self.prices());
        let computed = self.computed();
        let full = self.work(&self.tile.sizes, &computed);
        let main = if layout.nest.reductions.is_empty() { &full.ends } else { &full.step };
        let Registers { working, inputs } = self.registers(&full, &computed);
        let spare = target.vector_registers() as f64 - working - inputs;
        // A long body has loads to spare, so its inputs may wait in memory.
        let fits = spare >= if self.interleave() > 1.0 { -inputs } else { 0.0 };
        let is_smallest =
            (0..self.tile.sizes.len()).all(|axis| self.tile.sizes[axis] == self.tile.stride(axis));
        if !fits && !is_smallest {
            return None;
        }
        // The factor of one needs a register.
        let moved = if spare >= 1.0 && main.moved_adds(target) >= 1.0 {
            main.moved_adds(target) / main.adds
        } else {
            0.0
        };

        // A single row that waits for its own results takes almost as long as a whole tile.
        let waits_alone = |&axis: &usize| {
            let mut row = self.tile.sizes.clone();
            row[axis] = 1;
            2.0 * self.tile_cycles(&self.work(&row, &computed), &row, moved)
                > self.tile_cycles(&full, &self.tile.sizes, moved)
        };
        let stand_ins: LoopSet = layout
            .nest
            .parallel_loops()
            .filter(|&axis| self.allows_stand_ins(axis))
            .filter(waits_alone)
            .collect();

        let (mut cycles, mut variants) = (0.0, 0.0);
        let along = layout.nest.parallel_loops().map(|axis| self.variants(axis, stand_ins.contains(axis)));
        for variant in along.multi_cartesian_product() {
            let mut sizes = self.tile.sizes.clone();
            layout.nest.parallel_loops().zip(&variant).for_each(|(axis, &(size, _))| sizes[axis] = size);
            let smaller = (sizes != self.tile.sizes).then(|| self.work(&sizes, &computed));
            let work = smaller.as_ref().unwrap_or(&full);
            let tiles: f64 = variant.iter().map(|&(_, count)| count).product();
            variants += 1.0;
            let code = work.ends.instructions() + work.step.instructions();
            cycles += tiles * self.tile_cycles(work, &sizes, moved) * (1.0 + code * prices.code_slowdown)
                + code * prices.code_cycles;
        }
        // Each kind of tail costs branches and code. Temporaries that only just fit are likely to be spilled.
        // So are accumulators that take several terms in a step, which LLVM then moves from register to register.
        let takes_several = layout
            .nest
            .reduction_loops()
            .any(|axis| self.copies(&self.tile.sizes, axis) > 1 && self.tile.vector != Some(axis));
        let is_tight =
            spare < SAFE_REGISTERS && (takes_several || main.instructions() - main.loads > main.multiplies);
        let instances = self.tile.sizes.iter().product::<i64>() / self.tile.lanes;
        let is_crowded = self.interleave() > 1.0 && instances as f64 > self.interleave();
        cycles *= 1.0
            + prices.tail_slowdown * variants
            + if is_tight { prices.tight_registers_slowdown } else { 0.0 }
            + if is_crowded { prices.crowded_body_slowdown } else { 0.0 };
        cycles *= 1.0 + prices.surplus_row_slowdown * self.surplus_rows();
        // Computing and streaming overlap, but never perfectly.
        let streaming = self.streaming_cycles();
        let cycles = cycles.max(streaming) + prices.unhidden_streaming_share * cycles.min(streaming);
        Some(Prediction {
            cycles,
            adds_on_multipliers: moved,
            interleave: self.interleave() as usize,
            stand_ins,
        })
    }

    /// For each node, whether the tile computes it, and does not find it or its user in a pack.
    fn computed(&self) -> Vec<bool> {
        let nest = self.layout.nest;
        let mut computed = vec![false; nest.body.ids().len()];
        nest.roots().for_each(|root| computed[root] = true);
        for id in nest.body.ids().rev() {
            if computed[id] && !self.packed.contains(&id) {
                nest.body.node(id).operands().iter().for_each(|&operand| computed[operand] = true);
            }
        }
        computed
    }

    fn copies(&self, sizes: &[i64], axis: usize) -> i64 {
        (sizes[axis] + self.tile.stride(axis) - 1) / self.tile.stride(axis)
    }

    /// The instances of a node in a tile, if none coincide.
    fn instances(&self, node: NodeId, sizes: &[i64]) -> f64 {
        let counts = |axis: &usize| self.layout.in_step[node] || !self.layout.nest.loops[*axis].reduces;
        let loops = (0..sizes.len()).filter(|&axis| self.layout.varies(node, axis)).filter(counts);
        loops.map(|axis| self.copies(sizes, axis)).product::<i64>() as f64
    }

    fn accumulators(&self, sizes: &[i64]) -> f64 {
        let own = |&axis: &usize| !self.layout.nest.loops[axis].reduces || self.tile.vector == Some(axis);
        (0..sizes.len()).filter(own).map(|axis| self.copies(sizes, axis)).product::<i64>() as f64
    }

    /// How many registers a value of the node takes.
    fn width(&self, node: NodeId) -> f64 {
        let bytes = self.layout.nest.body.ty(node).bytes() as i64 * self.lanes(node);
        (bytes as f64 / self.layout.target.vector_bytes() as f64).ceil()
    }

    /// After a reduction across lanes, the epilogue is scalar.
    fn lanes(&self, node: NodeId) -> i64 {
        let across = self.tile.reduces_across_lanes(self.layout.nest).is_some();
        let vector =
            self.tile.is_vector(self.layout.dependences[node]) && (self.layout.in_step[node] || !across);
        if vector { self.tile.lanes } else { 1 }
    }

    fn work(&self, sizes: &[i64], computed: &[bool]) -> Work {
        let (layout, body) = (self.layout, &self.layout.nest.body);
        let mut work =
            Work { ends: Ports::default(), step: Ports::default(), counts: vec![0.0; computed.len()] };
        let mut streams = layout.streams.iter();
        for id in body.ids() {
            let stream = body.loaded(id).and_then(|_| streams.next());
            let ports = if self.layout.in_step[id] { &mut work.step } else { &mut work.ends };
            let instances = self.instances(id, sizes);
            work.counts[id] = match (body.node(id), stream) {
                _ if !computed[id] => 0.0,
                _ if self.packed.contains(&id) => {
                    ports.loads += instances * self.width(id);
                    ports.transfers += instances * (body.ty(id).bytes() as i64 * self.lanes(id)) as f64
                        / self.prices().pack_bytes_per_cycle;
                    instances
                }
                (_, Some(stream)) => self.access(stream, sizes, ports),
                (Node::Apply(op, operands), _) => {
                    let count = instances.min(operands.iter().map(|&operand| work.counts[operand]).product());
                    let width =
                        operands.iter().map(|&operand| self.width(operand)).fold(self.width(id), f64::max);
                    let is_scalar = self.lanes(id) < self.tile.lanes;
                    let issued = self.shared(id, count, sizes) * width;
                    if (self.folds(id) || operands.len() > 2)
                        && matches!(op, Opcode::MaximumF | Opcode::MinimumF)
                    {
                        // One test for NaN serves two values.
                        let issued = issued * (operands.len() - 1) as f64;
                        ports.compares += issued;
                        ports.multiplies += self.prices().nan_test_ops * issued;
                    } else {
                        ports.apply(*op, body.ty(id), issued, self.lanes(id) as f64, layout.target);
                    }
                    if is_scalar && self.layout.in_step[id] && *op != Opcode::NegF {
                        ports.shuffles += self.prices().broadcast_ops * count;
                    }
                    count
                }
                (Node::Index(_), _) => {
                    ports.shuffles += instances * self.width(id);
                    instances
                }
                _ => instances,
            };
        }
        streams.for_each(|store| _ = self.access(store, sizes, &mut work.ends));
        if let Some(vector) = self.tile.reduces_across_lanes(layout.nest) {
            let all = self.accumulators(sizes) * layout.nest.reductions.len() as f64;
            // Each step halves the lanes of a row, and the number of vectors that hold the rows.
            let rows = self.accumulators(sizes) / self.copies(sizes, vector) as f64;
            let steps = (1..=self.tile.lanes.ilog2()).map(|step| (rows / f64::from(1 << step)).ceil());
            let folds = steps.sum::<f64>() * layout.nest.reductions.len() as f64;
            work.ends.shuffles += folds + (rows - 1.0) * layout.nest.reductions.len() as f64 * 2.0;
            work.ends.compares += self.prices().lane_fold_ops * (all + folds);
        }
        work
    }

    fn folds(&self, node: NodeId) -> bool {
        self.tile.shares_partials && node == self.layout.nest.reductions[0].next
    }

    /// Sharing partial results leaves one fold for each element read, and one for each column of a window.
    fn shared(&self, node: NodeId, count: f64, sizes: &[i64]) -> f64 {
        let nest = self.layout.nest;
        if !self.folds(node) {
            return count;
        }
        let inner = sizes[self.order[self.order.len() - 1]] as f64;
        let terms =
            self.layout.sources(nest.folded_term().unwrap_or(node)).map(|stream| self.moved(stream, sizes));
        let windows = self.accumulators(sizes);
        let columns = (terms.fold(0.0, f64::max) / inner).clamp(windows, count / inner);
        columns * (inner - 1.0) + count / inner
    }

    /// How many different vectors an access moves in one tile.
    fn moved(&self, stream: &Stream, sizes: &[i64]) -> f64 {
        distinct(
            (0..sizes.len())
                .map(|axis| (stream.distances[axis] * self.tile.stride(axis), self.copies(sizes, axis))),
        )
    }

    fn access(&self, stream: &Stream, sizes: &[i64], ports: &mut Ports) -> f64 {
        let count = self.moved(stream, sizes);
        let pattern = self.tile.pattern(|axis| stream.steps[axis], stream.bytes, stream.is_load);
        let fills_gaps =
            self.tile.vector.is_some_and(|vector| stream.steps[vector] == Some(2 * stream.bytes));
        let (moves, shuffles) = match !stream.is_load && fills_gaps && self.layout.nest.stores_pair(0) {
            true => (1.0, 2.0),
            false => moves_and_shuffles(pattern, self.tile, sizes, stream.bytes, self.prices()),
        };
        ports.add_moves(moves * count, stream.is_load);
        ports.shuffles += shuffles * count;
        if self.tile.is_vector(stream.indirect) {
            // Each lane's subscript has to leave its vector.
            ports.shuffles += self.tile.lanes as f64 * count;
        }
        if let Some(vector) = self.tile.vector.filter(|&vector| sizes[vector] % self.tile.lanes != 0)
            && pattern != Pattern::Uniform
        {
            // A partial vector moves in pieces.
            let partial = count / self.copies(sizes, vector) as f64;
            let pieces = (sizes[vector] % self.tile.lanes).count_ones() as f64;
            ports.add_moves(partial * (pieces - 1.0), stream.is_load);
        }
        // Each multiple of a dynamic stride takes a register, and those that find none are loaded again.
        let strided = (0..sizes.len())
            .filter(|&axis| stream.steps[axis].is_none() && self.layout.dynamic.contains(&true));
        let addresses = distinct(strided.map(|axis| (stream.distances[axis], self.copies(sizes, axis))));
        ports.loads += 2.0 * (addresses - ADDRESS_REGISTERS).max(0.0);
        ports.transfers += self.transfer(stream, sizes);
        count
    }

    /// The most frequent operand streams through one register, as does any that varies like it. The others stay
    /// for the whole step.
    fn registers(&self, work: &Work, computed: &[bool]) -> Registers {
        let (layout, body) = (self.layout, &self.layout.nest.body);
        let widths: f64 = layout.nest.reductions.iter().map(|reduction| self.width(reduction.next)).sum();
        if layout.nest.reductions.is_empty() {
            return Registers::default();
        }
        let operands = layout.operands.iter().filter(|&&id| computed[id]);
        let whole = |id: &NodeId| work.counts[*id] * self.width(*id);
        let streamed = operands.clone().max_by(|a, b| whole(a).total_cmp(&whole(b)));
        let streams =
            |id: &NodeId| streamed.is_some_and(|most| layout.dependences[*most] == layout.dependences[*id]);
        let held: f64 = operands.map(|id| if streams(id) { 1.0 } else { whole(id) }).sum();
        let is_computed = |&id: &NodeId| layout.in_step[id] && computed[id] && body.applied(id).is_some();
        let is_in_place = |id: NodeId| match body.applied(id) {
            Some((Opcode::FMA, operands)) if matches!(body.node(operands[2]), Node::Accumulator(_)) => true,
            Some((Opcode::NegF, _)) => true,
            _ => layout.nest.next_values().contains(&id),
        };
        let inner =
            body.ids().filter(is_computed).filter(|id| !layout.operands.contains(id) && !is_in_place(*id));
        let temporaries = (inner.count() as f64).sqrt().floor();
        let used = body
            .ids()
            .filter(|&id| layout.in_step[id] && computed[id])
            .flat_map(|id| body.node(id).operands());
        let constants =
            used.filter(|&&id| layout.dependences[id].is_empty()).unique().count().min(HELD_CONSTANTS) as f64;
        Registers {
            working: self.accumulators(&self.tile.sizes) * widths + temporaries,
            inputs: held + constants,
        }
    }

    fn tile_cycles(&self, work: &Work, sizes: &[i64], moved: f64) -> f64 {
        let (layout, target, prices) = (self.layout, self.layout.target, self.prices());
        let busy = |ports: &Ports| ports.cycles(ports.adds * moved, target);
        // The processor overlaps what fits its scheduler; interleaving overlaps the rest.
        let waiting = |ports: &Ports, instances: f64| {
            let overlap = (prices.scheduler_instructions * instances / ports.instructions())
                .max(prices.in_flight_per_interleaved * self.interleave().min(instances));
            self.depth * instances / overlap
        };
        let instances = (0..sizes.len()).map(|axis| self.copies(sizes, axis)).product::<i64>() as f64;
        if layout.nest.reductions.is_empty() {
            return busy(&work.ends).max(waiting(&work.ends, instances));
        }
        let trips = |axis: usize| match self.tile.vector == Some(axis) {
            true if layout.dynamic[axis] => {
                let extent = layout.extents[axis] as f64;
                (extent + MASKED_VECTORS * self.tile.lanes as f64 * (extent / SHORT_LOOP).max(1.0))
                    / sizes[axis] as f64
            }
            true => {
                (layout.extents[axis] as f64 / self.tile.lanes as f64).ceil() * self.tile.lanes as f64
                    / sizes[axis] as f64
            }
            false => layout.extents[axis] as f64 / sizes[axis] as f64,
        };
        let steps: f64 = layout.nest.reduction_loops().map(trips).product();
        let rolled = self.order.iter().rfind(|&&axis| layout.nest.loops[axis].reduces && trips(axis) > 1.0);
        let entries = rolled.map_or(0.0, |&inner| steps / trips(inner));
        let unrolled = layout.nest.reduction_loops().filter(|&axis| self.tile.vector != Some(axis));
        let chain = (1.0 + prices.chain_slowdown)
            * layout.recurrence
            * unrolled.map(|axis| sizes[axis]).product::<i64>() as f64;
        // Neighbouring tiles overlap in the processor, if they are short.
        let overlap = (prices.lookahead_instructions / (work.step.instructions() * steps))
            .clamp(1.0, OVERLAPPING_TILES);
        let step = busy(&work.step).max(waiting(&work.step, instances));
        // Stores drain while the next tile computes, unless a loop's exit stands between them. Joining lanes
        // takes the ports that the next tile needs.
        let drains = rolled.is_none() && self.tile.reduces_across_lanes(layout.nest).is_none();
        let ends =
            busy(&work.ends) * if drains { prices.unrolled_ends_share } else { prices.rolled_ends_share };
        let surplus = if rolled.is_some() {
            (self.accumulators(sizes) - prices.smooth_accumulators).max(0.0)
        } else {
            0.0
        };
        let step = step.max(chain / overlap) + prices.unhidden_chain_share * step.min(chain / overlap);
        // A dynamic reduction may be short, and then what comes before and after it counts.
        let dynamic = layout.nest.reduction_loops().filter(|&axis| layout.dynamic[axis]);
        let weight: f64 = dynamic.map(|axis| (layout.extents[axis] as f64 / SHORT_LOOP).max(1.0)).product();
        steps * step
            + entries * prices.loop_entry_cycles
            + (ends + prices.surplus_accumulator_cycles * surplus) * weight
            + prices.tile_cycles
    }

    fn interleave(&self) -> f64 {
        let (target, limits) = (self.layout.target, &self.layout.target.core.limits);
        let most = (target.vector_registers() as f64 / limits.instance_registers).floor().max(1.0);
        if self.depth > limits.long_body_cycles { most } else { 1.0 }
    }
}
