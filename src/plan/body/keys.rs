//! Compares floats as integers in a reduction that does nothing but compare. Zen has two ports for the extrema
//! of floats, and four for those of integers.

use crate::{
    nest::{Body, Nest, Node, NodeId, Opcode, Reduction, Store, predicate},
    scalar::ElementType as Type,
    target::Target,
};

/// The nest on keys, if its step is an extremum of an extremum of two loads. Such a step ignores NaN only if
/// neither load holds one.
pub fn as_integers(nest: Nest, target: &Target) -> Nest {
    if target.core.has_quick_integer_extrema { on_keys(&nest).unwrap_or(nest) } else { nest }
}

fn on_keys(nest: &Nest) -> Option<Nest> {
    let (term, Reduction { init, next }) = (nest.folded_term()?, nest.reductions[0]);
    let on_integers = |id| match nest.body.applied(id)? {
        (Opcode::RaiseTo, &[a, b]) => Some((Opcode::MaxSI, [a, b])),
        (Opcode::LowerTo, &[a, b]) => Some((Opcode::MinSI, [a, b])),
        _ => None,
    };
    let ((outer, _), (inner, operands)) = (on_integers(next)?, on_integers(term)?);
    // A pack computes each key once, for all the tiles that share it.
    let is_shared = |id| {
        nest.body
            .loaded(id)
            .is_some_and(|access| nest.parallel_loops().any(|axis| !access.byte_offset().varies(axis)))
    };
    let [Store { access, value }] = &nest.stores[..] else { return None };
    if nest.body.ty(next) != Type::F32
        || *nest.body.node(*value) != Node::Accumulator(0)
        || !operands.into_iter().all(is_shared)
    {
        return None;
    }

    let mut body = nest.body.clone();
    let [a, b, start] = [operands[0], operands[1], init].map(|float| {
        let bits = body.cast(Opcode::Bitcast, float, Type::I32);
        flipped(&mut body, bits)
    });
    // Both ends of the integers are keys of NaNs.
    let winner = body.int(if outer == Opcode::MaxSI { i32::MAX } else { i32::MIN }.into(), Type::I32);
    let is_nan = body.apply(predicate::UNORDERED, &[init, init]);
    let (running, term) = (body.add(Node::Accumulator(0), Type::I32), body.apply(inner, &[a, b]));
    let reduction = Reduction {
        init: body.apply(Opcode::Select, &[is_nan, winner, start]),
        next: body.apply(outer, &[running, term]),
    };
    let store = Store { access: access.clone(), value: flipped(&mut body, running) };
    Some(Nest { loops: nest.loops.clone(), body, reductions: vec![reduction], stores: vec![store] }.pruned())
}

/// Turns the bits of floats into integers of the same order, and back.
fn flipped(body: &mut Body, bits: NodeId) -> NodeId {
    let [top, one] = [31, 1].map(|shift| body.int(shift, Type::I32));
    let sign = body.apply(Opcode::ShRSI, &[bits, top]);
    let mask = body.apply(Opcode::ShRUI, &[sign, one]);
    body.apply(Opcode::XOrI, &[bits, mask])
}
