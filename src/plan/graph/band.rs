//! Fusion across reductions: cuts a stage's outer loops into bands, and computes for each band just the
//! part of its producers that it reads, so that the temporaries between them stay in cache.

use crate::{
    nest::{Access, Buffer, BufferId, Graph, Nest, Op, Poly, Stage},
    plan::target::Target,
};
use itertools::Itertools;
use std::collections::BTreeMap;

/// Keeps the search linear in the number of stages.
const MAX_MEMBERS: usize = 16;
const MAX_DEPTH: usize = 4;

/// Stages that run together, once for each combination of their bands.
pub struct Group {
    /// For each banded loop, the parameter that numbers the bands, and how many there are.
    pub bands: Vec<(usize, Poly)>,
    pub stages: Vec<Stage>,
    /// Temporaries that hold one band, of which each thread has its own.
    pub private: Vec<BufferId>,
}

impl Group {
    pub fn single(stage: Stage) -> Self {
        Self { bands: Vec::new(), stages: vec![stage], private: Vec::new() }
    }
}

/// What one position `p` of a banded loop needs of a loop or a dimension: `scale * p + low`, and `halo` more.
#[derive(Clone, Copy, PartialEq)]
struct Reach {
    axis: usize,
    scale: i64,
    low: i64,
    halo: i64,
}

impl Reach {
    fn length(self, positions: &Poly) -> Poly {
        (positions - 1) * self.scale + self.halo + 1
    }

    fn union(self, other: Self) -> Option<Self> {
        let low = self.low.min(other.low);
        let halo = (self.low + self.halo).max(other.low + other.halo) - low;
        (self.axis == other.axis && self.scale == other.scale).then_some(Self { low, halo, ..self })
    }
}

/// A possible group. Each entry has one reach for each banded loop.
#[derive(Clone)]
struct Draft {
    extents: Vec<Poly>,
    stages: BTreeMap<usize, Vec<Reach>>,
    buffers: BTreeMap<BufferId, Vec<Reach>>,
}

struct Search<'a> {
    graph: &'a Graph,
    target: &'a Target,
    readers: Vec<Vec<usize>>,
    writers: Vec<Vec<usize>>,
}

pub fn group_stages(graph: &mut Graph, target: &Target) -> Vec<Group> {
    let (readers, writers) = (graph.stages_by_buffer(Stage::reads), graph.stages_by_buffer(Stage::writes));
    let search = Search { graph, target, readers, writers };
    let mut taken = vec![false; graph.stages.len()];
    let mut chosen = Vec::new();
    for root in (0..graph.stages.len()).rev() {
        if !taken[root] {
            let best = search.best(root);
            best.iter().flat_map(|(draft, _)| draft.stages.keys()).for_each(|&stage| taken[stage] = true);
            chosen.push((root, best));
        }
    }
    let group = |(root, best): (usize, Option<(Draft, i64)>)| match best {
        Some((draft, size)) => draft.commit(graph, size),
        None => Group::single(graph.stages[root].clone()),
    };
    chosen.into_iter().rev().map(group).collect()
}

impl Search<'_> {
    /// The group that ends in `root` and saves most, with the size of its innermost band.
    fn best(&self, root: usize) -> Option<(Draft, i64)> {
        let Stage { nest, guard: None, .. } = &self.graph.stages[root] else { return None };
        let outer =
            nest.stores[0].access.indices.iter().filter_map(|index| (index - index.offset()).as_loop());
        let outer =
            outer.unique().filter(|&each| nest.loops[each].extent != 1.into()).take(MAX_DEPTH).collect_vec();
        let (mut best, mut most) = (None, 0.0);
        for depth in 1..=outer.len() {
            let reaches =
                outer[..depth].iter().map(|&axis| Reach { axis, scale: 1, low: 0, halo: 0 }).collect();
            let extents = outer[..depth].iter().map(|&each| nest.loops[each].extent.clone()).collect();
            let mut draft = Draft { extents, stages: [(root, reaches)].into(), buffers: BTreeMap::new() };
            while self.grow(&mut draft) {
                let (size, saving) = self.best_size(&draft);
                if saving > most {
                    (best, most) = (Some((draft.clone(), size)), saving);
                }
            }
        }
        best
    }

    /// Adds the writers of one more temporary, if there is one that only the group reads.
    fn grow(&self, draft: &mut Draft) -> bool {
        let inputs = draft.stages.keys().flat_map(|&stage| self.graph.stages[stage].reads());
        let mut inputs = inputs.filter(|input| !draft.buffers.contains_key(input)).sorted().rev().dedup();
        let Some((buffer, reaches, writers)) = inputs.find_map(|buffer| {
            let reaches = self.needed_part(draft, buffer)?;
            let writers =
                self.writers[buffer].iter().map(|&stage| Some((stage, self.producing(stage, &reaches)?)));
            let writers = writers.collect::<Option<Vec<_>>>()?;
            (draft.stages.len() + writers.len() <= MAX_MEMBERS).then_some((buffer, reaches, writers))
        }) else {
            return false;
        };
        draft.buffers.insert(buffer, reaches);
        draft.stages.extend(writers);
        true
    }

    fn needed_part(&self, draft: &Draft, buffer: BufferId) -> Option<Vec<Reach>> {
        let mut needed: Option<Vec<Reach>> = None;
        for reader in self.readers[buffer]
            .iter()
            .filter(|_| self.graph.is_temporary(buffer) && !self.graph.buffers[buffer].is_constant)
        {
            let (nest, bands) = (&self.graph.stages[*reader].nest, draft.stages.get(reader)?);
            for (_, access) in nest.body.loads().filter(|load| load.1.buffer == buffer) {
                let reaches: Vec<_> =
                    bands.iter().map(|&band| reach(nest, access, band)).collect::<Option<_>>()?;
                needed = Some(match needed {
                    Some(others) => {
                        others.into_iter().zip(reaches).map(|(a, b)| a.union(b)).collect::<Option<_>>()?
                    }
                    None => reaches,
                });
            }
        }
        needed.filter(|reaches| reaches.iter().map(|reach| reach.axis).all_unique())
    }

    /// The part of a stage's loops that writes this part of its buffer.
    fn producing(&self, stage: usize, part: &[Reach]) -> Option<Vec<Reach>> {
        let Stage { nest, guard: None, .. } = &self.graph.stages[stage] else { return None };
        let [store] = &nest.stores[..] else { return None };
        let of_loop = |reach: &Reach| {
            let index = &store.access.indices[reach.axis];
            Some(Reach {
                axis: (index - index.offset()).as_loop()?,
                low: reach.low - index.offset(),
                ..*reach
            })
        };
        part.iter().map(of_loop).collect()
    }

    /// The size of the innermost band that saves most cycles against running the stages one by one.
    fn best_size(&self, draft: &Draft) -> (i64, f64) {
        let load = Workload::of(self.graph, draft);
        let exact = draft.extents[draft.extents.len() - 1].constant();
        let divides = |size: i64| size == 1 || exact.is_some_and(|extent| extent % size == 0);
        let sizes = (1..=(load.rows as i64).clamp(1, 256))
            .filter(|&size| divides(size) || size % 12 == 0 || size == 4);
        let savings = sizes.map(|size| (size, load.saving(size as f64, divides(size), self.target)));
        savings.max_by(|a, b| a.1.total_cmp(&b.1)).expect("one is a size")
    }
}

/// The part of a buffer that an access reads while the nest runs over `band`.
fn reach(nest: &Nest, access: &Access, band: Reach) -> Option<Reach> {
    let moving = access.indices.iter().enumerate().filter(|(_, index)| index.varies(band.axis));
    let (axis, index) = moving.exactly_one().ok()?;
    let step = index.step(band.axis)?.constant().filter(|&step| step > 0)?;
    let (low, high) = (index - Poly::of_loop(band.axis) * step).bounds(&nest.extents())?;
    let halo = band.halo * step + high - low;
    (low <= high).then_some(Reach { axis, scale: band.scale * step, low: band.low * step + low, halo })
}

/// What a draft moves and computes, in bytes and cycles.
#[derive(Default)]
struct Workload {
    stages: f64,
    /// The extent of the innermost banded loop, and the product of the others.
    rows: f64,
    outer: f64,
    /// Buffers that move with the innermost band, and those of them that a second stage touches.
    moving_bytes: f64,
    shared_bytes: f64,
    /// What each band reads, and often packs, anew.
    fixed_bytes: f64,
    cycles: f64,
    /// What the halos of the outer bands compute again.
    repeated_cycles: f64,
    /// What bands of one row would waste, on halos and on tiles that share no loads.
    thin_cycles: f64,
}

/// Before a nest is scheduled: an op on a vector of eight takes most of a cycle, a store a whole one.
fn rough_cycles(graph: &Graph, nest: &Nest) -> f64 {
    let weight = |op| if matches!(op, Op::Math(_) | Op::DivF) { 3.0 } else { 0.3 };
    let computing = graph.estimate(&nest.iterations()) as f64 * nest.body.ops().map(weight).sum::<f64>();
    (computing + graph.estimate(&nest.outputs()) as f64 * 1.5) / 8.0
}

impl Workload {
    fn of(graph: &Graph, draft: &Draft) -> Self {
        let estimate = |poly: &Poly| graph.estimate(poly).max(1) as f64;
        let (last, outer) = draft.extents.split_last().expect("a draft has a band");
        let mut load =
            Self { rows: estimate(last), outer: outer.iter().map(estimate).product(), ..Self::default() };
        let mut touched = Vec::new();
        for (&stage, reaches) in &draft.stages {
            let (nest, band) = (&graph.stages[stage].nest, reaches[outer.len()]);
            let cycles = rough_cycles(graph, nest);
            let halos: f64 = reaches[..outer.len()].iter().map(|reach| (reach.halo + 1) as f64).product();
            load.stages += 1.0;
            load.cycles += cycles;
            load.repeated_cycles += cycles * (halos - 1.0);
            load.thin_cycles += cycles * ((band.halo + 1 - band.scale).max(0) as f64 / band.scale as f64);
            for (_, access) in nest.accesses().unique_by(|each| each.1.buffer) {
                let bytes = estimate(&graph.buffers[access.buffer].bytes());
                let moves = |reach: &Reach| access.loops() >> reach.axis & 1 == 1;
                if !moves(&band) {
                    let cuts = reaches.iter().zip(&draft.extents).filter(|pair| moves(pair.0));
                    load.fixed_bytes += bytes / cuts.map(|pair| estimate(pair.1)).product::<f64>();
                    let sharing = nest.parallel_loops().filter(|&each| access.loops() >> each & 1 == 0);
                    let sharing = sharing.filter(|&each| reaches.iter().all(|reach| reach.axis != each));
                    let sharing: f64 = sharing.map(|each| estimate(&nest.loops[each].extent)).product();
                    load.thin_cycles += if nest.reductions.is_empty() { 0.0 } else { cycles / sharing };
                } else if touched.contains(&access.buffer) {
                    load.shared_bytes += bytes;
                } else {
                    touched.push(access.buffer);
                    load.moving_bytes += bytes;
                }
            }
        }
        load
    }

    fn saving(&self, size: f64, divides: bool, target: &Target) -> f64 {
        const LAUNCH: f64 = 1000.0;
        const CALL: f64 = 90.0;
        let traffic = |footprint: f64| match footprint {
            bytes if bytes <= target.l1_bytes as f64 => 0.0,
            bytes if bytes <= target.l2_bytes as f64 * 0.75 => self.shared_bytes / 40.0,
            _ => self.shared_bytes / 10.0,
        };
        let bands = (self.rows / size).ceil() * self.outer;
        // Bands are the units of parallel work. The thread count has no say, or it could change a result.
        let idle = if bands < 8.0 || bands % 2.0 == 1.0 { 1.0 } else { 0.1 } / bands;
        let ragged = if divides { 0.0 } else { 0.04 + (bands * size / self.rows / self.outer - 1.0) / 2.0 };
        let fused = traffic(self.moving_bytes / bands + self.fixed_bytes)
            + bands * (CALL * self.stages + self.fixed_bytes / 32.0)
            + self.repeated_cycles
            + self.thin_cycles / size
            + self.cycles * (idle + ragged);
        // Between launches, a temporary of any size may have to go to another core.
        traffic(self.moving_bytes).max(self.shared_bytes / 20.0) + LAUNCH * (self.stages - 1.0) - fused
    }
}

impl Draft {
    /// Restricts the stages to one band, and shrinks the temporaries to match.
    fn commit(self, graph: &mut Graph, innermost: i64) -> Group {
        let mut bands = Vec::new();
        let mut cuts = Vec::new();
        for (depth, extent) in self.extents.iter().enumerate() {
            let size = if depth + 1 == self.extents.len() { innermost } else { 1 };
            let count = extent.ceil_div(size);
            let first = graph.add_param((graph.estimate(&count) - 1).max(0) / 2) * size;
            let whole = extent.modulo(size) == 0.into();
            let length = if whole { size.into() } else { (extent - &first).least(&size.into()) };
            bands.push((graph.typical.len() - 1, count));
            cuts.push(Cut { extent: extent.clone(), size, first, length });
        }
        for (&buffer, reaches) in &self.buffers {
            let Buffer { element, mut shape, storage, .. } = graph.buffers[buffer].clone();
            reaches
                .iter()
                .zip(&cuts)
                .for_each(|(reach, cut)| shape[reach.axis] = reach.length(&cut.size.into()));
            graph.buffers[buffer] = Buffer::dense(element, shape, storage);
        }
        let relative = |access: &Access| {
            let mut access = access.clone();
            for (reach, cut) in self.buffers.get(&access.buffer).into_iter().flatten().zip(&cuts) {
                access.indices[reach.axis] =
                    &access.indices[reach.axis] - &cut.first * reach.scale - reach.low;
            }
            access
        };
        let stages = self.stages.iter().map(|(&stage, reaches)| {
            let stage = &graph.stages[stage];
            let nest = reaches
                .iter()
                .zip(&cuts)
                .fold(stage.nest.clone(), |nest, (&reach, cut)| cut.apply(&nest, reach));
            stage.with(nest.map_accesses(relative))
        });
        Group { bands, stages: stages.collect(), private: self.buffers.keys().copied().collect() }
    }
}

/// The current band of one loop of the last stage.
struct Cut {
    extent: Poly,
    size: i64,
    first: Poly,
    length: Poly,
}

impl Cut {
    /// The part of the nest that the band needs. A nest that writes only some of its buffer, as a pad's
    /// do, may have less to give, or nothing.
    fn apply(&self, nest: &Nest, reach: Reach) -> Nest {
        let available = &nest.loops[reach.axis].extent;
        let mut begin = &self.first * reach.scale + reach.low;
        let mut end = &begin + reach.length(&self.length);
        if reach.low < 0 {
            begin = begin.greatest(&0.into());
        }
        if (available - reach.length(&self.extent) - reach.low).constant().is_none_or(|spare| spare < 0) {
            end = end.least(available);
        }
        let unclipped = &end - &begin == reach.length(&self.length);
        let extent = if unclipped { end - &begin } else { (end - &begin).greatest(&0.into()) };
        nest.restricted(reach.axis, &begin, extent)
    }
}
