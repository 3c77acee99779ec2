//! A possible group of stages, and the rewrite that makes it real.

use crate::nest::{Access, Buffer, BufferId, Graph, Nest, Poly, Stage};
use std::collections::BTreeMap;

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
pub struct Reach {
    pub axis: usize,
    pub scale: i64,
    pub low: i64,
    pub halo: i64,
}

impl Reach {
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

impl Draft {
    /// Restricts the stages to one band, and shrinks the temporaries to match.
    pub fn commit(self, graph: &mut Graph, innermost: i64) -> Group {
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
