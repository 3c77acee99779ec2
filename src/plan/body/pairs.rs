//! Sums of products of 8- and 16-bit integers, two steps at a time, as the widening multiply-add takes them.

use crate::{
    nest::{Body, Nest, Node, NodeId, Opcode, Poly},
    scalar::ElementType as Type,
    target::Target,
};

/// The loop whose steps can be taken in pairs, if it is even.
pub fn loop_to_pair(nest: &Nest, typical: &[i64]) -> Option<usize> {
    factors(nest)?;
    nest.reduction_loops().rfind(|&axis| nest.loops[axis].extent.estimate(typical) >= 8)
}

/// The factors of `sum += a * b` in `i32`, if both fit an `i16`.
fn factors(nest: &Nest) -> Option<[NodeId; 2]> {
    let (factors, body) = (nest.factors(Opcode::AddI, Opcode::MulI)?, &nest.body);
    let fits = |id| match body.applied(id) {
        Some((Opcode::ExtSI, &[source])) => body.ty(source).bits() <= 16,
        Some((Opcode::ExtUI, &[source])) => body.ty(source).bits() <= 8,
        _ => false,
    };
    (body.ty(factors[0]) == Type::I32 && factors.into_iter().all(fits)).then_some(factors)
}

pub fn paired(nest: Nest, typical: &[i64], target: &Target) -> Nest {
    let even = |&axis: &usize| target.is_x86() && nest.loops[axis].extent.modulo(2) == 0.into();
    let Some((cut, factors)) = loop_to_pair(&nest, typical).filter(even).zip(factors(&nest)) else {
        return nest;
    };
    let mut paired = nest.clone();
    paired.loops[cut].extent = nest.loops[cut].extent.floor_div(2);
    let body = &mut paired.body;
    let pairs = factors.map(|factor| {
        let [first, second] = [0, 1].map(|offset| {
            let mut positions = nest.positions();
            positions[cut] = Poly::of_loop(cut) * 2 + offset;
            body.shifted(factor, &positions)
        });
        adjacent(body, first, second).unwrap_or_else(|| interleaved(body, first, second))
    });
    let operands = [body.add(Node::Accumulator(0), Type::I32), body.apply(Opcode::DotPairs, &pairs)];
    paired.reductions[0].next = body.apply(Opcode::AddI, &operands);
    paired.pruned()
}

/// Both halves by one load, if they are neighbours in memory.
fn adjacent(body: &mut Body, first: NodeId, second: NodeId) -> Option<NodeId> {
    let [(extension, low), (_, high)] = [first, second].map(|id| {
        let (op, operands) = body.applied(id).expect("a factor is extended");
        (op, operands[0])
    });
    let (access, bytes) = (body.loaded(low)?.clone(), body.ty(low).bytes() as i64);
    if access.is_indirect()
        || body.ty(low).bits() < 8
        || body.loaded(high)?.byte_offset() - access.byte_offset() != bytes.into()
    {
        return None;
    }
    let both = body.add(Node::Load(access), Type::Int(16 * bytes as u32));
    Some(body.cast(Opcode::WidenPair { signed: extension == Opcode::ExtSI }, both, Type::I32))
}

fn interleaved(body: &mut Body, first: NodeId, second: NodeId) -> NodeId {
    let [mask, sixteen] = [0xffff, 16].map(|value| body.int(value, Type::I32));
    let halves = [body.apply(Opcode::AndI, &[first, mask]), body.apply(Opcode::ShLI, &[second, sixteen])];
    body.apply(Opcode::OrI, &halves)
}
