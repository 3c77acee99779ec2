//! Reductions that only take in terms, such as sums, and so may be cut, reordered or kept in a wider type.

use super::{Nest, Node, NodeId, Opcode};

/// A reduction whose step joins terms to the running value by one op, perhaps under a mask. No term and no
/// other reduction reads the running value.
pub struct Fold {
    /// A subtraction counts as an addition.
    pub op: Opcode,
    /// For each node, whether the running value passes through it in a step.
    pub carries: Vec<bool>,
    /// Whether the running value changes its float type on the way.
    pub converts: bool,
}

impl Nest {
    /// The reduction of this number, if it is a fold.
    pub fn fold(&self, index: usize) -> Option<Fold> {
        let (body, next) = (&self.body, self.reductions[index].next);
        let running = body.gather(|node| *node == Node::Accumulator(index));
        let readers = self.reductions.iter().enumerate().filter(|(_, reduction)| running[reduction.next]);
        if !readers.map(|(reader, _)| reader).eq([index]) {
            return None;
        }
        let in_step = body.needed_by([next]);
        let carries: Vec<_> = body.ids().map(|id| in_step[id] && running[id]).collect();
        let (mut found, mut converts) = (None, false);
        for (op, operands) in body.ids().filter(|&id| carries[id]).filter_map(|id| body.applied(id)) {
            let carried: Vec<_> = operands.iter().map(|&operand| carries[operand]).collect();
            let op = match (op, &carried[..]) {
                (Opcode::Select, [false, true, true]) => continue,
                (Opcode::ExtF | Opcode::TruncF, _) => {
                    converts = true;
                    continue;
                }
                (Opcode::FMA, [false, false, true]) | (Opcode::SubF, [true, false]) => Opcode::AddF,
                (Opcode::DotQuads, [false, false, true]) | (Opcode::SubI, [true, false]) => Opcode::AddI,
                (Opcode::SubF | Opcode::SubI, _) => return None,
                (_, [true, false] | [false, true]) => op,
                _ => return None,
            };
            if *found.get_or_insert(op) != op {
                return None;
            }
        }
        Some(Fold { op: found?, carries, converts })
    }

    /// The `term` of a lone reduction `accumulator = op(accumulator, term)`, where `op` has an identity.
    pub fn folded_term(&self) -> Option<NodeId> {
        let [reduction] = self.reductions[..] else { return None };
        let (op, &[a, b]) = self.body.applied(reduction.next)? else { return None };
        op.identity(self.body.ty(a))?;
        let is_running = |id| *self.body.node(id) == Node::Accumulator(0);
        [(a, b), (b, a)].into_iter().find(|pair| is_running(pair.0)).map(|pair| pair.1)
    }

    /// The factors of `sum += a * b`, if that is the only reduction. The two ops say in which kind of number.
    pub fn factors(&self, add: Opcode, multiply: Opcode) -> Option<[NodeId; 2]> {
        let (product, body) = (self.folded_term()?, &self.body);
        let (op, &[a, b]) = body.applied(product)? else { return None };
        let fits = op == multiply
            && body.applied(self.reductions[0].next)?.0 == add
            && !body.gather(|node| *node == Node::Accumulator(0))[product];
        fits.then_some([a, b])
    }

    /// The op that joins partial results of each reduction, if all of them can be split.
    pub fn combiners(&self) -> Option<Vec<Opcode>> {
        let combiner = |index: usize| {
            let Fold { op, converts, .. } = self.fold(index)?;
            op.identity(self.body.ty(self.reductions[index].next)).filter(|_| !converts).map(|_| op)
        };
        (0..self.reductions.len()).map(combiner).collect()
    }

    /// The combiners, if the reductions may run in any order. Under `strict_fp`, those of floats may not.
    pub fn free_order(&self, strict_fp: bool) -> Option<Vec<Opcode>> {
        let rounds = self.reductions.iter().any(|reduction| self.body.ty(reduction.next).is_float());
        self.combiners().filter(|_| !(strict_fp && rounds))
    }
}
