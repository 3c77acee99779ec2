//! Cheaper forms of everyday arithmetic.

use crate::{
    nest::{Body, Math, Nest, Node, NodeId, Opcode, Poly, Reduction, Search, predicate},
    scalar::ElementType,
    target::Target,
};
use itertools::Itertools;

/// Fuses multiplications into additions, and makes a clamp by a constant one instruction. Fusing here,
/// and not in LLVM, makes every tile and tail round alike.
pub fn relaxed(nest: &Nest, target: &Target) -> Nest {
    let may_fuse = fusable(nest);
    nest.rewrite_each(&mut |body, id, node, ty| {
        let simpler = match &node {
            Node::Apply(op @ (Opcode::AddF | Opcode::SubF), operands) if target.has_fma() && may_fuse[id] => {
                fused(body, *op, operands[0], operands[1])
            }
            Node::Apply(op @ (Opcode::MaximumF | Opcode::MinimumF), operands) if target.is_x86() => {
                clamped(body, *op, operands[0], operands[1])
            }
            _ => None,
        };
        simpler.unwrap_or_else(|| body.add(node, ty))
    })
}

/// For each addition or subtraction, whether it may take in a product unrounded.
///
/// It may not if its other side could be that very product, rounded. In `x * c - max(x * c)` the two would no
/// longer cancel, and the `exp` of what is left can overflow. The maximum may come from anywhere, even from
/// another call, so only sides of a known origin will do.
fn fusable(nest: &Nest) -> Vec<bool> {
    let body = &nest.body;
    let sums = (0..nest.reductions.len()).filter_map(|index| nest.fold(index));
    let sums = sums.filter(|fold| fold.op == Opcode::AddF).collect_vec();
    let running = body.gather(|node| matches!(node, Node::Accumulator(_)));
    let in_step = nest.in_step();
    let is_product = |id| matches!(body.applied(id), Some((Opcode::MulF, _)));
    let (mut is_sum_of_products, mut may_fuse) = (Vec::<bool>::new(), Vec::new());
    for id in body.ids() {
        let sides = match body.applied(id) {
            Some((Opcode::AddF | Opcode::SubF, &[a, b])) => vec![(a, b), (b, a)],
            _ => Vec::new(),
        };
        let is_safe = |&(product, other): &(NodeId, NodeId)| {
            let is_recurrence = in_step[id] && running[product] && !running[other];
            is_product(product)
                && (body.constant(other).is_some() || is_sum_of_products[other] || is_recurrence)
        };
        may_fuse.push(sums.iter().any(|sum| sum.carries[id]) || sides.iter().any(is_safe));
        let holds_products = |&(side, _): &(NodeId, NodeId)| is_product(side) || is_sum_of_products[side];
        let is_one = !sides.is_empty() && sides.iter().all(holds_products);
        is_sum_of_products.push(is_one);
    }
    may_fuse
}

fn fused(body: &mut Body, op: Opcode, lhs: NodeId, rhs: NodeId) -> Option<NodeId> {
    let factors = |id| match body.applied(id)? {
        (Opcode::MulF, &[a, b]) => Some((a, b)),
        _ => None,
    };
    let (left, right) = (factors(lhs), factors(rhs));
    let mut signed = |id| if op == Opcode::SubF { body.apply(Opcode::NegF, &[id]) } else { id };
    let operands = match (left, right) {
        (None, Some((a, b))) => [signed(a), b, lhs],
        (Some((a, b)), None) => [a, b, signed(rhs)],
        // Two products cancel only if both are rounded.
        _ => return None,
    };
    Some(body.apply(Opcode::FMA, &operands))
}

fn clamped(body: &mut Body, op: Opcode, lhs: NodeId, rhs: NodeId) -> Option<NodeId> {
    let is_number = |id| body.constant(id).is_some_and(|value| !value.is_nan());
    let operands = [[lhs, rhs], [rhs, lhs]].into_iter().find(|pair| is_number(pair[1]))?;
    Some(body.apply(if op == Opcode::MaximumF { Opcode::RaiseTo } else { Opcode::LowerTo }, &operands))
}

/// Makes one node, with many operands, of each chain of maxima or of minima. Those then share their tests for NaN.
pub fn with_joined_extrema(nest: &Nest) -> Nest {
    let (old, running) = (&nest.body, nest.body.gather(|node| matches!(node, Node::Accumulator(_))));
    let uses = old.ids().flat_map(|id| old.node(id).operands()).copied().chain(nest.roots()).counts();
    let dependences = nest.dependences();
    nest.rewrite_each(&mut |body, id, node, ty| match node {
        Node::Apply(op @ (Opcode::MaximumF | Opcode::MinimumF), operands) if !running[id] => {
            let leaves = old.node(id).operands().iter().zip(operands).flat_map(|(&was, operand)| {
                let is_link = uses[&was] == 1 && dependences[was] == dependences[id];
                match body.applied(operand) {
                    Some((inner, leaves)) if inner == op && is_link => leaves.to_vec(),
                    _ => vec![operand],
                }
            });
            let leaves = leaves.collect();
            body.add(Node::Apply(op, leaves), ty)
        }
        other => body.add(other, ty),
    })
}

/// Computes a truncated index in its narrow type from the start, so that a vector of them is one register.
pub fn with_narrow_indices(nest: &Nest) -> Nest {
    nest.rewrite(&mut |body, node, ty| {
        let index = match &node {
            Node::Apply(Opcode::TruncI, operands) if ty.bits() >= 8 => Some(body.node(operands[0]).clone()),
            _ => None,
        };
        body.add(index.filter(|index| matches!(index, Node::Index(_))).unwrap_or(node), ty)
    })
}

/// Keeps the position of a search in 32 bits, so that its vector is no wider than that of `f32` terms.
pub fn with_narrow_positions(mut nest: Nest) -> Nest {
    const I32: ElementType = ElementType::I32;
    let Some(Search { position, index, .. }) = nest.search() else { return nest };
    let fits = |index: &Poly| {
        index.bounds(&nest.extents()).is_some_and(|(low, high)| low >= 0 && high <= i32::MAX.into())
    };
    let Some(index) = nest.body.as_index(index).filter(fits) else { return nest };
    let (Reduction { init, next }, body) = (nest.reductions[position], &mut nest.body);
    let (none, running) = (body.int(-1, I32), body.add(Node::Accumulator(position), I32));
    let operands = [body.node(next).operands()[0], body.add(Node::Index(index), I32), running];
    let narrow = Reduction { init: none, next: body.apply(Opcode::Select, &operands) };
    nest.with_reduction(position, narrow, |body, found| {
        let choices = [
            body.apply(predicate::EQUAL, &[found, none]),
            init,
            body.cast(Opcode::ExtSI, found, ElementType::I64),
        ];
        body.apply(Opcode::Select, &choices)
    })
}

/// Adds up counts of bits in the words that they come in, and narrows only their sum.
pub fn with_wide_counts(mut nest: Nest) -> Nest {
    let count = nest.folded_term().and_then(|term| match nest.body.applied(term)? {
        (Opcode::TruncI, &[count]) => Some(count),
        _ => None,
    });
    let is_op = |id, op| nest.body.applied(id).is_some_and(|applied| applied.0 == op);
    let is_sum = |&count: &NodeId| {
        is_op(count, Opcode::Math(Math::CtPop)) && is_op(nest.reductions[0].next, Opcode::AddI)
    };
    let Some(count) = count.filter(is_sum) else { return nest };
    let (init, body) = (nest.reductions[0].init, &mut nest.body);
    let (narrow, wide) = (body.ty(init), body.ty(count));
    let running = body.add(Node::Accumulator(0), wide);
    let sum = Reduction {
        init: body.cast(Opcode::ExtUI, init, wide),
        next: body.apply(Opcode::AddI, &[running, count]),
    };
    nest.with_reduction(0, sum, |body, total| body.cast(Opcode::TruncI, total, narrow))
}
