//! Which tests of the inputs show that a value cannot be NaN.

use crate::{
    nest::{Body, BufferId, Math, Node, NodeId, Opcode},
    scalar::ElementType,
};

/// How a buffer's elements enter a sum that must not be NaN.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Test {
    /// Infinities pass if all have one sign, as the missing edges of a graph do.
    Added,
    Subtracted,
    /// Multiplied by 2 to this power and then by zero, so that what is too large shows.
    Scaled(i32),
}

pub type Term = (BufferId, Test);

pub fn never_nan(body: &Body, id: NodeId) -> Option<Vec<Term>> {
    let mut terms = Vec::new();
    with_infinities(body, id, Test::Added, true, &mut terms).map(|()| terms).or_else(|| bounded(body, id))
}

/// An addition makes a NaN only of both infinities. A value may pass one: a second could see an overflow.
fn with_infinities(body: &Body, id: NodeId, sign: Test, may_add: bool, terms: &mut Vec<Term>) -> Option<()> {
    let flipped = if sign == Test::Added { Test::Subtracted } else { Test::Added };
    match (body.node(id), body.node(id).operands()) {
        (Node::Load(access), _) => terms.push((access.buffer, sign)),
        (Node::Apply(op @ (Opcode::AddF | Opcode::SubF), _), &[a, b]) if may_add => {
            with_infinities(body, a, sign, false, terms)?;
            with_infinities(body, b, if *op == Opcode::SubF { flipped } else { sign }, false, terms)?;
        }
        (Node::Apply(Opcode::MulF, _), &[a, b]) if may_add && a == b => {
            with_infinities(body, a, sign, true, terms)?
        }
        (Node::Apply(Opcode::MaximumF | Opcode::MinimumF | Opcode::Math(Math::AbsF), _), operands)
            if may_add =>
        {
            for &operand in operands {
                (terms.len() < 4).then(|| with_infinities(body, operand, sign, true, terms))??;
            }
        }
        _ => return None,
    }
    Some(())
}

/// Finds a bound on the inputs under which nothing overflows that could then become a NaN.
fn bounded(body: &Body, id: NodeId) -> Option<Vec<Term>> {
    let (ty, needed) = (body.ty(id), body.needed_by([id]));
    let floats = || body.loads().filter(|&(load, _)| needed[load] && body.ty(load).is_float());
    let range = overflow_exponent(ty);
    let limits = [range, range / 2 - 4, range / 4 - 2, range / 8];
    let limit = limits.into_iter().find(|&limit| magnitudes(body, limit.into())[id].is_some())?;
    floats().all(|(load, _)| body.ty(load).bits() <= ty.bits()).then_some(())?;
    Some(floats().map(|(_, access)| (access.buffer, Test::Scaled(range - limit))).collect())
}

/// The power of two that is the first to overflow.
fn overflow_exponent(ty: ElementType) -> i32 {
    match ty {
        ElementType::F16 => 16,
        ElementType::F64 => f64::MAX_EXP,
        _ => f32::MAX_EXP,
    }
}

/// For each float, a power of two that it stays below if all that is loaded stays below 2 to the `limit`.
/// It is infinite if the value may be, and `None` if the value may be NaN.
fn magnitudes(body: &Body, limit: f64) -> Vec<Option<f64>> {
    let mut bounds = Vec::<Option<f64>>::new();
    for id in body.ids() {
        let range = f64::from(overflow_exponent(body.ty(id)));
        let bound = match body.node(id) {
            Node::Load(_) => Some(limit.min(range)),
            _ => magnitude(body, id, &bounds),
        };
        bounds.push(bound.map(|bound| if bound > range { f64::INFINITY } else { bound }));
    }
    bounds
}

fn magnitude(body: &Body, id: NodeId, bounds: &[Option<f64>]) -> Option<f64> {
    use Math::*;
    let Some((op, operands)) = body.applied(id) else {
        return body
            .constant(id)
            .filter(|value| !value.is_nan())
            .map(|value| value.abs().max(1.0).log2() + 1.0);
    };
    let of = |place: usize| bounds[operands[place]];
    let finite = |place| of(place).filter(|bound: &f64| bound.is_finite());
    Some(match op {
        Opcode::AddF | Opcode::SubF => finite(0).or(finite(1)).and(Some(of(0)?.max(of(1)?) + 1.0))?,
        Opcode::MulF if operands[0] == operands[1] => 2.0 * of(0)? + 1.0,
        Opcode::MulF => finite(0)? + finite(1)? + 1.0,
        Opcode::FMA => (finite(0)? + finite(1)? + 1.0).max(of(2)?) + 1.0,
        Opcode::MaximumF | Opcode::MinimumF => of(0)?.max(of(1)?),
        Opcode::Select => of(1)?.max(of(2)?),
        Opcode::NegF | Opcode::ExtF | Opcode::NotPositive | Opcode::Math(AbsF) => of(0)?,
        Opcode::TruncF | Opcode::Math(Ceil | Floor | Round) => of(0)?.max(0.0) + 1.0,
        Opcode::SIToFP | Opcode::UIToFP => f64::from(body.ty(operands[0]).bits()) + 1.0,
        Opcode::Math(Tanh | Erf) => of(0).and(Some(1.0))?,
        Opcode::Math(Exp) => of(0).and(Some(f64::INFINITY))?,
        _ => return None,
    })
}
