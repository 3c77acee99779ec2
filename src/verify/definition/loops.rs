//! Each loop has a size, and for each output either moves through it or is reduced into it.

use super::Checker;
use crate::{
    affine::Expr,
    limits,
    spec::{Assignment, Loop, LoopKind},
};

impl Checker<'_> {
    pub(super) fn loops(&mut self) {
        let spec = self.spec;
        if spec.loops.len() > limits::RANK {
            let message = format!("this is past the limit of {} loops in an op", limits::RANK);
            return self.fault(spec.span, message, "merge dimensions, or split the op");
        }
        let (dependences, loops_in_body) = (spec.dependences(), spec.loops_in_body());
        let accumulates: Vec<_> =
            spec.assignments.iter().map(|assignment| spec.accumulates(assignment)).collect();
        let axes = spec.loop_axes();
        for (dim, Loop { name, kind, span }) in spec.loops.iter().enumerate() {
            let in_body = loops_in_body.contains(dim);
            let is_subscript_of =
                |it: &Assignment| spec.accesses[it.access].indices.contains(&Expr::Dim(dim));
            if !in_body && axes[dim].is_empty() {
                let what = if *kind == LoopKind::Reduction { "reduction over unused" } else { "unused" };
                self.fault(
                    *span,
                    format!("{what} dimension '{name}'"),
                    "use it in a subscript, or remove it",
                );
            } else if *kind == LoopKind::Reduction && spec.assignments.iter().all(is_subscript_of) {
                let hint = "a reduced dimension is one that the output lacks";
                self.fault(
                    *span,
                    format!("dimension '{name}' is reduced, but is a subscript of the output"),
                    hint,
                );
            } else if axes[dim].is_empty() {
                let hint = "use it alone as a subscript, or add a tensor that lends its shape ('index_dims' in OpDSL)";
                self.fault(*span, format!("no operand gives the size of dimension '{name}'"), hint);
            } else {
                for (assignment, &accumulates) in spec.assignments.iter().zip(&accumulates) {
                    // A loop that only a shape-only tensor has may count its iterations.
                    let varies = !in_body || dependences[assignment.value].contains(dim);
                    self.loop_and_output(dim, assignment, accumulates, varies);
                }
            }
        }
    }

    fn loop_and_output(&mut self, dim: usize, assignment: &Assignment, accumulates: bool, varies: bool) {
        let (spec, output) = (self.spec, &self.spec.accesses[assignment.access]);
        if output.loops().contains(dim) {
            return;
        }
        let (Loop { name, kind, .. }, target) = (&spec.loops[dim], spec.access_text(output));
        if *kind == LoopKind::Parallel || !accumulates {
            let hint = format!(
                "add '{name}' to the output's subscripts, or reduce over it (in OpDSL, with '+=' or a ReduceFn)"
            );
            self.fault(
                assignment.span,
                format!("dimension '{name}' is neither in the output {target} nor reduced"),
                hint,
            );
        } else if !varies {
            let message = format!(
                "reduction over unused dimension '{name}': the value of {target} does not depend on it"
            );
            self.fault(
                assignment.span,
                message,
                "all outputs share one loop nest; compute this one in another op",
            );
        }
    }
}
