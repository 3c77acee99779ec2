//! Each loop has a size, and for each output either moves through it or is reduced into it.

use super::Checker;
use crate::{
    affine::Expr,
    limits,
    spec::{Assignment, Loop, LoopKind, NodeKind, Subscript},
};

impl Checker<'_> {
    pub(super) fn loops(&mut self) {
        let spec = self.spec;
        if spec.loops.len() > limits::RANK {
            let message = format!("this is past the limit of {} loops in an op", limits::RANK);
            return self.fault(spec.span, message, "merge dimensions, or split the op");
        }
        let mut reductions = spec.body.iter().filter(|node| matches!(node.kind, NodeKind::Reduce(..)));
        if let Some(extra) = reductions.nth(limits::REDUCTIONS) {
            let message = format!("this is past the limit of {} reductions in an op", limits::REDUCTIONS);
            return self.fault(extra.span, message, "split the op");
        }
        if let Some((span, what)) = spec.beyond_one_nest().filter(|_| spec.is_rank_polymorphic()) {
            let message = format!("op '{}' has no dimensions, but {what}", spec.name);
            return self.fault(span, message, "subscript its tensors with dimensions, as in X[D.i]");
        }
        let (dependences, loops_in_body, is_plain) =
            (spec.dependences(), spec.loops_in_body(), spec.is_plain());
        let accumulates: Vec<_> =
            spec.assignments.iter().map(|assignment| spec.accumulates(assignment)).collect();
        let (axes, bound) = (spec.loop_axes(), spec.bound_loops());
        for (dim, Loop { name, span }) in spec.loops.iter().enumerate() {
            let (in_body, is_reduced) =
                (loops_in_body.contains(dim), spec.loop_kind(dim) == LoopKind::Reduction);
            let is_subscript_of = |it: &Assignment| {
                spec.accesses[it.access].indices.contains(&Subscript::Affine(Expr::Dim(dim)))
            };
            if !in_body && axes[dim].is_empty() {
                let what = if is_reduced || bound.contains(dim) { "reduction over unused" } else { "unused" };
                self.fault(
                    *span,
                    format!("{what} dimension '{name}'"),
                    "use it in a subscript, or remove it",
                );
            } else if is_plain && is_reduced && spec.assignments.iter().all(is_subscript_of) {
                self.reduced_and_kept(dim);
            } else if axes[dim].is_empty() {
                let hint = "use it alone as a subscript, or add a tensor that lends its shape ('index_dims' in OpDSL)";
                self.fault(*span, format!("no operand gives the size of dimension '{name}'"), hint);
            } else if is_plain {
                for (assignment, &accumulates) in spec.assignments.iter().zip(&accumulates) {
                    // A loop that only a shape-only tensor has may count its iterations.
                    let varies = !in_body || dependences[assignment.value].contains(dim);
                    self.loop_and_output(dim, assignment, is_reduced && accumulates, varies);
                }
            }
        }
        if !is_plain {
            spec.assignments.iter().for_each(|assignment| self.own_loops(assignment, &dependences));
        }
    }

    fn loop_and_output(&mut self, dim: usize, assignment: &Assignment, is_folded: bool, varies: bool) {
        let (spec, output) = (self.spec, &self.spec.accesses[assignment.access]);
        if output.loops().contains(dim) {
            return;
        }
        if !is_folded {
            self.neither_kept_nor_reduced(dim, assignment);
        } else if !varies {
            let (name, target) = (&spec.loops[dim].name, spec.access_text(output));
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

    pub(super) fn reduced_and_kept(&mut self, dim: usize) {
        let Loop { name, span } = &self.spec.loops[dim];
        let message = format!("dimension '{name}' is reduced, but is a subscript of the output");
        self.fault(*span, message, "a reduced dimension is one that the output lacks");
    }

    pub(super) fn neither_kept_nor_reduced(&mut self, dim: usize, assignment: &Assignment) {
        let spec = self.spec;
        let (name, target) = (&spec.loops[dim].name, spec.access_text(&spec.accesses[assignment.access]));
        self.fault(
            assignment.span,
            format!("dimension '{name}' is neither in the output {target} nor reduced"),
            format!("add '{name}' to the output's subscripts, or reduce over it (in OpDSL, with '+=' or a ReduceFn)"),
        );
    }
}
