//! Brings a flat nest to its fewest and most regular loops.

use crate::nest::{Atom, Loop, Nest, Node, Poly};
use itertools::Itertools;

pub fn simplified(nest: &Nest) -> Nest {
    let mut nest = without_empty_reduction(nest.clone());
    while let Some(simpler) = split_quotient(&nest) {
        nest = simpler;
    }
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

/// Replaces loop `index` by `loops`, in terms of which it stands at `position`.
fn replaced(nest: &Nest, index: usize, loops: &[Loop], position: Poly) -> Nest {
    let place = |axis| Poly::of_loop(if axis < index { axis } else { axis + loops.len() - 1 });
    let positions =
        (0..nest.loops.len()).map(|axis| if axis == index { position.clone() } else { place(axis) });
    nest.reindexed([&nest.loops[..index], loops, &nest.loops[index + 1..]].concat(), &positions.collect_vec())
}

fn drop_unit_loop(nest: &Nest) -> Option<Nest> {
    let unit = nest.loops.iter().position(|each| each.extent == 1.into())?;
    Some(replaced(nest, unit, &[], 0.into()))
}

/// Makes `i floordiv c` and `i mod c` two loops, where `c` divides the extent.
fn split_quotient(nest: &Nest) -> Option<Nest> {
    let mut found = None;
    for index in nest.indices().filter(|_| nest.loops.len() < 2 * Nest::MAX_LOOPS) {
        index.visit(&mut |atom| {
            if let Atom::FloorDiv(dividend, divisor) = atom
                && let Some(axis) = dividend.as_loop()
                && nest.loops[axis].extent.modulo(*divisor) == 0.into()
            {
                found = Some((axis, *divisor));
            }
        });
    }
    let (index, divisor) = found?;
    let whole = &nest.loops[index];
    let loops = [whole.extent.floor_div(divisor), divisor.into()].map(|extent| Loop { extent, ..*whole });
    let split = replaced(nest, index, &loops, Poly::of_loop(index) * divisor + Poly::of_loop(index + 1));
    let remainder = Atom::FloorDiv(Poly::of_loop(index + 1), divisor);
    Some(split.map_polys(|poly| poly.substitute(&|atom| (*atom == remainder).then(Poly::default))))
}

/// Joins two loops of one kind that every index walks as one. Reduction loops keep their order.
fn join_neighbours(nest: &Nest) -> Option<Nest> {
    let free = nest.parallel_loops().filter(|&axis| !nest.loops[axis].collides);
    let parallel = free.clone().cartesian_product(free).filter(|(a, b)| a != b);
    let (outer, inner) = parallel.chain(nest.reduction_loops().tuple_windows()).find(|&(outer, inner)| {
        let extent = &nest.loops[inner].extent;
        let continues =
            |index: &Poly| index.step(outer).zip(index.step(inner)).is_some_and(|(a, b)| a == b * extent);
        nest.indices().all(continues) && !(fills_vectors(extent) && slides(nest, outer))
    })?;
    let mut joined = nest.clone();
    joined.loops[inner].extent = &nest.loops[outer].extent * &nest.loops[inner].extent;
    Some(replaced(&joined, outer, &[], 0.into()))
}

fn fills_vectors(extent: &Poly) -> bool {
    extent.constant().is_none_or(|extent| extent % 8 == 0 || extent > 64)
}

/// Whether a window moves along this parallel loop. Neighbouring windows share loads, if it stays a loop.
fn slides(nest: &Nest, parallel: usize) -> bool {
    let along = |address: &Poly| {
        nest.reduction_loops().any(|window| address.step(window) == address.step(parallel))
            && address.loops().contains(parallel)
    };
    !nest.loops[parallel].reduces && nest.body.loads().any(|(_, access)| along(access.byte_offset()))
}
