//! The value that a new output starts from.

use super::instance::Instance;
use crate::{
    array::{DType, Number},
    diagnostic::Diagnostic,
    spec::{Callee, Function, Identity, NodeId, NodeKind, OpSpec},
};
use itertools::Itertools;

/// The identity of the output's reduction, or else 0. `None` if the op overwrites every element.
pub fn start(instance: &Instance, operand: usize) -> Result<Option<Number>, Diagnostic> {
    let (op, dtype) = (instance.op, instance.types.operand(operand));
    let assignment = &op.assignments[operand - op.inputs().len()];
    let once_each = op.stores_once(assignment);
    if !op.reads(assignment.access) {
        return Ok((!once_each).then_some(Number::Int(0)));
    }
    let fold = Fold { op, instance, dtype, accumulator: assignment.access }.function(assignment.value);
    match fold.and_then(|function| identity(function, dtype)) {
        None if once_each => Ok(Some(Number::Int(0))),
        None => {
            let name = &op.operands[operand].name;
            let message = format!("the reduction into '{name}' of '{}' has no known identity", op.name);
            Err(Diagnostic::error(message)
                .placed(op.place(assignment.span))
                .hint(format!("give the value to start from, with --init {name}=0 or init=")))
        }
        start => Ok(start),
    }
}

/// Finds the function that folds values into one output.
struct Fold<'a> {
    op: &'a OpSpec,
    instance: &'a Instance<'a>,
    dtype: DType,
    accumulator: usize,
}

impl Fold<'_> {
    /// The one function on the way from the accumulator to `root`.
    fn function(&self, root: NodeId) -> Option<Function> {
        let depends = self.op.depends_on_read(self.accumulator);
        let (mut functions, mut node) = (Vec::new(), root);
        while let Some((function, arguments)) = self.call(node) {
            let (function, next) = match (function, arguments) {
                (Function::Select, &[condition, a, b]) if depends[condition] => {
                    (self.extremum(condition, a, b)?, if depends[a] { a } else { b })
                }
                // As in an argmax, the output is kept or replaced.
                (Function::Select, _) => (Function::Add, *arguments.iter().find(|&&a| depends[a])?),
                (Function::Sub, &[left, right]) if !depends[right] => (Function::Add, left),
                _ => (function, arguments.iter().copied().filter(|&a| depends[a]).exactly_one().ok()?),
            };
            functions.push(function);
            node = next;
        }
        if functions.is_empty() { Some(Function::Add) } else { functions.into_iter().all_equal_value().ok() }
    }

    /// The maximum or minimum that `select(condition, a, b)` spells out.
    fn extremum(&self, condition: NodeId, a: NodeId, b: NodeId) -> Option<Function> {
        let (comparison, compared) = self.call(condition)?;
        let value = |node: NodeId| (&self.op.body[node].kind, &self.op.body[node].ty);
        let sides = <[NodeId; 2]>::try_from(compared).ok()?.map(value);
        let extremum = comparison.selected_extremum(sides, [a, b].map(value))?;
        Some(self.instance.function(Callee::Fixed(extremum), self.dtype))
    }

    fn call(&self, node: NodeId) -> Option<(Function, &[NodeId])> {
        let NodeKind::Call(callee, arguments) = &self.op.body[node].kind else { return None };
        Some((self.instance.function(*callee, self.dtype), arguments))
    }
}

fn identity(function: Function, dtype: DType) -> Option<Number> {
    // A sum of no terms is 0, and not the -0 that is the identity of floats.
    if function == Function::Add {
        return Some(Number::Int(0));
    }
    Some(match function.identity(dtype.element)? {
        Identity::Int(value) => Number::Int(value),
        Identity::Float(value) => Number::Float(value),
    })
}
