//! What takes an op beyond one `linalg.generic`, or beyond what MLIR's own op generators know.

use super::{Callee, Derivation, Function, Literal, Node, NodeKind, OpSpec, OperandKind, Type};
use crate::diagnostic::Span;
use itertools::Itertools;

/// A part of a definition, and a sentence about the op that says what it is.
type Part = (Span, String);

impl OpSpec {
    /// Whether it is one loop nest with affine subscripts, and so one `linalg.generic`. Each output of any
    /// other op has loops of its own.
    pub fn is_plain(&self) -> bool {
        self.beyond_one_nest().is_none()
    }

    /// Whether each element of an input is read only by the step that writes the same element of an output. The two
    /// can then be one array.
    pub fn can_overwrite(&self, input: usize, output: usize) -> bool {
        let [written] = self.accesses_of(output) else { return false };
        self.is_plain()
            && !self.has_dynamic_maps()
            && self.operands[input].kind == OperandKind::Input
            && written.projection().is_some_and(|loops| loops.len() == self.loops.len())
            && self.accesses_of(input).iter().all(|read| read.indices == written.indices)
    }

    /// The first part that makes it more than that.
    pub fn beyond_one_nest(&self) -> Option<Part> {
        let nested = self.body.iter().find_map(|node| match node.kind {
            NodeKind::Reduce(callee, ..) if callee.is_search() => {
                Some((node.span, format!("it has the reduction '{}'", self.callee_name(callee))))
            }
            NodeKind::Reduce(..) => Some((node.span, "it uses a reduction as a value".into())),
            _ => None,
        });
        let in_two_passes = || {
            let is_logsumexp =
                |&(output, _): &_| self.reducer(output) == Some(Callee::Fixed(Function::Logaddexp));
            let mut folds = self.assignments.iter().enumerate().filter(|(_, it)| !it.reduced.is_empty());
            Some((folds.find(is_logsumexp)?.1.span, "it has the reduction 'logsumexp'".into()))
        };
        let computed = || {
            let access = self.accesses.iter().find(|access| !access.is_affine())?;
            Some((
                access.span,
                format!("a subscript of '{}' is not affine", self.operands[access.operand].name),
            ))
        };
        let bordered = || {
            let operand = self.operands.iter().find(|operand| operand.border.is_some())?;
            Some((operand.span, format!("'{}' has a border", operand.name)))
        };
        let updated = || {
            let further = self.assignments.get(self.outputs().len())?;
            let name = self.accessed_name(further.access);
            Some((further.span, format!("'{name}' is updated at several subscripts")))
        };
        nested.or_else(in_two_passes).or_else(computed).or_else(bordered).or_else(updated)
    }

    /// The first part that neither YAML nor a named op in C++ has a form for, leaving aside their functions.
    pub fn beyond_named_ops(&self) -> Option<Part> {
        let of_node = |Node { kind, ty, span }: &Node| {
            let what = match (kind, ty) {
                (NodeKind::Symbol(symbol), _) => {
                    format!("it uses '{}' as a value", self.symbols[*symbol].name)
                }
                (NodeKind::Const(Literal::Complex(..)), _) => "it has a complex constant".into(),
                (_, Type::Derived(Derivation::Complex | Derivation::Wide, _)) => {
                    format!("it has a value of type {ty}")
                }
                (NodeKind::Call(callee, _), Type::Derived(..)) if self.function(*callee).is_cast() => {
                    format!("it casts to {ty}")
                }
                (NodeKind::Call(callee, arguments), _) if self.function(*callee) != Function::Select => {
                    let types = arguments.iter().map(|&argument| &self.body[argument].ty);
                    let (first, second) = types.filter(|ty| matches!(ty, Type::Fixed(_))).collect_tuple()?;
                    (first != second)
                        .then(|| format!("it converts between {first} and {second} without a cast"))?
                }
                _ => return None,
            };
            Some((*span, what))
        };
        self.beyond_one_nest().or_else(|| self.body.iter().find_map(of_node))
    }
}
