//! Asks early for the rows that a reduction will gather. No prefetcher of the hardware can guess them.

use super::{Tiled, layout::Layout};
use crate::nest::{Access, Body, Node, NodeId, Opcode};
use itertools::Itertools;

/// Enough rows in flight to cover the latency of memory.
const LEAD_ROWS: i64 = 16;

/// Adds to the body the load that a later step will make.
pub fn gathered_rows(layout: &Layout, tiled: &mut Tiled, first_pack: usize) -> Option<NodeId> {
    let (nest, tile) = (&tiled.nest, &tiled.tile);
    let changes = nest.body.gather(|node| match node {
        Node::Load(read) => {
            read.buffer >= first_pack || nest.stores.iter().any(|store| store.access.buffer == read.buffer)
        }
        other => matches!(other, Node::Accumulator(_)),
    });
    let in_step = nest.body.needed_by(nest.next_values());
    let picks_rows = |&(id, access): &(NodeId, &Access)| {
        access.is_indirect() && in_step[id] && !changes[id] && !tile.is_vector(access.indirect_loops())
    };
    let (id, access) = nest.body.loads().filter(picks_rows).exactly_one().ok()?;
    let stream = layout.streams.iter().find(|stream| !stream.indirect.is_empty())?;
    let row_bytes = stream.indirect.iter().map(|axis| stream.distances[axis]).min()?;
    let is_small = checked_size(&nest.body, id)
        .is_some_and(|rows| rows.saturating_mul(row_bytes) <= layout.target.l2_bytes);
    if is_small || !layout.is_far(stream) {
        return None;
    }

    // The innermost loop that goes on for long after the lead.
    let mut rows = 1;
    for &axis in tiled.order.iter().rev().filter(|&&axis| access.indirect_loops().contains(axis)) {
        let lead = (LEAD_ROWS / rows).max(tile.sizes[axis]);
        if layout.extents[axis] >= 8 * lead {
            let mut positions = nest.positions();
            positions[axis] = (&positions[axis] + lead).least(&(&nest.loops[axis].extent - 1));
            let later = tiled.nest.body.shifted(id, &positions);
            tiled.dependences = tiled.nest.dependences();
            return Some(later);
        }
        rows *= layout.extents[axis];
    }
    None
}

/// How many rows a load can pick from, if that is known.
fn checked_size(body: &Body, load: NodeId) -> Option<i64> {
    let needed = body.needed_by([load]);
    body.ids().rev().filter(|&id| needed[id]).find_map(|id| match body.applied(id)? {
        (Opcode::Checked(_), operands) => body.integer(operands[1]),
        _ => None,
    })
}
