//! The rules for an op that is more than one loop nest, in which each output has loops of its own.

use super::Checker;
use crate::{
    affine::{Expr, LoopSet},
    spec::{Assignment, NodeKind, Subscript},
};

impl Checker<'_> {
    /// Each loop that the value depends on moves through the output or is reduced into it.
    pub(super) fn own_loops(&mut self, assignment: &Assignment, dependences: &[LoopSet]) {
        let spec = self.spec;
        let is_kept = |&dim: &usize| {
            spec.accesses[assignment.access].indices.contains(&Subscript::Affine(Expr::Dim(dim)))
        };
        for dim in assignment.reduced.iter().filter(is_kept) {
            self.reduced_and_kept(dim);
        }
        let placed = spec.target_loops(assignment, dependences) | assignment.reduced;
        for dim in dependences[assignment.value].without(placed).iter() {
            self.neither_kept_nor_reduced(dim, assignment);
        }
    }

    /// An output is read only where one loop nest gives that a meaning.
    pub(super) fn reads_of_outputs(&mut self) {
        let (spec, dependences) = (self.spec, self.spec.dependences());
        let name = |it: &Assignment| spec.accessed_name(it.access);
        let nest = |it: &Assignment| (spec.own_loops(it, &dependences), it.reduced, it.computed.is_empty());
        for written in spec.assignments.iter().filter(|it| spec.reads(it.access)) {
            let reads = spec.depends_on_read(written.access);
            let reduces_it =
                spec.depends_on(|id| reads[id] && matches!(spec.body[id].kind, NodeKind::Reduce(..)));
            let is_scatter = !written.computed.is_empty();
            for reader in &spec.assignments {
                let needs = |nodes: &[bool]| reader.roots().any(|id| nodes[id]);
                let (output, other) = (name(written), name(reader));
                if reader.access != written.access && needs(&reads) {
                    if !reads[written.value]
                        || is_scatter
                        || nest(reader) != nest(written)
                        || needs(&reduces_it)
                    {
                        self.fault(
                            reader.span,
                            format!("output '{other}' reads '{output}', which does not hold its result yet"),
                            format!("give the value a name, and use that in both: 't = ...', then '{output}[...] = t'"),
                        );
                    }
                } else if needs(&reduces_it) && (is_scatter || !written.reduced.is_empty()) {
                    self.fault(
                        reader.span,
                        format!(
                            "a reduction inside this value reads '{output}' while that is still being reduced"
                        ),
                        format!("pass the earlier values of '{output}' as an input"),
                    );
                }
            }
        }
    }
}
