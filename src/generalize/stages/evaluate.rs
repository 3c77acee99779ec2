//! The scalar ops of one stage.

use super::{Stages, border};
use crate::{
    affine::{BinaryOp, Expr, LoopSet},
    generalize::scalars::{Scalar, Scalars},
    mlir::builder::{Builder, Op, Value, results},
    scalar::ElementType::{self, Index},
    spec::{Axis, Border, Function, Literal, NodeId, NodeKind, Subscript},
};
use itertools::Itertools;
use melior::ir::Type;
use rustc_hash::FxHashMap;

/// Fills one block with the values of terms.
pub struct StageBody<'c> {
    pub scalars: Scalars<'c>,
    pub values: FxHashMap<NodeId, Scalar<'c>>,
    /// The op's loops that are around it, each with its counter once it has one.
    counters: Vec<(usize, Option<Scalar<'c>>)>,
}

impl<'c> StageBody<'c> {
    pub fn of_generic(builder: Builder<'c>, loops: &[usize]) -> Self {
        Self::new(builder, loops.iter().map(|&dim| (dim, None)).collect())
    }

    pub fn new(builder: Builder<'c>, counters: Vec<(usize, Option<Scalar<'c>>)>) -> Self {
        Self { scalars: Scalars(builder), values: FxHashMap::default(), counters }
    }

    pub fn counter(&mut self, dim: usize) -> Scalar<'c> {
        let position =
            self.counters.iter().position(|it| it.0 == dim).expect("a stage runs the loops of its terms");
        *self.counters[position].1.get_or_insert_with(|| self.scalars.counter(position))
    }

    /// Gives a value to a loop that is not around it.
    pub fn pin(&mut self, dim: usize, value: Scalar<'c>) {
        self.counters.push((dim, Some(value)));
    }

    fn index(&mut self, index: &Expr) -> Scalar<'c> {
        let (op, sides) = match index {
            Expr::Dim(dim) => return self.counter(*dim),
            Expr::Const(value) => return self.scalars.integer(*value, Index),
            Expr::Symbol(_) => unreachable!("a use binds the symbols of its subscripts"),
            Expr::Binary(op, lhs, rhs) => (op, [self.index(lhs), self.index(rhs)]),
        };
        match op {
            BinaryOp::Add => self.scalars.call(Function::Add, &sides),
            BinaryOp::Mul => self.scalars.call(Function::Mul, &sides),
            BinaryOp::FloorDiv => self.scalars.call(Function::FloorDiv, &sides),
            BinaryOp::CeilDiv => self.scalars.op("arith.ceildivsi", &sides, Index),
            BinaryOp::Mod => border::remainder(&self.scalars, sides[0], sides[1]),
        }
    }

    /// The value of each subscript, given the terms of those that are computed.
    pub fn subscripts(&mut self, indices: &[Subscript], computed: &[NodeId]) -> Vec<Scalar<'c>> {
        let mut computed = computed.iter();
        let value = |index: &Subscript| match index {
            Subscript::Affine(index) => self.index(index),
            Subscript::Computed => self.values[computed.next().expect("each computed subscript has a term")],
        };
        indices.iter().map(value).collect()
    }
}

impl<'c> Stages<'_, 'c> {
    /// Gives a value to each of `terms` that has none.
    pub(super) fn evaluate(&self, body: &mut StageBody<'c>, terms: &[NodeId]) {
        for &id in terms {
            if !body.values.contains_key(&id) {
                let value = self.value(body, id);
                body.values.insert(id, value);
            }
        }
    }

    fn value(&self, body: &mut StageBody<'c>, id: NodeId) -> Scalar<'c> {
        let (term, scalars) = (&self.graph.terms[id], body.scalars);
        match &term.kind {
            _ if let Some(&tensor) = self.kept.get(&id) => self.element(body, tensor, term.loops, term.ty),
            NodeKind::Read(access, computed) => self.read(body, *access, computed),
            NodeKind::Const(literal) => scalars.constant(*literal, term.ty),
            NodeKind::Index(dim) => body.counter(*dim),
            NodeKind::Symbol(symbol) => self.sizes.of_symbol(*symbol).scalar(&scalars),
            NodeKind::Call(callee, terms) => {
                let arguments = terms.iter().map(|term| body.values[term]).collect_vec();
                match self.binding.function(*callee) {
                    // The back end knows this form, from borders that wrap.
                    Function::Mod if term.ty == Index && self.is_never_negative(terms[1]) => {
                        let [x, divisor] = [0, 1].map(|it| scalars.widen(arguments[it], Index));
                        border::remainder(&scalars, x, divisor)
                    }
                    function => scalars.apply(function, &arguments, term.ty),
                }
            }
            NodeKind::Reduce(..) => unreachable!("each reduction is kept"),
        }
    }

    fn is_never_negative(&self, term: NodeId) -> bool {
        match self.graph.terms[term].kind {
            NodeKind::Const(Literal::Int(value)) => value >= 0 && self.graph.terms[term].ty == Index,
            NodeKind::Symbol(symbol) => self.binding.symbol(symbol).is_none_or(|value| value >= 0),
            _ => false,
        }
    }

    /// An element that no indexing map reaches.
    fn read(&self, body: &mut StageBody<'c>, position: usize, computed: &[NodeId]) -> Scalar<'c> {
        let (access, scalars) = (&self.binding.accesses[position], body.scalars);
        let mut indices = body.subscripts(&access.indices, computed);
        let size =
            |dimension| self.sizes.of_axis(Axis { operand: access.operand, dimension }).scalar(&scalars);
        let bordered = access.bordered.iter().positions(|&is_bordered| is_bordered);
        let extract = |scalars: &Scalars<'c>, indices: &[Scalar<'c>]| {
            self.extract(scalars, self.operands[access.operand], access.element, indices, Some(position))
        };
        match self.binding.spec.operands[access.operand].border {
            Some(Border::Constant(outside)) if access.bordered.contains(&true) => {
                let sides = bordered.map(|dimension| [indices[dimension], size(dimension)]).collect_vec();
                return border::constant(&scalars, &sides, outside, access.element, |inside| {
                    extract(inside, &indices)
                });
            }
            Some(mode) => {
                bordered.for_each(|it| indices[it] = border::fold(&scalars, mode, indices[it], size(it)))
            }
            None => {}
        }
        extract(&scalars, &indices)
    }

    /// The present element of a temporary over these loops.
    pub(super) fn element(
        &self,
        body: &mut StageBody<'c>,
        tensor: Value<'c>,
        loops: LoopSet,
        ty: ElementType,
    ) -> Scalar<'c> {
        let indices = loops.iter().map(|dim| body.counter(dim)).collect_vec();
        self.extract(&body.scalars, tensor, ty, &indices, None)
    }

    /// `tensor.extract`. If the indices are those of an access, its failure names that operand.
    pub(super) fn extract(
        &self,
        scalars: &Scalars<'c>,
        tensor: Value<'c>,
        ty: ElementType,
        indices: &[Scalar<'c>],
        access: Option<usize>,
    ) -> Scalar<'c> {
        let op = at_indices(scalars, "tensor.extract", &[tensor], indices, scalars.0.element_type(ty));
        access.into_iter().for_each(|access| self.set_names(op, [self.operand_name(access)]));
        Scalar { value: results(op)[0], ty }
    }
}

/// An op whose last operands are indices.
pub fn at_indices<'c>(
    scalars: &Scalars<'c>,
    name: &str,
    first: &[Value<'c>],
    indices: &[Scalar<'c>],
    result: Type<'c>,
) -> Op<'c> {
    let operands = first.iter().copied().chain(indices.iter().map(|index| index.value)).collect_vec();
    scalars.0.op(name, &operands).build(&[result])
}
