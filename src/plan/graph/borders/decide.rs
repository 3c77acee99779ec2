//! Decides the tests on indices in a body. Each comes down to whether a *margin*, an affine index, is at least zero.

use crate::{
    nest::{Body, Graph, Nest, Node, NodeId, Opcode, Poly, predicate::IntPredicate},
    scalar::ElementType,
};
use rustc_hash::FxHashSet;

/// Margins that are known to be at least zero.
pub type Facts = FxHashSet<Poly>;

/// A margin is at least zero in a part of one loop.
pub struct Assumption {
    pub margin: Poly,
    pub axis: usize,
    /// The part starts at `bound`, or else ends before it.
    pub holds_from: bool,
    pub bound: Poly,
    /// Whether the margin is negative in all the rest of the loop.
    pub is_exact: bool,
}

/// The margin that is at least zero exactly where this one is not.
pub fn negated(margin: &Poly) -> Poly {
    margin * -1 - 1
}

pub fn decided(nest: &Nest, facts: &Facts) -> Nest {
    Decider { extents: nest.extents(), facts: facts.clone(), splitter: None, may_assume: false }.rewrite(nest)
}

/// What has to hold for the nest's subscripts to need no tests, as far as cutting these loops can make it hold.
pub fn assumptions(graph: &Graph, nest: &Nest, axes: &[usize]) -> Vec<Assumption> {
    let splitter = Splitter { graph, axes, assumptions: Vec::new() };
    let mut decider = Decider {
        extents: nest.extents(),
        facts: Facts::default(),
        splitter: Some(splitter),
        may_assume: false,
    };
    decider.rewrite(nest);
    decider.splitter.map_or(Vec::new(), |splitter| splitter.assumptions)
}

struct Decider<'a> {
    extents: Vec<Poly>,
    facts: Facts,
    splitter: Option<Splitter<'a>>,
    /// Whether the present node is part of a subscript. No other is worth a cut.
    may_assume: bool,
}

struct Splitter<'a> {
    graph: &'a Graph,
    axes: &'a [usize],
    assumptions: Vec<Assumption>,
}

impl Decider<'_> {
    fn rewrite(&mut self, nest: &Nest) -> Nest {
        let in_subscript =
            nest.body.needed_by(nest.accesses().flat_map(|(_, access)| access.subscripts.iter().copied()));
        let mut nest = nest.rewrite_each(&mut |body, id, node, ty| {
            self.may_assume = in_subscript[id];
            match &node {
                Node::Load(access) => body.add(Node::Load(body.resolved(access)), ty),
                Node::Apply(op, operands) => {
                    self.simpler(body, *op, operands).unwrap_or_else(|| body.add_folded(node, ty))
                }
                _ => body.add(node, ty),
            }
        });
        nest.stores.iter_mut().for_each(|store| store.access = nest.body.resolved(&store.access));
        nest.pruned()
    }

    fn simpler(&mut self, body: &mut Body, op: Opcode, operands: &[NodeId]) -> Option<NodeId> {
        let truth = |id| body.integer(id).filter(|_| body.ty(id) == ElementType::I1).map(|bits| bits != 0);
        match (op, operands) {
            (Opcode::Select, &[condition, a, b]) => return Some(if truth(condition)? { a } else { b }),
            (Opcode::AndI | Opcode::OrI, &[a, b]) => {
                let (known, other) = [(a, b), (b, a)].into_iter().find(|pair| truth(pair.0).is_some())?;
                return Some(if truth(known)? == (op == Opcode::OrI) { known } else { other });
            }
            (Opcode::XOrI, &[a, b]) => {
                return Some(body.int((truth(a)? != truth(b)?).into(), ElementType::I1));
            }
            (Opcode::Fault(_), &[condition, _]) => return (!truth(condition)?).then_some(condition),
            _ => {}
        }
        let (a, b) = (body.as_index(*operands.first()?)?, body.as_index(*operands.get(1)?)?);
        match op {
            Opcode::MinSI | Opcode::MaxSI => {
                Some(operands[usize::from(self.decide(&(a - b))? == (op == Opcode::MinSI))])
            }
            Opcode::CmpI(predicate) => {
                Some(body.int(self.compare(predicate, &a, &b)?.into(), ElementType::I1))
            }
            Opcode::Checked(_) => self.is_inside(&a, &b)?.then_some(operands[0]),
            Opcode::RemSI | Opcode::RemUI => {
                let is_known_inside = |this: &Self, a: &Poly| {
                    this.known(a) == Some(true) && this.known(&(&b - a - 1)) == Some(true)
                };
                // Just outside, a remainder is its dividend after one turn. A signed one keeps its sign.
                if is_known_inside(self, &(&a - &b)) {
                    return Some(body.index(a - b));
                }
                let is_itself =
                    op == Opcode::RemSI && is_known_inside(self, &(&a * -1)) || self.is_inside(&a, &b)?;
                is_itself.then_some(operands[0])
            }
            _ => None,
        }
    }

    fn compare(&mut self, predicate: IntPredicate, a: &Poly, b: &Poly) -> Option<bool> {
        use IntPredicate::*;
        Some(match predicate {
            Eq => self.decide(&(a - b))? && self.decide(&(b - a))?,
            Ne => !self.compare(Eq, a, b)?,
            Sge => self.decide(&(a - b))?,
            Slt => !self.decide(&(a - b))?,
            Sle => self.decide(&(b - a))?,
            Sgt => !self.decide(&(b - a))?,
            Ult => self.is_inside(a, b)?,
            Uge => !self.is_inside(a, b)?,
            Ugt => self.is_inside(b, a)?,
            Ule => !self.is_inside(b, a)?,
        })
    }

    /// Whether `index` is below `size`, without signs. It is assumed to be, wherever it can be.
    fn is_inside(&mut self, index: &Poly, size: &Poly) -> Option<bool> {
        self.known(size).filter(|&is_natural| is_natural)?;
        let margins = [index.clone(), size - index - 1];
        if margins.iter().any(|margin| self.known(margin) == Some(false)) {
            return Some(false);
        }
        margins.iter().all(|margin| self.known(margin).is_some() || self.assume(margin, 0.0)).then_some(true)
    }

    /// Whether a margin is at least zero. If that is open, it is assumed to be as in most of the nest.
    fn decide(&mut self, margin: &Poly) -> Option<bool> {
        (self.known(margin))
            .or_else(|| self.assume(margin, 0.5).then_some(true))
            .or_else(|| self.assume(&negated(margin), 0.5).then_some(false))
    }

    fn known(&self, margin: &Poly) -> Option<bool> {
        let holds = |margin: &Poly| {
            self.facts.iter().any(|fact| (margin - fact).loops().is_empty() && (margin - fact).is_natural())
                || margin.extremes(&self.extents).is_some_and(|[least, _]| least.is_natural())
        };
        holds(margin).then_some(true).or_else(|| holds(&negated(margin)).then_some(false))
    }

    /// Makes a margin a fact, if it holds in more than this share of one loop.
    fn assume(&mut self, margin: &Poly, share: f64) -> bool {
        let Some(splitter) = self.splitter.as_mut().filter(|_| self.may_assume) else { return false };
        let Some(assumption) = splitter.part(margin, &self.extents, share) else { return false };
        splitter.assumptions.push(assumption);
        self.facts.insert(margin.clone());
        true
    }
}

impl Splitter<'_> {
    /// It is the loop that moves the margin most that is cut. The margin then holds at any position of the others.
    fn part(&self, margin: &Poly, extents: &[Poly], share: f64) -> Option<Assumption> {
        let steps = margin.loops().iter().map(|axis| Some((axis, margin.step(axis)?.constant()?)));
        let reach = |&(axis, step): &(usize, i64)| {
            step.saturating_abs().saturating_mul(self.graph.estimate(&extents[axis]))
        };
        let steps = steps.collect::<Option<Vec<_>>>()?;
        let (axis, step) =
            steps.into_iter().filter(|(axis, _)| self.axes.contains(axis)).max_by_key(reach)?;
        let rest = margin - Poly::of_loop(axis) * step;
        let [least, _] = rest.extremes(extents)?;
        let bound = if step > 0 { (least * -1).ceil_div(step) } else { least.floor_div(-step) + 1 };
        let [cut, extent] = [&bound, &extents[axis]].map(|poly| self.graph.estimate(poly) as f64);
        let kept = if step > 0 { extent - cut } else { cut };
        let is_exact = rest.loops().is_empty();
        (kept > share * extent).then(|| Assumption {
            margin: margin.clone(),
            axis,
            holds_from: step > 0,
            bound,
            is_exact,
        })
    }
}
