//! Gives a sum of products of bytes the form that x86 takes four steps at a time: unsigned bytes by signed ones.
//!
//! Each factor is seen as a byte plus an *offset* that the sum does not vary, such as minus a zero point. Flipping a
//! byte's top bit turns it from signed to unsigned or back, and moves 128 to the offset. Then, over `n` terms,
//! `Σ (u + c)(s + d) = Σ us + c Σ s + d Σ u + n c d`, also where 32 bits wrap.

use super::{SUM, extended, small_factors, with_narrow_sum};
use crate::{
    nest::{Body, Buffer, BufferId, Graph, Loop, Nest, Node, NodeId, Opcode, Poly, Reduction, Stage, Store},
    plan::{
        body::dots::{self, BYTES_IN_A_WORD},
        graph::{constants, inline, partial},
    },
    scalar::ElementType,
};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

const BYTE: ElementType = ElementType::I8;
/// A sum of one factor is worth its pass if the product has so many times as many steps.
const LEAST_REUSE: i64 = 8;

#[derive(Clone, Copy)]
struct Factor {
    byte: NodeId,
    is_signed: bool,
    offset: Option<NodeId>,
}

pub fn multiply_as_bytes(graph: &mut Graph) {
    if graph.stages.iter().all(|stage| factors(graph, &stage.nest).is_none()) {
        return;
    }
    widen_in_products(graph);
    for stage in std::mem::take(&mut graph.stages) {
        let nests = as_bytes(graph, stage.nest.clone()).unwrap_or_else(|| vec![stage.nest.clone()]);
        graph.stages.extend(nests.into_iter().map(|nest| stage.with(nest)));
    }
    inline::drop_unread(graph);
    constants::propagate(graph);
}

/// Those of a long product whose sum needs only 32 bits.
fn factors(graph: &Graph, nest: &Nest) -> Option<[NodeId; 2]> {
    dots::long_loop(nest, &graph.typical, BYTES_IN_A_WORD).filter(|_| !nest.body.can_fail())?;
    let wrapping = nest.factors(Opcode::AddI, Opcode::MulI).filter(|&[a, _]| nest.body.ty(a) == SUM);
    wrapping.or_else(|| small_factors(graph, nest))
}

fn factor_buffers(graph: &Graph, nest: &Nest) -> Vec<BufferId> {
    let loads = factors(graph, nest).into_iter().flatten().map(|factor| extended(&nest.body, factor));
    loads.filter_map(|load| Some(nest.body.loaded(load)?.buffer)).dedup().collect()
}

/// Where an earlier stage widens a product's bytes and adds their offset, the product does that itself.
fn widen_in_products(graph: &mut Graph) {
    let writers = graph.stages_by_buffer(Stage::writes);
    let read = graph.stages.iter().flat_map(|stage| factor_buffers(graph, &stage.nest));
    let read: FxHashSet<_> = read.filter(|&id| graph.is_temporary(id) && writers[id].len() == 1).collect();
    let mut widenings = FxHashMap::<BufferId, Stage>::default();
    for mut stage in std::mem::take(&mut graph.stages) {
        for buffer in factor_buffers(graph, &stage.nest) {
            if let Some(widening) = widenings.get(&buffer).filter(|_| !stage.nest.is_indirect()) {
                stage.nest = inline::merge(&widening.nest, &stage.nest, buffer);
                stage.add_origins(widening.origins.clone());
            }
        }
        let buffer = stage.nest.stores[0].access.buffer;
        if read.contains(&buffer)
            && graph.buffers[buffer].element != BYTE
            && graph.covers(&stage.nest, buffer)
            && let Some(widening) = split_off_widening(graph, &stage)
        {
            stage.nest = widening;
            widenings.insert(buffer, stage.clone());
        }
        graph.stages.push(stage);
    }
}

/// The stage as a nest that loads its bytes. If it computes them, that becomes a stage of its own.
fn split_off_widening(graph: &mut Graph, stage: &Stage) -> Option<Nest> {
    let (mut nest, store) = (stage.nest.clone(), &stage.nest.stores[0]);
    let Factor { byte, offset, .. } = Factor::of(&mut nest.body, store.value)?;
    let is_reduced = nest.body.gather(|node| matches!(node, Node::Accumulator(_)));
    if nest.body.can_fail() || offset.is_some_and(|offset| is_reduced[offset]) {
        return None;
    }
    if nest.body.loaded(byte).is_none() {
        let bytes = Buffer { element: BYTE, bounds: None, ..graph.buffers[store.access.buffer].clone() };
        let access = store.access.in_buffer(graph.add_buffer(bytes));
        let stores = vec![Store { access: access.clone(), value: byte }];
        graph.stages.push(stage.with(Nest { stores, ..nest.clone() }.pruned()));
        nest = nest.rewrite_each(&mut |body, id, node, ty| {
            body.add(if id == byte { Node::Load(access.clone()) } else { node }, ty)
        });
    }
    nest.reductions.clear();
    nest.loops.iter_mut().filter(|each| each.reduces).for_each(|each| *each = Loop::parallel(1));
    Some(nest.pruned())
}

/// The sums of single factors that the offsets call for, and then the product.
fn as_bytes(graph: &mut Graph, mut nest: Nest) -> Option<Vec<Nest>> {
    let [a, b] = factors(graph, &nest)?.map(|factor| Factor::of(&mut nest.body, factor));
    let (bounds, dependences) = (nest.body.bounds(&graph.buffers), nest.dependences());
    let is_needed = |&offset: &NodeId| bounds[offset].is_none_or(|bounds| bounds.magnitude() > 0.0);
    let mut pair = [a?, b?].map(|factor| Factor { offset: factor.offset.filter(is_needed), ..factor });
    let varies = |offset: NodeId| nest.reduction_loops().any(|axis| dependences[offset].contains(axis));
    if pair.iter().filter_map(|factor| factor.offset).any(varies) {
        return None;
    }

    let steps = pair.map(|factor| graph.estimate(&along(&nest, factor.byte).iterations()));
    if pair[0].is_signed == pair[1].is_signed {
        // The offset of the larger factor calls for a sum of the smaller.
        let larger = usize::from(steps[1] >= steps[0]);
        pair[larger] = pair[larger].flipped(&mut nest.body);
    }
    let is_constant = graph.constant_nodes(&nest.body);
    let is_cheap = |side: usize| {
        is_constant[pair[side].byte] || steps[side] <= graph.estimate(&nest.iterations()) / LEAST_REUSE
    };
    if (0..2).any(|side| pair[1 - side].offset.is_some() && !is_cheap(side)) {
        return None;
    }

    let (mut nests, mut corrections) = (Vec::new(), Vec::new());
    for (factor, offset) in (0..2).filter_map(|side| Some((pair[side], pair[1 - side].offset?))) {
        let sum = sum_of(graph, &nest, factor);
        corrections.push([offset, nest.body.add(Node::Load(partial::results(&sum).remove(0)), SUM)]);
        nests.push(sum);
    }
    let (terms, body) = (nest.terms(), &mut nest.body);
    if let [Some(c), Some(d)] = pair.map(|factor| factor.offset) {
        corrections.push([body.apply(Opcode::MulI, &[c, d]), body.add(Node::Index(terms), SUM)]);
    }
    let corrections = corrections.iter().map(|pair| body.apply(Opcode::MulI, pair)).collect_vec();
    let correction = corrections.into_iter().reduce(|a, b| body.apply(Opcode::AddI, &[a, b]));
    let factors = pair.map(|factor| factor.widened(body));
    nests.push(with_narrow_sum(nest, factors, correction));
    Some(nests)
}

/// The nest with one step along each parallel loop that the node does not vary with.
fn along(nest: &Nest, node: NodeId) -> Nest {
    let (mut narrowed, loops) = (nest.clone(), nest.dependences()[node]);
    let others = nest.parallel_loops().filter(|&axis| !loops.contains(axis));
    others.for_each(|axis| narrowed.loops[axis] = Loop::parallel(1));
    narrowed
}

/// Sums the factor's bytes into a temporary, as their product with ones.
fn sum_of(graph: &mut Graph, product: &Nest, factor: Factor) -> Nest {
    let mut nest = along(product, factor.byte);
    let needed = nest.body.needed_by([factor.byte]);
    if !nest.body.loads().all(|(id, access)| !needed[id] || graph.spans(&nest, access)) {
        // Nothing has been proven about the operands of a nest without outputs.
        let first = nest.reduction_loops().next().expect("it is a sum");
        nest.loops[first].extent = &nest.loops[first].extent * product.outputs().least(&Poly::from(1));
    }
    let body = &mut nest.body;
    let one = Factor { byte: body.int(1, BYTE), is_signed: !factor.is_signed, offset: None };
    let factors = [factor, one].map(|factor| factor.widened(body));
    let operands = [body.add(Node::Accumulator(0), SUM), body.apply(Opcode::MulI, &factors)];
    nest.reductions = vec![Reduction { init: body.int(0, SUM), next: body.apply(Opcode::AddI, &operands) }];
    let kept = product.store_order().into_iter().filter(|&axis| !nest.is_unit(axis)).collect_vec();
    partial::spilled(graph, nest, &kept)
}

impl Factor {
    /// `None` unless the low 32 bits of the value are a byte, or a byte less something.
    fn of(body: &mut Body, value: NodeId) -> Option<Self> {
        let value = extended(body, value);
        match body.applied(value) {
            _ if body.ty(value) == BYTE => Some(Self { byte: value, is_signed: true, offset: None }),
            Some((Opcode::ExtUI, &[byte])) if body.ty(byte) == BYTE => {
                Some(Self { byte, is_signed: false, offset: None })
            }
            Some((Opcode::SubI, &[widened, zero_point])) if body.ty(value) == SUM => {
                Some(Self::of(body, widened)?.less(body, zero_point))
            }
            _ => None,
        }
    }

    fn less(self, body: &mut Body, amount: NodeId) -> Self {
        let operands = [self.offset.unwrap_or_else(|| body.int(0, SUM)), amount];
        Self { offset: Some(body.apply(Opcode::SubI, &operands)), ..self }
    }

    /// The same number, with a byte of the other kind.
    fn flipped(self, body: &mut Body) -> Self {
        let (top_bit, gain) = (body.int(-128, BYTE), body.int(if self.is_signed { 128 } else { -128 }, SUM));
        let byte = body.apply(Opcode::XOrI, &[self.byte, top_bit]);
        Self { byte, is_signed: !self.is_signed, ..self }.less(body, gain)
    }

    fn widened(self, body: &mut Body) -> NodeId {
        body.cast(if self.is_signed { Opcode::ExtSI } else { Opcode::ExtUI }, self.byte, SUM)
    }
}
