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

#[derive(Debug)]
pub struct Pack {
    /// Its addresses count from the first iteration that it holds.
    pub buffer: BufferId,
    /// Where it starts in the kernel's scratch memory, or in its kept memory if it has no level.
    pub offset: Poly,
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
    for (sketch, buffer) in sketches.iter().zip(first_buffer..) {
        let bytes = nest.body.ty(sketch.node).bytes() as i64;
        let (address, elements) = addresses(sketch, layout, choice, blocks);
        let copy = Nest {
            loops: nest.loops.iter().map(|each| Loop::parallel(&each.extent)).collect(),
            body: nest.body.clone(),
            reductions: Vec::new(),
            stores: vec![Store {
                access: Access::at_byte_offset(buffer, address * bytes),
                value: sketch.node,
            }],
        };
        let copy = Tiled::new(copy.pruned(), sketch.order.clone(), sketch.tile.clone(), true);
        let span = |(axis, block): (usize, &Block)| match sketch.spans(choice, axis) {
            true => block.typical_size(layout.extents[axis]),
            false => choice.tile.sizes[axis],
        };
        let prefetches =
            prefetch::for_copy(layout, sketch, &blocks.iter().enumerate().map(span).collect_vec());
        let (level, end) =
            ((!sketch.is_kept).then_some(sketch.level), &mut taken[usize::from(sketch.is_kept)]);
        packs.push(Pack { buffer, offset: end.clone(), level, copy, prefetches });
        *end = &*end + (elements * bytes).round_up(LINE_BYTES);
    }
    let reader = nest.rewrite_each(&mut |body, id, node, ty| {
        let pack = sketches.iter().position(|sketch| sketch.node == id);
        body.add(pack.map_or(node, |pack| Node::Load(packs[pack].copy.nest.stores[0].access.clone())), ty)
    });
    (reader, packs, taken)
}

/// Where each element goes, and how many there are. Tiles follow each other in the order of their
/// loops; within one, the reduction loops are outermost and the copy's vector loop is innermost.
fn addresses(sketch: &Sketch, layout: &Layout, choice: &Choice, blocks: &[Block]) -> (Poly, Poly) {
    let vector = sketch.tile.vector.expect("a copy has a vector loop");
    let span = |axis: usize| match sketch.spans(choice, axis) {
        _ if sketch.is_kept => layout.nest.loops[axis].extent.clone(),
        true => blocks[axis].size(&layout.nest.loops[axis].extent),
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
