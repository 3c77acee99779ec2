//! Vector forms of the transcendental functions.

mod constants;
mod functions;
mod sign;
mod tables;
mod value;

use crate::{
    nest::{Body, Math, Nest, Node, NodeId, Opcode},
    scalar::ElementType,
    target::Target,
};
use std::cell::RefCell;
use value::Value;

/// Replaces calls into the C library, which work one lane at a time, by plain ops without branches.
pub fn approximated(nest: &Nest, target: &Target) -> Nest {
    let nest = nest.rewrite(&mut |body, node, ty| {
        let replacement = match (&node, ty) {
            // The error bounds count on a multiply-add that rounds once.
            (Node::Apply(Opcode::Math(function), operands), ElementType::F32 | ElementType::F64)
                if target.has_fma() =>
            {
                expanded(body, *function, operands)
            }
            _ => None,
        };
        replacement.unwrap_or_else(|| body.add(node, ty))
    });
    nest.rewrite(&mut |body, node, ty| match &node {
        Node::Apply(Opcode::NotPositive, operands) => operands[0],
        _ => body.add(node, ty),
    })
}

fn expanded(body: &mut Body, function: Math, operands: &[NodeId]) -> Option<NodeId> {
    let body = RefCell::new(body);
    let x = Value::new(&body, operands[0]);
    let result = match function {
        Math::Exp => functions::exp(x),
        Math::Log => functions::log(x),
        Math::Tanh => functions::tanh(x),
        Math::Erf => functions::erf(x),
        Math::PowF => functions::pow(x, Value::new(&body, operands[1]))?,
        _ => return None,
    };
    Some(result.id)
}
