//! A possible group of stages, and the rewrite that makes it real.

use crate::nest::{Access, Buffer, BufferId, Counter, Graph, Nest, Opcode, Poly, Stage};
use itertools::Itertools;
use std::{collections::BTreeMap, ops::Range};

/// Stages that run together, once for each combination of their bands.
pub struct Group {
    /// The bands of each banded loop.
    pub bands: Vec<Counter>,
    pub stages: Vec<Stage>,
    /// Temporaries that hold one band, of which each thread has its own.
    pub private: Vec<BufferId>,
    /// See [`Rows::across_lanes`].
    pub across_lanes: bool,
    /// Whether its bands may store to the same places, and so take turns.
    pub in_order: bool,
    /// So many of the innermost bands in a row are one task.
    pub run: i64,
}

impl Group {
    pub fn single(stage: Stage) -> Self {
        Self {
            bands: Vec::new(),
            stages: vec![stage],
            private: Vec::new(),
            across_lanes: false,
            in_order: false,
            run: 1,
        }
    }

    pub fn tasks(&self) -> Poly {
        let mut counts = self.bands.iter().map(|band| band.count.clone()).collect_vec();
        counts.last_mut().into_iter().for_each(|count| *count = count.ceil_div(self.run));
        counts.into_iter().product()
    }
}

/// What one position `p` of a banded loop needs of a loop or a dimension: `scale * p + low`, and `halo` more.
#[derive(Clone, Copy, PartialEq)]
pub struct Reach {
    pub axis: usize,
    pub scale: i64,
    pub low: i64,
    pub halo: i64,
}

impl Reach {
    /// Whether each position needs only the same position.
    pub fn is_one_to_one(self) -> bool {
        (self.scale, self.low, self.halo) == (1, 0, 0)
    }

    pub fn length(self, positions: &Poly) -> Poly {
        (positions - 1) * self.scale + self.halo + 1
    }

    pub fn union(self, other: Self) -> Option<Self> {
        let low = self.low.min(other.low);
        let halo = (self.low + self.halo).max(other.low + other.halo) - low;
        (self.axis == other.axis && self.scale == other.scale).then_some(Self { low, halo, ..self })
    }
}

/// A possible group. Each entry has one reach for each banded loop.
#[derive(Clone)]
pub struct Draft {
    pub extents: Vec<Poly>,
    pub stages: BTreeMap<usize, Vec<Reach>>,
    pub buffers: BTreeMap<BufferId, Vec<Reach>>,
}

/// The form of the innermost band.
#[derive(Clone)]
pub struct Rows {
    /// It may depend on the sizes at run time, unless the rows lie across lanes.
    pub count: Poly,
    /// Whether its temporaries have the rows side by side, so that each lane of a vector works on a row of its own.
    pub across_lanes: bool,
}

impl Draft {
    /// The draft of one stage, with these of its loops in bands.
    pub fn of(graph: &Graph, root: usize, axes: &[usize]) -> Self {
        let reaches = axes.iter().map(|&axis| Reach { axis, scale: 1, low: 0, halo: 0 }).collect();
        let extents = axes.iter().map(|&axis| graph.stages[root].nest.loops[axis].extent.clone()).collect();
        Self { extents, stages: [(root, reaches)].into(), buffers: BTreeMap::new() }
    }

    pub fn innermost_extent(&self) -> &Poly {
        self.extents.last().expect("a draft with rows has a band")
    }

    /// The innermost bands of the first group that it [becomes](Self::commit).
    pub fn full_bands(&self, rows: &Rows) -> Poly {
        let extent = self.innermost_extent();
        if rows.across_lanes { extent.divided_by(&rows.count) } else { extent.ceil_divided_by(&rows.count) }
    }

    /// Takes in the stages and the temporaries of a draft with the same bands.
    pub fn merge(&mut self, other: Self) {
        self.stages.extend(other.stages);
        self.buffers.extend(other.buffers);
    }

    /// What the stages read that they do not write themselves.
    pub fn inputs(&self, graph: &Graph) -> impl Iterator<Item = BufferId> {
        let read = self.stages.keys().flat_map(|&stage| graph.stages[stage].reads());
        read.filter(|buffer| !self.buffers.contains_key(buffer))
    }

    /// Whether the two cut their stages alike, and compute some temporary in common.
    pub fn shares_work_with(&self, other: &Self) -> bool {
        fn agree(a: &BTreeMap<usize, Vec<Reach>>, b: &BTreeMap<usize, Vec<Reach>>) -> bool {
            a.iter().all(|(key, own)| b.get(key).is_none_or(|others| own == others))
        }
        self.extents == other.extents
            && self.buffers.keys().any(|buffer| other.buffers.contains_key(buffer))
            && agree(&self.buffers, &other.buffers)
            && agree(&self.stages, &other.stages)
    }

    /// Rows that lie across lanes are fastest if their number is known. So those that fill no band form a
    /// group of their own.
    pub fn commit(self, graph: &mut Graph, rows: &Rows) -> Vec<Group> {
        let extent = self.innermost_extent().clone();
        let filling = extent.divided_by(&rows.count) * &rows.count;
        let parts = match rows.across_lanes {
            true => vec![0.into()..filling.clone(), filling..extent],
            false => vec![0.into()..extent],
        };
        let filled = parts.into_iter().filter(|part: &Range<Poly>| part.start != part.end);
        filled.map(|part| self.clone().commit_part(graph, rows, part)).collect()
    }

    /// Restricts the stages to one band of this part of the rows, and gives them temporaries of that size.
    fn commit_part(mut self, graph: &mut Graph, rows: &Rows, part: Range<Poly>) -> Group {
        let in_result = self.computed_in_result(graph).filter(|_| !rows.across_lanes);
        self.buffers.retain(|&buffer, _| in_result.is_none_or(|(temporary, _)| temporary != buffer));
        let mut bands = Vec::new();
        let mut cuts = Vec::new();
        for (depth, extent) in self.extents.iter().enumerate() {
            let (size, Range { start, end }) = match depth + 1 == self.extents.len() {
                true => (rows.count.clone(), part.clone()),
                false => (1.into(), 0.into()..extent.clone()),
            };
            let (span, count) = (&end - &start, (&end - &start).ceil_divided_by(&size));
            let first = graph.add_param((graph.estimate(&count) - 1).max(0) / 2) * &size + start;
            let length = match (span.constant(), size.constant()) {
                (Some(span), Some(size)) if span < size => span.into(),
                (_, Some(size)) if span.modulo(size) == 0.into() => size.into(),
                _ => (end - &first).least(&size),
            };
            bands.push(Counter { param: graph.typical.len() - 1, count });
            cuts.push(Cut { extent: extent.clone(), size, first, length });
        }
        let mut moved = BTreeMap::from_iter(in_result);
        for (&buffer, reaches) in &self.buffers {
            let Buffer { element, mut shape, storage, .. } = graph.buffers[buffer].clone();
            reaches.iter().zip(&cuts).for_each(|(reach, cut)| shape[reach.axis] = reach.length(&cut.size));
            let part = Buffer::dense(element, shape, storage);
            let part =
                if rows.across_lanes { part.with_innermost(reaches[reaches.len() - 1].axis) } else { part };
            moved.insert(buffer, graph.add_buffer(part));
        }
        let relative = |whole: &Access| {
            let mut access = whole.in_buffer(moved.get(&whole.buffer).copied().unwrap_or(whole.buffer));
            for (reach, cut) in self.buffers.get(&whole.buffer).into_iter().flatten().zip(&cuts) {
                access.indices_mut()[reach.axis] =
                    &whole.indices()[reach.axis] - &cut.first * reach.scale - reach.low;
            }
            access
        };
        let collides = |(&stage, reaches): (&usize, &Vec<Reach>)| {
            reaches.iter().any(|reach| graph.stages[stage].nest.loops[reach.axis].collides)
        };
        let stages = self.stages.iter().map(|(&stage, reaches)| {
            let stage = &graph.stages[stage];
            let nest = reaches
                .iter()
                .zip(&cuts)
                .fold(stage.nest.clone(), |nest, (&reach, cut)| cut.apply(&nest, reach));
            stage.with(nest.map_accesses(relative))
        });
        let private = self.buffers.keys().map(|buffer| moved[buffer]).collect();
        Group {
            bands,
            stages: stages.collect(),
            private,
            across_lanes: rows.across_lanes,
            in_order: self.stages.iter().any(collides),
            run: 1,
        }
    }

    /// A temporary that can lie in the group's result, which the last stage then updates, and that result. If
    /// it takes long to compute, that hides the time that the result's lines take to arrive.
    fn computed_in_result(&self, graph: &Graph) -> Option<(BufferId, BufferId)> {
        let stages = || self.stages.keys().map(|&stage| &graph.stages[stage]);
        let last = &stages().next_back()?.nest;
        let (result, indices) = (&last.stores[0].access.buffer, last.stores[0].access.indices());
        let is_free =
            !graph.buffers[*result].is_constant && !stages().flat_map(Stage::reads).contains(result);
        let fits = |&(&buffer, reaches): &(&BufferId, &Vec<Reach>)| {
            let (part, whole) = (&graph.buffers[buffer], &graph.buffers[*result]);
            let mut reads = last.body.loads_from(buffer);
            let mut writers = stages().filter(|stage| stage.writes().contains(&buffer));
            (part.element, &part.shape, &part.strides) == (whole.element, &whole.shape, &whole.strides)
                && reaches.iter().all(|reach| reach.is_one_to_one())
                && reads.next().is_some_and(|load| load.1.indices() == indices)
                && reads.next().is_none()
                && writers.all(|stage| stage.nest.body.ops().any(Opcode::is_slow))
        };
        // A masked load would wait for the masked store that ends the row before.
        let row = graph.buffers[*result].shape.last()?;
        let is_masked_often = row.constant().is_none() && row.limit().is_some();
        let updates =
            is_free && !is_masked_often && last.reductions.is_empty() && graph.covers(last, *result);
        self.buffers.iter().find(fits).filter(|_| updates).map(|(&buffer, _)| (buffer, *result))
    }
}

/// The current band of one loop of the last stage.
struct Cut {
    extent: Poly,
    size: Poly,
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
