//! Where windows of an output overlap, as in a transposed convolution, each tap gets a pass of its own.

use super::{Imported, Source, overlap::one_to_one};
use crate::{
    nest::{
        Access, Body, Buffer, Counter, IndexCondition, Loop, Nest, Node, Opcode, Poly, Storage, Store,
        predicate,
    },
    plan::runs::{self, LONG_SUM, SHORTEST_RUN},
    scalar::ElementType,
};
use itertools::Itertools;
use std::cmp::Reverse;

/// So many taps fill a vector.
const LONG_STRIDE: i64 = 8;
/// A dynamic loop is taken to be so long.
const UNKNOWN_LENGTH: i64 = 256;

/// How often a graph runs.
#[derive(Default)]
pub struct Passes {
    /// It runs once for each combination of these.
    pub loops: Vec<Counter>,
    /// The bytes of further operands, which last from pass to pass.
    pub scratch: Vec<Poly>,
}

/// Passes change the order in which an element gets its terms, so the order must be free. `operands` is how
/// many the graph has so far.
pub fn separate(imported: &mut Imported, operands: usize, strict_fp: bool) -> Passes {
    let mut nest = imported.graph.stages[0].nest.clone();
    let rereads = nest.loads_in_step().any(|read| nest.writes_buffer_of(read));
    if !rereads && let Some(reducing) = with_remainders_reduced(&nest) {
        nest = reducing;
    }
    let (mut passes, mut terms) = (Passes::default(), nest.terms());
    let is_free = nest.free_order(strict_fp).is_some() && !rereads;
    let indices = nest.stores.iter().flat_map(|store| store.access.indices().to_vec()).collect_vec();
    for index in indices.iter().filter(|_| is_free) {
        let moving = nest.parallel_loops().filter(|&axis| index.varies(axis) && !nest.is_unit(axis));
        let moving =
            moving.sorted_by_key(|&axis| Reverse(likeness_to_slide(&nest, index, axis))).collect_vec();
        if moving.len() < 2 || IndexCondition::all(one_to_one(&nest, &moving, index)).known() == Some(true) {
            continue;
        }
        for &tap in &moving[1..] {
            let (position, extent) = (imported.param(Source::Pass(tap)), nest.loops[tap].extent.clone());
            let apart = taps_apart(index, moving[0], tap);
            terms = terms * extent.ceil_div(apart);
            // Taps that cannot meet share a pass, unless a last pass of fewer would make a short loop dynamic.
            let is_even = extent.modulo(apart) == 0.into();
            let together = if moving.len() == 2 && (is_even || apart >= LONG_STRIDE) { apart } else { 1 };
            passes.loops.push(Counter { param: imported.params.len() - 1, count: extent.ceil_div(together) });
            let first = position * together;
            let count = if is_even || together == 1 {
                together.into()
            } else {
                (extent - &first).least(&together.into())
            };
            nest = nest.restricted(tap, &first, count);
        }
    }
    imported.graph.stages[0].nest = nest.clone().settled();
    let is_long = runs::exceeds(&terms, LONG_SUM);
    if !passes.loops.is_empty() && is_long != 0.into() {
        imported.graph.stages[0].terms = terms;
        for sum in runs::sums(&nest) {
            let output = nest.stores[sum].access.buffer;
            let period = nest.terms().constant().map_or(1, |terms| (SHORTEST_RUN / terms.max(1)).max(1));
            passes.keep_totals(imported, output, operands, period, &is_long);
        }
    }
    passes
}

/// Where an output's index is `i floordiv c` or `i mod c`, the steps that share an element are a reduction loop.
fn with_remainders_reduced(nest: &Nest) -> Option<Nest> {
    let mut atoms = nest.stores[0].access.indices().iter().flat_map(Poly::terms).flat_map(|term| &term.0);
    atoms.find_map(|atom| nest.even_quotient(atom))?;
    let mut nest = nest.clone().with_quotients_as_loops(Nest::MAX_LOOPS);
    let stored = nest.stores.iter().map(|store| store.access.loops()).all_equal_value().ok()?;
    nest.loops.iter_mut().enumerate().for_each(|(axis, each)| each.reduces = !stored.contains(axis));
    Some(nest)
}

/// A window slides along the longest loop of an index. Of those whose length is not known, that is the one with a stride.
fn likeness_to_slide(nest: &Nest, index: &Poly, axis: usize) -> (i64, Option<i64>) {
    match nest.loops[axis].extent.constant() {
        Some(length) => (length, None),
        None => (UNKNOWN_LENGTH, index.step(axis).and_then(|step| step.constant()?.checked_abs())),
    }
}

/// With a stride, only every so many taps meet in one element.
fn taps_apart(index: &Poly, slide: usize, tap: usize) -> i64 {
    let step = |axis| index.step(axis)?.constant()?.checked_abs().filter(|&step| step > 0);
    step(slide).zip(step(tap)).filter(|(slide, tap)| slide % tap == 0).map_or(1, |(slide, tap)| slide / tap)
}

impl Passes {
    /// Adds a stage that ends a run of a long sum after every `period` passes: it moves `output` to totals in
    /// `f64`, and after the last pass moves them back.
    fn keep_totals(
        &mut self,
        imported: &mut Imported,
        output: usize,
        operands: usize,
        period: i64,
        is_long: &Poly,
    ) {
        let graph = &mut imported.graph;
        let shape = graph.buffers[output].shape.clone();
        let totals =
            Buffer::dense(ElementType::F64, shape.clone(), Storage::Operand(operands + self.scratch.len()));
        self.scratch.push(totals.bytes() * is_long);
        let [output, totals] =
            [output, graph.add_buffer(totals)].map(|buffer| Access::at_loops(buffer, shape.len()));

        let number = self
            .loops
            .iter()
            .fold(Poly::default(), |number, pass| number * &pass.count + Poly::param(pass.param));
        let left = self.loops.iter().map(|pass| &pass.count).product::<Poly>() - &number - 1;
        let is_due = (left.modulo(period).least(&1.into()) * -1 + 1) * is_long;
        let mut loops = shape.iter().map(Loop::parallel).collect_vec();
        loops[0].extent = &loops[0].extent * is_due;

        let mut body = Body::default();
        let [is_first, is_last] = [number.floor_div(period), left].map(|count| {
            let sides = [body.add(Node::Index(count), ElementType::I64), body.int(0, ElementType::I64)];
            body.apply(predicate::EQUAL, &sides)
        });
        let run = body.add(Node::Load(output.clone()), ElementType::F32);
        let run = body.cast(Opcode::ExtF, run, ElementType::F64);
        let before = body.add(Node::Load(totals.clone()), ElementType::F64);
        let joined = body.apply(Opcode::AddF, &[before, run]);
        let total = body.apply(Opcode::Select, &[is_first, run, joined]);
        let choices =
            [is_last, body.cast(Opcode::TruncF, total, ElementType::F32), body.float(-0.0, ElementType::F32)];
        let stores = vec![
            Store { access: output, value: body.apply(Opcode::Select, &choices) },
            Store { access: totals, value: total },
        ];
        let mut stage = graph.stages[0].with(Nest { loops, body, reductions: Vec::new(), stores });
        stage.origins = vec!["the totals of a long sum".into()];
        graph.stages.push(stage);
    }
}
