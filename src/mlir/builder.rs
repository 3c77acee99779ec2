//! Creates ops at an insertion point.

mod arrays;
mod common;
mod control;
mod predicates;

pub use super::ir::{Op, Value};
pub use predicates::{FloatPredicate, Predicate};

use super::{inspect, ir};
use crate::scalar::{ElementType, FloatType};
use melior::{
    Context,
    ir::{
        Attribute, Block, BlockLike, BlockRef, Identifier, Location, Region, RegionLike, Type,
        attribute::{DenseI32ArrayAttribute, FloatAttribute, IntegerAttribute},
        operation::{OperationBuilder, OperationLike},
        r#type::IntegerType,
    },
};

#[derive(Clone, Copy)]
pub struct Builder<'c> {
    pub context: &'c Context,
    pub location: Location<'c>,
    block: BlockRef<'c, 'c>,
    before: Option<Op<'c>>,
}

impl<'c> Builder<'c> {
    pub fn at_end(context: &'c Context, block: BlockRef<'c, '_>, location: Location<'c>) -> Self {
        // SAFETY: the handle comes from a live block, and builders are dropped before their module.
        let block = unsafe { BlockRef::from_raw(block.to_raw()) };
        Self { context, location, block, before: None }
    }

    /// Inserts before `op`, with its location.
    pub fn before(context: &'c Context, op: Op<'c>) -> Self {
        let block = op.block().expect("the op is in a block");
        Self { before: Some(op), ..Self::at_end(context, block, op.location()) }
    }

    /// Inserts before the first op of `block`, with that op's location.
    pub fn at_start(context: &'c Context, block: ir::Block<'c>) -> Self {
        Self::before(context, ir::ops(block).next().expect("a block ends in a terminator"))
    }

    /// Inserts after `op`, which is no terminator, with its location.
    pub fn after(context: &'c Context, op: Op<'c>) -> Self {
        let next = inspect::next(op).expect("a terminator follows");
        Self { location: op.location(), ..Self::before(context, next) }
    }

    /// Starts an op; finish it with [`NewOp::build`] or [`NewOp::value`].
    pub fn op(&self, name: &str, operands: &[Value<'c>]) -> NewOp<'c> {
        // melior borrows the name until the op is built, without saying so. The context's copy lasts.
        let interned = Identifier::new(self.context, name);
        let name = interned.as_string_ref().as_str().expect("it was text");
        NewOp { builder: *self, op: OperationBuilder::new(name, self.location).add_operands(operands) }
    }

    /// A region of one block, a builder at that block's end, and the block's arguments.
    pub fn region(&self, arguments: &[Type<'c>]) -> (Region<'c>, Self, Vec<Value<'c>>) {
        let arguments: Vec<_> = arguments.iter().map(|&ty| (ty, self.location)).collect();
        let region = Region::new();
        let inside = Self::at_end(self.context, region.append_block(Block::new(&arguments)), self.location);
        let values = (0..arguments.len())
            .map(|i| BlockLike::argument(&inside.block, i).expect("the block has this argument").into())
            .collect();
        (region, inside, values)
    }

    pub fn element_type(&self, ty: ElementType) -> Type<'c> {
        let context = self.context;
        match ty {
            ElementType::Int(bits) => IntegerType::new(context, bits).into(),
            ElementType::Index => Type::index(context),
            ElementType::Float(FloatType::F16) => Type::float16(context),
            ElementType::Float(FloatType::BF16) => Type::bfloat16(context),
            ElementType::Float(FloatType::F32) => Type::float32(context),
            ElementType::Float(FloatType::F64) => Type::float64(context),
            ElementType::Complex(_) => Type::parse(context, &ty.to_string()).expect("a builtin type"),
        }
    }

    pub fn int(&self, value: i64, ty: Type<'c>) -> Value<'c> {
        self.op("arith.constant", &[]).attribute("value", IntegerAttribute::new(ty, value)).value(ty)
    }

    pub fn float(&self, value: f64, ty: Type<'c>) -> Value<'c> {
        self.op("arith.constant", &[])
            .attribute("value", FloatAttribute::new(self.context, ty, value))
            .value(ty)
    }
}

#[must_use]
pub struct NewOp<'c> {
    builder: Builder<'c>,
    op: OperationBuilder<'c>,
}

impl<'c> NewOp<'c> {
    pub fn attribute(self, name: &str, value: impl Into<Attribute<'c>>) -> Self {
        let name = Identifier::new(self.builder.context, name);
        Self { op: self.op.add_attributes(&[(name, value.into())]), ..self }
    }

    /// For an op whose operands fall into groups: how many there are in each.
    pub fn segments(self, sizes: &[usize]) -> Self {
        let sizes: Vec<_> = sizes.iter().map(|&size| size as i32).collect();
        let sizes = DenseI32ArrayAttribute::new(self.builder.context, &sizes);
        self.attribute(inspect::SEGMENTS, sizes)
    }

    pub fn successor(self, block: BlockRef<'c, '_>) -> Self {
        Self { op: self.op.add_successors(&[&block]), ..self }
    }

    pub fn region(self, region: Region<'c>) -> Self {
        Self { op: self.op.add_regions([region]), ..self }
    }

    pub fn build(self, results: &[Type<'c>]) -> Op<'c> {
        let op = self.op.add_results(results).build().expect("only type inference can fail");
        let Builder { block, before, .. } = self.builder;
        match before {
            Some(next) => BlockLike::insert_operation_before(&block, next, op),
            None => BlockLike::append_operation(&block, op),
        }
    }

    /// Builds an op that has one result.
    pub fn value(self, ty: Type<'c>) -> Value<'c> {
        results(self.build(&[ty]))[0]
    }
}

pub fn results<'c>(op: Op<'c>) -> Vec<Value<'c>> {
    OperationLike::results(&op).map(Into::into).collect()
}
