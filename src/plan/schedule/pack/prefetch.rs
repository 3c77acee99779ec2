//! Asks early for the source of a pack. The hardware's prefetchers follow long runs, and a block of a
//! large operand is many short ones. Anywhere else, these requests measured as a loss.

use super::Sketch;
use crate::{
    nest::Access,
    plan::{schedule::layout::Layout, target::LINE_BYTES},
};
use itertools::Itertools;

/// A run that the hardware picks up in time.
const LONG_RUN: i64 = 2048;
/// Enough lines in flight to cover the latency of the last-level cache.
const LEAD_LINES: i64 = 20;

/// What each tile of the copy asks for, in terms of its first iteration. `spans` are the pack's extents.
/// An address may lie outside the buffer, which is harmless.
pub fn for_copy(layout: &Layout, pack: &Sketch, spans: &[i64]) -> Vec<Access> {
    let ahead = layout
        .sources(pack.node)
        .filter(|source| layout.is_far(source) && layout.in_step[source.node])
        .take(1)
        .filter_map(|source| {
            let (mut run, mut lines) = (source.bytes, 1);
            let (along, lead) = pack.order.iter().rev().find_map(|&each| {
                let lead = (LEAD_LINES + lines - 1) / lines;
                if source.distances[each] <= run && lines == (run + LINE_BYTES - 1) / LINE_BYTES {
                    run += source.distances[each] * (spans[each] - 1);
                    lines = (run + LINE_BYTES - 1) / LINE_BYTES;
                    return None;
                }
                lines *= spans[each];
                (spans[each] >= 4 * lead).then_some((each, lead.max(pack.tile.sizes[each])))
            })?;
            let access = layout.nest.body.loaded(source.node).filter(|_| run < LONG_RUN)?;
            let points = pack.tile.sizes.iter().map(|&size| 0..size).multi_cartesian_product();
            let line = |point: &Vec<i64>| {
                point.iter().zip(&source.distances).map(|(at, distance)| at * distance).sum::<i64>()
                    / LINE_BYTES
            };
            Some(points.unique_by(line).map(move |mut point| {
                point[along] += lead;
                let positions = layout
                    .nest
                    .positions()
                    .iter()
                    .zip(point)
                    .map(|(position, at)| position + at)
                    .collect_vec();
                access.map(|address| address.at(&positions))
            }))
        });
    ahead.flatten().collect()
}
