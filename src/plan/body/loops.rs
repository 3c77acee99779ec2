//! Brings a flat nest to its fewest and most regular loops.

use crate::nest::{Nest, Node, Poly};
use itertools::Itertools;

pub fn simplified(nest: &Nest) -> Nest {
    let mut nest = without_empty_reduction(nest.clone()).with_quotients_as_loops(2 * Nest::MAX_LOOPS);
    while let Some(simpler) = drop_unit_loop(&nest).or_else(|| join_neighbours(&nest)) {
        nest = simpler;
    }
    nest.settled()
}

fn without_empty_reduction(mut nest: Nest) -> Nest {
    if nest.reduction_loops().any(|axis| nest.loops[axis].extent == 0.into()) {
        for (index, reduction) in nest.reductions.iter_mut().enumerate() {
            reduction.next = nest.body.add(Node::Accumulator(index), nest.body.ty(reduction.next));
        }
        nest.loops.iter_mut().filter(|each| each.reduces).for_each(|each| each.extent = 1.into());
    }
    nest
}

fn drop_unit_loop(nest: &Nest) -> Option<Nest> {
    let unit = nest.loops.iter().position(|each| each.extent == 1.into())?;
    Some(nest.with_loop_replaced(unit, &[], 0.into()))
}

/// Joins two loops of one kind that every index walks as one. Reduction loops keep their order.
fn join_neighbours(nest: &Nest) -> Option<Nest> {
    let free = nest.parallel_loops().filter(|&axis| !nest.loops[axis].collides);
    let parallel = free.clone().cartesian_product(free).filter(|(a, b)| a != b);
    let (outer, inner) = parallel.chain(nest.reduction_loops().tuple_windows()).find(|&(outer, inner)| {
        let extent = &nest.loops[inner].extent;
        let continues = |index: &Poly| index.continues(outer, inner, extent);
        nest.indices().all(continues) && !(fills_vectors(extent) && neighbours_share_loads(nest, outer))
    })?;
    let mut joined = nest.clone();
    joined.loops[inner].extent = &nest.loops[outer].extent * &nest.loops[inner].extent;
    Some(joined.with_loop_replaced(outer, &[], 0.into()))
}

fn fills_vectors(extent: &Poly) -> bool {
    extent.constant().is_none_or(|extent| extent % 8 == 0 || extent > 64)
}

/// Whether a step of this parallel loop moves a load as far as a step of a reduction loop does. A tile can make
/// use of that only if it stays a loop of its own.
fn neighbours_share_loads(nest: &Nest, parallel: usize) -> bool {
    let along = |address: &Poly| {
        nest.reduction_loops().any(|window| address.step(window) == address.step(parallel))
            && address.loops().contains(parallel)
    };
    !nest.loops[parallel].reduces && nest.body.loads().any(|(_, access)| along(access.byte_offset()))
}
