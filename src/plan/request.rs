//! Takes a stage out of its graph. What is left is all that its kernel depends on, so equal stages share one.

use super::{Call, PlanOptions, body, graph::band::Group, runs, schedule::Request};
use crate::nest::{Graph, Node, Opcode, Stage};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// The request, and the call that ties its numbers to the graph's. That has no kernel yet.
pub fn of(
    graph: &Graph,
    group: &Group,
    stage: &Stage,
    threads: usize,
    options: &PlanOptions,
) -> (Request, Call) {
    let first_fault = stage.nest.body.ops().filter_map(Opcode::fault).min().unwrap_or(0);
    let nest = graph.flatten(&stage.nest).rewrite(&mut |body, node, ty| match node {
        Node::Apply(op, operands) => body.add(Node::Apply(op.with_faults_from(first_fault), operands), ty),
        other => body.add(other, ty),
    });
    let nest = body::prepare(&nest, &graph.typical, options);
    let buffers: IndexSet<_, FxBuildHasher> = nest.accesses().map(|(_, access)| access.buffer).collect();
    let mut params = IndexSet::<_, FxBuildHasher>::default();
    let terms = if runs::sums(&nest).is_empty() { 0.into() } else { stage.terms.clone() };
    for poly in nest.polys().chain([&terms]) {
        params.extend(poly.params());
    }
    let local = |set: &IndexSet<usize, _>, item: usize| set.get_index_of(&item).expect("the nest uses it");
    let nest = nest.map_polys(|poly| poly.renamed(|param| local(&params, param)));
    let is_shared =
        threads > 1 && graph.estimate(&stage.nest.iterations()) > options.target.cycles_per_thread;
    let request = Request {
        nest: nest.map_accesses(|access| access.in_buffer(local(&buffers, access.buffer))),
        constant: buffers.iter().map(|&buffer| graph.buffers[buffer].is_constant).collect(),
        rows_in_lanes: buffers
            .iter()
            .map(|buffer| group.across_lanes && group.private.contains(buffer))
            .collect(),
        handed_on: buffers
            .iter()
            .map(|&id| is_shared && graph.is_temporary(id) && !graph.buffers[id].is_constant)
            .collect(),
        typical: params.iter().map(|&param| graph.typical[param]).collect(),
        terms: terms.renamed(|param| local(&params, param)),
        keeps_order: stage.is_repeated && !nest.reductions.is_empty(),
        threads,
        rare: stage.guard.is_some_and(|guard| guard.on_nan),
    };

    let call = Call {
        kernel: 0,
        first_fault,
        buffers: buffers.into_iter().collect(),
        params: params.into_iter().collect(),
        origins: stage.origins.clone(),
        part: stage.part,
    };
    (request, call)
}
