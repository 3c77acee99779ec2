//! Divides a row of `exp`s by one number, as softmax does, through its reciprocal. That adds one rounding to
//! values that are approximate already.

use crate::{
    nest::{Body, Graph, Math, Node, NodeId, Opcode, Stage, predicate},
    scalar::ElementType,
};

pub fn through_reciprocals(graph: &mut Graph) {
    let mut holds_exp = vec![false; graph.buffers.len()];
    let writers = graph.stages_by_buffer(Stage::writes);
    for Stage { nest, .. } in &mut graph.stages {
        let is_exp = |body: &Body, id| match body.node(id) {
            Node::Load(access) => holds_exp[access.buffer],
            node => matches!(node, Node::Apply(Opcode::Math(Math::Exp), _)),
        };
        let loops = nest.dependences();
        let is_shared = |id| match nest.body.applied(id) {
            Some((Opcode::DivF, &[a, b])) => is_exp(&nest.body, a) && loops[id] != loops[b],
            _ => false,
        };
        if nest.body.ids().any(is_shared) {
            *nest = nest.rewrite_each(&mut |body, id, node, ty| match ty {
                ElementType::F32 | ElementType::F64 if is_shared(id) => quotient(body, node.operands(), ty),
                _ => body.add(node, ty),
            });
        }
        let stored = nest.stores.iter().map(|store| (store.access.buffer, is_exp(&nest.body, store.value)));
        for (buffer, is_exp) in stored.collect::<Vec<_>>() {
            holds_exp[buffer] = is_exp && writers[buffer].len() == 1;
        }
    }
}

/// A power of two keeps the reciprocal of a very large or very small divisor normal.
fn quotient(body: &mut Body, operands: &[NodeId], ty: ElementType) -> NodeId {
    let [one, large, small] = [0, 64, -64].map(|exponent| body.float(2f64.powi(exponent), ty));
    let size = body.apply(Opcode::Math(Math::AbsF), &operands[1..]);
    let mut scale = one;
    for (beyond, bound, factor) in
        [(predicate::FLOAT_LESS, small, large), (predicate::FLOAT_GREATER, large, small)]
    {
        let is_beyond = body.apply(beyond, &[size, bound]);
        scale = body.apply(Opcode::Select, &[is_beyond, factor, scale]);
    }
    let divisor = body.apply(Opcode::MulF, &[operands[1], scale]);
    let reciprocal = body.apply(Opcode::DivF, &[one, divisor]);
    let scaled = body.apply(Opcode::MulF, &[operands[0], reciprocal]);
    body.apply(Opcode::MulF, &[scaled, scale])
}
