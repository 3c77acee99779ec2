//! How a kernel reports a fault. It cannot end the call, since it may run on another thread. So it leaves a note, goes
//! on with harmless values, and its caller reports what the note says.

use super::{
    Scope,
    evaluate::{Evaluator, Point},
    vector::lanes_of,
};
use crate::{
    mlir::builder::Value,
    nest::{IndexCondition, Opcode, Poly, predicate},
    scalar::ElementType,
};

const I1: ElementType = ElementType::I1;
const I64: ElementType = ElementType::I64;

/// Two words for each fault: whether it happened, and the subscript that caused it. They start as zero, and threads
/// only raise them, so what they end as does not depend on the threads.
#[derive(Clone, Copy)]
pub struct Faults<'c>(pub Value<'c>);

impl<'c> Faults<'c> {
    /// Where the words of a fault start, in bytes.
    pub fn offset(number: usize) -> i64 {
        16 * number as i64
    }

    /// `entry` is at the start of the function.
    pub fn new(scope: &mut Scope<'c>, entry: &mut Scope<'c>, count: usize) -> Self {
        let faults = Self(entry.stack(Self::offset(count), 8));
        scope.repeat(&0.into(), &(Self::offset(count) / 8).into(), Vec::new(), &mut |scope, word, none| {
            let place = scope.offset(faults.0, &(word * 8));
            scope.store(scope.constant(0, I64), place);
            none
        });
        faults
    }

    /// Whether the fault happened, and its subscript.
    pub fn read(self, scope: &mut Scope<'c>, number: usize) -> (IndexCondition, Poly) {
        let [flag, subscript] =
            self.words(scope, number).map(|word| scope.name(scope.load(word, scope.ty(I64))));
        (flag.is_above(0), subscript)
    }

    fn words(self, scope: &mut Scope<'c>, number: usize) -> [Value<'c>; 2] {
        [0, 8].map(|word| scope.offset(self.0, &(Self::offset(number) + word).into()))
    }

    fn note(self, scope: &mut Scope<'c>, number: usize, subscript: Option<Value<'c>>) {
        let [flag, culprit] = self.words(scope, number);
        scope.raise(flag, scope.constant(1, I64));
        subscript.into_iter().for_each(|subscript| scope.raise(culprit, subscript));
    }
}

impl<'c> Evaluator<'_, 'c> {
    /// See [`Opcode::Fault`].
    pub(super) fn report(
        &mut self,
        number: usize,
        [condition, applies]: [Value<'c>; 2],
        point: &Point,
    ) -> Value<'c> {
        let failing = self.apply(Opcode::AndI, &[condition, applies], I1);
        let (failing, faults) = (self.in_active_lanes(failing, point), self.environment.faults);
        let any = self.scope.rarely(self.scope.any(failing));
        self.scope.when(Some(any), &mut |scope| faults.note(scope, number, None));
        condition
    }

    /// See [`Opcode::Checked`].
    pub(super) fn checked(
        &mut self,
        number: usize,
        operands: &[Value<'c>],
        ty: ElementType,
        point: &Point,
    ) -> Value<'c> {
        let &[subscript, size, applies] = operands else { unreachable!("a check has three operands") };
        let (faults, zero) = (self.environment.faults, self.scope.constant(0, ty));
        let is_outside = self.apply(predicate::AT_LEAST_UNSIGNED, &[subscript, size], I1);
        let failing = self.apply(Opcode::AndI, &[is_outside, applies], I1);
        let failing = self.in_active_lanes(failing, point);
        let any = self.scope.rarely(self.scope.any(failing));
        self.scope.when(Some(any), &mut |scope| {
            let culprits = scope.apply(Opcode::Select, &[failing, subscript, zero], ty, true);
            let culprit = scope.fold_lanes(&[culprits], Opcode::MaxUI, ty);
            let culprit = if ty == I64 { culprit } else { scope.apply(Opcode::ExtSI, &[culprit], I64, true) };
            faults.note(scope, number, Some(culprit));
        });
        if lanes_of(subscript).is_none() {
            return self.apply(Opcode::Select, &[is_outside, zero, subscript], ty);
        }
        let last = self.apply(Opcode::SubI, &[size, self.scope.constant(1, ty)], ty);
        self.apply(Opcode::MinUI, &[subscript, last], ty)
    }

    fn in_active_lanes(&mut self, condition: Value<'c>, point: &Point) -> Value<'c> {
        let mask = lanes_of(condition).and_then(|_| self.mask(&self.active(point)));
        mask.map_or(condition, |mask| self.apply(Opcode::AndI, &[condition, mask], I1))
    }
}
