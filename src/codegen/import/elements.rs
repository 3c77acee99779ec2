//! Elements that a body picks by subscripts of its own. Every subscript is checked.

use super::{
    Fault,
    region::{Region, type_of},
    views::View,
};
use crate::{
    generalize,
    mlir::{
        self,
        builder::{Op, Value},
        ir,
    },
    nest::{Access, IndexCondition, Node, NodeId, Opcode, Poly, predicate},
    scalar::ElementType,
};
use itertools::Itertools;

impl<'c> Region<'_, 'c> {
    pub(super) fn extract(&mut self, op: Op<'c>) -> NodeId {
        let operands = ir::operands(op);
        let (view, ty) = (self.importer.view(operands[0]), type_of(operands[0]));
        // A constant has no subscripts that could be checked.
        let view = self.importer.in_memory(op, view, ty);
        let access = self.element(op, &view, &operands[1..]);
        self.body.add(Node::Load(access), ty)
    }

    /// Where `op` finds an element of a view that is in memory.
    pub(super) fn element(&mut self, op: Op<'c>, view: &View, subscripts: &[Value<'c>]) -> Access {
        let Node::Load(element) = &view.element else { unreachable!("the view is in memory") };
        let subscripts = subscripts.iter().zip(&view.shape).enumerate();
        let checked =
            subscripts.map(|(dim, (&subscript, size))| self.checked(op, dim, subscript, size)).collect_vec();
        self.body.subscripted(element, &view.shape, &checked, self.extents.len())
    }

    fn checked(&mut self, op: Op<'c>, dim: usize, subscript: Value<'c>, size: &Poly) -> NodeId {
        let (subscript, limit) = (self.node(subscript), self.body.index(size.clone()));
        let extremes = self.body.as_index(subscript).and_then(|index| index.extremes(&self.extents));
        let margins = extremes.map(|[low, high]| [(low.clone(), low), (size - &high - 1, high)]);
        let open =
            margins.map(|margins| margins.into_iter().filter(|margin| !margin.0.is_natural()).collect_vec());
        match open {
            // The ends of an affine subscript are known before the loops start.
            Some(open) if open.is_empty() || self.path.is_empty() => {
                let runs =
                    IndexCondition::all(self.extents.iter().map(|extent| extent.is_above(0)).collect());
                for (margin, culprit) in open {
                    let holds = margin.is_at_least(0).or(&runs.not());
                    self.importer.imported.requirements.push((holds, culprit, outside(op, dim, size)));
                }
                subscript
            }
            _ => {
                let is_inside = self.body.apply(predicate::LESS_UNSIGNED, &[subscript, limit]);
                if self.path.iter().any(|&condition| self.implies(condition, is_inside)) {
                    let zero = self.body.int(0, ElementType::I64);
                    return self.body.apply(Opcode::Select, &[is_inside, subscript, zero]);
                }
                let (operands, faults) =
                    (vec![subscript, limit, self.is_reached()], &mut self.importer.imported.faults);
                // Reads that share a subscript share its check.
                let fault = outside(op, dim, size);
                let number = faults.iter().rposition(|known| *known == fault).unwrap_or_else(|| {
                    faults.push(fault);
                    faults.len() - 1
                });
                self.body.add(Node::Apply(Opcode::Checked(number), operands), ElementType::I64)
            }
        }
    }

    /// Whether `condition` is `part`, or a conjunction that has it.
    fn implies(&self, condition: NodeId, part: NodeId) -> bool {
        let mut open = vec![condition];
        for id in (part + 1..=condition).rev() {
            if let (true, Some((Opcode::AndI, sides))) = (open.contains(&id), self.body.applied(id)) {
                open.extend(sides);
            }
        }
        open.contains(&part)
    }
}

fn outside(op: Op, dim: usize, size: &Poly) -> Fault {
    let message = match &generalize::names_of(op)[..] {
        [name, operand] => {
            let hint = match ir::name(op) {
                "tensor.extract" => {
                    "to read outside an input, declare it with pad=0, \"edge\", \"wrap\", \"reflect\" or \"symmetric\""
                }
                _ => "clamp the subscript with min and max, or give a larger shape",
            };
            format!(
                "'{name}' op subscript {{}} is outside dimension {dim} of {operand}, which has size {{}}\nhint: {hint}"
            )
        }
        _ => format!("index {{}} is outside dimension {dim}, which has size {{}}"),
    };
    Fault { place: mlir::place(ir::location(op)), message, size: Some(size.clone()) }
}
