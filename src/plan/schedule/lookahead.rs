//! Asks early for what no prefetcher of the hardware can guess: the rows that a reduction will gather or a scatter
//! update, and the weights that a product will come to.

use super::{
    Block, Pack, Tiled,
    layout::{Layout, Stream},
};
use crate::{
    nest::{Access, Body, LoopSet, Node, NodeId, Opcode, Poly, Store},
    scalar::ElementType,
    target::LINE_BYTES,
};
use itertools::Itertools;
use num_integer::Integer;

/// Enough rows in flight to cover the latency of memory.
const LEAD_ROWS: i64 = 16;
/// If more tiles share each weight, the wait of the first is lost among them.
const MOST_SHARING_TILES: i64 = 64;
/// Less than this arrives in the time that a kernel takes to start.
const FEWEST_WEIGHT_BYTES: i64 = 64 << 10;

/// Adds to the body the load that a later step will make.
pub fn gathered_rows(layout: &Layout, tiled: &mut Tiled, first_pack: usize) -> Option<NodeId> {
    let (nest, tile) = (&tiled.nest, &tiled.tile);
    let changes = nest.body.gather(|node| match node {
        Node::Load(read) => {
            read.buffer >= first_pack || nest.stores.iter().any(|store| store.access.buffer == read.buffer)
        }
        other => matches!(other, Node::Accumulator(_)),
    });
    let in_step = nest.in_step();
    let picks_rows = |&(id, access): &(NodeId, &Access)| {
        access.is_indirect() && in_step[id] && !changes[id] && !tile.is_vector(access.indirect_loops())
    };
    let (id, access) = nest.body.loads().filter(picks_rows).exactly_one().ok()?;
    let loops = access.indirect_loops();
    picks_far_rows(layout, &nest.body, id)?.then(|| later(layout, tiled, id, loops))?
}

/// The same for a scatter of rows. It asks for the rows that it will update, or if those are near, for its terms: the
/// hardware does not run far enough ahead of so many stores.
pub fn scattered_rows(layout: &Layout, tiled: &mut Tiled, first_pack: usize) -> Option<NodeId> {
    let (nest, vector) = (&tiled.nest, tiled.tile.vector?);
    let colliding: LoopSet = nest.colliding_loops().collect();
    let [Store { access: target, .. }] = &nest.stores[..] else { return None };
    let changes = nest.body.gather(
        |node| matches!(node, Node::Load(read) if read.buffer == target.buffer || read.buffer >= first_pack),
    );
    if colliding.is_empty() || colliding.contains(vector) || target.subscripts.iter().any(|&id| changes[id]) {
        return None;
    }
    let (id, _) = nest.body.loads().find(|load| load.1 == target)?;
    let id = if picks_far_rows(layout, &nest.body, id)? {
        id
    } else {
        let has_long_rows = |stream: &&Stream| {
            stream.indirect.is_empty()
                && stream.steps[vector]
                    .is_some_and(|step| step.saturating_mul(layout.extents[vector]) >= LINE_BYTES)
                && layout.is_far(stream)
        };
        let access = layout.nest.body.loaded(layout.streams.iter().find(has_long_rows)?.node)?;
        nest.body.loads().find(|load| load.1 == access)?.0
    };
    later(layout, tiled, id, colliding)
}

/// Whether the rows that a load can pick from are beyond the second-level cache.
fn picks_far_rows(layout: &Layout, body: &Body, load: NodeId) -> Option<bool> {
    let stream = layout.streams.iter().find(|stream| !stream.indirect.is_empty())?;
    let row_bytes = stream.indirect.iter().map(|axis| stream.distances[axis]).min()?;
    let is_small =
        checked_size(body, load).is_some_and(|rows| rows.saturating_mul(row_bytes) <= layout.target.l2_bytes);
    Some(!is_small && layout.is_far(stream))
}

/// Adds the load as it is some rows later, along the innermost of `loops` that goes on for long after that.
fn later(layout: &Layout, tiled: &mut Tiled, load: NodeId, loops: LoopSet) -> Option<NodeId> {
    let mut rows = 1;
    for &axis in tiled.order.iter().rev().filter(|&&axis| loops.contains(axis)) {
        let lead = (LEAD_ROWS / rows).max(tiled.tile.sizes[axis]);
        if layout.extents[axis] >= 8 * lead {
            let mut positions = tiled.nest.positions();
            positions[axis] = (&positions[axis] + lead).least(&(&tiled.nest.loops[axis].extent - 1));
            let later = tiled.nest.body.shifted(load, &positions);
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

/// The weights of a network do not stay in cache from call to call. The first tile that reads a part of them would wait for
/// memory, and the others leave it idle. So each step of each tile asks for a few bytes of the next part.
pub fn next_weights(layout: &Layout, tiled: &mut Tiled, packs: &[Pack], blocks: &[Block]) -> Option<NodeId> {
    let (nest, sizes) = (&tiled.nest, &tiled.tile.sizes);
    let kept =
        packs.iter().filter(|pack| pack.level.is_none()).flat_map(|pack| &pack.parts).exactly_one().ok()?;
    let (id, access) = nest.body.loads().find(|load| load.1.buffer == kept.0)?;
    let bytes = |span: &dyn Fn(usize) -> i64| {
        access.loops().iter().map(span).product::<i64>() * nest.body.ty(id).bytes() as i64
    };
    let all_bytes = bytes(&|axis| layout.extents[axis]);
    let repeated = tiled.parallel_order().iter().filter(|&&axis| layout.extents[axis] > sizes[axis]);
    let (own, sharing): (Vec<usize>, Vec<_>) = repeated.partition(|&&axis| access.loops().contains(axis));

    // Each trip of the innermost loop has a number, among those that read the same weights.
    let trips = |axis: usize| match nest.loops[axis].reduces {
        true => Integer::div_ceil(&layout.extents[axis], &sizes[axis]),
        false => Integer::div_ceil(&layout.typical_size(blocks, axis), &sizes[axis]),
    };
    let count = |axes: &[usize]| axes.iter().map(|&axis| trips(axis)).fold(1, i64::saturating_mul);
    let counted = [&sharing, tiled.reduction_order()].concat();
    if all_bytes < FEWEST_WEIGHT_BYTES
        || !(2..=MOST_SHARING_TILES).contains(&count(&sharing))
        || counted.iter().any(|&axis| layout.dynamic[axis])
    {
        return None;
    }
    let tile = |axis: usize| Poly::of_loop(axis).floor_div(sizes[axis]);
    let trip = counted.iter().fold(Poly::default(), |trip, &axis| {
        let is_cut = sharing.contains(&axis) && blocks[axis] != Block::Whole;
        trip * trips(axis) + if is_cut { tile(axis).modulo(trips(axis)) } else { tile(axis) }
    });
    let tile_bytes = bytes(&|axis| if nest.loops[axis].reduces { layout.extents[axis] } else { sizes[axis] });
    let share =
        Some(Integer::div_ceil(&tile_bytes, &count(&counted))).filter(|&share| share <= LINE_BYTES)?;

    // A part is what lies inside the loops that share it. The kept memory of the next kernel follows the last.
    let outside =
        tiled.order.iter().take_while(|axis| !sharing.contains(axis)).filter(|axis| own.contains(axis));
    let cut = own
        .iter()
        .rev()
        .find_map(|&axis| if let Block::Size(size) = blocks[axis] { Some((axis, size)) } else { None });
    let next = outside.last().map(|&axis| (axis, sizes[axis])).or(cut);
    let mut first = vec![Poly::default(); nest.loops.len()];
    own.iter().for_each(|&axis| first[axis] = tile(axis) * sizes[axis]);
    next.iter().for_each(|&(axis, size)| first[axis] = &first[axis] + size);
    let start = access.byte_offset().at(&first) + if next.is_none() { all_bytes } else { 0 };
    let ahead = tiled
        .nest
        .body
        .add(Node::Load(Access::at_byte_offset(kept.0, start + trip * share)), ElementType::I8);
    tiled.dependences = tiled.nest.dependences();
    Some(ahead)
}
