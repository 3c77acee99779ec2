//! Sweeps over an oversized temporary. Each reader would otherwise compute it again.

use super::{
    Found, Grouper, in_parts,
    pass::{Pass, Subject},
};
use crate::{
    nest::{Graph, Stage},
    plan::PlanOptions,
};
use itertools::Itertools;
use std::{cmp::Reverse, collections::BTreeSet};

/// What starts or finishes a reader's reduction may need the result of another reader, and so gets a stage of its own.
/// `None` if there are not several readers.
pub fn with_ends_apart(graph: &Graph, options: &PlanOptions) -> Option<Graph> {
    let grouper = Grouper::new(graph, &options.target, &[]);
    (0..graph.stages.len()).filter(|&stage| grouper.is_reader(stage)).nth(1)?;
    let mut apart = Graph { stages: Vec::new(), ..graph.clone() };
    for (index, stage @ Stage { nest, .. }) in graph.stages.iter().enumerate() {
        let in_step = nest.in_step();
        let mut at_ends = nest.body.loads().filter(|load| !in_step[load.0]);
        let waits = grouper.is_reader(index)
            && !nest.reductions.is_empty()
            && at_ends.any(|load| grouper.writers[load.1.buffer].iter().any(|&writer| writer != index));
        match nest.free_order(options.strict_fp).filter(|_| waits) {
            Some(combiners) => {
                let nests = in_parts(&mut apart, nest, &combiners, 1);
                apart.stages.extend(nests.map(|nest| stage.with(nest)));
            }
            None => apart.stages.push(stage.clone()),
        }
    }
    Some(apart)
}

impl Grouper<'_> {
    pub(super) fn is_producer(&self, stage: usize) -> bool {
        self.graph.stages[stage].writes().any(|buffer| self.needs_bands(buffer))
    }

    pub(super) fn is_reader(&self, stage: usize) -> bool {
        !self.is_producer(stage) && self.graph.stages[stage].reads().any(|buffer| self.needs_bands(buffer))
    }

    /// A pass that starts with this reader, unless its own bands would do as well. Those of earlier passes are `passed`.
    pub(super) fn over_oversized(
        &self,
        first: usize,
        passed: &mut BTreeSet<usize>,
        strict_fp: bool,
    ) -> Option<Found> {
        let own = self.required[first].as_ref().filter(|_| !passed.contains(&first))?;
        let mut outer = own.stages[&first].iter().map(|reach| reach.axis).collect_vec();
        let innermost = outer.pop().into_iter().chain(self.graph.stages[first].nest.reduction_loops());
        let passes = innermost
            .filter_map(|axis| {
                self.pass(Subject::Oversized, first, &[&outer[..], &[axis]].concat(), strict_fp)
            })
            .filter(|pass| pass.columns.len() < pass.members.len());
        let pass =
            passes.min_by_key(|pass| (Reverse(self.readers_in(pass)), self.subtotal_elements(pass)))?;
        passed.extend(pass.members.iter().copied());
        let rows = Some(self.rows(&pass.draft)).filter(|rows| rows.across_lanes)?;
        let run = match pass.columns.is_empty() {
            true => self.prepares_another(&pass).then_some(1)?,
            false => self.run(&pass, &rows)?,
        };
        Some(Found { pass, rows, run })
    }

    /// Whether several readers find what a later pass needs. Since that is stored whole, each would have its own pass.
    fn prepares_another(&self, pass: &Pass) -> bool {
        let mut later =
            pass.after.indices.iter().filter(|&&stage| self.is_reader(stage) || self.is_producer(stage));
        let found = pass.members.iter().flat_map(|&member| self.graph.stages[member].writes()).collect_vec();
        self.readers_in(pass) > 1
            && later.any(|&stage| self.graph.stages[stage].reads().any(|it| found.contains(&it)))
    }

    fn readers_in(&self, pass: &Pass) -> usize {
        pass.members.iter().filter(|&&member| self.is_reader(member)).count()
    }

    /// How many elements each band adds to.
    fn subtotal_elements(&self, pass: &Pass) -> i64 {
        let outputs = pass.columns.iter().map(|&column| self.graph.stages[column].nest.outputs());
        self.graph.estimate(&outputs.sum())
    }
}
