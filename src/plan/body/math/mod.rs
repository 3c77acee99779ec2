//! Vector forms of the transcendental functions, each written once for `f32` and `f64`.

mod arcs;
mod circular;
mod constants;
mod erf;
mod exponentials;
mod exponents;
mod logarithms;
mod powers;
mod sign;
mod tables;
mod value;

use crate::{
    nest::{Body, Math, Nest, Node, NodeId, Opcode},
    scalar::ElementType,
    target::Target,
};
pub use exponents::with_plain_exponents;
use std::cell::RefCell;
use value::Value;

/// Replaces calls into the C library, which work one lane at a time, by plain ops. Only rare arguments still make one.
pub fn approximated(nest: &Nest, target: &Target) -> Nest {
    let nest = with_tiny_products(nest, target).rewrite(&mut |body, node, ty| {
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

/// Marks the products of an exponential, which is often next to zero.
fn with_tiny_products(nest: &Nest, target: &Target) -> Nest {
    nest.rewrite(&mut |body, node, ty| {
        let is_tiny = |&id: &NodeId| {
            matches!(body.applied(id), Some((Opcode::Math(Math::Exp | Math::Exp2) | Opcode::MulTiny, _)))
        };
        match &node {
            Node::Apply(Opcode::MulF, factors)
                if target.is_x86() && target.has_fma() && factors.iter().any(is_tiny) =>
            {
                body.apply(Opcode::MulTiny, factors)
            }
            _ => body.add(node, ty),
        }
    })
}

fn expanded(body: &mut Body, function: Math, operands: &[NodeId]) -> Option<NodeId> {
    let body = RefCell::new(body);
    let x = Value::new(&body, operands[0]);
    let result = match function {
        Math::Exp => exponentials::exp(x),
        Math::Exp2 => exponentials::exp2(x),
        Math::ExpM1 => exponentials::expm1(x),
        Math::Sinh => exponentials::sinh(x),
        Math::Cosh => exponentials::cosh(x),
        Math::Tanh => exponentials::tanh(x),
        Math::Log => logarithms::log(x),
        Math::Log2 => logarithms::log2(x),
        Math::Log10 => logarithms::log10(x),
        Math::Log1p => logarithms::log1p(x),
        Math::Erf => erf::erf(x),
        Math::Erfc => erf::erfc(x),
        Math::Sin => circular::sin(x),
        Math::Cos => circular::cos(x),
        Math::Tan => circular::tan(x),
        Math::Asin => arcs::asin(x),
        Math::Acos => arcs::acos(x),
        Math::Atan => arcs::atan(x),
        Math::Atan2 => arcs::atan2(x, Value::new(&body, operands[1])),
        Math::PowF => powers::pow(x, Value::new(&body, operands[1]))?,
        _ => return None,
    };
    Some(result.id)
}
