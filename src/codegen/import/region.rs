//! Reads scalar ops into a body. Both sides of a branch are computed, but only the one that is taken can fail.

use super::{
    Fault, Importer, Refusal,
    assertions::Assertion,
    body::{check_type, machine_type},
    views,
};
use crate::{
    affine::{BinaryOp, Expr},
    mlir::{
        self, affine, attributes,
        builder::{Op, Value, results},
        inspect::value_key,
        ir,
    },
    nest::{
        Body, Math, Node, NodeId, Opcode, Poly, Trap,
        predicate::{self, FloatPredicate, IntPredicate},
    },
    scalar::ElementType,
};
use itertools::Itertools;
use melior::ir::{TypeLike, ValueLike, attribute::FloatAttribute};
use rustc_hash::FxHashMap;

/// Larger bodies have no tile that fits the registers, and would only take long to compile.
const MAX_OPS: usize = 1000;

/// What is read here, besides the ops that have an [`Opcode`].
const STRUCTURAL: &[&str] = &[
    "affine.apply",
    "arith.constant",
    "arith.index_cast",
    "arith.index_castui",
    "complex.add",
    "complex.constant",
    "complex.create",
    "complex.im",
    "complex.re",
    "complex.sub",
    "linalg.index",
    "linalg.yield",
    "scf.if",
    "scf.yield",
    "tensor.extract",
];

/// Says why these ops, with those inside them, cannot be read.
pub fn check<'c>(ops: impl Iterator<Item = Op<'c>>) -> Result<(), Refusal> {
    let ops = ops.flat_map(ir::walk).collect_vec();
    if ops.iter().filter(|&&op| ir::name(op) != "arith.constant").count() > MAX_OPS {
        return Err(format!("it has more than {MAX_OPS} ops"));
    }
    let is_known = |op: Op<'c>| match ir::name(op) {
        "tensor.extract" => views::can_be_read(ir::operand(op, 0)),
        name => STRUCTURAL.contains(&name) || Opcode::from_mlir(name).is_some(),
    };
    if let Some(&op) = ops.iter().find(|&&op| !is_known(op)) {
        return Err(format!("its body has `{}`, which has no vector form here", ir::name(op)));
    }
    let scalars = ops.iter().flat_map(|&op| {
        ir::operands(op).into_iter().skip((ir::name(op) == "tensor.extract").into()).chain(results(op))
    });
    scalars.into_iter().try_for_each(|value| match value.r#type().is_shaped() {
        true => Err(format!("its body computes on `{}`", value.r#type())),
        false => check_type(value),
    })
}

pub struct Region<'a, 'c> {
    pub(super) importer: &'a mut Importer<'c>,
    pub body: &'a mut Body,
    /// Of the loops around the body.
    pub extents: Vec<Poly>,
    /// The conditions of the branches that lead to the present op.
    pub path: Vec<NodeId>,
    pub assertions: Vec<Assertion<'c>>,
    values: FxHashMap<usize, NodeId>,
}

pub fn type_of(value: Value) -> ElementType {
    machine_type(value.r#type()).expect("it is supported")
}

impl<'a, 'c> Region<'a, 'c> {
    pub(super) fn new(importer: &'a mut Importer<'c>, body: &'a mut Body, extents: Vec<Poly>) -> Self {
        Self {
            importer,
            body,
            extents,
            path: Vec::new(),
            assertions: Vec::new(),
            values: FxHashMap::default(),
        }
    }

    pub fn define(&mut self, value: Value, node: NodeId) {
        self.values.insert(value_key(value), node);
    }

    /// A value of the region, or a scalar from outside it. A size is known as such.
    pub fn node(&mut self, value: Value<'c>) -> NodeId {
        if let Some(&node) = self.values.get(&value_key(value)) {
            return node;
        }
        match self.importer.formula(value).filter(|_| type_of(value) == ElementType::I64) {
            Some(size) => self.body.index(size),
            None => self.body.add(self.importer.scalar(value), type_of(value)),
        }
    }

    /// Adds the block's ops, and returns what it yields.
    pub fn read(&mut self, block: ir::Block<'c>) -> Vec<NodeId> {
        let mut ops = ir::ops(block).collect_vec();
        let end = ops.pop().expect("a block ends in a yield");
        ops.into_iter().for_each(|op| self.add(op));
        ir::operands(end).into_iter().map(|value| self.node(value)).collect()
    }

    pub fn add(&mut self, op: Op<'c>) {
        let nodes = match ir::name(op) {
            "cf.assert" => return self.assert(op),
            "scf.if" => self.branch(op),
            "tensor.extract" => vec![self.extract(op)],
            _ => vec![self.compute(op)],
        };
        results(op).into_iter().zip(nodes).for_each(|(result, node)| self.define(result, node));
    }

    /// The condition under which the present op runs.
    pub fn is_reached(&mut self) -> NodeId {
        let all = self.path.iter().copied().reduce(|all, next| self.body.apply(Opcode::AndI, &[all, next]));
        all.unwrap_or_else(|| self.body.int(1, ElementType::I1))
    }

    fn assert(&mut self, op: Op<'c>) {
        let holds = self.node(ir::operand(op, 0));
        let message = ir::attribute(op, "msg").and_then(attributes::string).unwrap_or_default().into_owned();
        let faults = &mut self.importer.imported.faults;
        self.assertions.push(Assertion { op, holds, number: faults.len() });
        faults.push(Fault { place: mlir::place(ir::location(op)), message, size: None });
    }

    fn branch(&mut self, op: Op<'c>) -> Vec<NodeId> {
        let (holds, always) = (self.node(ir::operand(op, 0)), self.body.int(1, ElementType::I1));
        let conditions = [holds, self.body.apply(Opcode::XOrI, &[holds, always])];
        let mut sides = Vec::new();
        for (block, condition) in ir::blocks(op).zip(conditions) {
            self.path.push(condition);
            sides.push(self.read(block));
            self.path.pop();
        }
        let pairs = sides[0].iter().zip(&sides[sides.len() - 1]);
        pairs.map(|(&a, &b)| self.body.apply_by_parts(Opcode::Select, &[holds], [a, b])).collect()
    }

    fn compute(&mut self, op: Op<'c>) -> NodeId {
        let mut operands = ir::operands(op).into_iter().map(|value| self.node(value)).collect_vec();
        let (result, body) = (results(op)[0], &mut *self.body);
        let (ty, number) =
            (type_of(result), |name| ir::attribute(op, name).and_then(attributes::integer).unwrap_or(0));
        match (ir::name(op), Opcode::from_mlir(ir::name(op))) {
            ("arith.constant", _) => body.add(self.importer.scalar(result), ty),
            ("linalg.index", _) => body.index(Poly::of_loop(number("dim") as usize)),
            ("affine.apply", _) => {
                let map = ir::attribute(op, "map").and_then(affine::map).expect("it has a map");
                let (dims, symbols) = operands.split_at(map.dim_count());
                self.affine(op, &affine::results(map)[0], dims, symbols)
            }
            (name, None) if name.starts_with("complex.") => complex(body, op, &operands),
            (_, None) if ty.bits() < body.ty(operands[0]).bits() => {
                body.cast(Opcode::TruncI, operands[0], ty)
            }
            ("arith.index_cast", None) => body.cast(Opcode::ExtSI, operands[0], ty),
            (_, None) => body.cast(Opcode::ExtUI, operands[0], ty),
            (_, Some(Opcode::Bitcast)) => body.cast(Opcode::Bitcast, operands[0], ty),
            (_, Some(Opcode::CmpF(_))) => {
                let predicate = FloatPredicate::from_repr(number("predicate")).expect("MLIR has verified it");
                body.apply(Opcode::CmpF(predicate), &operands)
            }
            (_, Some(Opcode::CmpI(_))) => {
                let predicate = IntPredicate::from_repr(number("predicate")).expect("MLIR has verified it");
                body.apply(Opcode::CmpI(predicate), &operands)
            }
            (_, Some(Opcode::Select)) => {
                body.apply_by_parts(Opcode::Select, &operands[..1], [operands[1], operands[2]])
            }
            // A square is a product to everything that follows, so a sum takes it in unrounded.
            (_, Some(Opcode::Math(Math::PowF))) if body.constant(operands[1]) == Some(2.0) => {
                body.apply(Opcode::MulF, &[operands[0]; 2])
            }
            (_, Some(applied)) => {
                if applied.is_integer_division() {
                    operands[1] = self.safe_divisor(op, applied, operands[0], operands[1]);
                }
                self.body.add_folded(Node::Apply(applied, operands), ty)
            }
        }
    }

    fn affine(&mut self, op: Op<'c>, expr: &Expr, dims: &[NodeId], symbols: &[NodeId]) -> NodeId {
        let (kind, [a, b]) = match expr {
            Expr::Dim(dim) => return dims[*dim],
            Expr::Symbol(symbol) => return symbols[*symbol],
            Expr::Const(value) => return self.body.int(*value, ElementType::I64),
            Expr::Binary(kind, a, b) => (kind, [a, b].map(|side| self.affine(op, side, dims, symbols))),
        };
        let mut apply = |applied: Opcode, a, b| {
            let b = if applied.is_integer_division() { self.safe_divisor(op, applied, a, b) } else { b };
            self.body.add_folded(Node::Apply(applied, vec![a, b]), ElementType::I64)
        };
        match kind {
            BinaryOp::Add => apply(Opcode::AddI, a, b),
            BinaryOp::Mul => apply(Opcode::MulI, a, b),
            BinaryOp::FloorDiv => apply(Opcode::FloorDivSI, a, b),
            BinaryOp::CeilDiv => apply(Opcode::CeilDivSI, a, b),
            BinaryOp::Mod => {
                let quotient = apply(Opcode::FloorDivSI, a, b);
                let whole = apply(Opcode::MulI, quotient, b);
                apply(Opcode::SubI, a, whole)
            }
        }
    }

    /// Reports a division that would trap, and divides by one there.
    fn safe_divisor(&mut self, op: Op, division: Opcode, dividend: NodeId, divisor: NodeId) -> NodeId {
        let ty = self.body.ty(divisor);
        let is_positive = self.body.as_index(divisor).is_some_and(|size| (size - 1).is_natural());
        let is_a_trap = |trap: &Trap| self.body.integer(divisor).is_none_or(|known| known == trap.divisor);
        if is_positive || !division.traps().iter().any(is_a_trap) {
            return divisor;
        }
        let (is_reached, body) = (self.is_reached(), &mut *self.body);
        let equals = |body: &mut Body, node, value| {
            let value = body.int(value, ty);
            body.apply(predicate::EQUAL, &[node, value])
        };
        let (mut any, faults) = (None, &mut self.importer.imported.faults);
        for trap in division.traps() {
            let mut traps = equals(body, divisor, trap.divisor);
            if trap.needs_minimum {
                let is_minimum = equals(body, dividend, -1 << (ty.bits() - 1));
                traps = body.apply(Opcode::AndI, &[is_minimum, traps]);
            }
            if let Some(message) = trap.error {
                faults.push(Fault {
                    place: mlir::place(ir::location(op)),
                    message: message.into(),
                    size: None,
                });
                traps = body.apply(Opcode::Fault(faults.len() - 1), &[traps, is_reached]);
            }
            any = Some(any.map_or(traps, |earlier| body.apply(Opcode::OrI, &[earlier, traps])));
        }
        let one = body.int(1, ty);
        body.apply(Opcode::Select, &[any.expect("a division can trap"), one, divisor])
    }
}

/// The other ops of this dialect have been written out in these.
fn complex(body: &mut Body, op: Op, operands: &[NodeId]) -> NodeId {
    match (ir::name(op), operands) {
        ("complex.add", &[a, b]) => body.apply_by_parts(Opcode::AddF, &[], [a, b]),
        ("complex.sub", &[a, b]) => body.apply_by_parts(Opcode::SubF, &[], [a, b]),
        ("complex.create", &[real, imaginary]) => body.complex([real, imaginary]),
        (name, &[whole]) => body.parts(whole).expect("it is complex")[usize::from(name == "complex.im")],
        _ => {
            let ElementType::Complex(part) = type_of(results(op)[0]) else { unreachable!("it is complex") };
            let parts =
                ir::attribute(op, "value").and_then(attributes::array).expect("a constant has two parts");
            let value = |place: usize| FloatAttribute::try_from(parts[place]).expect("it is a float").value();
            let parts = [0, 1].map(|place| body.float(value(place), ElementType::Float(part)));
            body.complex(parts)
        }
    }
}
