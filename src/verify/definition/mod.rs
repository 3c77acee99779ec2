//! Proves that a definition is sound, whichever language it came from.

mod interfaces;
mod loops;
mod names;
mod operands;
mod partial;
mod stages;
mod types;

use crate::{
    diagnostic::{Diagnostic, Error, Result, Span},
    scalar::ElementType,
    spec::{Assignment, Axis, Contradiction, Node, OpSpec, Type},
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
            if spec.is_plain() || checker.passes(Checker::reads_of_outputs) {
                checker.partial_reductions();
            }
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
        assignments: Vec<Assignment>,
    ) -> Self {
        let mut spec = OpSpec { body, assignments, ..OpSpec::clone(self) };
        spec.operands.iter_mut().zip(elements).for_each(|(it, element)| it.element = Type::Fixed(element));
        Self(Arc::new(spec))
    }

    /// An [instance](Self::instance) with more loops around it. The caller has counted them.
    pub(crate) fn enclosed(spec: OpSpec) -> Self {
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
        let or_pad = match contradiction {
            Contradiction::Window { .. } if operand < self.inputs().len() => {
                ", or give it a border with 'pad='"
            }
            _ => "",
        };
        Diagnostic::warning(format!("in op '{}', {message}", self.name))
            .at(&self.source, self.operands[operand].span)
            .hint(format!("the subscripts rule; correct the declared shape{or_pad}"))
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
