//! The pieces of a reduction that runs in several stages. An earlier one stores *partial results* in temporaries, and a
//! later one joins those or goes on from them.

use crate::nest::{Access, Graph, Nest, Node, Opcode, Poly, Reduction, Store};

/// Two nests in place of one. The first reduces the terms at each position of the reduction loop `axis`, which is the
/// outermost dimension of what it stores. The second joins those results, and finishes.
pub fn in_two_steps(graph: &mut Graph, nest: &Nest, combiners: &[Opcode], axis: usize) -> [Nest; 2] {
    let mut each = from_identities(nest, combiners);
    each.loops[axis].reduces = false;
    let each = spilled(graph, each, &[vec![axis], nest.store_order()].concat());
    let all = joining(nest, combiners, axis, results(&each));
    [each, all]
}

/// The nest with each reduction started from the identity of its combiner.
pub fn from_identities(nest: &Nest, combiners: &[Opcode]) -> Nest {
    let mut nest = nest.clone();
    for (Reduction { init, next }, combiner) in nest.reductions.iter_mut().zip(combiners) {
        let ty = nest.body.ty(*next);
        *init = nest.body.add(Node::Const(combiner.identity(ty).expect("it is a combiner")), ty);
    }
    nest
}

/// The nest without its epilogue: it stores each accumulator in a new temporary, laid out in `order`.
pub fn spilled(graph: &mut Graph, mut nest: Nest, order: &[usize]) -> Nest {
    nest.stores.clear();
    for (index, reduction) in nest.reductions.iter().enumerate() {
        let ty = nest.body.ty(reduction.next);
        let access = graph.add_temporary_along(ty, &nest, order);
        nest.stores.push(Store { access, value: nest.body.add(Node::Accumulator(index), ty) });
    }
    nest.pruned()
}

/// Where a [`spilled`] nest has put each of its reductions.
pub fn results(spilled: &Nest) -> Vec<Access> {
    spilled.stores.iter().map(|store| store.access.clone()).collect()
}

/// The nest with its reductions started from these partial results.
pub fn resumed(mut nest: Nest, results: Vec<Access>) -> Nest {
    for (Reduction { init, .. }, result) in nest.reductions.iter_mut().zip(results) {
        *init = nest.body.add(Node::Load(result), nest.body.ty(*init));
    }
    nest
}

/// The nest that reduces only along `axis`, and whose terms are these partial results.
pub fn joining(nest: &Nest, combiners: &[Opcode], axis: usize, results: Vec<Access>) -> Nest {
    let mut all = nest.clone();
    nest.reduction_loops()
        .filter(|&other| other != axis)
        .for_each(|other| all.loops[other].extent = Poly::from(1));
    for (index, (result, &combiner)) in results.into_iter().zip(combiners).enumerate() {
        let next = &mut all.reductions[index].next;
        let operands = [Node::Accumulator(index), Node::Load(result)]
            .map(|node| all.body.add(node, nest.body.ty(*next)));
        *next = all.body.apply(combiner, &operands);
    }
    all.pruned()
}
