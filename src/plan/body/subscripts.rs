//! Computes subscripts from data in 32 bits where they fit, so that a vector of them is one register, and joins those
//! of one access, so that each lane has only one to leave its vector.

use crate::{
    nest::{Access, Atom, Body, LoopSet, Nest, Node, NodeId, Opcode, Poly},
    scalar::ElementType,
};
use itertools::{Itertools, iproduct};
use rustc_hash::FxHashMap;

const I32: ElementType = ElementType::I32;
const I64: ElementType = ElementType::I64;

/// The least value and the greatest.
type Range = [i128; 2];

const NARROW: Range = [i32::MIN as i128, i32::MAX as i128];

pub fn narrowed(nest: Nest) -> Nest {
    if !nest.is_indirect() {
        return nest;
    }
    let mut narrower = Narrower { extents: nest.extents(), ranges: FxHashMap::default() };
    let mut nest = nest.copy(&mut |body, node, ty| match &node {
        Node::Load(access) => {
            let access = narrower.access(body, access);
            body.add(Node::Load(access), ty)
        }
        Node::Apply(op, operands) => {
            narrower.apply(body, *op, operands).unwrap_or_else(|| body.add(node, ty))
        }
        _ => body.add(node, ty),
    });
    for store in &mut nest.stores {
        store.access = narrower.access(&mut nest.body, &store.access);
    }
    nest.pruned()
}

struct Narrower {
    extents: Vec<Poly>,
    /// Of the `i32` nodes that it has made.
    ranges: FxHashMap<NodeId, Range>,
}

impl Narrower {
    /// An `i64` as an `i32`, if it is known to fit, with its range.
    fn narrow(&self, body: &mut Body, id: NodeId) -> Option<(NodeId, Range)> {
        if let Some(index) = body.as_index(id) {
            let range = <[i64; 2]>::from(index.bounds(&self.extents)?).map(i128::from);
            let node =
                index.constant().map_or(Node::Index(index), |value| Node::Const(u64::from(value as u32)));
            return fits(range).then(|| (body.add(node, I32), range));
        }
        let (op @ (Opcode::ExtSI | Opcode::ExtUI), &[source]) =
            body.applied(id).filter(|_| body.ty(id) == I64)?
        else {
            return None;
        };
        let count = 1 << body.ty(source).bits();
        let range = if op == Opcode::ExtUI { [0, count - 1] } else { [-count / 2, count / 2 - 1] };
        let range = self.ranges.get(&source).copied().filter(|_| op == Opcode::ExtSI).unwrap_or(range);
        fits(range).then(|| (body.cast(op, source, I32), range))
    }

    fn widened(&mut self, body: &mut Body, node: Node, range: Range) -> NodeId {
        let narrow = body.add(node, I32);
        self.ranges.insert(narrow, range);
        body.cast(Opcode::ExtSI, narrow, I64)
    }

    fn apply(&mut self, body: &mut Body, op: Opcode, operands: &[NodeId]) -> Option<NodeId> {
        if let (Opcode::Checked(_), &[subscript, size, applies]) = (op, operands) {
            let (subscript, size) = (self.narrow(body, subscript)?.0, body.as_index(size)?);
            // Without its sign, no natural `i32` reaches this, and every negative one does.
            let limit = size.least(&(1 << 31).into());
            let last = limit.constant().map_or(NARROW[1], |limit| i128::from(limit - 1).max(0));
            let limit = limit.constant().map_or(Node::Index(limit), |limit| Node::Const(limit as u64));
            let operands = vec![subscript, body.add(limit, I32), applies];
            return Some(self.widened(body, Node::Apply(op, operands), [0, last]));
        }
        let (leading, &[a, b]) = operands.split_last_chunk()?;
        let [(a, left), (b, right)] = [self.narrow(body, a)?, self.narrow(body, b)?];
        let corners = |apply: fn(i128, i128) -> i128| {
            let values = iproduct!(left, right).map(|(x, y)| apply(x, y));
            <[_; 2]>::from(values.minmax().into_option().expect("there are corners"))
        };
        let range = match op {
            Opcode::CmpI(_) => return Some(body.apply(op, &[a, b])),
            Opcode::AddI => corners(|x, y| x + y),
            Opcode::SubI => corners(|x, y| x - y),
            Opcode::MulI => corners(|x, y| x * y),
            Opcode::MinSI => corners(i128::min),
            Opcode::MaxSI => corners(i128::max),
            Opcode::RemSI if right[0] > 0 => [left[0].clamp(1 - right[1], 0), left[1].clamp(0, right[1] - 1)],
            Opcode::Select => [left[0].min(right[0]), left[1].max(right[1])],
            _ => return None,
        };
        fits(range).then(|| self.widened(body, Node::Apply(op, [leading, &[a, b]].concat()), range))
    }

    fn access(&self, body: &mut Body, access: &Access) -> Access {
        let mut access = access.clone();
        let narrow = access.subscripts.iter().map(|&id| self.narrow(body, id)).collect_vec();
        for (subscript, narrow) in access.subscripts.iter_mut().zip(&narrow) {
            *subscript = narrow.map_or(*subscript, |narrow| narrow.0);
        }
        let narrow = narrow.into_iter().collect::<Option<Vec<_>>>().filter(|narrow| narrow.len() > 1);
        narrow.and_then(|narrow| joined(body, &access, &narrow)).unwrap_or(access)
    }
}

fn fits([low, high]: Range) -> bool {
    NARROW[0] <= low && high <= NARROW[1]
}

/// `None` unless each subscript has a constant stride, and their sum fits.
fn joined(body: &mut Body, access: &Access, subscripts: &[(NodeId, Range)]) -> Option<Access> {
    let (offset, mut loops) = (access.byte_offset(), LoopSet::default());
    let rest = offset.with_data(|_| Some(0.into()));
    let mut strides = vec![0; subscripts.len()];
    for (factors, stride) in (offset - &rest).terms() {
        let [Atom::Data(place, own)] = factors[..] else { return None };
        (strides[place], loops) = (*stride, loops | own);
    }
    let unit = strides.iter().copied().reduce(num_integer::gcd).filter(|&unit| unit > 0)?;
    let reach = subscripts
        .iter()
        .zip(&strides)
        .map(|((_, range), stride)| range[1].max(0) * i128::from(stride / unit).abs());
    fits([0, reach.sum()]).then_some(())?;
    let terms = subscripts.iter().zip(strides).map(|(&(id, _), stride)| {
        let factor = body.int(stride / unit, I32);
        if stride == unit { id } else { body.apply(Opcode::MulI, &[id, factor]) }
    });
    let sum = terms.collect_vec().into_iter().reduce(|sum, term| body.apply(Opcode::AddI, &[sum, term]))?;
    let mut joined = Access::at_byte_offset(access.buffer, rest + Poly::from(Atom::Data(0, loops)) * unit);
    joined.subscripts = vec![sum];
    Some(joined)
}
