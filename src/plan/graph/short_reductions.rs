//! Writes out the short reductions that fill [oversized] temporaries. They can then be merged into their readers.

use super::oversized;
use crate::{
    nest::{Graph, Nest},
    plan::{PlanOptions, body::relaxed},
};

/// A reduction of up to so many terms is written out, as over the coordinates of a point in space.
const MOST_TERMS: i64 = 4;
/// The most nodes that it may then have.
const MAX_NODES: usize = 80;

/// Tells whether there was any.
pub fn write_out(graph: &mut Graph, options: &PlanOptions) -> bool {
    let (oversized, mut found) = (oversized::find(graph), false);
    for stage in graph.stages.iter_mut().filter(|stage| stage.writes().all(|buffer| oversized[buffer])) {
        if let Some(nest) = written_out(&stage.nest, options) {
            (stage.nest, found) = (nest, true);
        }
    }
    found
}

fn written_out(nest: &Nest, options: &PlanOptions) -> Option<Nest> {
    // A sum of halves is wider than its terms only as long as it is a reduction.
    let is_narrow =
        nest.next_values().map(|next| nest.body.ty(next)).any(|ty| ty.is_float() && ty.bits() < 32);
    if nest.reductions.is_empty() || is_narrow || nest.terms().constant()? > MOST_TERMS {
        return None;
    }
    // Only the terms of a reduction are sure to be fused into their sum.
    let written =
        if options.strict_fp { nest.written_out() } else { relaxed(nest, &options.target).written_out() };
    (written.body.ids().len() <= MAX_NODES).then_some(written)
}
