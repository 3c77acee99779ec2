//! Integers that depend on nothing but loops and parameters, and the accesses that others lead to.

use super::{Access, Atom, Body, Node, NodeId, Opcode, Poly, predicate};
use crate::scalar::ElementType;

/// A larger number may be meant to wrap, as a hash's are. Nothing can be said about the order of such sums.
const LARGEST_COEFFICIENT: u64 = 1 << 31;

impl Body {
    pub fn index(&mut self, index: Poly) -> NodeId {
        match index.constant() {
            Some(value) => self.int(value, ElementType::I64),
            None => self.add(Node::Index(index), ElementType::I64),
        }
    }

    /// The inverse of [`Self::index`].
    pub fn as_index(&self, id: NodeId) -> Option<Poly> {
        let index = match self.node(id) {
            Node::Index(index) => index.clone(),
            _ => self.integer(id)?.into(),
        };
        (self.ty(id) == ElementType::I64 && is_tame(&index)).then_some(index)
    }

    /// Adds a node. Arithmetic on indices becomes an index, for as long as that is affine in the loops.
    pub fn add_folded(&mut self, node: Node, ty: ElementType) -> NodeId {
        match self.folded(&node).filter(|index| is_tame(index) && !index.is_intricate()) {
            Some(index) => self.index(index),
            None => self.add(node, ty),
        }
    }

    fn folded(&self, node: &Node) -> Option<Poly> {
        let Node::Apply(op, operands) = node else { return None };
        let &[a, b] = &operands[..] else { return None };
        let (a, b) = (self.as_index(a)?, self.as_index(b)?);
        let fixed = [&a, &b].into_iter().filter(|side| side.loops().is_empty()).count();
        match (op, fixed) {
            (Opcode::AddI, _) => Some(a + b),
            (Opcode::SubI, _) => Some(a - b),
            (Opcode::MulI, 1..) => Some(a * b),
            (Opcode::MinSI, 2) => Some(a.least(&b)),
            (Opcode::MaxSI, 2) => Some(a.greatest(&b)),
            _ => None,
        }
    }

    /// `element` at these subscripts, where it stands for the element of an array of this shape at the positions of
    /// the loops. Each subscript is inside its dimension, unless that is empty. The body lies in `loops` loops.
    pub fn subscripted(
        &mut self,
        element: &Access,
        shape: &[Poly],
        subscripts: &[NodeId],
        loops: usize,
    ) -> Access {
        let (mut computed, mut least_size, mut dependences) = (Vec::new(), Poly::from(1), None);
        let mut indices = Vec::new();
        for (&id, size) in subscripts.iter().zip(shape) {
            indices.push(self.as_index(id).unwrap_or_else(|| {
                computed.push(id);
                least_size = least_size.least(size);
                // A running value varies along every loop that there could be.
                let varies = dependences.get_or_insert_with(|| self.dependences())[id] & (0..loops).collect();
                Atom::Data(computed.len() - 1, varies).into()
            }));
        }
        if least_size != 1.into() {
            let sides = [self.index(least_size), self.int(0, ElementType::I64)];
            computed.push(self.apply(predicate::UNEQUAL, &sides));
        }
        let mut access = element.map(|index| index.at(&indices));
        access.subscripts = computed;
        access
    }

    /// The same access, in which the subscripts that have turned out to be indices are part of the position.
    pub fn resolved(&self, access: &Access) -> Access {
        let mut resolved =
            access.map(|index| index.with_data(|place| self.as_index(access.subscripts[place])));
        let is_settled = |&id: &NodeId| self.as_index(id).is_some() || self.ty(id) == ElementType::I1;
        if access.subscripts.iter().all(is_settled) {
            resolved.subscripts.clear();
        }
        resolved
    }
}

fn is_tame(index: &Poly) -> bool {
    index.terms().iter().all(|term| term.1.unsigned_abs() <= LARGEST_COEFFICIENT)
}
