//! Complex numbers are only ever loaded, stored, taken apart and put together. All arithmetic is on their parts.

use super::{Access, Body, Nest, Node, NodeId, Opcode};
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
    /// 0 or 1, if a flat nest reads an element of this size only together with its neighbour, as the parts of one number.
    pub fn place_in_pair(&self, access: &Access, bytes: i64) -> Option<i64> {
        let in_step = self.in_step();
        let phase = |distance: i64| {
            let moved = access.map(|offset| offset + distance * bytes);
            self.body.loads().find(|load| *load.1 == moved).map(|load| in_step[load.0])
        };
        let (own, earlier) =
            (phase(0)?, (1i64..).take_while(|distance| phase(-distance).is_some()).count() as i64);
        (phase(1 - 2 * (earlier % 2))? == own).then_some(earlier % 2)
    }

    /// Whether a store of a flat nest and the next write the two parts of one number.
    pub fn stores_pair(&self, first: usize) -> bool {
        let Some([real, imaginary]) = self.stores.get(first..first + 2) else { return false };
        let bytes = self.body.ty(real.value).bytes() as i64;
        imaginary.access == real.access.map(|offset| offset + bytes)
    }
}
