//! Predicts the cycles that a nest takes with a given tile. The prediction only has to rank tiles: its
//! factors were set by timing the best-ranked tiles of the benchmark's workloads against each other.

use super::{
    Pattern, Tile, folded_term,
    layout::{Layout, Stream, distinct},
    ports::Ports,
};
use crate::nest::{Node, NodeId, Opcode};
use itertools::Itertools;

/// Cycles that one more instruction of code must save, to be worth compiling and fetching.
const CODE_WEIGHT: f64 = 0.25;
/// Cycles to start and to leave the innermost reduction loop.
const LOOP_ENTRY: f64 = 3.0;
/// One tile follows another without a pause if it has about as many accumulators as the multipliers have in flight.
const SMOOTH_ACCUMULATORS: f64 = 8.5;
/// The extent at which the tail of a dynamic loop is weighed.
const SHORT_LOOP: f64 = 96.0;
/// How many waiting instructions a core looks past.
const SCHEDULER_ENTRIES: f64 = 80.0;
/// A body whose longest path takes more cycles than this is interleaved.
const LONG_BODY: f64 = 20.0;

pub struct Model<'a> {
    pub layout: &'a Layout<'a>,
    pub tile: &'a Tile,
    pub order: &'a [usize],
    pub packed: &'a [NodeId],
}

pub struct Prediction {
    pub cycles: f64,
    pub adds_on_multipliers: f64,
    pub interleave: usize,
}

/// The work of one tile of a certain size.
struct Work {
    /// Before and after the reduction loops; all of it, if there are none.
    ends: Ports,
    step: Ports,
    /// For each node, how many instructions compute it.
    counts: Vec<f64>,
}

impl Model<'_> {
    /// `None` if the tile does not fit the registers.
    pub fn predict(&self) -> Option<Prediction> {
        let (layout, target) = (self.layout, self.layout.target);
        let computed = self.computed();
        let full = self.work(&self.tile.sizes, &computed);
        let main = if layout.nest.reductions.is_empty() { &full.ends } else { &full.step };
        let spare = target.vector_registers() as f64 - self.registers(&full, &computed);
        let is_smallest =
            (0..self.tile.sizes.len()).all(|axis| self.tile.sizes[axis] == self.tile.stride(axis));
        if spare < 0.0 && !is_smallest {
            return None;
        }
        // The factor of one needs a register.
        let moved = if spare >= 1.0 && main.moved_adds(target) >= 1.0 {
            main.moved_adds(target) / main.adds
        } else {
            0.0
        };

        let (mut cycles, mut variants) = (0.0, 0.0);
        for variant in layout.nest.parallel_loops().map(|axis| self.variants(axis)).multi_cartesian_product()
        {
            let mut sizes = self.tile.sizes.clone();
            layout.nest.parallel_loops().zip(&variant).for_each(|(axis, &(size, _))| sizes[axis] = size);
            let smaller = (sizes != self.tile.sizes).then(|| self.work(&sizes, &computed));
            let work = smaller.as_ref().unwrap_or(&full);
            let tiles: f64 = variant.iter().map(|&(_, count)| count).product();
            variants += 1.0;
            let code = work.ends.instructions() + work.step.instructions();
            cycles +=
                tiles * self.tile_cycles(work, &sizes, moved) * (1.0 + code * 2e-5) + code * CODE_WEIGHT;
        }
        // Each kind of tail costs branches and code. Temporaries that only just fit are likely to be spilled.
        let is_tight = spare < 2.0 && main.instructions() - main.loads > main.multiplies;
        let instances = self.tile.sizes.iter().product::<i64>() / self.tile.lanes;
        let is_crowded = self.interleave() > 1.0 && instances as f64 > self.interleave();
        cycles *=
            1.0 + 0.006 * variants + if is_tight { 0.06 } else { 0.0 } + if is_crowded { 0.15 } else { 0.0 };
        cycles *= 1.0 + 0.01 * self.surplus_rows();
        // Computing and streaming overlap, but never perfectly.
        let streaming = self.streaming_cycles();
        let cycles = cycles.max(streaming) + 0.3 * cycles.min(streaming);
        Some(Prediction { cycles, adds_on_multipliers: moved, interleave: self.interleave() as usize })
    }

    /// The sizes that tiles have along a loop, and how many have each.
    fn variants(&self, axis: usize) -> Vec<(i64, f64)> {
        let (extent, size) = (self.layout.extents[axis], self.tile.sizes[axis]);
        let weight = (extent as f64 / SHORT_LOOP).max(0.5);
        let tail = match self.layout.dynamic[axis] {
            false => (extent % size, 1.0),
            // The tail counts as it would in a short loop, which this one may be.
            true if self.tile.vector == Some(axis) => {
                (size, weight * (size - self.tile.lanes / 2) as f64 / size as f64)
            }
            true => (1, weight * (size - 1) as f64 / if size.count_ones() == 1 { 4.0 } else { 2.0 }),
        };
        [(size, (extent / size) as f64), tail]
            .into_iter()
            .filter(|&(size, count)| size > 0 && count > 0.0)
            .collect()
    }

    /// For each node, whether the tile computes it, and does not find it or its user in a pack.
    fn computed(&self) -> Vec<bool> {
        let nest = self.layout.nest;
        let mut computed = vec![false; nest.body.ids().len()];
        let roots = nest.reductions.iter().flat_map(|reduction| [reduction.init, reduction.next]);
        roots.chain(nest.stores.iter().map(|store| store.value)).for_each(|root| computed[root] = true);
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
        let across = self.tile.vector.is_some_and(|vector| self.layout.nest.loops[vector].reduces);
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
                    ports.transfers +=
                        instances * (body.ty(id).bytes() as i64 * self.lanes(id)) as f64 / 32.0;
                    instances
                }
                (_, Some(stream)) => self.access(stream, sizes, ports),
                (Node::Apply(op, operands), _) => {
                    let count = instances.min(operands.iter().map(|&operand| work.counts[operand]).product());
                    let width =
                        operands.iter().map(|&operand| self.width(operand)).fold(self.width(id), f64::max);
                    let is_scalar = self.lanes(id) < self.tile.lanes;
                    let issued = self.shared(id, count, sizes) * width;
                    if self.folds(id) && matches!(op, Opcode::MaximumF | Opcode::MinimumF) {
                        // One test for NaN serves two values of a window.
                        ports.compares += issued;
                        ports.multiplies += 1.1 * issued;
                    } else {
                        ports.apply(*op, body.ty(id), issued, self.lanes(id) as f64, layout.target);
                    }
                    ports.shuffles += if is_scalar && self.layout.in_step[id] { 2.0 * count } else { 0.0 };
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
        if let Some(vector) = self.tile.vector.filter(|&vector| layout.nest.loops[vector].reduces) {
            let all = self.accumulators(sizes) * layout.nest.reductions.len() as f64;
            let folds = all / self.copies(sizes, vector) as f64 * self.tile.lanes.ilog2() as f64;
            work.ends.shuffles += folds;
            work.ends.compares += 1.5 * (all + folds);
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
            self.layout.sources(folded_term(nest).unwrap_or(node)).map(|stream| self.moved(stream, sizes));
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
        let along = if let Pattern::Transposed(axis) | Pattern::Interleaved(axis) = pattern {
            sizes[axis]
        } else {
            1
        };
        ports.access(pattern, count, self.tile, stream.bytes, along, stream.is_load);
        if let Some(vector) = self.tile.vector.filter(|&vector| sizes[vector] % self.tile.lanes != 0)
            && pattern != Pattern::Uniform
        {
            // A partial vector moves in pieces.
            let partial = count / self.copies(sizes, vector) as f64;
            let pieces = (sizes[vector] % self.tile.lanes).count_ones() as f64;
            ports.access(
                Pattern::Contiguous,
                partial * (pieces - 0.75),
                self.tile,
                stream.bytes,
                1,
                stream.is_load,
            );
        }
        ports.transfers += self.transfer(stream, sizes);
        count
    }

    /// The most frequent operand streams through one register; the others stay for the whole step.
    fn registers(&self, work: &Work, computed: &[bool]) -> f64 {
        let (layout, body) = (self.layout, &self.layout.nest.body);
        let widths: f64 = layout.nest.reductions.iter().map(|reduction| self.width(reduction.next)).sum();
        if layout.nest.reductions.is_empty() {
            return 0.0;
        }
        let operands = layout.operands.iter().filter(|&&id| computed[id]);
        let mut held = operands.map(|&id| work.counts[id] * self.width(id)).collect_vec();
        if let Some(streamed) = held.iter_mut().max_by(|a, b| a.total_cmp(b)) {
            *streamed = 1.0;
        }
        let is_computed = |&id: &NodeId| layout.in_step[id] && computed[id] && body.applied(id).is_some();
        let inner = body.ids().filter(is_computed).filter(|id| !layout.operands.contains(id)).count();
        let temporaries = (inner.saturating_sub(layout.nest.reductions.len()) as f64).sqrt().floor();
        let used = body
            .ids()
            .filter(|&id| layout.in_step[id] && computed[id])
            .flat_map(|id| body.node(id).operands());
        let constants = used.filter(|&&id| layout.dependences[id].is_empty()).unique().count().min(3) as f64;
        self.accumulators(&self.tile.sizes) * widths + held.iter().sum::<f64>() + temporaries + constants
    }

    fn tile_cycles(&self, work: &Work, sizes: &[i64], moved: f64) -> f64 {
        let (layout, target) = (self.layout, self.layout.target);
        let busy = |ports: &Ports| ports.cycles(ports.adds * moved, target);
        // The processor overlaps what fits its scheduler; interleaving overlaps the rest.
        let waiting = |ports: &Ports, instances: f64| {
            let overlap = (SCHEDULER_ENTRIES * instances / ports.instructions())
                .max(1.5 * self.interleave().min(instances));
            layout.depth * instances / overlap
        };
        let instances = (0..sizes.len()).map(|axis| self.copies(sizes, axis)).product::<i64>() as f64;
        if layout.nest.reductions.is_empty() {
            return busy(&work.ends).max(waiting(&work.ends, instances));
        }
        let trips = |axis: usize| match self.tile.vector == Some(axis) {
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
        let chain = 1.2 * layout.recurrence * unrolled.map(|axis| sizes[axis]).product::<i64>() as f64;
        // Neighbouring tiles overlap in the processor, if they are short.
        let overlap = (60.0 / (work.step.instructions() * steps)).clamp(1.0, 4.0);
        let step = busy(&work.step).max(waiting(&work.step, instances));
        // Stores drain while the next tile computes, unless a loop's exit stands between them.
        let ends = busy(&work.ends) * if rolled.is_some() { 0.8 } else { 0.5 };
        let surplus =
            if rolled.is_some() { (self.accumulators(sizes) - SMOOTH_ACCUMULATORS).max(0.0) } else { 0.0 };
        let step = step.max(chain / overlap) + 0.1 * step.min(chain / overlap);
        // A dynamic reduction may be short, and then what comes before and after it counts.
        let dynamic = layout.nest.reduction_loops().filter(|&axis| layout.dynamic[axis]);
        let weight: f64 = dynamic.map(|axis| (layout.extents[axis] as f64 / SHORT_LOOP).max(1.0)).product();
        steps * step + entries * LOOP_ENTRY + (ends + 6.0 * surplus) * weight + 2.0
    }

    fn interleave(&self) -> f64 {
        let most = (self.layout.target.vector_registers() / 5) as f64;
        if self.layout.depth > LONG_BODY { most } else { 1.0 }
    }
}
