//! Edits to the structure of ops: their operand lists, their blocks and the branches between those.
//!
//! As in [`super::ir`], the `unsafe` blocks need only that the handles are live.

use super::{
    builder::{Builder, NewOp, Op, Value},
    inspect,
    ir::{self, Block},
};
use melior::ir::{
    BlockLike, RegionLike, Type, TypeLike, ValueLike,
    attribute::DenseI32ArrayAttribute,
    operation::{OperationLike, OperationMutLike, OperationRefMut},
};
use mlir_sys as sys;

pub fn set_operands<'c>(op: Op<'c>, operands: &[Value<'c>]) {
    unsafe { OperationRefMut::from_raw(op.to_raw()) }.set_operands(operands);
}

/// Sets an attribute that says how many operands fall into each of the op's groups.
pub fn set_groups<'c>(b: &Builder<'c>, op: Op<'c>, name: &str, sizes: &[usize]) {
    let sizes: Vec<_> = sizes.iter().map(|&size| size as i32).collect();
    ir::set_attribute(op, name, DenseI32ArrayAttribute::new(b.context, &sizes));
}

pub fn with_attributes_of<'c>(new: NewOp<'c>, op: Op<'c>) -> NewOp<'c> {
    OperationLike::attributes(&op).fold(new, |new, (name, value)| new.attribute(&ir::text(name), value))
}

/// Starts an op that has the name and the attributes of `op`, and takes its region if it has one.
pub fn like<'c>(b: &Builder<'c>, op: Op<'c>, operands: &[Value<'c>]) -> NewOp<'c> {
    let new = with_attributes_of(b.op(ir::name(op), operands), op);
    if op.region_count() > 0 { new.region(ir::take_region(op)) } else { new }
}

pub fn terminator<'c>(block: Block<'c>) -> Op<'c> {
    BlockLike::terminator(&block).expect("a block ends in a terminator")
}

/// Moves all ops of `block` but its terminator to the builder, and gives that terminator.
pub fn splice<'c>(b: &Builder<'c>, block: Block<'c>, arguments: &[Value<'c>]) -> Op<'c> {
    ir::arguments(block).into_iter().zip(arguments).for_each(|(old, &new)| ir::replace_all_uses(old, new));
    let (last, anchor) = (terminator(block), b.op("scf.yield", &[]).build(&[]));
    ir::ops(block).filter(|&op| op != last).for_each(|op| inspect::move_before(op, anchor));
    ir::erase(anchor);
    last
}

/// As [`splice`], and gives what the block yields.
pub fn inline<'c>(b: &Builder<'c>, block: Block<'c>, arguments: &[Value<'c>]) -> Vec<Value<'c>> {
    ir::operands(splice(b, block, arguments))
}

/// The blocks of each of the op's regions.
pub fn regions<'c>(op: Op<'c>) -> impl Iterator<Item = Vec<Block<'c>>> {
    (0..op.region_count()).filter_map(move |index| OperationLike::region(&op, index).ok()).map(|region| {
        std::iter::successors(RegionLike::first_block(&region), BlockLike::next_in_region).collect()
    })
}

/// A key that tells blocks apart.
pub fn block_key(block: Block) -> usize {
    BlockLike::to_raw(&block).ptr as usize
}

pub fn add_argument<'c>(block: Block<'c>, like: Value<'c>) -> Value<'c> {
    BlockLike::add_argument(&block, like.r#type(), like.location())
}

/// Removes an argument of the block, and gives its users `value` in its place.
pub fn replace_argument<'c>(block: Block<'c>, index: usize, value: Value<'c>) {
    ir::replace_all_uses(BlockLike::argument(&block, index).expect("the block has it").into(), value);
    unsafe { sys::mlirBlockEraseArgument(BlockLike::to_raw(&block), index as u32) }
}

/// The blocks that a terminator may branch to.
pub fn successors<'c>(op: Op<'c>) -> Vec<Block<'c>> {
    OperationLike::successors(&op).collect()
}

/// Sends the branch to its `index`th successor through a new block, which passes `arguments` on.
pub fn split_edge<'c>(b: &Builder<'c>, branch: Op<'c>, index: usize, arguments: &[Value<'c>]) -> Block<'c> {
    let (from, to) = (OperationLike::block(&branch).expect("it is in a block"), successors(branch)[index]);
    let region = BlockLike::parent_region(&from).expect("the block is in a region");
    let between = RegionLike::insert_block_after(&region, from, melior::ir::Block::new(&[]));
    let jump = melior::dialect::cf::br(&to, arguments, b.location);
    BlockLike::append_operation(&between, jump);
    unsafe { OperationRefMut::from_raw(branch.to_raw()) }.set_successor(index, &between);
    between
}

/// The same tensor or memref under a type that states more or fewer of its sizes.
pub fn cast<'c>(b: &Builder<'c>, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
    let name = if ty.is_tensor() { "tensor.cast" } else { "memref.cast" };
    if value.r#type() == ty { value } else { b.op(name, &[value]).value(ty) }
}
