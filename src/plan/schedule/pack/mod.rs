//! Packing: computes an operand that several tiles use once, into the order in which they read it.
//! A pack absorbs transposes, strides and conversions, and spreads its lines evenly over the cache.

mod gain;
mod prefetch;
mod sketch;

pub use gain::worthwhile;
pub use sketch::Sketch;

use super::{Block, Tiled, layout::Layout, tile::Choice};
use crate::{
    nest::{Access, BufferId, Loop, Nest, Node, Poly, Store},
    target::LINE_BYTES,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

#[derive(Debug)]
pub struct Pack {
    /// A buffer for each store of the copy, with where it starts in the kernel's scratch memory, or in its kept
    /// memory if the pack has no level. Addresses count from the first iteration that it holds.
    pub parts: Vec<(BufferId, Poly)>,
    /// How many tile loops are outside it. It holds one tile of those, and one block of the others.
    /// A pack of constants has none: it holds the whole operand, and is filled once for all calls.
    pub level: Option<usize>,
    pub copy: Tiled,
    /// What each tile of the copy asks for in advance.
    pub prefetches: Vec<Access>,
}

/// The nest that reads the packs, the packs, and the bytes that they take of scratch and of kept memory.
pub fn lay_out(
    layout: &Layout,
    choice: &Choice,
    sketches: &[Sketch],
    blocks: &[Block],
    first_buffer: BufferId,
) -> (Nest, Vec<Pack>, [Poly; 2]) {
    let nest = layout.nest;
    let (mut packs, mut taken) = (Vec::new(), [Poly::default(), Poly::default()]);
    let (mut buffers, mut homes) = (first_buffer.., FxHashMap::default());
    for together in sketches.chunk_by(|a, b| are_neighbours(layout, a, b)) {
        let (first, mut parts, mut stores) = (&together[0], Vec::new(), Vec::new());
        for (sketch, buffer) in together.iter().zip(&mut buffers) {
            let bytes = nest.body.ty(sketch.node).bytes() as i64;
            let (address, elements) = addresses(sketch, layout, choice, blocks);
            let (access, end) =
                (Access::at_byte_offset(buffer, address * bytes), &mut taken[usize::from(sketch.is_kept)]);
            homes.insert(sketch.node, Node::Load(access.clone()));
            stores.push(Store { access, value: sketch.node });
            parts.push((buffer, end.clone()));
            *end = &*end + (elements * bytes).round_up(LINE_BYTES);
        }
        let loops = nest.loops.iter().map(|each| Loop::parallel(&each.extent)).collect();
        let copy = Nest { loops, body: nest.body.clone(), reductions: Vec::new(), stores };
        let copy = Tiled::new(copy.pruned(), first.order.clone(), first.tile.clone(), true);
        let span = |axis: usize| match first.spans(choice, axis) {
            true => layout.typical_size(blocks, axis),
            false => choice.tile.sizes[axis],
        };
        let prefetches = prefetch::for_copy(layout, first, &(0..blocks.len()).map(span).collect_vec());
        packs.push(Pack { parts, level: (!first.is_kept).then_some(first.level), copy, prefetches });
    }
    let reader =
        nest.rewrite_each(&mut |body, id, node, ty| body.add(homes.get(&id).cloned().unwrap_or(node), ty));
    (reader, packs, taken)
}

/// Whether the two are the parts of complex numbers, which one pass over their source can then separate.
fn are_neighbours(layout: &Layout, a: &Sketch, b: &Sketch) -> bool {
    let body = &layout.nest.body;
    let bytes = body.ty(a.node).bytes() as i64;
    body.loaded(a.node).zip(body.loaded(b.node)).is_some_and(|(first, second)| {
        [bytes, -bytes].iter().any(|distance| first.map(|offset| offset + *distance) == *second)
    }) && body.ty(a.node) == body.ty(b.node)
        && (&a.tile.sizes, a.tile.vector, a.level, a.is_kept)
            == (&b.tile.sizes, b.tile.vector, b.level, b.is_kept)
}

/// Where each element goes, and how many there are. Tiles follow each other in the order of their
/// loops; within one, the reduction loops are outermost and the copy's vector loop is innermost.
fn addresses(sketch: &Sketch, layout: &Layout, choice: &Choice, blocks: &[Block]) -> (Poly, Poly) {
    let vector = sketch.tile.vector.expect("a copy has a vector loop");
    let extent = |axis: usize| &layout.nest.loops[axis].extent;
    // A block that is sized at run time takes the room that short loops leave in the others.
    let is_elastic = sketch.order.iter().any(|&axis| blocks[axis].size(extent(axis)).constant().is_none());
    let span = |axis: usize| match sketch.spans(choice, axis) {
        _ if sketch.is_kept => extent(axis).clone(),
        true if is_elastic => blocks[axis].filled(extent(axis)),
        true => blocks[axis].size(extent(axis)),
        false => choice.tile.sizes[axis].into(),
    };
    let loops = choice.order.iter().copied().filter(|axis| sketch.order.contains(axis));
    let (reductions, parallel): (Vec<_>, Vec<_>) = loops.partition(|&axis| layout.nest.loops[axis].reduces);
    let size = |axis: usize| choice.tile.sizes[axis];
    let tiles = parallel
        .iter()
        .map(|&axis| (Poly::of_loop(axis).floor_div(size(axis)), span(axis).ceil_div(size(axis))));
    let steps = reductions.iter().map(|&axis| (axis, Poly::of_loop(axis), span(axis)));
    let within =
        parallel.iter().map(|&axis| (axis, Poly::of_loop(axis).modulo(size(axis)), size(axis).into()));
    let inner = match layout.nest.loops[vector].reduces {
        true => within.chain(steps).collect_vec(),
        false => steps.chain(within.sorted_by_key(|dim| dim.0 == vector)).collect_vec(),
    };
    // The copy stores whole tiles. Rows also get spare vectors, or they would share cache sets.
    let padded = |(axis, index, size): (usize, Poly, Poly)| match axis == vector {
        true if layout.nest.loops[axis].reduces => (
            index,
            size.round_up(sketch.tile.sizes[axis]).round_up(2 * sketch.tile.lanes) + 2 * sketch.tile.lanes,
        ),
        true => (index, size.round_up(sketch.tile.lanes)),
        false => (index, size),
    };
    let dims = tiles.chain(inner.into_iter().map(padded));
    dims.fold((0.into(), 1.into()), |(address, count), (index, size)| (address * &size + index, count * size))
}
