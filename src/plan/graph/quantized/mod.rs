//! Narrows a sum of products of small integers, as a quantized network has them, to 16-bit factors and a 32-bit
//! sum. Exporters widen both, and it is the bounds on the values that show the narrow form to be exact.

mod bytes;

use crate::{
    nest::{Body, Bounds, BufferId, Graph, Nest, Node, NodeId, Opcode, Reduction},
    scalar::ElementType,
    target::Target,
};
use itertools::Itertools;

const FACTOR: ElementType = ElementType::I16;
const SUM: ElementType = ElementType::I32;

pub fn narrow_products(graph: &mut Graph, target: &Target) {
    if target.has_byte_dots {
        bytes::multiply_as_bytes(graph);
    }
    let users = graph.users();
    for index in 0..graph.stages.len() {
        let nest = &graph.stages[index].nest;
        let Some(factors) = small_factors(graph, nest) else { continue };
        let stored = factors.map(|factor| nest.body.loaded(extended(&nest.body, factor)).map(|it| it.buffer));
        graph.stages[index].nest = narrowed(nest, factors);
        for buffer in stored.into_iter().flatten().dedup() {
            store_narrow(graph, buffer, &users[buffer]);
        }
    }
}

fn small_factors(graph: &Graph, nest: &Nest) -> Option<[NodeId; 2]> {
    let factors = nest.factors(Opcode::AddI, Opcode::MulI)?;
    let (bounds, ty) = (nest.body.bounds(&graph.buffers), nest.body.ty(factors[0]));
    let [a, b] = factors.map(|factor| bounds[factor].filter(|bounds| bounds.fits(FACTOR)));
    let largest_term = a?.magnitude() * b?.magnitude();
    let fits = |terms: i64| Bounds { min: 0.0, max: terms as f64 * largest_term }.fits(SUM);
    let is_exact = ty == SUM || nest.terms().constant().is_some_and(fits) || is_truncated(nest);
    (ty.bits() >= SUM.bits() && is_exact).then_some(factors)
}

/// Whether only the low bits of the sum are used, which a narrow sum gets right even if it wraps.
fn is_truncated(nest: &Nest) -> bool {
    let (body, is_sum) = (&nest.body, |id| *nest.body.node(id) == Node::Accumulator(0));
    let in_end = body.needed_by(nest.stored_nodes());
    let mut readers =
        body.ids().filter(|&id| in_end[id] && body.node(id).operands().iter().copied().any(is_sum));
    !nest.stored_nodes().any(is_sum)
        && readers.all(|id| {
            matches!(body.applied(id), Some((Opcode::TruncI, _))) && body.ty(id).bits() <= SUM.bits()
        })
}

fn narrowed(nest: &Nest, factors: [NodeId; 2]) -> Nest {
    let mut nest = nest.clone();
    let body = &mut nest.body;
    let factors = factors.map(|factor| match body.applied(factor) {
        Some((op @ (Opcode::ExtSI | Opcode::ExtUI), &[byte])) if body.ty(byte).bits() == 8 => {
            body.cast(op, byte, SUM)
        }
        _ => {
            let narrow = resized(body, factor, FACTOR);
            body.cast(Opcode::ExtSI, narrow, SUM)
        }
    });
    with_narrow_sum(nest, factors, None)
}

/// Puts a sum of the products of these factors, and of `correction`, in place of the nest's sum.
fn with_narrow_sum(mut nest: Nest, factors: [NodeId; 2], correction: Option<NodeId>) -> Nest {
    let (Reduction { init, .. }, body) = (nest.reductions[0], &mut nest.body);
    let (ty, starts_at_zero) = (body.ty(init), body.integer(init) == Some(0));
    let operands = [body.add(Node::Accumulator(0), SUM), body.apply(Opcode::MulI, &factors)];
    let next = body.apply(Opcode::AddI, &operands);
    let starts = (ty == SUM && !starts_at_zero).then_some(init).into_iter().chain(correction);
    let start = starts.reduce(|a, b| body.apply(Opcode::AddI, &[a, b])).unwrap_or_else(|| body.int(0, SUM));
    without_round_trips(&nest.with_reduction(0, Reduction { init: start, next }, |body, sum| {
        let sum = body.cast(Opcode::ExtSI, sum, ty);
        if ty == SUM || starts_at_zero { sum } else { body.apply(Opcode::AddI, &[init, sum]) }
    }))
}

/// Gives a temporary half the size or less, so that one load fetches two factors.
fn store_narrow(graph: &mut Graph, buffer: BufferId, users: &[usize]) {
    let wide = graph.buffers[buffer].element;
    if !graph.is_temporary(buffer) || wide.bits() <= FACTOR.bits() {
        return;
    }
    graph.buffers[buffer].element = FACTOR;
    for &user in users {
        let mut nest = graph.stages[user].nest.rewrite(&mut |body, node, ty| match node {
            Node::Load(access) if access.buffer == buffer => {
                let narrow = body.add(Node::Load(access), FACTOR);
                body.cast(Opcode::ExtSI, narrow, wide)
            }
            other => body.add(other, ty),
        });
        for store in nest.stores.iter_mut().filter(|store| store.access.buffer == buffer) {
            store.value = resized(&mut nest.body, store.value, FACTOR);
        }
        graph.stages[user].nest = without_round_trips(&nest);
    }
}

fn without_round_trips(nest: &Nest) -> Nest {
    nest.rewrite(&mut |body, node, ty| match &node {
        Node::Apply(Opcode::TruncI, operands) => resized(body, operands[0], ty),
        _ => body.add(node, ty),
    })
}

/// The low bits of an integer, or the integer with its sign extended.
fn resized(body: &mut Body, value: NodeId, ty: ElementType) -> NodeId {
    let source = extended(body, value);
    body.cast(if body.ty(source).bits() < ty.bits() { Opcode::ExtSI } else { Opcode::TruncI }, source, ty)
}

/// The narrowest value that this one is, with its sign extended.
fn extended(body: &Body, value: NodeId) -> NodeId {
    match body.applied(value) {
        Some((Opcode::ExtSI, &[narrow])) => extended(body, narrow),
        _ => value,
    }
}
