//! Truths, the values of type `i1`, among numbers. There a truth is 0 or 1.
//!
//! A bare 0 or 1 is an `i1` too, so `0 + a + b` can be both a count and an "or". The type beside it decides.

use super::{
    evaluator::Evaluator,
    value::{AsTruth, Located, Untyped, Value},
};
use crate::{
    diagnostic::{Diagnostic, Result, Span},
    scalar::ElementType,
    spec::{Callee, Function, Literal, NodeId, Type},
};
use std::rc::Rc;

impl<'a> Evaluator<'a> {
    pub fn is_truth(&self, value: &Value) -> bool {
        match *value {
            Value::Scalar(node) => *self.draft.type_of(node) == Type::TRUTH,
            _ => matches!(value, Value::Bool(_)),
        }
    }

    /// Whether it is a truth, or a bare value that is computed from one.
    pub fn has_truth(&self, value: &Value) -> bool {
        match value {
            Value::Untyped(call) => call.has_truth,
            Value::Reduction(_, _, term) => value.is_bare() && self.has_truth(&term.value),
            _ => self.is_truth(value),
        }
    }

    pub fn as_truth(&self, value: &Value) -> AsTruth {
        match value {
            Value::Untyped(call) => call.as_truth,
            Value::Number(number) => match number.of_type(ElementType::I1) {
                Some(Literal::Int(0)) => AsTruth::Zero,
                Some(Literal::Int(1)) => AsTruth::Same,
                Some(_) => AsTruth::Differs,
                None => AsTruth::Invalid,
            },
            _ if self.is_truth(value) => AsTruth::Same,
            _ => AsTruth::Invalid,
        }
    }

    pub fn call_as_truth(&self, function: Function, alike: &[Located]) -> AsTruth {
        use Function::*;
        let [first, last] = [0, alike.len() - 1].map(|side| self.as_truth(&alike[side].value));
        match (function, first.max(last)) {
            (Add, AsTruth::Same) if first == last => AsTruth::Differs,
            (Add | Mul | Select | MaxSigned | MinSigned, worst) => worst,
            (BitwiseAnd | BitwiseOr | BitwiseXor, worst @ (AsTruth::Zero | AsTruth::Same)) => worst,
            _ => AsTruth::Invalid,
        }
    }

    /// A term of a sum that counts: any truth in it is a number, whatever it is added to.
    pub fn counted(&self, term: Located<'a>) -> Located<'a> {
        let is_fractional = term.value.is_fractional();
        if self.has_truth(&term.value) { self.as_number(term, is_fractional) } else { term }
    }

    /// What `sum` adds to its first value, so that a call counts where a type variable is boolean.
    pub fn start_of_count(&self, span: Span) -> Located<'a> {
        self.as_number(Located { value: Value::Number(Literal::START_OF_COUNT), span }, false)
    }

    /// A cast to the type beside it.
    fn as_number(&self, term: Located<'a>, is_fractional: bool) -> Located<'a> {
        let (span, has_index, has_truth) = (term.span, term.value.has_index(), self.has_truth(&term.value));
        let (callee, as_truth) = (Callee::Fixed(Function::CastUnsigned), AsTruth::Invalid);
        let cast = Untyped { callee, arguments: vec![term], is_fractional, has_index, has_truth, as_truth };
        Located { value: Value::Untyped(Rc::new(cast)), span }
    }

    /// As [`Self::scalar`], but a truth takes the type `ty` too.
    pub fn promoted(&mut self, value: &Located<'a>, ty: Option<&Type>) -> Result<NodeId> {
        let node = self.scalar(value, ty)?;
        match ty.filter(|&ty| *ty != Type::TRUTH && *self.draft.type_of(node) == Type::TRUTH) {
            Some(ty) => {
                let cast = Callee::Fixed(Function::CastUnsigned);
                self.draft.call(cast, Some(ty.clone()), vec![node], value.span)
            }
            None => Ok(node),
        }
    }

    /// Whether two sides, which have no type but `i1`, are compared as truths and not as numbers.
    pub fn compares_truths(&self, function: Function, sides: &[Located], at: Span) -> Result<bool> {
        use {AsTruth::*, Function::*};
        let is_one = |side: usize| sides[side].value.as_number().is_some_and(|it| it.to_f64() == 1.0);
        match [0, 1].map(|side| self.as_truth(&sides[side].value)) {
            [Zero | Same, Zero | Same] => Ok(true),
            [Invalid, _] | [_, Invalid] => Ok(false),
            // These ask only whether a count is 0.
            [Zero, _] | [_, Zero] => Ok(true),
            _ if matches!(function, Ge | Lt) && is_one(1) || matches!(function, Le | Gt) && is_one(0) => {
                Ok(true)
            }
            _ => Err(self.count_or_truth(at).into()),
        }
    }

    pub fn count_or_truth(&self, at: Span) -> Diagnostic {
        self.error(at, "nothing here says whether these booleans are numbers, or whether '+' is \"or\"").hint(
            "to count them, write sum([a, b]), or cast each one, as in cast_unsigned(I64, a); \
             for \"or\", write a | b",
        )
    }
}
