//! Proves that a definition is sound, whichever language it came from.

mod interfaces;
mod loops;
mod names;
mod operands;
mod partial;
mod types;

use crate::{
    diagnostic::{Diagnostic, Error, Result, Span},
    scalar::ElementType,
    spec::{Axis, Contradiction, Node, NodeId, OpSpec, Type},
};
use std::{ops::Deref, sync::Arc};

/// An op that has passed [`Definition::check`]. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Definition(Arc<OpSpec>);

impl Definition {
    pub fn check(spec: OpSpec) -> Result<Self> {
        let mut checker = Checker { spec: &spec, faults: Vec::new() };
        let has_good_names = checker.passes(Checker::names);
        checker.types();
        // What follows a check may rely on it, and would only repeat its faults.
        if has_good_names && checker.passes(Checker::operands) && checker.passes(Checker::loops) {
            checker.partial_reductions();
            checker.interfaces();
        }
        Error::check(checker.faults)?;
        Ok(Self(Arc::new(spec)))
    }

    /// The same loops around another body, with a fixed type for each operand and a value for each
    /// output. Each use checks the types of the body.
    pub(crate) fn instance(
        &self,
        elements: impl Iterator<Item = ElementType>,
        body: Vec<Node>,
        stored: Vec<NodeId>,
    ) -> Self {
        let mut spec = OpSpec { body, ..OpSpec::clone(self) };
        spec.operands.iter_mut().zip(elements).for_each(|(it, element)| it.element = Type::Fixed(element));
        spec.assignments.iter_mut().zip(stored).for_each(|(it, value)| it.value = value);
        Self(Arc::new(spec))
    }

    /// The declared shapes that the subscripts contradict.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.contradictions().into_iter().map(|contradiction| self.warning(contradiction)).collect()
    }

    fn warning(&self, contradiction: Contradiction) -> Diagnostic {
        let declared = |axis: Axis| {
            let size = self.declared_size(axis).map(|size| self.index_text(size)).unwrap_or_default();
            format!(
                "dimension {} of '{}' is declared as {size}",
                axis.dimension, self.operands[axis.operand].name
            )
        };
        let (operand, message) = match contradiction {
            Contradiction::Rank { operand } => {
                let (name, declared) = (&self.operands[operand].name, self.operands[operand].shape.len());
                (
                    operand,
                    format!(
                        "'{name}' is declared with rank {declared}, but has {} subscripts",
                        self.rank(operand)
                    ),
                )
            }
            Contradiction::Sizes { loop_index, axes: [first, second] } => {
                let name = &self.loops[loop_index].name;
                (
                    second.operand,
                    format!("{} and {}, but loop '{name}' runs over both", declared(first), declared(second)),
                )
            }
            Contradiction::Window { loop_index, axis } => {
                let name = &self.loops[loop_index].name;
                (
                    axis.operand,
                    format!("{}, the size of loop '{name}', but its subscript goes further", declared(axis)),
                )
            }
        };
        Diagnostic::warning(format!("in op '{}', {message}", self.name))
            .at(&self.source, self.operands[operand].span)
            .hint("the subscripts rule; correct the declared shape")
    }
}

impl Deref for Definition {
    type Target = OpSpec;

    fn deref(&self) -> &OpSpec {
        &self.0
    }
}

struct Checker<'a> {
    spec: &'a OpSpec,
    faults: Vec<Diagnostic>,
}

impl Checker<'_> {
    fn fault(&mut self, span: Span, message: impl Into<String>, hint: impl Into<String>) {
        self.faults.push(Diagnostic::error(message).at(&self.spec.source, span).hint(hint));
    }

    fn passes(&mut self, check: impl FnOnce(&mut Self)) -> bool {
        let before = self.faults.len();
        check(self);
        self.faults.len() == before
    }
}
