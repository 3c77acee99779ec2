//! The same op over more axes.

use super::{Loop, NodeKind, OpSpec, OperandKind, Subscript, Symbol};
use crate::affine::{Expr, LoopSet};

impl OpSpec {
    /// The op run once for each position along a new first axis. Every output has that axis, and so has each
    /// input that `inputs` marks. The other inputs are shared by all positions.
    ///
    /// An op that takes any rank is taken at rank 0.
    pub fn batched(&self, inputs: &[bool]) -> Self {
        let mut op = Self { interfaces: Vec::new(), ..self.clone() };
        // An op that is already at the limit of loops is refused for having one more, whatever their numbers.
        op.renumber_loops(|dim| (dim + 1).min(LoopSet::CAPACITY - 1));
        let name = unused_name("b", &op.loops.iter().map(|it| &*it.name).collect::<Vec<_>>());
        op.loops.insert(0, Loop { name, span: op.span });

        let size = Expr::Symbol(op.symbols.len());
        let name = unused_name("B", &op.symbols.iter().map(|it| &*it.name).collect::<Vec<_>>());
        op.symbols.push(Symbol { name, attribute: None });

        let is_batched = |operand: usize| inputs.get(operand).is_none_or(|&marked| marked);
        for (_, operand) in op.operands.iter_mut().enumerate().filter(|&(it, _)| is_batched(it)) {
            operand.shape.insert(0, size.clone());
            if operand.kind == OperandKind::Scalar {
                operand.kind = OperandKind::Input;
            }
        }
        for access in op.accesses.iter_mut().filter(|access| is_batched(access.operand)) {
            access.indices.insert(0, Subscript::Affine(Expr::Dim(0)));
        }
        op
    }

    /// An op that takes any rank, for this one alone. The inputs that `inputs` marks have it, and the others
    /// have rank 0.
    pub fn at_rank(&self, rank: usize, inputs: &[bool]) -> Self {
        let mut op = self.clone();
        op.operands.iter_mut().for_each(|operand| operand.shape.clear());
        (0..rank).fold(op, |op, _| op.batched(inputs))
    }

    fn renumber_loops(&mut self, new: impl Fn(usize) -> usize) {
        for index in self.accesses.iter_mut().flat_map(|access| &mut access.indices) {
            *index = index.map(|index| index.substitute(&|leaf| leaf.as_dim().map(&new).map(Expr::Dim)));
        }
        for node in &mut self.body {
            match &mut node.kind {
                NodeKind::Index(dim) => *dim = new(*dim),
                NodeKind::Reduce(_, loops, _) => loops.iter_mut().for_each(|dim| *dim = new(*dim)),
                NodeKind::Read(..) | NodeKind::Const(_) | NodeKind::Symbol(_) | NodeKind::Call(..) => {}
            }
        }
        for assignment in &mut self.assignments {
            assignment.reduced = assignment.reduced.iter().map(&new).collect();
        }
    }
}

fn unused_name(stem: &str, used: &[&str]) -> String {
    let mut names = std::iter::once(stem.to_owned()).chain((1..).map(|number| format!("{stem}{number}")));
    names.find(|name| !used.contains(&name.as_str())).expect("the names never end")
}
