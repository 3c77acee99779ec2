//! Reductions that find the position of the first least or greatest term.

use super::{
    Nest, Node, NodeId, Opcode,
    predicate::{FloatPredicate as Float, IntPredicate as Int},
};

/// Two reductions: the best term so far, and its position, which moves only to a term that is strictly better.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub best: usize,
    pub position: usize,
    /// Gives the better of two terms, or NaN.
    pub extremum: Opcode,
    /// The node of the present term's position.
    pub index: NodeId,
}

impl Nest {
    /// The search that all its reductions are, if any. Parts of its terms can then be searched apart, unless the
    /// best of one comes out as NaN.
    pub fn search(&self) -> Option<Search> {
        let orders = [(0, 1), (1, 0)].into_iter().filter(|_| self.reductions.len() == 2);
        orders.into_iter().find_map(|(best, position)| self.search_in(best, position))
    }

    fn search_in(&self, best: usize, position: usize) -> Option<Search> {
        let body = &self.body;
        let is = |id, index| *body.node(id) == Node::Accumulator(index);
        let (Opcode::Select, &[wins, index, kept]) = body.applied(self.reductions[position].next)? else {
            return None;
        };
        // A term that is NaN may win, for as long as none has.
        let comparison = match body.applied(wins)? {
            (Opcode::AndI, &[a, b]) => {
                let is_number = |id| match body.applied(id) {
                    Some((Opcode::CmpF(Float::Oeq | Float::Ord), &[x, y])) => is(x, best) && x == y,
                    _ => false,
                };
                [(a, b), (b, a)].into_iter().find(|pair| is_number(pair.1))?.0
            }
            _ => wins,
        };
        let (op, &[left, right]) = body.applied(comparison)? else { return None };
        let (term, running) = [(left, right), (right, left)].into_iter().find(|pair| is(pair.1, best))?;
        let [if_left, if_right] = match op {
            Opcode::CmpF(Float::Olt) => [Opcode::MinimumF, Opcode::MaximumF],
            Opcode::CmpF(Float::Ogt) => [Opcode::MaximumF, Opcode::MinimumF],
            Opcode::CmpF(Float::Ult) if comparison != wins => [Opcode::MinimumF, Opcode::MaximumF],
            Opcode::CmpF(Float::Ugt) if comparison != wins => [Opcode::MaximumF, Opcode::MinimumF],
            Opcode::CmpI(Int::Slt) => [Opcode::MinSI, Opcode::MaxSI],
            Opcode::CmpI(Int::Sgt) => [Opcode::MaxSI, Opcode::MinSI],
            Opcode::CmpI(Int::Ult) => [Opcode::MinUI, Opcode::MaxUI],
            Opcode::CmpI(Int::Ugt) => [Opcode::MaxUI, Opcode::MinUI],
            _ => return None,
        };
        let extremum = if term == left { if_left } else { if_right };
        let follows = match body.applied(self.reductions[best].next)? {
            (Opcode::Select, operands) => operands == [wins, term, running],
            (op, operands) => op == extremum && (operands == [term, running] || operands == [running, term]),
        };
        let is_fresh = !body.gather(|node| matches!(node, Node::Accumulator(_)))[term];
        (follows && is_fresh && is(kept, position) && matches!(body.node(index), Node::Index(_)))
            .then_some(Search { best, position, extremum, index })
    }

    /// Whether the reduction is a search along one loop, whose positions grow without overflow. Each lane of a vector
    /// can then search its own terms.
    pub fn searches_in_order(&self) -> bool {
        let Some((search, axis)) = self.search().zip(self.reduction_loops().next()) else { return false };
        let Node::Index(index) = self.body.node(search.index) else { return false };
        let largest = i64::MAX >> (64 - self.body.ty(search.index).bits());
        let fits =
            largest == i64::MAX || index.bounds(&self.extents()).is_some_and(|(_, high)| high <= largest);
        self.reduction_loops().count() == 1 && index.as_loop() == Some(axis) && fits
    }
}
