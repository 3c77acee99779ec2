//! Collects the stages that can share bands with a first one.

use super::{Draft, Grouper};
use crate::{
    nest::{BufferId, Graph, Poly, Stage},
    plan::runs::VERY_LONG_SUM,
};
use itertools::Itertools;
use std::collections::BTreeSet;

/// Bounds the temporaries of one band.
pub const MAX_STAGES: usize = 32;

/// What a pass goes over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Oversized,
    /// Arrays that are stored in any case, or could be, but do not stay in cache from one reader to the next.
    Large,
}

/// The stages that can share bands with a first one, and those that have to follow them.
pub struct Pass {
    pub draft: Draft,
    /// See [`super::Sweep::members`].
    pub members: Vec<usize>,
    /// The members that read columns.
    pub columns: Vec<usize>,
    /// The members, and the producers that need their results.
    inside: Stages,
    pub after: Stages,
}

/// When a stage runs, relative to a pass.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Before,
    Inside,
    After,
}

/// Some stages, with the buffers that they touch.
#[derive(Default)]
pub struct Stages {
    pub indices: BTreeSet<usize>,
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

impl Grouper<'_> {
    /// Goes through the stages from `first` on, which has these of its loops in bands.
    pub(super) fn pass(
        &self,
        subject: Subject,
        first: usize,
        axes: &[usize],
        strict_fp: bool,
    ) -> Option<Pass> {
        let (members, columns, inside, after) = Default::default();
        let draft = self.with_producers(first, axes, strict_fp)?;
        let mut pass = Pass { draft: draft.clone(), members, columns, inside, after };
        pass.admit(self.graph, first, draft);
        for (index, stage) in self.graph.stages.iter().enumerate().skip(first + 1) {
            let (is_late, is_early) = (pass.after.must_precede(stage), !pass.inside.must_precede(stage));
            if !is_late && is_early && !self.is_reader(index) && !self.goes_over(subject, index) {
                continue;
            } else if !is_late && self.is_producer(index) && subject == Subject::Oversized {
                pass.inside.add(index, stage);
            } else if !is_late && let Some(own) = self.fitted(subject, &pass, index, strict_fp) {
                pass.admit(self.graph, index, own);
            } else {
                pass.after.add(index, stage);
            }
        }
        Some(pass)
    }

    fn goes_over(&self, subject: Subject, stage: usize) -> bool {
        match subject {
            Subject::Oversized => self.is_reader(stage),
            Subject::Large => self.large_accesses(stage).next().is_some(),
        }
    }

    /// A stage and its producers, with the loops in bands that match those of the pass.
    fn fitted(&self, subject: Subject, pass: &Pass, index: usize, strict_fp: bool) -> Option<Draft> {
        let (stage, is_reader) = (&self.graph.stages[index], self.goes_over(subject, index));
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
            let suits = match subject {
                Subject::Oversized => !is_reader || pass.draft.shares_work_with(own),
                Subject::Large => self.goes_by_rows(index, own.stages[&index][0].axis),
            };
            suits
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

    pub fn phase(&self, stage: usize) -> Phase {
        if self.inside.indices.contains(&stage) {
            Phase::Inside
        } else if self.after.indices.contains(&stage) {
            Phase::After
        } else {
            Phase::Before
        }
    }
}
