//! Finds the constant exponents that become products, however a program spells them.

use crate::{
    nest::{Body, Math, Nest, Node, NodeId, Opcode},
    scalar::ElementType as Type,
};

/// Up to here, every float type holds each whole number and each half exactly.
const GREATEST: f64 = 32.0;
/// How many conversions and negations to look through.
const DEPTH: u32 = 4;

pub fn is_small(exponent: f64) -> bool {
    exponent.abs() <= GREATEST && (2.0 * exponent).fract() == 0.0
}

/// Makes each small exponent one constant of `f32` or `f64`. It comes before narrow floats turn into bits.
pub fn with_plain_exponents(nest: &Nest) -> Nest {
    nest.rewrite(&mut |body, node, ty| {
        let Node::Apply(pow @ Opcode::Math(Math::PowF), operands) = &node else { return body.add(node, ty) };
        let Some(exponent) = known(body, operands[1], DEPTH).filter(|&exponent| is_small(exponent)) else {
            return body.add(node, ty);
        };
        let wide = if ty == Type::F64 { ty } else { Type::F32 };
        let operands = [body.cast(Opcode::ExtF, operands[0], wide), body.float(exponent, wide)];
        let power = body.apply(*pow, &operands);
        body.cast(Opcode::TruncF, power, ty)
    })
}

/// Takes conversions to be exact, as they are for a small exponent.
fn known(body: &Body, id: NodeId, depth: u32) -> Option<f64> {
    match (body.node(id), body.ty(id)) {
        (Node::Const(_), Type::F32 | Type::F64) => body.constant(id),
        (&Node::Const(bits), Type::F16) => Some(half::f16::from_bits(bits as u16).into()),
        (&Node::Const(bits), Type::BF16) => Some(half::bf16::from_bits(bits as u16).into()),
        (Node::Const(_), _) => body.integer(id).map(|value| value as f64),
        (Node::Apply(op, operands), _) => {
            let operand = || known(body, operands[0], depth.checked_sub(1)?);
            match op {
                Opcode::ExtF | Opcode::TruncF | Opcode::ExtSI | Opcode::SIToFP => operand(),
                Opcode::TruncI if body.ty(id).bits() >= 8 => operand(),
                Opcode::NegF => Some(-operand()?),
                _ => None,
            }
        }
        _ => None,
    }
}
