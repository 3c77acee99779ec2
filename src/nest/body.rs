//! What a nest computes: a graph of scalar values, in which equal expressions are one node.

use super::{
    access::Access,
    op::{Opcode, float_bits},
};
use crate::{
    affine::{LoopSet, Poly},
    scalar::ElementType,
};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::{
    hash::{Hash, Hasher},
    ops::BitOr,
};

/// A node's place in its body. Operands come before their users.
pub type NodeId = usize;
pub type BufferId = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// The bits of a constant, zero-extended.
    Const(u64),
    Load(Access),
    Index(Poly),
    /// The running value of a reduction; in what is stored, its final value.
    Accumulator(usize),
    Apply(Opcode, Vec<NodeId>),
}

impl Node {
    pub fn operands(&self) -> &[NodeId] {
        match self {
            Self::Apply(_, operands) => operands,
            Self::Load(access) => &access.subscripts,
            _ => &[],
        }
    }

    fn operands_mut(&mut self) -> &mut [NodeId] {
        match self {
            Self::Apply(_, operands) => operands,
            Self::Load(access) => &mut access.subscripts,
            _ => &mut [],
        }
    }

    /// Changes every index expression.
    pub fn map_indices(self, change: impl Fn(&Poly) -> Poly) -> Self {
        match self {
            Self::Load(access) => Self::Load(access.map(change)),
            Self::Index(index) => Self::Index(change(&index)),
            other => other,
        }
    }
}

/// Makes the replacement of a node whose operands are already replaced.
pub type Rule<'a> = &'a mut dyn FnMut(&mut Body, Node, ElementType) -> NodeId;

#[derive(Clone, Debug, Default)]
pub struct Body {
    nodes: IndexSet<(Node, ElementType), FxBuildHasher>,
}

impl Body {
    pub fn add(&mut self, node: Node, ty: ElementType) -> NodeId {
        self.nodes.insert_full((node, ty)).0
    }

    pub fn ids(&self) -> std::ops::Range<NodeId> {
        0..self.nodes.len()
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id].0
    }

    pub fn ty(&self, id: NodeId) -> ElementType {
        self.nodes[id].1
    }

    pub fn applied(&self, id: NodeId) -> Option<(Opcode, &[NodeId])> {
        match self.node(id) {
            Node::Apply(op, operands) => Some((*op, operands)),
            _ => None,
        }
    }

    pub fn loaded(&self, id: NodeId) -> Option<&Access> {
        match self.node(id) {
            Node::Load(access) => Some(access),
            _ => None,
        }
    }

    /// The value of a constant `f32` or `f64`.
    pub fn constant(&self, id: NodeId) -> Option<f64> {
        match (self.node(id), self.ty(id)) {
            (&Node::Const(bits), ElementType::F32) => Some(f32::from_bits(bits as u32).into()),
            (&Node::Const(bits), ElementType::F64) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub fn loads(&self) -> impl Iterator<Item = (NodeId, &Access)> {
        self.ids().filter_map(|id| Some((id, self.loaded(id)?)))
    }

    pub fn loads_from(&self, buffer: BufferId) -> impl Iterator<Item = (NodeId, &Access)> {
        self.loads().filter(move |load| load.1.buffer == buffer)
    }

    pub fn ops(&self) -> impl Iterator<Item = Opcode> {
        self.ids().filter_map(|id| Some(self.applied(id)?.0))
    }

    pub fn can_fail(&self) -> bool {
        self.ops().any(|op| op.fault().is_some())
    }

    /// The value of a constant integer, with its sign.
    pub fn integer(&self, id: NodeId) -> Option<i64> {
        let (&Node::Const(bits), ElementType::Int(width)) = (self.node(id), self.ty(id)) else { return None };
        Some((bits << (64 - width)) as i64 >> (64 - width))
    }

    /// For each node, the loops along which it varies.
    pub fn dependences(&self) -> Vec<LoopSet> {
        self.gather(|node| match node {
            Node::Load(access) => access.loops(),
            Node::Index(index) => index.loops(),
            Node::Accumulator(_) => LoopSet::ALL,
            Node::Const(_) | Node::Apply(..) => LoopSet::default(),
        })
    }

    pub fn int(&mut self, value: i64, ty: ElementType) -> NodeId {
        self.add(Node::Const(value as u64 & u64::MAX >> (64 - ty.bits())), ty)
    }

    pub fn float(&mut self, value: f64, ty: ElementType) -> NodeId {
        self.add(Node::Const(float_bits(value, ty)), ty)
    }

    /// Applies an op whose result has the type of its last operand, or is a condition.
    pub fn apply(&mut self, op: Opcode, operands: &[NodeId]) -> NodeId {
        let compares = matches!(op, Opcode::CmpF(_) | Opcode::CmpI(_));
        let ty = if compares { ElementType::I1 } else { self.ty(operands[operands.len() - 1]) };
        self.add(Node::Apply(op, operands.to_vec()), ty)
    }

    /// Converts a value, unless it has the type already.
    pub fn cast(&mut self, op: Opcode, value: NodeId, ty: ElementType) -> NodeId {
        if self.ty(value) == ty { value } else { self.add(Node::Apply(op, vec![value]), ty) }
    }

    /// For each node, whether one of `roots` needs it.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<bool> {
        let mut needed = vec![false; self.nodes.len()];
        roots.into_iter().for_each(|root| needed[root] = true);
        for id in self.ids().rev() {
            if needed[id] {
                self.node(id).operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        needed
    }

    /// For each node, the union of `leaf` over it and all that it is computed from.
    pub fn gather<T: Copy + BitOr<Output = T>>(&self, leaf: impl Fn(&Node) -> T) -> Vec<T> {
        let mut sets = Vec::with_capacity(self.nodes.len());
        for (node, _) in &self.nodes {
            sets.push(node.operands().iter().fold(leaf(node), |set, &operand| set | sets[operand]));
        }
        sets
    }

    /// Copies what `roots` need into `target`, through `rule`, and returns their copies.
    pub fn copy_into(&self, target: &mut Self, roots: &[NodeId], rule: Rule) -> Vec<NodeId> {
        let needed = self.needed_by(roots.iter().copied());
        let mut copies = vec![0; needed.len()];
        for id in self.ids().filter(|&id| needed[id]) {
            let mut node = self.node(id).clone();
            node.operands_mut().iter_mut().for_each(|operand| *operand = copies[*operand]);
            copies[id] = rule(target, node, self.ty(id));
        }
        roots.iter().map(|&root| copies[root]).collect()
    }

    /// Adds what `root` is at other positions of the loops.
    pub fn shifted(&mut self, root: NodeId, positions: &[Poly]) -> NodeId {
        let rule: Rule = &mut |body, node, ty| body.add(node.map_indices(|index| index.at(positions)), ty);
        self.clone().copy_into(self, &[root], rule)[0]
    }
}

// Nodes refer to each other by position, so their order counts, which it does not for a set.
impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        self.nodes.as_slice() == other.nodes.as_slice()
    }
}

impl Eq for Body {}

impl Hash for Body {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nodes.as_slice().hash(state);
    }
}
