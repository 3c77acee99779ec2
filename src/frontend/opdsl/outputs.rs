//! Assignments to the elements of outputs.

use super::{
    evaluator::{Element, Evaluator, Update},
    span,
    value::{Located, Value},
};
use crate::{
    affine::LoopSet,
    diagnostic::{Result, Span},
    spec::{Assignment, Callee, Derivation, Function, NodeId},
};
use ruff_python_ast as ast;

impl<'a> Evaluator<'a> {
    pub fn target(&mut self, tensor: &Located<'a>, key: &Located<'a>, at: Span) -> Result<Element> {
        let Value::Tensor(operand) = tensor.value else {
            return Err(self.expected("an output tensor", tensor).into());
        };
        self.element(operand, key, at)
    }

    pub fn update_element(&mut self, target: Element, assign: &'a ast::StmtAugAssign) -> Result<()> {
        let (value, at) = (self.evaluate(&assign.value)?, span(assign));
        let callee = self.operator_function(assign.op, at)?;
        let (start, term) = (self.read(&target, at)?, self.stored(&target, &value)?);
        let reduced = self.reduce_the_rest(&target, &[start, term], value.span);
        let mut update =
            Update { assignment: self.draft.spec.assignments.len(), callee, start, term, reduced };
        match self.pending.updates.remove(&target) {
            Some(earlier) => update = self.compose(target.access, earlier, update, at)?,
            None => self.add_assignment(target.clone(), start, reduced, span(&*assign.target))?,
        }
        let folded = self.draft.call(update.callee, None, vec![update.start, update.term], at)?;
        self.draft.spec.assignments[update.assignment].value = folded;
        self.pending.updates.insert(target, update);
        Ok(())
    }

    /// Two updates as one. Their terms are combined first where they can be, so that a sum stays one sum.
    fn compose(&mut self, access: usize, earlier: Update, later: Update, at: Span) -> Result<Update> {
        let is_additive = |callee| matches!(callee, Callee::Fixed(Function::Add | Function::Sub));
        let are_additive = is_additive(earlier.callee) && is_additive(later.callee);
        let ambiguity = if earlier.callee != later.callee && !are_additive {
            Some("has another operator than")
        } else if earlier.reduced != later.reduced {
            Some("reduces over other dimensions than")
        } else {
            self.draft.reads_under(&[later.term]).contains(&access).then_some("reads the result of")
        };
        if let Some(ambiguity) = ambiguity {
            let name = &self.draft.spec.operands[self.draft.operand_of(access)].name;
            let first = self.draft.spec.place(self.draft.spec.assignments[earlier.assignment].span);
            return Err(self
                .error(
                    at,
                    format!("output '{name}' is assigned twice: this update {ambiguity} the one before"),
                )
                .note("it is first updated here", first)
                .hint("combine the two values in one assignment")
                .into());
        }
        let joint = match earlier.callee {
            _ if are_additive && earlier.callee == later.callee => Callee::Fixed(Function::Add),
            _ if are_additive => Callee::Fixed(Function::Sub),
            Callee::Fixed(function) if function.is_reduction() => earlier.callee,
            _ => {
                let start = self.draft.call(earlier.callee, None, vec![earlier.start, earlier.term], at)?;
                return Ok(Update { start, term: later.term, ..earlier });
            }
        };
        Ok(Update { term: self.draft.call(joint, None, vec![earlier.term, later.term], at)?, ..earlier })
    }

    pub fn store(&mut self, target: Element, value: &Located<'a>, at: Span) -> Result<()> {
        let (stored, reduced) = match &value.value {
            Value::Reduction(callee, dims, term) if !callee.is_search() => {
                let arguments = vec![self.read(&target, value.span)?, self.stored(&target, term)?];
                let through_data = self.reduce_the_rest(&target, &target.computed, value.span);
                dims.iter().for_each(|&(dim, at)| self.draft.reduce(dim, at));
                let listed: LoopSet = dims.iter().map(|&(dim, _)| dim).collect();
                (self.draft.call(*callee, None, arguments, value.span)?, listed | through_data)
            }
            // A search over a loop that also chooses the element searches the terms of each element apart.
            Value::Reduction(_, dims, _)
                if dims.iter().any(|&(dim, _)| self.draft.loops_of(&target.computed).contains(dim)) =>
            {
                let through_data = self.reduce_the_rest(&target, &target.computed, value.span);
                (self.scalar(value, None)?, through_data | dims.iter().map(|&(dim, _)| dim).collect())
            }
            _ => {
                let stored = self.stored(&target, value)?;
                let accumulates = self.draft.reads_under(&[stored]).contains(&target.access);
                (stored, self.reduce_the_rest(&target, accumulates.then_some(stored).as_slice(), value.span))
            }
        };
        self.add_assignment(target, stored, reduced, at)
    }

    fn add_assignment(&mut self, target: Element, value: NodeId, reduced: LoopSet, span: Span) -> Result<()> {
        let Element { access, computed } = target;
        self.draft.add_assignment(Assignment { access, computed, value, reduced, span })
    }

    /// A value that is bound for an output, whose type it takes if it has none, is a truth or is made of loop counters.
    fn stored(&mut self, target: &Element, value: &Located<'a>) -> Result<NodeId> {
        let ty = self.draft.element_type(target.access).clone();
        let node = self.promoted(value, Some(&ty))?;
        let own = self.draft.type_of(node);
        let is_wide = *own == ty.derive(Derivation::Wide) && (value.value.has_index() || *own.base() == ty);
        if is_wide { self.cast_to(node, &ty, value.span) } else { Ok(node) }
    }

    /// Reduces over the dimensions that `values` have and the target's affine subscripts lack, and gives them.
    fn reduce_the_rest(&mut self, target: &Element, values: &[NodeId], at: Span) -> LoopSet {
        let rest = self.draft.loops_of(values).without(self.draft.access_loops(target.access));
        rest.iter().for_each(|dim| self.draft.reduce(dim, at));
        rest
    }
}
