//! Asks early for the source of a pack. The hardware's prefetchers follow long runs, and a block of a
//! large operand is many short ones. Anywhere else, these requests measured as a loss.

use super::Sketch;
use crate::{
    nest::Access,
    plan::schedule::layout::{Layout, Stream},
    target::LINE_BYTES,
};
use itertools::Itertools;
use num_integer::div_ceil;

/// The bytes of a run that the hardware picks up in time.
const LONG_RUN: i64 = 2048;
/// Enough lines in flight to cover the latency of the last-level cache.
const LEAD_LINES: i64 = 20;
/// A loop is worth running ahead in if it is this many times as long as the lead.
const LEADS_IN_A_LOOP: i64 = 4;

/// How far the requests run ahead of the copy.
struct Lead {
    axis: usize,
    iterations: i64,
}

/// What each tile of the copy asks for, in terms of its first iteration. `spans` are the pack's extents.
/// An address may lie outside the buffer, which is harmless.
pub fn for_copy(layout: &Layout, pack: &Sketch, spans: &[i64]) -> Vec<Access> {
    let source =
        layout.sources(pack.node).find(|source| layout.is_far(source) && layout.in_step[source.node]);
    let Some(source) = source else { return Vec::new() };
    let Some(lead) = lead(source, pack, spans) else { return Vec::new() };
    let access = layout.nest.body.loaded(source.node).expect("a source is a load");
    if access.is_indirect() {
        return Vec::new();
    }

    let mut requests = Vec::new();
    for mut point in one_point_for_each_line(source, pack) {
        point[lead.axis] += lead.iterations;
        let positions =
            layout.nest.positions().iter().zip(point).map(|(first, offset)| first + offset).collect_vec();
        requests.push(access.map(|offset| offset.at(&positions)));
    }
    requests
}

/// The innermost loop that jumps between runs of the source and is long enough. `None` if the runs are long.
fn lead(source: &Stream, pack: &Sketch, spans: &[i64]) -> Option<Lead> {
    // What the loops so far read, from the innermost outwards: the bytes of one run, and the lines of all.
    let (mut run, mut lines) = (source.bytes, 1);
    for &axis in pack.order.iter().rev() {
        let is_one_run = lines == div_ceil(run, LINE_BYTES);
        if is_one_run && source.distances[axis] <= run {
            run += source.distances[axis] * (spans[axis] - 1);
            lines = div_ceil(run, LINE_BYTES);
            continue;
        }
        let iterations = div_ceil(LEAD_LINES, lines);
        if spans[axis] >= LEADS_IN_A_LOOP * iterations {
            return (run < LONG_RUN)
                .then_some(Lead { axis, iterations: iterations.max(pack.tile.sizes[axis]) });
        }
        lines *= spans[axis];
    }
    None
}

/// The offsets in the copy's tile at which it first touches a line of the source.
fn one_point_for_each_line(source: &Stream, pack: &Sketch) -> impl Iterator<Item = Vec<i64>> {
    let points = pack.tile.sizes.iter().map(|&size| 0..size).multi_cartesian_product();
    points.unique_by(|point| {
        point.iter().zip(&source.distances).map(|(offset, distance)| offset * distance).sum::<i64>()
            / LINE_BYTES
    })
}
