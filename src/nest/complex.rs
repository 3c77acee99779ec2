//! Complex numbers are only ever loaded, stored, taken apart and put together. All arithmetic is on their parts.

use super::{Body, Nest, Node, NodeId, Opcode};
use crate::scalar::ElementType;

impl Body {
    /// The real part and the imaginary one. `None` for a number that is not complex.
    pub fn parts(&mut self, id: NodeId) -> Option<[NodeId; 2]> {
        let ElementType::Complex(part) = self.ty(id) else { return None };
        Some([0, 1].map(|place| match self.node(id) {
            Node::Apply(Opcode::Complex, parts) => parts[place],
            // Zero is the only constant.
            Node::Const(_) => self.add(Node::Const(0), ElementType::Float(part)),
            _ => self.add(Node::Apply(Opcode::Part(place), vec![id]), ElementType::Float(part)),
        }))
    }

    pub fn complex(&mut self, parts: [NodeId; 2]) -> NodeId {
        let ElementType::Float(part) = self.ty(parts[0]) else { unreachable!("the parts are floats") };
        self.add(Node::Apply(Opcode::Complex, parts.into()), ElementType::Complex(part))
    }

    /// Applies an op to two numbers, or to each pair of their parts. `leading` are operands that come before them.
    pub fn apply_by_parts(&mut self, op: Opcode, leading: &[NodeId], [a, b]: [NodeId; 2]) -> NodeId {
        let Some((a, b)) = self.parts(a).zip(self.parts(b)) else {
            return self.apply(op, &[leading, &[a, b]].concat());
        };
        let parts = [0, 1].map(|place| self.apply(op, &[leading, &[a[place], b[place]]].concat()));
        self.complex(parts)
    }
}

impl Nest {
    /// Whether a store of a flat nest and the next write the two parts of one number.
    pub fn stores_pair(&self, first: usize) -> bool {
        let Some([real, imaginary]) = self.stores.get(first..first + 2) else { return false };
        let bytes = self.body.ty(real.value).bytes() as i64;
        imaginary.access == real.access.map(|offset| offset + bytes)
    }
}
