//! One pass over an oversized temporary, for the readers that reduce its rows and those that reduce its columns.
//!
//! A reader of columns adds the terms of each band to a *subtotal*. The bands that share one form a *run*, and take
//! turns on one thread. A later stage joins the subtotals. Their number is fixed, so the threads change no result.

use super::{
    Grouper,
    draft::{Draft, Group, Rows},
};
use crate::{
    nest::{BufferId, Counter, Graph, Loop, Nest, Node, Opcode, Poly, Stage, Store, predicate},
    plan::{
        PlanOptions,
        graph::partial,
        runs::{RUN, VERY_LONG_SUM},
    },
    scalar::ElementType,
};
use itertools::Itertools;
use std::{cmp::Reverse, collections::BTreeSet};

/// Threads can share about so many runs.
const RUNS: i64 = 16;
/// A run has at least so many rows, for joining its subtotal to cost little.
const FEWEST_ROWS: i64 = 128;
/// Bounds the temporaries of one band.
const MAX_STAGES: usize = 32;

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

/// The stages that can share bands with a first one, and those that have to follow them.
struct Pass {
    draft: Draft,
    /// See [`Sweep::members`].
    members: Vec<usize>,
    /// The members that read columns.
    columns: Vec<usize>,
    /// The members, and the producers that need their results.
    inside: Stages,
    after: Stages,
}

/// When a stage runs, relative to a pass.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Before,
    Inside,
    After,
}

/// Some stages, with the buffers that they touch.
#[derive(Default)]
struct Stages {
    indices: BTreeSet<usize>,
    read: BTreeSet<BufferId>,
    written: BTreeSet<BufferId>,
}

impl Stages {
    fn add(&mut self, index: usize, stage: &Stage) {
        self.indices.insert(index);
        self.read.extend(stage.reads());
        self.written.extend(stage.writes());
    }

    fn feed(&self, stage: &Stage) -> bool {
        stage.reads().any(|buffer| self.written.contains(&buffer))
    }

    fn are_overwritten_by(&self, stage: &Stage) -> bool {
        stage.writes().any(|buffer| self.read.contains(&buffer) || self.written.contains(&buffer))
    }

    fn must_precede(&self, stage: &Stage) -> bool {
        self.feed(stage) || self.are_overwritten_by(stage)
    }
}

/// Finds the sweeps, and puts the stages of each side by side. A graph that has none stays as it is.
pub fn arrange(graph: &mut Graph, options: &PlanOptions) -> Vec<Sweep> {
    let Some(mut draft) = with_ends_apart(graph, options) else { return Vec::new() };
    let (mut sweeps, mut start) = (Vec::new(), 0);
    loop {
        let grouper = Grouper::new(&draft, &options.target, &sweeps);
        let Some((pass, rows, run)) = grouper.next_sweep(start, options.strict_fp) else { break };
        let sweep = pass.adopt(&mut draft, rows, run);
        start = sweep.members[sweep.members.len() - 1] + 1;
        sweeps.push(sweep);
    }
    if !sweeps.is_empty() {
        *graph = draft;
    }
    sweeps
}

/// What starts or finishes a reader's reduction may need the result of another reader, and so gets a stage of its own.
/// `None` if there are not several readers.
fn with_ends_apart(graph: &Graph, options: &PlanOptions) -> Option<Graph> {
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

/// A nest that stores its bare reductions as the first of `count` parts, and one that joins those and finishes.
fn in_parts(graph: &mut Graph, nest: &Nest, combiners: &[Opcode], count: i64) -> [Nest; 2] {
    let mut with_parts = nest.clone();
    with_parts.loops.push(Loop::reduction(count));
    let [each, all] = partial::in_two_steps(graph, &with_parts, combiners, nest.loops.len());
    let first = [nest.positions(), vec![0.into()]].concat();
    [each.reindexed(nest.loops.clone(), &first), all]
}

impl Grouper<'_> {
    fn is_producer(&self, stage: usize) -> bool {
        self.graph.stages[stage].writes().any(|buffer| self.needs_bands(buffer))
    }

    fn is_reader(&self, stage: usize) -> bool {
        !self.is_producer(stage) && self.graph.stages[stage].reads().any(|buffer| self.needs_bands(buffer))
    }

    /// The first pass from `start` on that no reader's own bands would make, with its bands and runs.
    fn next_sweep(&self, start: usize, strict_fp: bool) -> Option<(Pass, Rows, i64)> {
        let mut passed = BTreeSet::new();
        (start..self.graph.stages.len()).filter(|&stage| self.is_reader(stage)).find_map(|first| {
            let own = self.required[first].as_ref().filter(|_| !passed.contains(&first))?;
            let mut outer = own.stages[&first].iter().map(|reach| reach.axis).collect_vec();
            let innermost = outer.pop().into_iter().chain(self.graph.stages[first].nest.reduction_loops());
            let passes = innermost
                .filter_map(|axis| self.pass(first, &[&outer[..], &[axis]].concat(), strict_fp))
                .filter(|pass| pass.columns.len() < pass.members.len());
            let pass =
                passes.min_by_key(|pass| (Reverse(self.readers_in(pass)), self.subtotal_elements(pass)))?;
            passed.extend(pass.members.iter().copied());
            let rows = Some(self.rows(&pass.draft)).filter(|rows| rows.across_lanes)?;
            let run = if pass.columns.is_empty() {
                self.prepares_another(&pass).then_some(1)?
            } else {
                self.run(&pass.draft, rows.count.constant()?)?
            };
            Some((pass, rows, run))
        })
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

    /// The bands in a run. `None` if their number is not known, or a term would be rounded more often than in a long sum.
    fn run(&self, draft: &Draft, rows: i64) -> Option<i64> {
        let (extent, outer) = draft.extents.split_last()?;
        let batches = self.graph.estimate(&outer.iter().product()).clamp(1, RUNS);
        let bands = Some(extent.constant()? / rows).filter(|&bands| bands > 1)?;
        let most = (bands * rows / FEWEST_ROWS).max(1);
        let runs = (RUNS as u64).div_ceil(batches as u64).min(most as u64);
        Some((bands as u64).div_ceil(runs) as i64).filter(|&run| rows + run + RUNS <= RUN)
    }

    /// Goes through the stages from `first` on, which has these of its loops in bands.
    fn pass(&self, first: usize, axes: &[usize], strict_fp: bool) -> Option<Pass> {
        let (members, columns, inside, after) = Default::default();
        let draft = self.with_producers(first, axes, strict_fp)?;
        let mut pass = Pass { draft: draft.clone(), members, columns, inside, after };
        pass.admit(self.graph, first, draft);
        for (index, stage) in self.graph.stages.iter().enumerate().skip(first + 1) {
            let (is_late, is_early) = (pass.after.must_precede(stage), !pass.inside.must_precede(stage));
            if !is_late && is_early && !self.is_reader(index) {
                continue;
            } else if !is_late && self.is_producer(index) {
                pass.inside.add(index, stage);
            } else if !is_late && let Some(own) = self.fitted(&pass, index, strict_fp) {
                pass.admit(self.graph, index, own);
            } else {
                pass.after.add(index, stage);
            }
        }
        Some(pass)
    }

    /// A stage and its producers, with the loops in bands that match those of the pass.
    fn fitted(&self, pass: &Pass, index: usize, strict_fp: bool) -> Option<Draft> {
        let (stage, is_reader) = (&self.graph.stages[index], self.is_reader(index));
        if pass.inside.are_overwritten_by(stage) || !is_reader && stage.nest.terms() != 1.into() {
            return None;
        }
        let alike =
            |extent: &Poly| stage.nest.loops.iter().positions(|it| it.extent == *extent).collect_vec();
        let choices = pass.draft.extents.iter().map(alike).multi_cartesian_product();
        let drafts = choices
            .filter(|axes| axes.iter().all_unique())
            .take(MAX_STAGES)
            .filter_map(|axes| self.with_producers(index, &axes, strict_fp));
        let fits = |own: &Draft| {
            let has_its_band = |buffer: BufferId| {
                self.writers[buffer].iter().filter(|writer| pass.members.contains(writer)).all(|&writer| {
                    let part = self.needed_part(own, buffer).and_then(|part| self.producing(writer, &part));
                    part.as_ref() == pass.draft.stages.get(&writer)
                })
            };
            (!is_reader || pass.draft.shares_work_with(own))
                && pass.draft.stages.len() + own.stages.len() <= MAX_STAGES
                && own.inputs(self.graph).all(has_its_band)
        };
        drafts.into_iter().find(fits)
    }

    /// The draft of a stage with the oversized temporaries that it needs, if each row needs only its own part of them.
    fn with_producers(&self, index: usize, axes: &[usize], strict_fp: bool) -> Option<Draft> {
        let Stage { nest, guard: None, .. } = &self.graph.stages[index] else { return None };
        let (&innermost, outer) = axes.split_last()?;
        let can_be_cut =
            nest.free_order(strict_fp).is_some() && self.graph.estimate(&nest.terms()) <= VERY_LONG_SUM;
        if nest.scatters()
            || nest.loops[innermost].reduces && !can_be_cut
            || outer.iter().any(|&axis| nest.loops[axis].reduces)
        {
            return None;
        }
        let mut draft = Draft::of(self.graph, index, axes);
        while let Some(buffer) =
            self.last_written(draft.inputs(self.graph).filter(|&it| self.needs_bands(it)))
        {
            self.absorb(&mut draft, buffer)?;
        }
        let mut reaches = draft.buffers.values().chain(draft.stages.values()).flatten();
        reaches.all(|reach| reach.is_one_to_one()).then_some(draft)
    }
}

impl Pass {
    /// A reader of columns has no result before the pass ends.
    fn admit(&mut self, graph: &Graph, index: usize, own: Draft) {
        let stage = &graph.stages[index];
        if own.stages[&index].iter().any(|reach| stage.nest.loops[reach.axis].reduces) {
            self.columns.push(index);
            self.after.add(index, stage);
        }
        self.members.push(index);
        self.inside.add(index, stage);
        self.draft.merge(own);
    }

    fn phase(&self, stage: usize) -> Phase {
        if self.inside.indices.contains(&stage) {
            Phase::Inside
        } else if self.after.indices.contains(&stage) {
            Phase::After
        } else {
            Phase::Before
        }
    }

    /// Gives each reader of columns its subtotals, and moves what has to follow the pass behind it.
    fn adopt(self, graph: &mut Graph, rows: Rows, run: i64) -> Sweep {
        let bands = self.draft.innermost_extent().divided_by(&rows.count);
        let (mut ranked, mut subtotals) = (Vec::new(), Vec::new());
        for (index, mut stage) in std::mem::take(&mut graph.stages).into_iter().enumerate() {
            if self.columns.contains(&index) {
                let combiners = stage.nest.combiners().expect("its order is free");
                let [each, all] = in_parts(graph, &stage.nest, &combiners, bands.ceil_div(run).offset());
                ranked.push((Phase::After, None, stage.with(all)));
                stage.nest = each;
                subtotals.extend(stage.writes().zip(combiners));
            }
            ranked.push((self.phase(index), Some(index), stage));
        }
        ranked.sort_by_key(|entry| entry.0);
        let moved = |old| ranked.iter().position(|entry| entry.1 == Some(old)).expect("no stage is lost");
        let stages = self.draft.stages.into_iter().map(|(stage, reaches)| (moved(stage), reaches)).collect();
        let members = self.members.into_iter().map(moved).collect();
        graph.stages = ranked.into_iter().map(|entry| entry.2).collect();
        Sweep { draft: Draft { stages, ..self.draft }, rows, members, run, subtotals }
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
