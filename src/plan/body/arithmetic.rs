//! Cheaper forms of everyday arithmetic.

use crate::{
    nest::{Body, Nest, Node, NodeId, Op},
    plan::target::Target,
};

/// Fuses multiplications into additions, and makes a clamp by a constant one instruction. Fusing here,
/// and not in LLVM, makes every tile and tail round alike.
pub fn relaxed(nest: &Nest, target: &Target) -> Nest {
    nest.rewrite(&mut |body, node, ty| {
        let simpler = match &node {
            Node::Apply(op @ (Op::AddF | Op::SubF), operands) if target.has_fma() => {
                fused(body, *op, operands[0], operands[1])
            }
            Node::Apply(op @ (Op::MaximumF | Op::MinimumF), operands) if target.is_x86() => {
                clamped(body, *op, operands[0], operands[1])
            }
            _ => None,
        };
        simpler.unwrap_or_else(|| body.add(node, ty))
    })
}

fn fused(body: &mut Body, op: Op, lhs: NodeId, rhs: NodeId) -> Option<NodeId> {
    let factors = |id| match body.applied(id)? {
        (Op::MulF, &[a, b]) => Some((a, b)),
        _ => None,
    };
    let (left, right) = (factors(lhs), factors(rhs));
    let mut signed = |id| if op == Op::SubF { body.apply(Op::NegF, &[id]) } else { id };
    let operands = match (left, right) {
        // The difference of equal products is zero only if both are rounded.
        (Some(_), Some(_)) if op == Op::SubF => return None,
        (_, Some((a, b))) => [signed(a), b, lhs],
        (Some((a, b)), None) => [a, b, signed(rhs)],
        (None, None) => return None,
    };
    Some(body.apply(Op::FMA, &operands))
}

fn clamped(body: &mut Body, op: Op, lhs: NodeId, rhs: NodeId) -> Option<NodeId> {
    let is_number = |id| body.constant(id).is_some_and(|value| !value.is_nan());
    let operands = [[lhs, rhs], [rhs, lhs]].into_iter().find(|pair| is_number(pair[1]))?;
    Some(body.apply(if op == Op::MaximumF { Op::RaiseTo } else { Op::LowerTo }, &operands))
}

/// Computes a truncated index in its narrow type from the start, so that a vector of them is one register.
pub fn with_narrow_indices(nest: &Nest) -> Nest {
    nest.rewrite(&mut |body, node, ty| {
        let index = match &node {
            Node::Apply(Op::TruncI, operands) if ty.bits() >= 8 => Some(body.node(operands[0]).clone()),
            _ => None,
        };
        body.add(index.filter(|index| matches!(index, Node::Index(_))).unwrap_or(node), ty)
    })
}
