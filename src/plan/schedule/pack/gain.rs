//! Which operands gain from a pack, and what filling it costs.

use crate::{
    nest::{Node, NodeId, Opcode},
    plan::schedule::{
        Pattern, Tile,
        layout::{Layout, Stream},
    },
    target::{FAR_BYTES, LINE_BYTES},
};

/// How many tiles read each element of an operand.
fn reuse(layout: &Layout, tile: &Tile, node: NodeId) -> f64 {
    let others = layout.nest.parallel_loops().filter(|&axis| !layout.varies(node, axis));
    others.map(|axis| (layout.extents[axis] as f64 / tile.sizes[axis] as f64).ceil()).product()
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
        stream.steps.iter().position(|&step| step == Some(stream.bytes)).filter(|&axis| axis != vector);
    let aliases = |bytes: i64| bytes > 0 && bytes % FAR_BYTES == 0;
    stream.is_load
        && layout.is_far(stream)
        && !layout.nest.is_indirect()
        && !layout.nest.scatters()
        && across.is_some_and(|axis| {
            aliases(stream.distances[vector]) || aliases(layout.first_store().distances[axis])
        })
}

/// Whether an operand's pack would be the same in every call, and no larger than the operand.
pub fn is_kept(layout: &Layout, node: NodeId) -> bool {
    let (body, needed) = (&layout.nest.body, layout.nest.body.needed_by([node]));
    let varies =
        |id| matches!(body.node(id), Node::Index(_) | Node::Apply(Opcode::Fault(_) | Opcode::Checked(_), _));
    layout.in_step[node]
        && layout.sources(node).all(|source| source.is_constant)
        && layout.sources(node).any(|source| {
            !layout.slides(source) && layout.dependences[source.node] == layout.dependences[node]
        })
        && (0..layout.extents.len()).all(|axis| !(layout.varies(node, axis) && layout.dynamic[axis]))
        && !body.ids().any(|id| needed[id] && varies(id))
}

fn can_pack(layout: &Layout, node: NodeId) -> bool {
    let nest = layout.nest;
    // A pack is filled even if a loop that it ignores turns out empty, when its source need not be valid.
    let safe = nest.reduction_loops().all(|axis| layout.varies(node, axis) || !layout.dynamic[axis]);
    safe && layout.in_step[node] && nest.body.ty(node).bits() >= 8 && layout.sources(node).next().is_some()
}

fn reads_well(layout: &Layout, tile: &Tile, stream: &Stream, reuse: f64) -> bool {
    let along =
        layout.nest.reduction_loops().map(|axis| stream.distances[axis]).filter(|&bytes| bytes > 0).min();
    let steps: f64 = layout.nest.reduction_loops().map(|axis| layout.extents[axis] as f64).product();
    let limits = &layout.target.core.limits;
    let is_short = steps < limits.short_reduction_steps && reuse < limits.short_reduction_reuse_tiles;
    let cannot_pay = layout.sweep(stream) <= layout.target.resident_bytes()
        || is_short
        || reuse < limits.least_reuse_tiles;
    let near = limits.near_step_bytes as i64;
    match tile.pattern(|axis| stream.steps[axis], stream.bytes, true) {
        Pattern::Uniform => cannot_pay || along.is_none_or(|bytes| bytes < near) || layout.slides(stream),
        Pattern::Contiguous if tile.reduces_across_lanes(layout.nest).is_some() => true,
        Pattern::Contiguous => {
            let row = tile.vector.map_or(0, |vector| tile.sizes[vector] * stream.bytes);
            let near = if reuse < limits.high_reuse_tiles { near } else { LINE_BYTES.max(row) };
            // A dynamic stride may be of any length.
            let is_known =
                layout.nest.reduction_loops().any(|axis| stream.steps[axis].is_some_and(|step| step != 0));
            let is_near = |bytes| bytes <= near && (is_known || reuse < limits.high_reuse_tiles);
            cannot_pay || along.is_none_or(|bytes| is_near(bytes) && !layout.slides(stream))
        }
        _ => false,
    }
}

pub fn copy_cycles(layout: &Layout, tile: &Tile, node: NodeId) -> f64 {
    let (body, prices) = (&layout.nest.body, &layout.target.core.prices);
    let ops = body.needed_by([node]).into_iter().filter(|&needed| needed).count() as f64;
    let source = layout.sources(node).next().expect("a pack has a source");
    let pattern = tile.pattern(|axis| source.steps[axis], source.bytes, true);
    let regular = source.steps.contains(&Some(source.bytes)) || layout.is_part_of_pair(source);
    let per_vector = match pattern {
        Pattern::Uniform | Pattern::Contiguous => prices.copy_cycles,
        Pattern::Strided(_) => prices.strided_copy_cycles,
        _ if regular => prices.transposed_copy_cycles,
        _ => prices.copy_cycles + tile.lanes as f64,
    };
    layout.instances(node) * body.ty(node).bytes() as f64 / layout.target.vector_bytes() as f64
        * (per_vector + ops / prices.copy_ops_per_cycle)
}
