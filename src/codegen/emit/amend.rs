//! Calls into the C library for the rare lanes that an approximation does not cover.

use super::{Scope, scope::Values, vector::lanes_of};
use crate::{
    mlir::builder::Value,
    nest::{Math, Opcode},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::ir::{ValueLike, attribute::DenseI64ArrayAttribute};

/// Stands for a position that an operand gives.
const DYNAMIC: i64 = i64::MIN;

/// The operands of an [`Opcode::Amend`]: the arguments, the condition and the approximation.
fn parts<'a, 'c>(operands: &'a [Value<'c>]) -> (&'a [Value<'c>], Value<'c>, Value<'c>) {
    let (arguments, &[condition, approximation]) = operands.split_last_chunk().expect("it has both");
    (arguments, condition, approximation)
}

impl<'c> Scope<'c> {
    /// Emits an [`Opcode::Amend`] for each list of operands, all behind one branch.
    pub(super) fn amend(&mut self, function: Math, instances: &[Values<'c>], ty: ElementType) -> Values<'c> {
        let conditions = instances.iter().map(|operands| parts(operands).1);
        let Some(any) = conditions.reduce(|a, b| self.apply(Opcode::OrI, &[a, b], ElementType::I1, true))
        else {
            return Vec::new();
        };
        // Told that the branch is rare, LLVM saves registers inside it and not around it.
        let any = self.rarely(self.any(any));
        self.branch(any, &mut |scope, holds| {
            let result = |operands: &Values<'c>| {
                if holds { scope.amended(function, operands, ty) } else { parts(operands).2 }
            };
            instances.iter().map(result).collect()
        })
    }

    /// A loop over the lanes keeps the code short.
    fn amended(&mut self, function: Math, operands: &[Value<'c>], ty: ElementType) -> Value<'c> {
        let (arguments, condition, approximation) = parts(operands);
        let Some(lanes) = lanes_of(approximation) else {
            let exact = self.apply(Opcode::Math(function), arguments, ty, true);
            return self.apply(Opcode::Select, &[condition, exact, approximation], ty, true);
        };
        self.repeat(&0.into(), &lanes.into(), vec![approximation], &mut |scope, lane, amended| {
            let lane = scope.size(&lane);
            let position = DenseI64ArrayAttribute::new(scope.builder.context, &[DYNAMIC]);
            let at_lane = |op, operands: &[Value<'c>]| {
                scope.builder.op(op, &[operands, &[lane]].concat()).attribute("static_position", position)
            };
            let scalars = operands.iter().map(|&value| {
                let element = if value == condition { ElementType::I1 } else { ty };
                at_lane("vector.extract", &[scope.splat(value, lanes)]).value(scope.ty(element))
            });
            let result = scope.clone().amend(function, &[scalars.collect_vec()], ty)[0];
            vec![at_lane("vector.insert", &[result, amended[0]]).value(approximation.r#type())]
        })[0]
    }
}
