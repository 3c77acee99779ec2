//! No output mistakes the running value of another's reduction for its result.
//!
//! All outputs share one loop nest, so a read of a reduced output sees only the iterations so far.

use super::Checker;
use crate::{
    affine::{BinaryOp, Expr},
    spec::{Assignment, Function, NodeId, NodeKind, OpSpec},
};
use std::collections::BTreeSet;

impl Checker<'_> {
    pub(super) fn partial_reductions(&mut self) {
        let spec = self.spec;
        let is_reduced =
            |&it: &_| spec.accumulates(it) && kept_loops(spec, it).len() < spec.nest_loops(it).len();
        for reduced in spec.assignments.iter().filter(is_reduced) {
            let reads = spec.depends_on_read(reduced.access);
            let readers = spec.assignments.iter().filter(|it| it.access != reduced.access && reads[it.value]);
            for reader in readers.filter(|reader| !runs_beside(spec, reader, reduced)) {
                let name = |it: &Assignment| spec.accessed_name(it.access);
                let (reader_name, name) = (name(reader), name(reduced));
                self.fault(
                    reader.span,
                    format!("output '{reader_name}' reads '{name}' while that is still being reduced"),
                    format!(
                        "all outputs share one loop nest, so this is only a part of the result; for all of it, \
                         use the reduction as a value, as in 'ReduceFn.add[D.k](...)', in place of '{name}'"
                    ),
                );
            }
        }
    }
}

/// The loops whose counters follow from the element that is written. Along the others it is written again.
fn kept_loops(spec: &OpSpec, assignment: &Assignment) -> BTreeSet<usize> {
    let divides = |part: &Expr| {
        matches!(part, Expr::Binary(BinaryOp::Mod | BinaryOp::FloorDiv | BinaryOp::CeilDiv, ..))
    };
    let indices =
        spec.accesses[assignment.access].affine_indices().filter(|index| !index.walk().any(divides));
    indices.map(Expr::dims).filter(|dims| dims.len() == 1).flatten().collect()
}

/// Whether `reader` is a reduction over the same loops that is written for the running value: it uses the
/// value that this iteration stores, as a one-pass softmax does, or it is an argmax.
fn runs_beside(spec: &OpSpec, reader: &Assignment, reduced: &Assignment) -> bool {
    let stored = &spec.body[reduced.value].kind;
    let is_stored = |node: NodeId| match (&spec.body[node].kind, stored) {
        (NodeKind::Call(f, these), NodeKind::Call(g, those))
            if f == g && spec.function(*f).is_reduction() =>
        {
            these == those || these.iter().rev().eq(those)
        }
        _ => node == reduced.value,
    };
    spec.accumulates(reader)
        && spec.accesses[reader.access].loops() == spec.accesses[reduced.access].loops()
        && (spec.depends_on(is_stored)[reader.value] || follows_extremum(spec, reader, reduced))
}

/// Whether `reduced` picks among values, and `reader` is replaced when an order comparison with it says so.
fn follows_extremum(spec: &OpSpec, reader: &Assignment, reduced: &Assignment) -> bool {
    use Function::*;
    let call = |node: NodeId| match &spec.body[node].kind {
        NodeKind::Call(callee, arguments) => Some((spec.function(*callee), &arguments[..])),
        _ => None,
    };
    let (reads_reduced, reads_itself) =
        (spec.depends_on_read(reduced.access), spec.depends_on_read(reader.access));
    let compares =
        spec.depends_on(|node| reads_reduced[node] && matches!(call(node), Some((Lt | Le | Gt | Ge, _))));
    let replaces = |node| match call(node) {
        Some((Select, &[condition, a, b])) => compares[condition] && !(reads_itself[a] && reads_itself[b]),
        _ => false,
    };
    let picks =
        matches!(call(reduced.value), Some((MaxSigned | MinSigned | MaxUnsigned | MinUnsigned | Select, _)));
    // A choice that never involves the reader is only a term of it, as in a count of records.
    picks && spec.depends_on(|node| reads_itself[node] && replaces(node))[reader.value]
}
