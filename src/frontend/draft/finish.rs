//! From the order of the text to the order of the model.

use super::Draft;
use crate::{affine::Expr, spec::*};
use itertools::Itertools;
use rustc_hash::FxHashSet;

impl Draft {
    /// Finishes one loop nest, with the loops and symbols in the order in which they were added.
    pub fn finish(mut self, shape_only: &[usize]) -> OpSpec {
        self.spec.assignments.iter_mut().for_each(|assignment| assignment.reduced = self.reduced);
        let (loops, symbols) = ((0..self.loops.len()).collect_vec(), (0..self.symbols.len()).collect_vec());
        self.finish_ordered(shape_only, &loops, &symbols)
    }

    /// Drops what the assignments do not need, but for the accesses in `shape_only`. The two orders must
    /// hold each loop and symbol that remains.
    pub fn finish_ordered(mut self, shape_only: &[usize], loops: &[usize], symbols: &[usize]) -> OpSpec {
        let operand_of = |access: &usize| self.accesses.keys()[*access].0;
        let mut assigned = FxHashSet::default();
        let assignments = std::mem::take(&mut self.spec.assignments).into_iter();
        let ranked =
            assignments.map(|it| ((!assigned.insert(operand_of(&it.access)), operand_of(&it.access)), it));
        self.spec.assignments = ranked.sorted_by_key(|(rank, _)| *rank).map(|(_, it)| it).collect();
        let roots = self.assigned_values();
        let nodes = self.nodes_under(&roots);
        let written = self.spec.assignments.iter().map(|assignment| assignment.access);
        let used = written.chain(self.reads_under(&roots)).chain(shape_only.iter().copied());
        let accesses = used.unique().sorted_by_key(operand_of).collect_vec();

        let (new_loop, new_symbol) =
            (positions(loops, self.loops.len()), positions(symbols, self.symbols.len()));
        let (new_access, new_node) =
            (positions(&accesses, self.accesses.len()), positions(&nodes, self.nodes.len()));
        let renumber = |expr: &Expr| {
            let renumbered = expr.substitute(&|leaf| match leaf {
                Expr::Dim(dim) => Some(Expr::Dim(new_loop[*dim])),
                Expr::Symbol(symbol) => Some(Expr::Symbol(new_symbol[*symbol])),
                _ => None,
            });
            renumbered.simplified()
        };
        let symbol =
            |&old: &usize| Symbol { name: self.symbol_name(old).into(), attribute: self.symbols[old] };
        let a_loop = |&old: &usize| Loop { name: self.dim_name(old).into(), span: self.loops[old] };
        let access = |old: &usize| Access {
            operand: operand_of(old),
            indices: self.indices(*old).iter().map(|index| index.map(renumber)).collect(),
            span: self.accesses[*old],
        };
        let node = |&old: &NodeId| {
            let mut kind = self.node_at(old).0.clone();
            kind.arguments_mut().iter_mut().for_each(|argument| *argument = new_node[*argument]);
            match &mut kind {
                NodeKind::Read(access, _) => *access = new_access[*access],
                NodeKind::Index(dim) => *dim = new_loop[*dim],
                NodeKind::Symbol(symbol) => *symbol = new_symbol[*symbol],
                NodeKind::Reduce(_, loops, _) => loops.iter_mut().for_each(|dim| *dim = new_loop[*dim]),
                NodeKind::Const(_) | NodeKind::Call(..) => {}
            }
            Node { kind, ty: self.type_of(old).clone(), span: self.nodes[old] }
        };
        let mut spec = OpSpec {
            symbols: symbols.iter().map(symbol).collect(),
            loops: loops.iter().map(a_loop).collect(),
            accesses: accesses.iter().map(access).collect(),
            body: nodes.iter().map(node).collect(),
            ..self.spec
        };
        for size in spec.operands.iter_mut().flat_map(|operand| &mut operand.shape) {
            *size = renumber(size);
        }
        for Assignment { access, computed, value, reduced, .. } in &mut spec.assignments {
            (*access, *value) = (new_access[*access], new_node[*value]);
            computed.iter_mut().for_each(|node| *node = new_node[*node]);
            *reduced = reduced.iter().map(|dim| new_loop[dim]).collect();
        }
        spec
    }
}

/// For each number below `count`, its position in `order`.
pub(super) fn positions(order: &[usize], count: usize) -> Vec<usize> {
    let mut positions = vec![usize::MAX; count];
    for (position, &old) in order.iter().enumerate() {
        positions[old] = position;
    }
    positions
}
