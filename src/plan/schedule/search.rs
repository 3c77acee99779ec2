//! Tries the plausible register tiles of a nest against the cost model.

use super::{
    Tile,
    cost::Model,
    layout::{Layout, Stream},
    pack,
    tile::Choice,
    unroll::unrollings,
};
use crate::{
    nest::NodeId,
    target::{Isa, LINE_BYTES},
};
use itertools::Itertools;
use std::cmp::Reverse;

/// Bounds the code of one tile, which sets the compile time.
const MAX_INSTANCES: i64 = 420;
/// The same for a kernel that seldom runs.
const MAX_RARE_INSTANCES: i64 = 24;

/// A tile, and its order of all loops.
pub type Candidate = (Tile, Vec<usize>);

/// The cheapest candidate, or else the one that `pinned` numbers.
pub fn best(layout: &Layout, rare: bool, pinned: Option<usize>) -> Choice {
    let candidates = candidates(layout, rare).into_iter().enumerate();
    let allowed = candidates.filter(|(number, _)| pinned.is_none_or(|pinned| pinned == *number));
    let choices = allowed.filter_map(|(_, candidate)| price(layout, candidate, rare));
    choices.min_by(|a, b| a.cycles.total_cmp(&b.cycles)).expect("a tile of one vector always fits")
}

/// Completes a candidate with its packs and its cycles. `None` if it does not fit the registers.
pub fn price(layout: &Layout, (mut tile, order): Candidate, rare: bool) -> Option<Choice> {
    let (packed, packing) = if rare { (Vec::new(), 0.0) } else { pack::worthwhile(layout, &tile) };
    tile.swaps_quarters = reads_every_other(layout, &tile, &packed);
    let prediction =
        Model { layout, tile: &tile, order: &order, packed: &packed, depth: layout.depth(&packed) }
            .predict()?;
    tile.adds_on_multipliers = prediction.adds_on_multipliers;
    tile.interleave = prediction.interleave;
    tile.stand_ins = prediction.stand_ins;
    Some(Choice { tile, order, packed, cycles: prediction.cycles + packing })
}

pub fn candidates(layout: &Layout, rare: bool) -> Vec<Candidate> {
    let loops = layout.extents.len();
    // The lanes of a loop that collides take turns, which keeps their order only in the innermost such loop.
    let keeps_order = |&axis: &usize| {
        !layout.nest.loops[axis].collides || layout.nest.colliding_loops().next_back() == Some(axis)
    };
    let vectors = vector_loops(layout).into_iter().filter(keeps_order).map(|vector| {
        let mut tile = Tile { vector: Some(vector), lanes: lanes(layout, vector), ..Tile::scalar(loops) };
        tile.sizes[vector] = tile.lanes;
        tile
    });
    let mut seeds = vectors.collect_vec();
    if seeds.is_empty() {
        seeds.push(Tile::scalar(loops));
    }
    let budget = if rare { MAX_RARE_INSTANCES } else { MAX_INSTANCES };
    let unrolled = seeds.iter().flat_map(|seed| {
        let fits = |tile: &Tile| tile.sizes == seed.sizes || instances(layout, tile) <= budget;
        unrollings(layout, seed).into_iter().filter(move |(tile, _)| fits(tile))
    });
    let tiles = unrolled.flat_map(|(tile, order)| {
        shapes(layout, &tile, budget).into_iter().map(move |tile| (tile, order.clone()))
    });
    tiles.collect()
}

/// Whether most vectors that a step moves have every other element of two whole AVX2 vectors.
fn reads_every_other(layout: &Layout, tile: &Tile, packed: &[NodeId]) -> bool {
    let nest = layout.nest;
    let Some(vector) =
        tile.vector.filter(|&vector| !nest.loops[vector].reduces || layout.combiners.is_some())
    else {
        return false;
    };
    let in_step =
        |stream: &&Stream| nest.reductions.is_empty() || stream.is_load && layout.in_step[stream.node];
    let votes = layout.streams.iter().filter(in_step).filter(|stream| stream.steps[vector] != Some(0)).map(
        |stream| {
            let copies = (0..tile.sizes.len())
                .filter(|&axis| stream.distances[axis] != 0)
                .map(|axis| tile.sizes[axis]);
            let fits = stream.steps[vector] == Some(2 * stream.bytes)
                && stream.bytes * tile.lanes == layout.target.vector_bytes()
                && !layout.feeds(stream, packed);
            copies.product::<i64>() * if fits { 1 } else { -1 }
        },
    );
    layout.target.isa == Isa::Avx2
        && tile.lanes >= 4
        && votes.sum::<i64>() > 0
        && !nest.body.can_fail()
        && !nest.is_indirect()
        && !nest.scatters()
}

/// The loops along which something is contiguous or nearly so, and the longest parallel one.
fn vector_loops(layout: &Layout) -> Vec<usize> {
    let near = |&axis: &usize| {
        layout.streams.iter().any(|stream| {
            stream.steps[axis].is_some_and(|step| step != 0 && step.unsigned_abs() <= 4 * stream.bytes as u64)
        })
    };
    let parallel = layout.nest.parallel_loops();
    // What a band's rows share is then broadcast, which is quick however it lies and wherever it comes from.
    let holds_rows = |&axis: &usize| {
        let runs_along =
            |stream: &Stream| stream.has_rows_in_lanes && stream.steps[axis] == Some(stream.bytes);
        !layout.nest.scatters() && layout.streams.iter().any(runs_along)
    };
    if let Some(rows) = parallel.clone().find(holds_rows) {
        return vec![rows];
    }
    let longest = parallel.clone().max_by_key(|&axis| layout.extents[axis]);
    let innermost = parallel.clone().min_by_key(|&axis| layout.first_store().distances[axis]);
    // Nothing beats rows that every operand holds in order, if they fill a few vectors.
    let is_plain = |&axis: &usize| {
        let in_order = |stream: &Stream| [Some(0), Some(stream.bytes)].contains(&stream.steps[axis]);
        layout.nest.reductions.is_empty() && layout.extents[axis] >= 24 && layout.streams.iter().all(in_order)
    };
    if let Some(row) = innermost.filter(is_plain) {
        return vec![row];
    }
    let reductions = layout.nest.reduction_loops().filter(|_| layout.splits_across_lanes);
    let fallback = reductions.clone().max_by_key(|&axis| layout.extents[axis]).filter(|_| longest.is_none());
    innermost
        .into_iter()
        .chain(parallel.chain(reductions).filter(near))
        .chain(longest)
        .chain(fallback)
        .chain(layout.nest.colliding_loops().next_back())
        .unique()
        .collect()
}

/// As many lanes as a register has for the widest value that is kept or moved along this loop.
fn lanes(layout: &Layout, vector: usize) -> i64 {
    let kept =
        layout.nest.reductions.iter().map(|reduction| layout.nest.body.ty(reduction.next).bytes() as i64);
    // The position that a search ends with is stored once, and is wider than what it keeps.
    let is_frequent =
        |stream: &&Stream| layout.nest.search().is_none() || stream.is_load && layout.in_step[stream.node];
    let moved = layout.streams.iter().filter(is_frequent).filter(|stream| stream.distances[vector] != 0);
    let moved = moved.map(|stream| stream.bytes);
    let computes_floats = layout.nest.body.ids().any(|id| layout.nest.body.ty(id).is_float());
    let widest = kept.chain(moved).fold(if computes_floats { 4 } else { 1 }, i64::max);
    let wanted = layout.limit(vector).map_or(u64::MAX >> 8, |limit| limit as u64);
    (layout.target.vector_bytes() / widest).min(wanted.next_power_of_two() as i64)
}

fn instances(layout: &Layout, tile: &Tile) -> i64 {
    let body = &layout.nest.body;
    let repeated = |&id: &NodeId| {
        body.applied(id).is_some() && (layout.in_step[id] || layout.nest.reductions.is_empty())
    };
    let ops = body.ids().filter(repeated).count() as i64;
    tile.sizes.iter().product::<i64>() / tile.lanes * (ops + 2)
}

/// The ways to widen a tile along its vector loop and other parallel loops.
fn shapes(layout: &Layout, base: &Tile, budget: i64) -> Vec<Tile> {
    let registers = layout.target.vector_registers();
    let mut wide = vec![base.clone()];
    let is_free = |&axis: &usize| !layout.nest.loops[axis].collides;
    if let Some(vector) = base.vector.filter(is_free) {
        // Sizes at run time are often multiples of a small power of two. And a dynamic reduction joins all
        // its vectors, however few of them it has used.
        let is_open =
            layout.limit(vector).is_none() || layout.dynamic[vector] && layout.nest.loops[vector].reduces;
        let counts: &[i64] = if is_open { &[2, 4] } else { &[2, 3, 4, 6, 8, 12] };
        let longest = layout.limit(vector).unwrap_or(layout.extents[vector]);
        for copies in counts.iter().filter(|&copies| (copies - 1) * base.lanes < longest) {
            wide.push(resized(base, vector, copies * base.lanes));
        }
    }
    // What a band's rows load from apart is put together only once if one tile has them all.
    if let Some(rows) = base.vector.filter(|&vector| spans_band(layout, vector)) {
        let has_all =
            |tile: &Tile| tile.sizes[rows] >= layout.extents[rows] && instances(layout, tile) <= budget;
        wide = wide.iter().find(|tile| has_all(tile)).map_or(wide.clone(), |tile| vec![tile.clone()]);
    }
    let others = layout.nest.parallel_loops().filter(is_free).filter(|&axis| base.vector != Some(axis));
    let mut tiles = wide.clone();
    for other in others.clone().sorted_by_key(|&axis| Reverse(layout.extents[axis].min(8))).take(5) {
        let crosswise = layout.streams.iter().find(|stream| stream.steps[other] == Some(stream.bytes));
        let (run, line) =
            crosswise.map_or((0, 0), |stream| (base.run(stream.bytes), LINE_BYTES / stream.bytes));
        let shares = layout.streams.iter().any(|stream| stream.distances[other] == 0);
        let sizes = match layout.nest.reductions.is_empty() {
            // Rows that have nothing in common are not worth the code of a tail.
            true if layout.dynamic[other] && crosswise.is_none() && !shares => Vec::new(),
            // A part of a run takes as many shuffles to transpose as a whole one.
            true if crosswise.is_some() && layout.extents[other] > 2 * run => vec![run, 2 * run, line],
            true => vec![2, 3, 4, run, 2 * run, line],
            // A dynamic stride takes a register for each row's address, and the tail goes a row at a time.
            false if layout.dynamic[other] => vec![2, 3, 4, 5, 6, 8],
            false => (2..=registers.min(16) - 2).collect(),
        };
        // The copies of a scatter's output may be all that threads can share.
        let most = layout.extents[other] / if layout.nest.scatters() { 2 } else { 1 };
        let sizes = sizes.into_iter().filter(|&size| size > 1 && size <= most).unique();
        for (tile, size) in wide.iter().cartesian_product(sizes.collect_vec()) {
            let copies = base.vector.map_or(1, |vector| tile.sizes[vector] / base.lanes);
            if copies * size <= if layout.nest.reductions.is_empty() { 32 } else { registers } {
                tiles.push(resized(tile, other, size));
            }
        }
    }
    // Where the vector loop adds no sharing of its own, a contraction needs two others for that.
    if base.vector.is_some_and(|vector| layout.nest.loops[vector].reduces || wide.len() == 1)
        && layout.operands.len() > 1
    {
        let crossed = |&(a, b): &(usize, usize)| {
            let only = |one, other| {
                layout.operands.iter().any(|&id| layout.varies(id, one) && !layout.varies(id, other))
            };
            only(a, b) && only(b, a)
        };
        for (a, b) in others.tuple_combinations().filter(crossed).take(4) {
            let sizes = (2..=6)
                .cartesian_product(2..=6)
                .filter(|&(m, n)| m * n < registers && m <= layout.extents[a] && n <= layout.extents[b]);
            tiles.extend(sizes.map(|(m, n)| resized(&resized(base, a, m), b, n)));
        }
    }
    tiles.retain(|tile| tile.sizes == base.sizes || instances(layout, tile) <= budget);
    tiles
}

/// Whether an element-wise nest runs along the rows of a band here, and loads something that does not lie so.
fn spans_band(layout: &Layout, vector: usize) -> bool {
    let lies_apart = |stream: &Stream| ![Some(0), Some(stream.bytes)].contains(&stream.steps[vector]);
    layout.nest.reductions.is_empty()
        && layout.first_store().has_rows_in_lanes
        && layout.streams.iter().any(lies_apart)
}

fn resized(tile: &Tile, axis: usize, size: i64) -> Tile {
    let mut tile = tile.clone();
    tile.sizes[axis] = size;
    tile
}
