//! One pass over a matrix, for the stages that reduce its rows and those that reduce its columns.
//!
//! A reader of columns adds the terms of each band to a *subtotal*. The bands that share one form a *run*, and take
//! turns on one thread. A later stage joins the subtotals. Their number is fixed, so the threads change no result.

mod large;
mod oversized;
mod pass;

use super::{
    Grouper,
    draft::{Draft, Group, Rows},
};
use crate::{
    nest::{BufferId, Counter, Graph, Loop, Nest, Node, Opcode, Poly, Store, predicate},
    plan::{PlanOptions, graph::partial, runs::RUN},
    scalar::ElementType,
};
use pass::{Pass, Phase};
use std::{borrow::Cow, collections::BTreeSet};

/// Threads can share about so many runs.
const RUNS: i64 = 16;
/// A subtotal takes at least so many terms, for joining it to cost little.
const FEWEST_TERMS: i64 = 32;

pub struct Sweep {
    pub draft: Draft,
    pub rows: Rows,
    /// Its stages that write no oversized temporary, and so run nowhere else. It runs in place of the first.
    pub members: Vec<usize>,
    /// The bands in a run.
    run: i64,
    /// For each buffer of subtotals, the op that adds to it.
    pub subtotals: Vec<(BufferId, Opcode)>,
}

/// A pass that is worth making, with its bands and the number of them in a run.
struct Found {
    pass: Pass,
    rows: Rows,
    run: i64,
}

/// Finds the sweeps, and puts the stages of each side by side. A graph that has none stays as it is.
pub fn arrange(graph: &mut Graph, options: &PlanOptions) -> Vec<Sweep> {
    let mut draft = oversized::with_ends_apart(graph, options).map_or(Cow::Borrowed(&*graph), Cow::Owned);
    let (mut sweeps, mut start) = (Vec::new(), 0);
    loop {
        let (grouper, mut passed) = (Grouper::new(&draft, &options.target, &sweeps), BTreeSet::new());
        let found = (start..draft.stages.len()).find_map(|first| match grouper.is_reader(first) {
            true => grouper.over_oversized(first, &mut passed, options.strict_fp),
            false => grouper.over_large(first, &mut passed, options),
        });
        let Some(found) = found else { break };
        let sweep = found.adopt(draft.to_mut());
        start = sweep.members[sweep.members.len() - 1] + 1;
        sweeps.push(sweep);
    }
    if !sweeps.is_empty() {
        *graph = draft.into_owned();
    }
    sweeps
}

/// A nest that stores its bare reductions as the first of `count` parts, and one that joins those and finishes.
fn in_parts(graph: &mut Graph, nest: &Nest, combiners: &[Opcode], count: i64) -> [Nest; 2] {
    let mut with_parts = nest.clone();
    with_parts.loops.push(Loop::reduction(count));
    let [each, all] = partial::in_two_steps(graph, &with_parts, combiners, nest.loops.len());
    let first = [nest.positions(), vec![0.into()]].concat();
    [each.reindexed(nest.loops.clone(), &first), all]
}

impl Grouper<'_> {
    /// The bands in a run. `None` if their number is not known, or a term would be rounded more often than in a long sum.
    fn run(&self, pass: &Pass, rows: &Rows) -> Option<i64> {
        let outer = &pass.draft.extents[..pass.draft.extents.len() - 1];
        let batches = self.graph.estimate(&outer.iter().product()).clamp(1, RUNS);
        let bands = pass.draft.full_bands(rows).constant().filter(|&bands| bands > 1)?;
        let terms =
            pass.columns.iter().map(|&column| self.graph.estimate(&self.graph.stages[column].nest.terms()));
        // An odd number would leave one of two threads idle at the end.
        let most = 1 << (terms.min()? / FEWEST_TERMS).max(1).ilog2();
        let runs = (RUNS as u64).div_ceil(batches as u64).min(most);
        let (run, rows) = ((bands as u64).div_ceil(runs) as i64, rows.count.constant()?);
        (rows + run + RUNS <= RUN).then_some(run)
    }
}

impl Found {
    /// Gives each reader of columns its subtotals, and moves what has to follow the pass behind it.
    fn adopt(self, graph: &mut Graph) -> Sweep {
        let Self { pass, rows, run } = self;
        let bands = pass.draft.full_bands(&rows);
        let (mut ranked, mut subtotals) = (Vec::new(), Vec::new());
        for (index, mut stage) in std::mem::take(&mut graph.stages).into_iter().enumerate() {
            if pass.columns.contains(&index) {
                let combiners = stage.nest.combiners().expect("its order is free");
                let [each, all] = in_parts(graph, &stage.nest, &combiners, bands.ceil_div(run).offset());
                ranked.push((Phase::After, None, stage.with(all)));
                stage.nest = each;
                subtotals.extend(stage.writes().zip(combiners));
            }
            ranked.push((pass.phase(index), Some(index), stage));
        }
        ranked.sort_by_key(|entry| entry.0);
        let moved = |old| ranked.iter().position(|entry| entry.1 == Some(old)).expect("no stage is lost");
        let stages = pass.draft.stages.into_iter().map(|(stage, reaches)| (moved(stage), reaches)).collect();
        let members = pass.members.into_iter().map(moved).collect();
        graph.stages = ranked.into_iter().map(|entry| entry.2).collect();
        Sweep { draft: Draft { stages, ..pass.draft }, rows, members, run, subtotals }
    }
}

impl Sweep {
    /// Makes the readers of columns add to their subtotals, in the groups that the draft has become: that of the whole
    /// bands, and that of the rows which are left.
    pub fn accumulate(&self, groups: &mut [Group]) {
        let Counter { param: band, count: bands } =
            groups[0].bands.last().cloned().expect("a sweep has bands");
        let whole = (Poly::param(band).floor_div(self.run), Poly::param(band).modulo(self.run));
        let rest = ((bands - 1).floor_div(self.run), 1.into());
        groups[0].run = self.run;
        for (group, (run, turn)) in groups.iter_mut().zip([whole, rest]) {
            group.stages.iter_mut().for_each(|stage| self.add_to_subtotals(&mut stage.nest, &run, &turn));
        }
    }

    /// The first turn of a run starts its subtotal.
    fn add_to_subtotals(&self, Nest { body, stores, .. }: &mut Nest, run: &Poly, turn: &Poly) {
        for Store { access, value } in stores {
            let Some(&(_, combiner)) = self.subtotals.iter().find(|it| it.0 == access.buffer) else {
                continue;
            };
            access.indices_mut()[0] = run.clone();
            let so_far = body.add(Node::Load(access.clone()), body.ty(*value));
            let sides =
                [body.add(Node::Index(turn.clone()), ElementType::I64), body.int(0, ElementType::I64)];
            let choice =
                [body.apply(predicate::EQUAL, &sides), *value, body.apply(combiner, &[so_far, *value])];
            *value = body.apply(Opcode::Select, &choice);
        }
    }
}
