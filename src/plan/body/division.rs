//! Integer division in terms that have vector instructions.

use crate::{
    nest::{Body, Nest, Node, NodeId, Op, predicate},
    scalar::ElementType,
};

pub fn vectorized(nest: &Nest) -> Nest {
    nest.rewrite(&mut |body, node, ty| match &node {
        Node::Apply(op @ (Op::DivSI | Op::DivUI | Op::RemSI | Op::RemUI), operands)
            if (8..=32).contains(&ty.bits()) && !matches!(body.node(operands[1]), Node::Const(_)) =>
        {
            through_floats(body, *op, operands[0], operands[1])
        }
        Node::Apply(op @ (Op::CeilDivSI | Op::CeilDivUI | Op::FloorDivSI), operands) => {
            rounded(body, *op, operands[0], operands[1])
        }
        _ => body.add(node, ty),
    })
}

/// With more than its width in bits of precision, a quotient never rounds across an integer.
fn through_floats(body: &mut Body, op: Op, dividend: NodeId, divisor: NodeId) -> NodeId {
    let ty = body.ty(dividend);
    let float = if ty.bits() <= 16 { ElementType::F32 } else { ElementType::F64 };
    let signed = matches!(op, Op::DivSI | Op::RemSI);
    let (there, back) = if signed { (Op::SIToFP, Op::FPToSI) } else { (Op::UIToFP, Op::FPToUI) };
    let operands = [dividend, divisor].map(|operand| body.cast(there, operand, float));
    let quotient = body.apply(Op::DivF, &operands);
    let quotient = body.cast(back, quotient, ty);
    if matches!(op, Op::DivSI | Op::DivUI) {
        return quotient;
    }
    let whole = body.apply(Op::MulI, &[quotient, divisor]);
    body.apply(Op::SubI, &[dividend, whole])
}

/// A quotient that rounds up or down, from the one that truncates.
fn rounded(body: &mut Body, op: Op, dividend: NodeId, divisor: NodeId) -> NodeId {
    let ty = body.ty(dividend);
    let quotient = body.apply(if op == Op::CeilDivUI { Op::DivUI } else { Op::DivSI }, &[dividend, divisor]);
    let whole = body.apply(Op::MulI, &[quotient, divisor]);
    let exact = body.apply(predicate::EQUAL, &[whole, dividend]);
    let [zero, one, minus_one] = [0, 1, -1].map(|value| body.int(value, ty));
    let signs = body.apply(Op::XOrI, &[dividend, divisor]);
    let negative = body.apply(predicate::LESS_SIGNED, &[signs, zero]);
    let step = match op {
        Op::CeilDivSI => body.apply(Op::Select, &[negative, zero, one]),
        Op::FloorDivSI => body.apply(Op::Select, &[negative, minus_one, zero]),
        _ => one,
    };
    let step = body.apply(Op::Select, &[exact, zero, step]);
    body.apply(Op::AddI, &[quotient, step])
}
