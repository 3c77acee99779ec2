//! Gives a stage of its own to a slow expression that an outer loop would compute again and again, such as a
//! normalization's `rsqrt` of each channel's variance. What only inner loops repeat, LLVM hoists.

use crate::nest::{Access, Graph, Loop, LoopSet, Nest, Node, NodeId, Store};
use itertools::Itertools;

/// How often each value must be used, for storing it to pay.
const MIN_REUSE: i64 = 32;
/// Bounds the code that one nest becomes.
const MAX_STAGES: usize = 4;

pub fn hoist_slow_values(graph: &mut Graph) {
    for mut stage in std::mem::take(&mut graph.stages) {
        for _ in 0..MAX_STAGES {
            let Some(id) = repeated(graph, &stage.nest) else { break };
            let (mut own, loads) = apart(graph, &stage.nest, &[id]);
            // Nothing has been proven about the operands of a nest without outputs.
            let outermost = own.store_order().into_iter().find(|&axis| loads[0].loops().contains(axis));
            let extent = &mut own.loops[outermost.expect("the value varies")].extent;
            *extent = &*extent * stage.nest.outputs().least(&1.into());
            graph.stages.push(stage.with(own));
            stage.nest = stage.nest.rewrite_each(&mut |body, old, node, ty| {
                body.add(if old == id { Node::Load(loads[0].clone()) } else { node }, ty)
            });
        }
        graph.stages.push(stage);
    }
}

/// The largest such expression. The operands of a reduction's step are left to the packs.
fn repeated(graph: &Graph, nest: &Nest) -> Option<NodeId> {
    let (body, dependences, order) = (&nest.body, nest.dependences(), nest.store_order());
    let is_slow = body.gather(|node| matches!(node, Node::Apply(op, _) if op.is_slow()));
    let in_step = nest.in_step();
    let in_end = body.needed_by(nest.stores.iter().map(|store| store.value));
    let repeats = |loops: LoopSet| {
        let outer = &order[..order.iter().rposition(|&axis| loops.contains(axis)).unwrap_or(0)];
        let ignored = outer.iter().filter(|&&axis| !loops.contains(axis));
        graph.estimate(&ignored.map(|&axis| &nest.loops[axis].extent).product())
    };
    let may_fault = body.can_fail() || nest.scatters();
    body.ids().rfind(|&id| {
        is_slow[id] && in_end[id] && !in_step[id] && !may_fault && repeats(dependences[id]) >= MIN_REUSE
    })
}

/// A nest that stores the values of some nodes, and the accesses that read them back.
pub(super) fn apart(graph: &mut Graph, nest: &Nest, ids: &[NodeId]) -> (Nest, Vec<Access>) {
    let dependences = nest.dependences();
    let varies = LoopSet::union(ids.iter().map(|&id| dependences[id]));
    let kept = nest.store_order().into_iter().filter(|&axis| varies.contains(axis)).collect_vec();
    let own = stored_along(graph, nest, ids, &kept);
    let accesses = own.stores.iter().map(|store| store.access.clone()).collect();
    (own, accesses)
}

/// A nest that runs through these loops alone, and stores each node in a new temporary with one dimension for each.
pub(super) fn stored_along(graph: &mut Graph, nest: &Nest, ids: &[NodeId], axes: &[usize]) -> Nest {
    let store =
        |&value: &NodeId| Store { access: graph.add_temporary_along(nest.body.ty(value), nest, axes), value };
    let stores = ids.iter().map(store).collect();
    let mut loops = vec![Loop::parallel(1); nest.loops.len()];
    axes.iter().for_each(|&axis| loops[axis] = Loop { reduces: false, ..nest.loops[axis].clone() });
    Nest { loops, body: nest.body.clone(), reductions: Vec::new(), stores }.pruned()
}
