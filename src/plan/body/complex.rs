//! Moves each complex number as its two parts.

use crate::{
    nest::{Access, LoopSet, Nest, Node, Opcode, Reduction, Store},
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
    for index in (0..nest.reductions.len()).filter(|_| !strict_fp) {
        add_product_by_product(&mut nest, index);
    }
    nest.pruned()
}

/// A part of a complex product is a sum of two products. Added one after the other, each is one multiply-add.
fn add_product_by_product(nest: &mut Nest, index: usize) -> Option<()> {
    let (Opcode::AddF, &[a, b]) = nest.body.applied(nest.reductions[index].next)? else { return None };
    let (sum, term) =
        [(a, b), (b, a)].into_iter().find(|pair| *nest.body.node(pair.0) == Node::Accumulator(index))?;
    let (op @ (Opcode::AddF | Opcode::SubF), &[first, second]) = nest.body.applied(term)? else {
        return None;
    };
    [first, second]
        .iter()
        .all(|&id| matches!(nest.body.applied(id), Some((Opcode::MulF, _))))
        .then_some(())?;
    // If each element is used only once, memory sets the pace, and one accumulator can wait in the output.
    let long: LoopSet = (0..nest.loops.len()).filter(|&axis| !nest.is_unit(axis)).collect();
    let streams = nest.body.loads().any(|load| load.1.loops().includes(long));
    let is_alone = (0..nest.reductions.len()).all(|each| nest.fold(each).is_some());

    let (body, halfway) = (&mut nest.body, &mut nest.reductions[index].next);
    *halfway = body.apply(Opcode::AddF, &[sum, first]);
    if streams || !is_alone {
        *halfway = body.apply(op, &[*halfway, second]);
        return Some(());
    }
    // Otherwise the second product gets a sum of its own, so that no multiply-add waits for the one before it.
    let ty = body.ty(sum);
    let other = body.add(Node::Accumulator(nest.reductions.len()), ty);
    nest.reductions.push(Reduction { init: body.float(-0.0, ty), next: body.apply(op, &[other, second]) });
    nest.replace_result(index, |body| body.apply(Opcode::AddF, &[sum, other]));
    Some(())
}
