//! `f16`, `bf16` and `i1` as storage formats: moved as plain integers, and computed in wider types.

use crate::{
    nest::{Body, Fold, Nest, Node, NodeId, Opcode, Reduction, predicate},
    scalar::ElementType as Type,
};
use itertools::Itertools;

fn is_half(ty: Type) -> bool {
    matches!(ty, Type::F16 | Type::BF16)
}

/// Keeps each sum or extremum of halves in `f32`, and rounds it once at the end.
pub fn with_wide_accumulators(nest: &Nest) -> Nest {
    let mut nest = nest.clone();
    for index in 0..nest.reductions.len() {
        let ty = nest.body.ty(nest.reductions[index].next);
        if let Some(fold) = nest.fold(index)
            && matches!(fold.op, Opcode::AddF | Opcode::MaximumF | Opcode::MinimumF)
            && (is_half(ty) || fold.converts)
        {
            nest = widened(nest, index, &fold);
        }
    }
    nest
}

/// The running value gets the widest type that it has anywhere in the step, and at least `f32`.
fn widened(mut nest: Nest, index: usize, fold: &Fold) -> Nest {
    let (Reduction { init, next }, body) = (nest.reductions[index], &mut nest.body);
    let narrow = body.ty(next);
    let reaches_f64 = body.ids().any(|id| fold.carries[id] && body.ty(id) == Type::F64);
    let wide = if reaches_f64 { Type::F64 } else { Type::F32 };
    // For each node, what it is as the running value, or as a term. Those that the step does not use are dropped.
    let mut forms = Vec::<NodeId>::new();
    for id in body.ids() {
        let form = match body.node(id).clone() {
            Node::Accumulator(_) if fold.carries[id] => body.add(Node::Accumulator(index), wide),
            _ if !body.ty(id).is_float() || body.ty(id).bits() > wide.bits() => id,
            Node::Apply(Opcode::ExtF | Opcode::TruncF, operands) if fold.carries[id] => forms[operands[0]],
            Node::Apply(op @ (Opcode::MulF | Opcode::FMA), operands)
                if fold.op == Opcode::AddF && (op == Opcode::MulF || fold.carries[id]) =>
            {
                let factors = operands[..2].iter().map(|&factor| body.cast(Opcode::ExtF, factor, wide));
                let operands = factors.chain(operands.get(2).map(|&sum| forms[sum])).collect_vec();
                body.apply(op, &operands)
            }
            Node::Apply(op, operands) if fold.carries[id] || matches!(op, Opcode::Select | Opcode::NegF) => {
                body.apply(op, &operands.iter().map(|&operand| forms[operand]).collect_vec())
            }
            _ => body.cast(Opcode::ExtF, id, wide),
        };
        forms.push(form);
    }
    let reduction = Reduction { init: body.cast(Opcode::ExtF, init, wide), next: forms[next] };
    nest.with_reduction(index, reduction, |body, result| body.cast(Opcode::TruncF, result, narrow))
}

/// Makes every half an `i16`, and every `i1` in memory a byte. Each op rounds as it would in its own type.
pub fn as_bits(nest: &Nest) -> Nest {
    let mut nest = nest.rewrite(&mut in_f32).rewrite(&mut |body, node, ty| match node {
        Node::Load(_) if ty == Type::I1 => {
            let byte = body.add(node, Type::I8);
            body.cast(Opcode::TruncI, byte, ty)
        }
        // The casts say which kind of half an `i16` holds, until the next pass removes them.
        Node::Apply(Opcode::Select, operands) if is_half(ty) => {
            let [a, b] = [operands[1], operands[2]].map(|operand| bitcast(body, operand, Type::I16));
            let chosen = body.apply(Opcode::Select, &[operands[0], a, b]);
            bitcast(body, chosen, ty)
        }
        Node::Apply(Opcode::Bitcast, operands) => bitcast(body, operands[0], ty),
        Node::Apply(Opcode::ExtF, operands) if body.ty(operands[0]) == Type::BF16 => {
            let wide = from_bf16(body, operands[0]);
            body.cast(Opcode::ExtF, wide, ty)
        }
        Node::Apply(Opcode::TruncF, operands) if ty == Type::BF16 && body.ty(operands[0]) == Type::F32 => {
            to_bf16(body, operands[0])
        }
        Node::Const(_) | Node::Load(_) | Node::Accumulator(_) if is_half(ty) => {
            let bits = body.add(node, Type::I16);
            bitcast(body, bits, ty)
        }
        _ => body.add(node, ty),
    });
    let reductions =
        nest.reductions.iter_mut().flat_map(|reduction| [&mut reduction.init, &mut reduction.next]);
    for root in reductions.chain(nest.stores.iter_mut().map(|store| &mut store.value)) {
        if is_half(nest.body.ty(*root)) {
            *root = bitcast(&mut nest.body, *root, Type::I16);
        }
    }
    for store in &mut nest.stores {
        if nest.body.ty(store.value) == Type::I1 {
            store.value = nest.body.cast(Opcode::ExtUI, store.value, Type::I8);
        }
    }
    nest.pruned()
}

/// Leaves on halves only conversions, selections, moves, and what `f32` cannot compute exactly.
fn in_f32(body: &mut Body, node: Node, ty: Type) -> NodeId {
    let Node::Apply(op, operands) = &node else { return body.add(node, ty) };
    let halves = is_half(ty) || operands.iter().any(|&operand| is_half(body.ty(operand)));
    // `f32` has too few bits for every wide integer or exact product, and rounding twice could give another half.
    let from_wide_integer =
        matches!(op, Opcode::SIToFP | Opcode::UIToFP) && ty == Type::BF16 && body.ty(operands[0]).bits() > 24;
    let rounds_twice = from_wide_integer || *op == Opcode::FMA;
    if !halves
        || rounds_twice
        || matches!(op, Opcode::ExtF | Opcode::TruncF | Opcode::Bitcast | Opcode::Select)
    {
        return body.add(node, ty);
    }
    let widen = |&id: &NodeId| if is_half(body.ty(id)) { body.cast(Opcode::ExtF, id, Type::F32) } else { id };
    let operands = operands.iter().map(widen).collect_vec();
    let result = body.add(Node::Apply(*op, operands), if is_half(ty) { Type::F32 } else { ty });
    body.cast(Opcode::TruncF, result, ty)
}

/// Two casts in a row are one.
fn bitcast(body: &mut Body, value: NodeId, ty: Type) -> NodeId {
    match body.applied(value) {
        Some((Opcode::Bitcast, &[source])) => body.cast(Opcode::Bitcast, source, ty),
        _ => body.cast(Opcode::Bitcast, value, ty),
    }
}

fn from_bf16(body: &mut Body, value: NodeId) -> NodeId {
    let bits = bitcast(body, value, Type::I16);
    let operands = [body.cast(Opcode::ExtUI, bits, Type::I32), body.int(16, Type::I32)];
    let shifted = body.apply(Opcode::ShLI, &operands);
    bitcast(body, shifted, Type::F32)
}

/// Rounds to nearest, ties to even, and keeps a NaN one.
fn to_bf16(body: &mut Body, value: NodeId) -> NodeId {
    let bits = bitcast(body, value, Type::I32);
    let [one, sixteen, half, quiet] = [1, 16, 0x7fff, 0x40_0000].map(|value| body.int(value, Type::I32));
    let kept = body.apply(Opcode::ShRUI, &[bits, sixteen]);
    let odd = body.apply(Opcode::AndI, &[kept, one]);
    let bias = body.apply(Opcode::AddI, &[odd, half]);
    let (rounded, nan) = (body.apply(Opcode::AddI, &[bits, bias]), body.apply(Opcode::OrI, &[bits, quiet]));
    let is_nan = body.apply(predicate::UNORDERED, &[value, value]);
    let chosen = body.apply(Opcode::Select, &[is_nan, nan, rounded]);
    let high = body.apply(Opcode::ShRUI, &[chosen, sixteen]);
    let high = body.cast(Opcode::TruncI, high, Type::I16);
    bitcast(body, high, Type::BF16)
}
