//! Integer division in terms that have vector instructions.

use crate::{
    nest::{Body, Nest, Node, NodeId, Opcode, predicate},
    scalar::ElementType,
};

pub fn vectorized(nest: &Nest) -> Nest {
    nest.rewrite(&mut |body, node, ty| match &node {
        Node::Apply(op @ (Opcode::DivSI | Opcode::DivUI | Opcode::RemSI | Opcode::RemUI), operands)
            if (8..=32).contains(&ty.bits()) && !matches!(body.node(operands[1]), Node::Const(_)) =>
        {
            through_floats(body, *op, operands[0], operands[1])
        }
        Node::Apply(op @ (Opcode::CeilDivSI | Opcode::CeilDivUI | Opcode::FloorDivSI), operands) => {
            rounded(body, *op, operands[0], operands[1])
        }
        _ => body.add(node, ty),
    })
}

/// With more than its width in bits of precision, a quotient never rounds across an integer.
fn through_floats(body: &mut Body, op: Opcode, dividend: NodeId, divisor: NodeId) -> NodeId {
    let ty = body.ty(dividend);
    let float = if ty.bits() <= 16 { ElementType::F32 } else { ElementType::F64 };
    let signed = matches!(op, Opcode::DivSI | Opcode::RemSI);
    let (there, back) =
        if signed { (Opcode::SIToFP, Opcode::FPToSI) } else { (Opcode::UIToFP, Opcode::FPToUI) };
    let operands = [dividend, divisor].map(|operand| body.cast(there, operand, float));
    let quotient = body.apply(Opcode::DivF, &operands);
    let quotient = body.cast(back, quotient, ty);
    if matches!(op, Opcode::DivSI | Opcode::DivUI) {
        return quotient;
    }
    let whole = body.apply(Opcode::MulI, &[quotient, divisor]);
    body.apply(Opcode::SubI, &[dividend, whole])
}

/// A quotient that rounds up or down, from the one that truncates.
fn rounded(body: &mut Body, op: Opcode, dividend: NodeId, divisor: NodeId) -> NodeId {
    let ty = body.ty(dividend);
    let quotient =
        body.apply(if op == Opcode::CeilDivUI { Opcode::DivUI } else { Opcode::DivSI }, &[dividend, divisor]);
    let whole = body.apply(Opcode::MulI, &[quotient, divisor]);
    let exact = body.apply(predicate::EQUAL, &[whole, dividend]);
    let [zero, one, minus_one] = [0, 1, -1].map(|value| body.int(value, ty));
    let signs = body.apply(Opcode::XOrI, &[dividend, divisor]);
    let negative = body.apply(predicate::LESS_SIGNED, &[signs, zero]);
    let step = match op {
        Opcode::CeilDivSI => body.apply(Opcode::Select, &[negative, zero, one]),
        Opcode::FloorDivSI => body.apply(Opcode::Select, &[negative, minus_one, zero]),
        _ => one,
    };
    let step = body.apply(Opcode::Select, &[exact, zero, step]);
    body.apply(Opcode::AddI, &[quotient, step])
}
