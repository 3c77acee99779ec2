//! Splits a nest that reads past the ends of an array into its interior and its edges.
//!
//! A border is a load whose subscripts are computed from the loops with tests: a clamp, a remainder or a condition.
//! In the interior every test goes the same way, and the load is an ordinary one.

mod decide;
mod thick;

pub use thick::store_padded;

use super::{inline, partial};
use crate::{
    nest::{Graph, Nest, Poly, Stage},
    plan::PlanOptions,
};
use decide::{Assumption, Facts, decided};
use itertools::Itertools;

/// A border is thin if it is at most one of so many elements. Its readers then lose less on their edges than a copy
/// would take.
const THIN: i64 = 50;
/// From so many elements on, a row gains more from aligned stores than a kernel for its first few takes.
const LONG_ROW: i64 = 256;

/// Leaves no test whose outcome is the same everywhere. A subscript that is affine is then seen to be.
pub fn settle(graph: &mut Graph) {
    for stage in graph.stages.iter_mut().filter(|stage| stage.nest.is_indirect()) {
        stage.nest = decided(&stage.nest, &Facts::default());
    }
}

/// Whether the nest only copies an operand and adds a thin border to it, so that its readers can do that themselves.
pub fn adds_thin_border(graph: &Graph, nest: &Nest) -> bool {
    let Some(interior) = interior_of_copy(graph, nest) else { return false };
    let [inside, all] = [&interior, nest].map(|nest| graph.estimate(&nest.outputs()));
    (all - inside).saturating_mul(THIN) <= all
        && nest.body.loads().all(|load| !graph.is_temporary(load.1.buffer))
}

fn interior_of_copy(graph: &Graph, nest: &Nest) -> Option<Nest> {
    let parts =
        Some(nest).filter(|nest| nest.reductions.is_empty()).and_then(|nest| parts(graph, nest, true));
    parts?.pop().map(|part| part.nest).filter(inline::is_as_cheap_as_a_load)
}

/// Splits the copies that will stay, so that the producer of each can write its interior.
pub fn split_copies(graph: &mut Graph) {
    let stays = |stage: &Stage| {
        interior_of_copy(graph, &stage.nest).is_some() && !adds_thin_border(graph, &stage.nest)
    };
    let chosen = graph.stages.iter().map(stays).collect_vec();
    split_where(graph, |index| chosen[index], true, 1);
}

pub fn split(graph: &mut Graph, options: &PlanOptions) {
    split_where(graph, |_| true, options.strict_fp, options.target.vector_bytes());
}

fn split_where(graph: &mut Graph, is_chosen: impl Fn(usize) -> bool, strict_fp: bool, alignment: i64) {
    for (index, stage) in std::mem::take(&mut graph.stages).into_iter().enumerate() {
        let Some(parts) = is_chosen(index).then(|| parts(graph, &stage.nest, strict_fp)).flatten() else {
            graph.stages.push(stage);
            continue;
        };
        let mut so_far = Vec::new();
        for Part { nest, goes_on } in parts {
            let mut nest = partial::resumed(nest, std::mem::take(&mut so_far));
            if goes_on {
                nest = partial::spilled(graph, nest.clone(), &nest.store_order());
                so_far = partial::results(&nest);
            }
            let pieces = aligned(graph, nest.pruned(), alignment);
            graph.stages.extend(pieces.into_iter().map(|piece| stage.with(piece)));
        }
    }
}

/// Cuts the first few elements off long rows, so that the vectors of the rest are stored at multiples of `alignment`.
fn aligned(graph: &Graph, nest: Nest, alignment: i64) -> Vec<Nest> {
    let (buffer, indices) = (&graph.buffers[nest.stores[0].access.buffer], nest.stores[0].access.indices());
    let (address, bytes) = (buffer.address(indices), buffer.element.bytes() as i64);
    let row = nest.parallel_loops().find(|&axis| address.step(axis) == Some(bytes.into())).filter(|&row| {
        nest.reductions.is_empty()
            && nest.loops[row].extent.constant().is_some_and(|length| length >= LONG_ROW)
    });
    let lead = row.and_then(|row| ((Poly::of_loop(row) * bytes - &address).modulo(alignment)).constant());
    let Some((row, lead)) = row.zip(lead.map(|lead| lead / bytes)).filter(|pair| pair.1 > 0) else {
        return vec![nest];
    };
    vec![
        nest.restricted(row, &0.into(), lead.into()),
        nest.restricted(row, &lead.into(), &nest.loops[row].extent - lead),
    ]
}

struct Part {
    nest: Nest,
    /// It has only some terms of its reductions, which the next part takes up.
    goes_on: bool,
}

/// The part of one loop before its interior, or after it.
struct Edge<'a> {
    begin: Poly,
    length: Poly,
    /// Where the interior begins or ends, by these assumptions.
    bound: &'a Poly,
    assumptions: Vec<&'a Assumption>,
}

impl Edge<'_> {
    /// An exact assumption that sets the bound is false in all of the edge.
    fn facts(&self) -> impl Iterator<Item = Poly> {
        let broken = self.assumptions.iter().filter(|it| it.is_exact && it.bound == *self.bound);
        broken.map(|assumption| decide::negated(&assumption.margin))
    }
}

/// The edges of each loop in turn, within the interior of the loops before it, and then the interior.
fn parts(graph: &Graph, nest: &Nest, strict_fp: bool) -> Option<Vec<Part>> {
    if !nest.is_indirect() || nest.scatters() {
        return None;
    }
    let reducing = nest.reduction_loops().filter(|_| nest.free_order(strict_fp).is_some());
    let axes = nest.store_order().into_iter().chain(reducing).collect_vec();
    let assumptions = decide::assumptions(graph, nest, &axes);
    let (mut parts, mut facts, mut ranges) = (Vec::new(), Facts::default(), Vec::new());
    let part = |facts: &Facts, ranges: &[(usize, Poly, Poly)]| {
        let within =
            |nest: Nest, (axis, begin, extent): &(_, _, Poly)| nest.restricted(*axis, begin, extent.clone());
        decided(&ranges.iter().fold(decided(nest, facts), within), &Facts::default())
    };
    for axis in axes {
        let own = assumptions.iter().filter(|assumption| assumption.axis == axis).collect_vec();
        let extent = &nest.loops[axis].extent;
        let (from, until): (Vec<&Assumption>, Vec<_>) = own.iter().partition(|it| it.holds_from);
        let first =
            from.iter().fold(Poly::default(), |first, assumption| greatest(&first, &assumption.bound));
        let end = until.iter().fold(extent.clone(), |end, assumption| least(&end, &assumption.bound));
        let after = greatest(&end, &first);
        let edges = [
            Edge { begin: 0.into(), length: least(&first, extent), bound: &first, assumptions: from },
            Edge { begin: after.clone(), length: natural(extent - after), bound: &end, assumptions: until },
        ];
        for edge in edges.into_iter().filter(|edge| edge.length != 0.into()) {
            let facts = facts.iter().cloned().chain(edge.facts()).collect();
            let nest = part(&facts, &[&ranges[..], &[(axis, edge.begin, edge.length)]].concat());
            parts.push(Part { goes_on: nest.loops[axis].reduces, nest });
        }
        facts.extend(own.iter().map(|Assumption { margin, .. }| margin.clone()));
        ranges.push((axis, first.clone(), natural(end - first)));
    }
    parts.push(Part { nest: part(&facts, &ranges), goes_on: false });
    parts.retain(|part| part.nest.outputs() != 0.into());
    (!assumptions.is_empty()).then_some(parts)
}

/// As [`Poly::least`], and knows that no size is negative.
fn least(a: &Poly, b: &Poly) -> Poly {
    [(a, b), (b, a)]
        .into_iter()
        .find(|(less, more)| (*more - *less).is_natural())
        .map_or_else(|| a.least(b), |pair| pair.0.clone())
}

fn greatest(a: &Poly, b: &Poly) -> Poly {
    least(&(a * -1), &(b * -1)) * -1
}

fn natural(length: Poly) -> Poly {
    greatest(&length, &0.into())
}
