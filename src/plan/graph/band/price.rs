//! What a group with a product in it saves, by the tiles and the packs that its kernels would really get. A product
//! hides its traffic behind its arithmetic, and thin bands rob it of reuse, so a rough estimate will not do.

use super::draft::{Draft, Group, Rows};
use crate::{
    nest::{Graph, Nest, Stage},
    plan::{
        PlanOptions, request,
        schedule::{self, Request},
    },
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Whether steps at different points of the parallel loops share a load.
pub fn is_product(nest: &Nest) -> bool {
    let reduces = |axis: usize| nest.loops[axis].reduces;
    nest.loads_in_step().any(|access| {
        access.loops().iter().any(reduces)
            && nest.parallel_loops().any(|axis| !nest.is_unit(axis) && !access.loops().contains(axis))
    })
}

pub struct Pricer<'a> {
    /// A copy, to which each draft adds its temporaries for a while.
    graph: Graph,
    options: &'a PlanOptions,
    cycles: FxHashMap<Request, f64>,
}

impl<'a> Pricer<'a> {
    pub fn new(graph: &Graph, options: &'a PlanOptions) -> Self {
        Self { graph: graph.clone(), options, cycles: FxHashMap::default() }
    }

    /// In cycles, against running the stages one by one. `idle` is the share of the time that threads wait.
    pub fn saving(&mut self, draft: &Draft, rows: &Rows, idle: f64) -> f64 {
        let core = &self.options.target.core;
        let stages =
            draft.stages.keys().map(|&stage| Group::single(self.graph.stages[stage].clone())).collect_vec();
        let apart: f64 = stages
            .iter()
            .map(|alone| self.cycles(alone, &alone.stages[0]) + core.sharing.launch_cycles)
            .sum();

        let (buffers, params) = (self.graph.buffers.len(), self.graph.typical.len());
        let mut together = core.sharing.launch_cycles;
        for group in draft.clone().commit(&mut self.graph, rows) {
            let bands: f64 = group.bands.iter().map(|band| self.graph.estimate(&band.count) as f64).product();
            for (stage, alone) in group.stages.iter().zip(&stages) {
                let computing = bands * (self.cycles(&group, stage) + core.limits.call_cycles);
                let streaming = self.streaming_cycles(draft, &alone.stages[0]);
                together += computing.max(streaming)
                    + core.prices.unhidden_streaming_share * computing.min(streaming);
            }
        }
        self.graph.buffers.truncate(buffers);
        self.graph.typical.truncate(params);
        apart - together * (1.0 + idle)
    }

    fn cycles(&mut self, group: &Group, stage: &Stage) -> f64 {
        // An edge has no part in a typical band.
        if self.graph.estimate(&stage.nest.outputs()) <= 0 {
            return 0.0;
        }
        let (request, _) = request::of(&self.graph, group, stage, 1, self.options);
        *self.cycles.entry(request).or_insert_with_key(|request| schedule::cycles(request, self.options))
    }

    /// A kernel that sees one band takes all of it to be near, also the parts of large arrays outside the group.
    fn streaming_cycles(&self, draft: &Draft, stage: &Stage) -> f64 {
        let (target, speeds) = (&self.options.target, &self.options.target.core.speeds);
        let reads = stage.reads().unique().map(|buffer| (buffer, speeds.far_read_bytes_per_cycle));
        let writes = stage.writes().unique().map(|buffer| (buffer, speeds.far_write_bytes_per_cycle));
        let outside = reads.chain(writes).filter(|(buffer, _)| !draft.buffers.contains_key(buffer));
        let sizes =
            outside.map(|(buffer, speed)| (self.graph.estimate(&self.graph.buffers[buffer].bytes()), speed));
        sizes
            .filter(|&(bytes, _)| bytes > target.l2_bytes / 2)
            .map(|(bytes, speed)| bytes as f64 / speed)
            .sum()
    }
}
