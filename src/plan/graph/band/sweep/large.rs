//! Sweeps over arrays that several stages go through, as those of a norm's gradient do. Each band then comes from
//! memory once, and its temporaries need none.

use super::{
    Found, Grouper,
    pass::{MAX_STAGES, Pass, Subject},
};
use crate::{
    nest::{Access, BufferId, Nest},
    plan::{
        PlanOptions,
        graph::band::{
            price::Pricer,
            saving::{self, Estimate},
        },
    },
};
use itertools::Itertools;
use std::collections::BTreeSet;

impl Grouper<'_> {
    /// The pass that starts with this stage and saves most, if it has a reader of columns. Any other is left to
    /// ordinary bands. The stages of earlier passes are `passed`.
    pub(super) fn over_large(
        &self,
        first: usize,
        passed: &mut BTreeSet<usize>,
        options: &PlanOptions,
    ) -> Option<Found> {
        if passed.contains(&first) || !self.leads_to_columns(first) {
            return None;
        }
        let axes =
            (0..self.graph.stages[first].nest.loops.len()).filter(|&axis| self.goes_by_rows(first, axis));
        let passes = axes.filter_map(|axis| self.pass(Subject::Large, first, &[axis], options.strict_fp));
        let passes = passes.filter(|pass| !pass.columns.is_empty() && pass.members.len() > 1).collect_vec();
        passed.extend(passes.iter().flat_map(|pass| &pass.members));
        let priced = passes.into_iter().filter_map(|pass| self.priced(pass, options));
        priced.max_by(|a, b| a.1.total_cmp(&b.1)).map(|pair| pair.0)
    }

    /// Whether this stage or one soon after it reduces the columns of an array that this one goes over.
    fn leads_to_columns(&self, first: usize) -> bool {
        let own = self.large_accesses(first).map(|access| access.buffer).collect_vec();
        let mut readers = own.iter().flat_map(|&buffer| &self.readers[buffer]).copied();
        readers.any(|reader| {
            (first..first + MAX_STAGES).contains(&reader)
                && self.graph.stages[reader]
                    .nest
                    .reduction_loops()
                    .any(|axis| self.goes_by_rows(reader, axis))
        })
    }

    fn priced(&self, mut pass: Pass, options: &PlanOptions) -> Option<(Found, f64)> {
        let writes = |&stage: &usize| self.graph.stages[stage].writes();
        for buffer in pass.members.iter().flat_map(writes).unique() {
            let is_inner = |writer: &usize| pass.members.contains(writer) && !pass.columns.contains(writer);
            if self.is_only_read_by(&pass.draft, buffer) && self.writers[buffer].iter().all(is_inner) {
                self.absorb(&mut pass.draft, buffer);
            }
        }
        let Estimate { rows, saving, idle } = saving::best_size(self.graph, &pass.draft, self.target);
        let (choices, saving) =
            match pass.members.iter().any(|&stage| is_dense(&self.graph.stages[stage].nest)) {
                true if saving > 0.0 => {
                    (vec![rows.clone()], Pricer::new(self.graph, options).saving(&pass.draft, &rows, idle))
                }
                _ => (vec![saving::thin_bands(self.graph, &pass.draft, self.target), rows], saving),
            };
        let (run, rows) = choices.into_iter().find_map(|rows| Some((self.run(&pass, &rows)?, rows)))?;
        (saving > 0.0).then_some((Found { pass, rows, run }, saving))
    }

    pub(super) fn large_accesses(&self, stage: usize) -> impl Iterator<Item = &Access> {
        let accesses = self.graph.stages[stage].nest.accesses().map(|pair| pair.1);
        accesses.filter(|access| self.is_large(access.buffer))
    }

    fn is_large(&self, buffer: BufferId) -> bool {
        let buffer = &self.graph.buffers[buffer];
        !buffer.is_constant && buffer.bytes().constant().is_some_and(|bytes| bytes > self.target.l2_bytes / 2)
    }

    /// Whether each step of this loop takes the next rows of the stage's large arrays, and nothing else has to band it.
    pub(super) fn goes_by_rows(&self, index: usize, axis: usize) -> bool {
        let stage = &self.graph.stages[index];
        let takes_rows = |access: &Access| {
            let dimension = access.indices().iter().position(|index| index.as_loop() == Some(axis));
            !access.mixes_loops()
                && dimension
                    .is_some_and(|dimension| self.graph.buffers[access.buffer].strides[dimension] != 1.into())
        };
        !stage.nest.is_unit(axis)
            && !self.is_reader(index)
            && !self.is_producer(index)
            && !self.graph.is_constant(stage)
            && self.large_accesses(index).all(takes_rows)
    }
}

/// Whether it is a product whose tiles share all their loads. It is not bound by memory, and thin bands would slow it.
fn is_dense(nest: &Nest) -> bool {
    let is_shared = |access: &Access| {
        nest.parallel_loops().any(|axis| !nest.is_unit(axis) && !access.loops().contains(axis))
    };
    !nest.reductions.is_empty() && nest.loads_in_step().all(is_shared)
}
