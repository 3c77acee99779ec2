//! Moves each complex number as its two parts.

use crate::{
    nest::{Access, Body, Nest, Node, NodeId, Opcode, Store},
    scalar::ElementType,
};

pub fn as_parts(nest: Nest, strict_fp: bool) -> Nest {
    if !nest.body.ids().any(|id| matches!(nest.body.ty(id), ElementType::Complex(_))) {
        return nest;
    }
    let of_part = |access: &Access, place: usize, ty: ElementType| {
        access.map(|offset| offset + (place * ty.bytes()) as i64)
    };
    let mut nest = nest.copy(&mut |body, node, ty| match (&node, ty) {
        (Node::Load(access), ElementType::Complex(part)) => {
            let part = ElementType::Float(part);
            let parts = [0, 1].map(|place| body.add(Node::Load(of_part(access, place, part)), part));
            body.complex(parts)
        }
        (Node::Apply(Opcode::Part(place), whole), _) => body.parts(whole[0]).expect("it is complex")[*place],
        _ => body.add(node, ty),
    });
    for Store { access, value } in std::mem::take(&mut nest.stores) {
        for (place, value) in nest.body.parts(value).map_or(vec![value], Vec::from).into_iter().enumerate() {
            nest.stores.push(Store { access: of_part(&access, place, nest.body.ty(value)), value });
        }
    }
    if !strict_fp {
        for reduction in &mut nest.reductions {
            reduction.next = product_by_product(&mut nest.body, reduction.next).unwrap_or(reduction.next);
        }
    }
    nest.pruned()
}

/// A part of a complex product is a sum of two products. Added one after the other, each is one multiply-add.
fn product_by_product(body: &mut Body, next: NodeId) -> Option<NodeId> {
    let (Opcode::AddF, &[a, b]) = body.applied(next)? else { return None };
    let (sum, term) =
        [(a, b), (b, a)].into_iter().find(|pair| matches!(body.node(pair.0), Node::Accumulator(_)))?;
    let (op @ (Opcode::AddF | Opcode::SubF), &[first, second]) = body.applied(term)? else { return None };
    [first, second].iter().all(|&id| matches!(body.applied(id), Some((Opcode::MulF, _)))).then(|| {
        let halfway = body.apply(Opcode::AddF, &[sum, first]);
        body.apply(op, &[halfway, second])
    })
}
