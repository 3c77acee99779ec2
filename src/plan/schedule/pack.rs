//! Packing: computes an operand that several tiles use once, into the order in which they read it.
//! A pack absorbs transposes, strides and conversions, and spreads its lines evenly over the cache.

use super::{
    Block, Pattern, Tile, Tiled,
    layout::{Layout, Stream},
    prefetch,
    search::Choice,
    traffic::FAR_BYTES,
};
use crate::{
    nest::{Access, BufferId, Loop, Nest, Node, NodeId, Op, Poly, Store},
    plan::target::LINE_BYTES,
};
use itertools::Itertools;
use std::cmp::Reverse;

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

/// How many tiles read each element of an operand.
fn reuse(layout: &Layout, tile: &Tile, node: NodeId) -> f64 {
    let others = layout.nest.parallel_loops().filter(|&each| !layout.varies(node, each));
    others.map(|each| (layout.extents[each] as f64 / tile.sizes[each] as f64).ceil()).product()
}

/// The operands that gain from a pack under this tile, and the cycles that packing them takes.
pub fn worthwhile(layout: &Layout, tile: &Tile) -> (Vec<NodeId>, f64) {
    let (mut packed, mut cycles) = (Vec::new(), 0.0);
    let across = tile.vector.is_none_or(|vector| layout.nest.loops[vector].reduces);
    let is_candidate =
        |&&node: &&NodeId| can_pack(layout, node) && (!across || tile.is_vector(layout.dependences[node]));
    for &node in layout.operands.iter().rev().filter(is_candidate) {
        let is_kept = is_kept(layout, node);
        let reuse = if is_kept { f64::INFINITY } else { reuse(layout, tile, node) };
        if reuse < 2.0 || packed.iter().any(|&user| layout.nest.body.needed_by([user])[node]) {
            continue;
        }
        let direct = layout.streams.iter().find(|stream| stream.is_load && stream.node == node);
        if direct.is_none_or(|stream| !reads_well(layout, tile, stream, reuse)) {
            packed.push(node);
            cycles += if is_kept { 0.0 } else { copy_cycles(layout, tile, node) };
        }
    }
    for stream in layout.streams.iter().filter(|stream| is_aliased_transpose(layout, tile, stream)) {
        packed.push(stream.node);
        cycles += copy_cycles(layout, tile, stream.node);
    }
    (packed, cycles)
}

/// Rows a multiple of a kilobyte apart evict each other, so such a transpose is quicker by way of a pack.
fn is_aliased_transpose(layout: &Layout, tile: &Tile, stream: &Stream) -> bool {
    let Some(vector) = tile
        .vector
        .filter(|_| layout.nest.reductions.is_empty() && tile.sizes.iter().product::<i64>() == tile.lanes)
    else {
        return false;
    };
    let across =
        stream.steps.iter().position(|&step| step == Some(stream.bytes)).filter(|&each| each != vector);
    let aliases = |bytes: i64| bytes > 0 && bytes % FAR_BYTES == 0;
    stream.is_load
        && layout.is_far(stream)
        && across.is_some_and(|each| {
            aliases(stream.distances[vector]) || aliases(layout.first_store().distances[each])
        })
}

/// Whether an operand's pack would be the same in every call, and no larger than the operand.
fn is_kept(layout: &Layout, node: NodeId) -> bool {
    let (body, needed) = (&layout.nest.body, layout.nest.body.needed_by([node]));
    let varies = |id| matches!(body.node(id), Node::Index(_) | Node::Apply(Op::Fault(_), _));
    layout.in_step[node]
        && layout.sources(node).all(|source| source.is_constant)
        && layout.sources(node).any(|source| {
            !layout.slides(source) && layout.dependences[source.node] == layout.dependences[node]
        })
        && (0..layout.extents.len()).all(|each| !(layout.varies(node, each) && layout.dynamic[each]))
        && !body.ids().any(|id| needed[id] && varies(id))
}

fn can_pack(layout: &Layout, node: NodeId) -> bool {
    let nest = layout.nest;
    // A pack is filled even if a loop that it ignores turns out empty, when its source need not be valid.
    let safe = nest.reduction_loops().all(|each| layout.varies(node, each) || !layout.dynamic[each]);
    safe && layout.in_step[node] && nest.body.ty(node).bits() >= 8 && layout.sources(node).next().is_some()
}

fn reads_well(layout: &Layout, tile: &Tile, stream: &Stream, reuse: f64) -> bool {
    let along =
        layout.nest.reduction_loops().map(|each| stream.distances[each]).filter(|&bytes| bytes > 0).min();
    let steps: f64 = layout.nest.reduction_loops().map(|each| layout.extents[each] as f64).product();
    let fits = layout.sweep(stream) <= (layout.target.l1_bytes / 2) as f64 || steps < 32.0 && reuse < 64.0;
    match tile.pattern(|each| stream.steps[each], stream.bytes, true) {
        Pattern::Uniform => {
            fits || reuse < 4.0 || along.is_none_or(|bytes| bytes < 4 * LINE_BYTES) || layout.slides(stream)
        }
        Pattern::Contiguous if tile.vector.is_some_and(|vector| layout.nest.loops[vector].reduces) => true,
        Pattern::Contiguous => {
            let near = if reuse < 16.0 { 4 * LINE_BYTES } else { LINE_BYTES };
            fits || reuse < 4.0 || along.is_none_or(|bytes| bytes <= near && !layout.slides(stream))
        }
        _ => false,
    }
}

fn copy_cycles(layout: &Layout, tile: &Tile, node: NodeId) -> f64 {
    let body = &layout.nest.body;
    let ops = body.needed_by([node]).into_iter().filter(|&needed| needed).count() as f64;
    let source = layout.sources(node).next().expect("a pack has a source");
    let pattern = tile.pattern(|each| source.steps[each], source.bytes, true);
    let regular = (0..layout.extents.len()).any(|each| source.steps[each] == Some(source.bytes));
    let per_vector = match pattern {
        Pattern::Uniform | Pattern::Contiguous => 2.0,
        Pattern::Strided(_) => 3.0,
        _ if regular => 3.5,
        _ => 2.0 + tile.lanes as f64,
    };
    layout.instances(node) * body.ty(node).bytes() as f64 / layout.target.vector_bytes() as f64
        * (per_vector + ops / 3.0)
}

/// A pack before its size is known.
pub struct Sketch {
    pub node: NodeId,
    pub level: usize,
    pub is_kept: bool,
    pub cycles: f64,
    /// The tile of the copy.
    pub tile: Tile,
    /// The loop that is contiguous in the source.
    pub source_loop: Option<usize>,
    /// The loops that it varies with, in the order in which the source holds them.
    pub order: Vec<usize>,
}

impl Sketch {
    pub fn new(layout: &Layout, choice: &Choice, node: NodeId) -> Self {
        let source =
            layout.sources(node).max_by(|a, b| a.footprint.total_cmp(&b.footprint)).expect("it has a source");
        let loops = choice.order.iter().copied().filter(|&each| layout.varies(node, each));
        let order = loops.sorted_by_key(|&each| Reverse(source.distances[each])).collect_vec();
        let source_loop = order.iter().copied().rfind(|&each| source.steps[each] == Some(source.bytes));

        let parallel = &choice.order[..layout.nest.parallel_loops().count()];
        let reused =
            |&each: &usize| !layout.varies(node, each) && layout.extents[each] > choice.tile.sizes[each];
        // Whole lines of the source are read at once, so its contiguous loop stays inside.
        let unread = |&each: &usize| Some(each) == source_loop && choice.tile.vector != Some(each);
        let level = parallel.iter().position(|each| reused(each) || unread(each)).unwrap_or(0);

        let mut tile = Tile::scalar(layout.extents.len());
        let innermost = choice.order.iter().copied().rfind(|&each| layout.varies(node, each));
        let tiled =
            source_loop.filter(|&each| !layout.nest.loops[each].reduces && choice.tile.sizes[each] > 1);
        let vector = choice.tile.vector.filter(|&each| layout.varies(node, each)).or(tiled).or(innermost);
        let vector = vector.expect("a packed operand varies with a reduction loop");
        let lanes = layout.target.vector_bytes() / layout.nest.body.ty(node).bytes() as i64;
        (tile.lanes, tile.sizes[vector]) = match layout.nest.loops[vector].reduces {
            _ if Some(vector) == choice.tile.vector => (choice.tile.lanes, choice.tile.sizes[vector]),
            true => (lanes, lanes),
            false => (
                lanes.min((choice.tile.sizes[vector] as u64).next_power_of_two() as i64),
                choice.tile.sizes[vector],
            ),
        };
        tile.vector = Some(vector);
        if let Some(across) = source_loop.filter(|&each| each != vector && choice.tile.sizes[each] == 1)
            && tile.pattern(|each| source.steps[each], source.bytes, true) == Pattern::Scattered
        {
            tile.sizes[across] = tile.run(source.bytes);
        }
        // Runs narrower than a line are written several rows at a time.
        if let Some(row) = innermost.filter(|_| Some(vector) == tiled && Some(vector) != choice.tile.vector) {
            tile.sizes[row] = tile.sizes[row].max(8);
        }
        let is_kept = is_kept(layout, node);
        let cycles = if is_kept { 0.0 } else { copy_cycles(layout, &choice.tile, node) };
        Self { node, level, is_kept, cycles, tile, source_loop, order }
    }

    /// Whether it holds a block of this loop, and not just a tile.
    pub fn spans(&self, choice: &Choice, index: usize) -> bool {
        self.order.contains(&index) && !choice.order[..self.level].contains(&index)
    }

    /// Where each element goes, and how many there are. Tiles follow each other in the order of their
    /// loops; within one, the reduction loops are outermost and the copy's vector loop is innermost.
    fn addresses(&self, layout: &Layout, choice: &Choice, blocks: &[Block]) -> (Poly, Poly) {
        let vector = self.tile.vector.expect("a copy has a vector loop");
        let span = |each: usize| match self.spans(choice, each) {
            _ if self.is_kept => layout.nest.loops[each].extent.clone(),
            true => blocks[each].size(&layout.nest.loops[each].extent, choice.tile.sizes[each]),
            false => choice.tile.sizes[each].into(),
        };
        let loops = choice.order.iter().copied().filter(|each| self.order.contains(each));
        let (reductions, parallel): (Vec<_>, Vec<_>) =
            loops.partition(|&each| layout.nest.loops[each].reduces);
        let size = |each: usize| choice.tile.sizes[each];
        let tiles = parallel
            .iter()
            .map(|&each| (Poly::of_loop(each).floor_div(size(each)), span(each).ceil_div(size(each))));
        let steps = reductions.iter().map(|&each| (each, Poly::of_loop(each), span(each)));
        let within =
            parallel.iter().map(|&each| (each, Poly::of_loop(each).modulo(size(each)), size(each).into()));
        let inner = match layout.nest.loops[vector].reduces {
            true => within.chain(steps).collect_vec(),
            false => steps.chain(within.sorted_by_key(|dim| dim.0 == vector)).collect_vec(),
        };
        // The copy stores whole vectors. Rows also get a spare one, or they would share cache sets.
        let padded = |(each, index, size): (usize, Poly, Poly)| match each == vector {
            true if layout.nest.loops[each].reduces => {
                (index, size.round_up(2 * self.tile.lanes) + 2 * self.tile.lanes)
            }
            true => (index, size.round_up(self.tile.lanes)),
            false => (index, size),
        };
        let dims = tiles.chain(inner.into_iter().map(padded));
        dims.fold((0.into(), 1.into()), |(address, count), (index, size)| {
            (address * &size + index, count * size)
        })
    }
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
        let (address, elements) = sketch.addresses(layout, choice, blocks);
        let copy = Nest {
            loops: nest.loops.iter().map(|each| Loop::parallel(&each.extent)).collect(),
            body: nest.body.clone(),
            reductions: Vec::new(),
            stores: vec![Store { access: Access::flat(buffer, address * bytes), value: sketch.node }],
        };
        let copy = Tiled::new(copy.pruned(), sketch.order.clone(), sketch.tile.clone(), true);
        let span = |(each, block): (usize, &Block)| match sketch.spans(choice, each) {
            true => block.typical_size(layout.extents[each]),
            false => choice.tile.sizes[each],
        };
        let prefetches =
            prefetch::for_copy(layout, sketch, &blocks.iter().enumerate().map(span).collect_vec());
        let (level, end) =
            ((!sketch.is_kept).then_some(sketch.level), &mut taken[usize::from(sketch.is_kept)]);
        packs.push(Pack { buffer, offset: end.clone(), level, copy, prefetches });
        *end = &*end + (elements * bytes).round_up(LINE_BYTES);
    }
    // A pruned body is copied node for node, so counting the copies finds the packed ones.
    let mut ids = nest.body.ids();
    let reader = nest.rewrite(&mut |body, node, ty| {
        let id = ids.next();
        let pack = sketches.iter().position(|sketch| Some(sketch.node) == id);
        body.add(pack.map_or(node, |pack| Node::Load(packs[pack].copy.nest.stores[0].access.clone())), ty)
    });
    (reader, packs, taken)
}
