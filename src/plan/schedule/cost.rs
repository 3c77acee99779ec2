//! Predicts the cycles that a nest takes with a given tile.

use super::{
    Pattern, Tile, folded_term,
    layout::{Layout, Stream, distinct},
    ports::{Ports, latency},
};
use crate::{
    nest::{Node, NodeId},
    plan::target::LINE_BYTES,
};
use itertools::Itertools;

/// Cycles that one more instruction of code must save, to be worth compiling and fetching.
const CODE_WEIGHT: f64 = 0.05;
const LOOP_ENTRY: f64 = 3.0;
/// No prefetcher follows a longer stride, and such lines compete for few cache sets.
const FAR_BYTES: i64 = 1024;

pub struct Model<'a> {
    pub layout: &'a Layout<'a>,
    pub tile: &'a Tile,
    pub order: &'a [usize],
    pub packed: &'a [NodeId],
}

pub struct Prediction {
    pub cycles: f64,
    pub adds_on_multipliers: f64,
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
            (0..self.tile.sizes.len()).all(|each| self.tile.sizes[each] == self.tile.stride(each));
        if spare < 0.0 && !is_smallest {
            return None;
        }
        // The factor of one needs a register.
        let moved = if spare >= 1.0 && main.moved_adds(target) >= 1.0 {
            main.moved_adds(target) / main.adds
        } else {
            0.0
        };

        let mut cycles = 0.0;
        for variant in layout.nest.parallel_loops().map(|each| self.variants(each)).multi_cartesian_product()
        {
            let mut sizes = self.tile.sizes.clone();
            layout.nest.parallel_loops().zip(&variant).for_each(|(each, &(size, _))| sizes[each] = size);
            let smaller = (sizes != self.tile.sizes).then(|| self.work(&sizes, &computed));
            let work = smaller.as_ref().unwrap_or(&full);
            let tiles: f64 = variant.iter().map(|&(_, count)| count).product();
            let code = work.ends.instructions() + work.step.instructions();
            cycles +=
                tiles * self.tile_cycles(work, &sizes, moved) * (1.0 + code * 2e-5) + code * CODE_WEIGHT;
        }
        Some(Prediction { cycles, adds_on_multipliers: moved })
    }

    /// The sizes that tiles have along a loop, and how many have each.
    fn variants(&self, index: usize) -> Vec<(i64, f64)> {
        let (extent, size) = (self.layout.extents[index], self.tile.sizes[index]);
        let tail = match self.layout.dynamic[index] {
            false => (extent % size, 1.0),
            true if self.tile.vector == Some(index) => (size, 0.7),
            true => (1, (size - 1) as f64 / 2.0),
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
        let roots = nest.reductions.iter().flat_map(|each| [each.init, each.next]);
        roots.chain(nest.stores.iter().map(|store| store.value)).for_each(|root| computed[root] = true);
        for id in nest.body.ids().rev() {
            if computed[id] && !self.packed.contains(&id) {
                nest.body.node(id).operands().iter().for_each(|&operand| computed[operand] = true);
            }
        }
        computed
    }

    fn copies(&self, sizes: &[i64], index: usize) -> i64 {
        (sizes[index] + self.tile.stride(index) - 1) / self.tile.stride(index)
    }

    /// The instances of a node in a tile, if none coincide.
    fn instances(&self, node: NodeId, sizes: &[i64]) -> f64 {
        let counts = |each: &usize| {
            self.layout.in_step[node] && self.is_step(node) || !self.layout.nest.loops[*each].reduces
        };
        let loops = (0..sizes.len()).filter(|&each| self.layout.varies(node, each)).filter(counts);
        loops.map(|each| self.copies(sizes, each)).product::<i64>() as f64
    }

    fn is_step(&self, node: NodeId) -> bool {
        self.layout.in_step[node]
    }

    fn accumulators(&self, sizes: &[i64]) -> f64 {
        let own = |&each: &usize| !self.layout.nest.loops[each].reduces || self.tile.vector == Some(each);
        (0..sizes.len()).filter(own).map(|each| self.copies(sizes, each)).product::<i64>() as f64
    }

    /// How many registers a value of the node takes.
    fn width(&self, node: NodeId) -> f64 {
        let bytes = self.layout.nest.body.ty(node).bytes() as i64 * self.lanes(node);
        (bytes as f64 / self.layout.target.vector_bytes() as f64).ceil()
    }

    /// After a reduction across lanes, the epilogue is scalar.
    fn lanes(&self, node: NodeId) -> i64 {
        let across = self.tile.vector.is_some_and(|vector| self.layout.nest.loops[vector].reduces);
        let vector = self.tile.is_vector(self.layout.dependences[node]) && (self.is_step(node) || !across);
        if vector { self.tile.lanes } else { 1 }
    }

    fn work(&self, sizes: &[i64], computed: &[bool]) -> Work {
        let (layout, body) = (self.layout, &self.layout.nest.body);
        let mut work =
            Work { ends: Ports::default(), step: Ports::default(), counts: vec![0.0; computed.len()] };
        let mut streams = layout.streams.iter();
        for id in body.ids() {
            let stream = body.loaded(id).and_then(|_| streams.next());
            let ports = if self.is_step(id) { &mut work.step } else { &mut work.ends };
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
                    ports.apply(
                        *op,
                        self.shared(id, count, sizes) * width,
                        self.lanes(id) as f64,
                        layout.target,
                    );
                    ports.shuffles += if is_scalar && self.is_step(id) { 2.0 * count } else { 0.0 };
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

    /// Sharing partial results leaves one fold for each element read, and one for each column of a window.
    fn shared(&self, node: NodeId, count: f64, sizes: &[i64]) -> f64 {
        let nest = self.layout.nest;
        if !self.tile.shares_partials || node != nest.reductions[0].next {
            return count;
        }
        let inner = sizes[self.order[self.order.len() - 1]] as f64;
        let terms =
            self.layout.sources(folded_term(nest).unwrap_or(node)).map(|stream| self.moved(stream, sizes));
        terms.fold(0.0, f64::max) * (inner - 1.0) / inner + count / inner
    }

    /// How many different vectors an access moves in one tile.
    fn moved(&self, stream: &Stream, sizes: &[i64]) -> f64 {
        distinct(
            (0..sizes.len())
                .map(|each| (stream.distances[each] * self.tile.stride(each), self.copies(sizes, each))),
        )
    }

    fn access(&self, stream: &Stream, sizes: &[i64], ports: &mut Ports) -> f64 {
        let count = self.moved(stream, sizes);
        let pattern = self.tile.pattern(|each| stream.steps[each], stream.bytes, stream.is_load);
        let along = if let Pattern::Transposed(each) = pattern { sizes[each] } else { 1 };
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

    /// Cycles to bring in the lines that one step, or one tile, is the first to touch.
    fn transfer(&self, stream: &Stream, sizes: &[i64]) -> f64 {
        let layout = self.layout;
        let in_step = stream.is_load && self.is_step(stream.node);
        let advances = |&&each: &&usize| {
            layout.extents[each] > sizes[each] && (in_step || !layout.nest.loops[each].reduces)
        };
        let Some(&inner) = self.order.iter().rfind(advances) else { return 0.0 };
        if stream.footprint <= (layout.target.l1_bytes / 2) as f64 {
            return 0.0;
        }
        let loops = (0..sizes.len()).map(|each| (stream.distances[each], sizes[each]));
        let run: i64 =
            loops.clone().filter(|each| each.0 < LINE_BYTES).map(|each| each.0 * (each.1 - 1)).sum();
        let rows = distinct(loops.filter(|each| each.0 >= LINE_BYTES));
        let advance = stream.distances[inner] * sizes[inner];
        let bytes = (run + stream.bytes) as f64;
        if advance >= FAR_BYTES && layout.extents[inner] > 16 * sizes[inner]
            || !in_step && advance as f64 > bytes
        {
            rows * (bytes / LINE_BYTES as f64).ceil() * 3.0
        } else {
            rows * bytes.min(advance as f64) / 48.0
        }
    }

    /// The most frequent operand streams through one register; the others stay for the whole step.
    fn registers(&self, work: &Work, computed: &[bool]) -> f64 {
        let (layout, body) = (self.layout, &self.layout.nest.body);
        let widths: f64 = layout.nest.reductions.iter().map(|each| self.width(each.next)).sum();
        if layout.nest.reductions.is_empty() {
            return 0.0;
        }
        let operands = layout.operands.iter().filter(|&&id| computed[id]);
        let mut held = operands.map(|&id| work.counts[id] * self.width(id)).collect_vec();
        if let Some(streamed) = held.iter_mut().max_by(|a, b| a.total_cmp(b)) {
            *streamed = 1.0;
        }
        let widest = |&id: &NodeId| layout.in_step[id] && computed[id] && body.applied(id).is_some();
        let inner = body.ids().filter(widest).filter(|id| !layout.operands.contains(id)).count();
        let temporaries = (inner.saturating_sub(layout.nest.reductions.len()) as f64).sqrt().floor();
        let used = body
            .ids()
            .filter(|&id| layout.in_step[id] && computed[id])
            .flat_map(|id| body.node(id).operands());
        let constants = used.filter(|&&id| layout.dependences[id] == 0).unique().count().min(6) as f64;
        self.accumulators(&self.tile.sizes) * widths + held.iter().sum::<f64>() + temporaries + constants
    }

    fn tile_cycles(&self, work: &Work, sizes: &[i64], moved: f64) -> f64 {
        let (layout, target) = (self.layout, self.layout.target);
        let busy = |ports: &Ports| ports.cycles(ports.adds * moved, target);
        if layout.nest.reductions.is_empty() {
            return busy(&work.ends);
        }
        let trips = |each: usize| match self.tile.vector == Some(each) {
            true => {
                (layout.extents[each] as f64 / self.tile.lanes as f64).ceil() * self.tile.lanes as f64
                    / sizes[each] as f64
            }
            false => layout.extents[each] as f64 / sizes[each] as f64,
        };
        let steps: f64 = layout.nest.reduction_loops().map(trips).product();
        let rolled = self.order.iter().rfind(|&&each| layout.nest.loops[each].reduces && trips(each) > 1.0);
        let entries = rolled.map_or(0.0, |&inner| steps / trips(inner));
        let unrolled = layout.nest.reduction_loops().filter(|&each| self.tile.vector != Some(each));
        let chain = self.chain() * unrolled.map(|each| sizes[each]).product::<i64>() as f64;
        // Neighbouring tiles overlap in the processor, if they are short.
        let overlap = (60.0 / (work.step.instructions() * steps)).clamp(1.0, 4.0);
        let step = busy(&work.step);
        let step = step.max(chain / overlap) + 0.1 * step.min(chain / overlap);
        steps * step + entries * LOOP_ENTRY + busy(&work.ends) + 2.0
    }

    /// The latency from one value of an accumulator to the next.
    fn chain(&self) -> f64 {
        let body = &self.layout.nest.body;
        let mut depths = Vec::<f64>::new();
        for id in body.ids() {
            depths.push(match body.node(id) {
                Node::Accumulator(_) => 0.0,
                Node::Apply(op, operands) => {
                    operands.iter().map(|&id| depths[id]).fold(f64::MIN, f64::max) + latency(*op)
                }
                _ => f64::MIN,
            });
        }
        self.layout.nest.reductions.iter().map(|each| depths[each.next]).fold(1.0, f64::max)
    }
}
