//! Each operand is used as its kind allows, and each output is assigned once, or only updated.

use super::Checker;
use crate::{
    affine::Expr,
    spec::{Access, Assignment, Callee, Function, NodeKind, Operand, OperandKind},
};
use itertools::Itertools;

const ONLY_WHERE_WRITTEN: &str = "an output can be read only at the element that is being written";

impl Checker<'_> {
    pub(super) fn operands(&mut self) {
        let spec = self.spec;
        if spec.outputs().is_empty() {
            let hint = "mark the tensor that it writes as an output (in OpDSL, with 'output=True')";
            return self.fault(spec.span, format!("op '{}' has no output", spec.name), hint);
        }
        if self.passes(Self::assignments) {
            (0..spec.operands.len()).for_each(|operand| self.accesses(operand));
            self.computed_values();
        }
    }

    /// Each symbol that is used as a value has one, and a scatter reads only the element that it writes.
    fn computed_values(&mut self) {
        let spec = self.spec;
        for node in &spec.body {
            match &node.kind {
                &NodeKind::Symbol(symbol)
                    if spec.symbols[symbol].attribute.is_none() && spec.symbol_axis(symbol).is_none() =>
                {
                    let message = format!("nothing gives symbol '{}' a value", spec.symbols[symbol].name);
                    self.fault(
                        node.span,
                        message,
                        "declare an axis of a tensor, or an index attribute, with it",
                    );
                }
                NodeKind::Read(access, computed)
                    if spec.assignments.iter().any(|it| it.access == *access)
                        && !spec
                            .assignments
                            .iter()
                            .any(|it| it.access == *access && it.computed == *computed) =>
                {
                    let name = spec.accessed_name(*access);
                    let message =
                        format!("output '{name}' is read at other subscripts than it is written at");
                    self.fault(node.span, message, ONLY_WHERE_WRITTEN);
                }
                _ => {}
            }
        }
    }

    fn assignments(&mut self) {
        let spec = self.spec;
        let mut assigned = vec![false; spec.operands.len()];
        for assignment in &spec.assignments {
            let operand = spec.accesses[assignment.access].operand;
            let Operand { name, kind, .. } = &spec.operands[operand];
            if *kind != OperandKind::Output {
                let hint = "only an output can be assigned (in OpDSL, a tensor with 'output=True')";
                self.fault(assignment.span, format!("cannot assign to input '{name}'"), hint);
            } else if std::mem::replace(&mut assigned[operand], true) && !self.updates_commute(operand) {
                let hint = "combine the two values in one assignment; to update several elements, use one \
                            reduction, such as '+=', for all, and do not read the output elsewhere";
                self.fault(assignment.span, format!("output '{name}' is assigned twice"), hint);
            }
        }
        for (output, _) in
            spec.operands.iter().zip(assigned).skip(spec.inputs().len()).filter(|(_, assigned)| !assigned)
        {
            self.fault(
                output.span,
                format!("output '{}' is never assigned", output.name),
                "assign it, or remove it",
            );
        }
    }

    /// Whether the assignments to an output fold terms into different elements by one reduction, and nothing
    /// else reads it. Their order then does not matter.
    fn updates_commute(&self, output: usize) -> bool {
        let spec = self.spec;
        let is_its = |access: usize| spec.accesses[access].operand == output;
        let reads = spec.depends_on(|node| spec.body[node].kind.access().is_some_and(is_its));
        let reduction = |it: &&Assignment| {
            let NodeKind::Call(callee, arguments) = &spec.body[it.value].kind else { return None };
            let &[old, term] = &arguments[..] else { return None };
            let function =
                if *callee == Callee::Fixed(Function::Sub) { Callee::Fixed(Function::Add) } else { *callee };
            let is_update =
                spec.body[old].kind == NodeKind::Read(it.access, it.computed.clone()) && !reads[term];
            (is_update && matches!(function, Callee::Fixed(it) if it.is_reduction())).then_some(function)
        };
        let (own, others): (Vec<_>, Vec<_>) = spec.assignments.iter().partition(|it| is_its(it.access));
        own.iter().map(|it| (it.access, &it.computed)).all_unique()
            && own.iter().map(reduction).all_equal_value().is_ok_and(|it| it.is_some())
            && others.iter().all(|it| !reads[it.value])
            && spec.assignments.iter().flat_map(|it| &it.computed).all(|&node| !reads[node])
    }

    fn accesses(&mut self, operand: usize) {
        let spec = self.spec;
        let Operand { name, kind, span, .. } = &spec.operands[operand];
        let Some((first, others)) = spec.accesses_of(operand).split_first() else {
            let hint = match kind {
                OperandKind::Scalar => "use it, or remove it",
                _ => "read it or remove it; in OpDSL, 'index_dims=[...]' lets a tensor lend only its shape",
            };
            return self.fault(*span, format!("operand '{name}' is unused"), hint);
        };
        let rank = first.indices.len();
        if *kind == OperandKind::Scalar && rank > 0 {
            self.fault(
                first.span,
                format!("scalar '{name}' has subscripts"),
                "a scalar's map has no results",
            );
        }
        let is_written = |access: &Access| {
            spec.assignments.iter().any(|it| std::ptr::eq(&spec.accesses[it.access], access))
        };
        for other in others {
            let (text, first_text) = (spec.access_text(other), spec.access_text(first));
            if *kind == OperandKind::Output && !is_written(other) {
                let message = format!("output '{name}' is read at {text}, but written at {first_text}");
                self.fault(other.span, message, ONLY_WHERE_WRITTEN);
            } else if other.indices.len() != rank {
                let message = format!("{text} and {first_text} disagree on the rank of '{name}'");
                self.fault(other.span, message, "give each read one subscript for each dimension");
            }
        }
        for access in spec.accesses_of(operand) {
            let symbols =
                access.affine_indices().flat_map(Expr::symbols).unique().map(|symbol| &spec.symbols[symbol]);
            for symbol in symbols.filter(|symbol| symbol.attribute.is_none()) {
                let message =
                    format!("symbol '{}' is in a subscript, but no attribute gives its value", symbol.name);
                self.fault(
                    access.span,
                    message,
                    "a size cannot be part of an index; declare an index attribute for it",
                );
            }
        }
    }
}
