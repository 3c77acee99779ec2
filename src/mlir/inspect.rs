//! Small questions about ops and values that the later stages share.

use super::{
    affine, attributes,
    ir::{self, Op, Value},
};
use melior::ir::{
    Attribute, AttributeLike, BlockLike, Type, ValueLike,
    attribute::{DenseElementsAttribute, DenseI64ArrayAttribute, FloatAttribute, IntegerAttribute},
    operation::{OperationLike, OperationMutLike, OperationRefMut},
    r#type::MemRefType,
};
use std::iter::successors;

/// The attribute that says how many of an op's operands fall into each of its groups.
pub const SEGMENTS: &str = "operandSegmentSizes";

/// What stands for a dynamic entry in MLIR's lists of sizes.
pub const DYNAMIC: i64 = i64::MIN;

/// A key that tells ops apart.
pub fn op_key(op: Op) -> usize {
    op.to_raw().ptr as usize
}

pub fn value_key(value: Value) -> usize {
    value.to_raw().ptr as usize
}

pub fn parent<'c>(op: Op<'c>) -> Option<Op<'c>> {
    BlockLike::parent_operation(&OperationLike::block(&op)?)
}

pub fn next<'c>(op: Op<'c>) -> Option<Op<'c>> {
    OperationLike::next_in_block(&op)
}

/// `op`, and then each op around it.
pub fn ancestors<'c>(op: Op<'c>) -> impl Iterator<Item = Op<'c>> {
    successors(Some(op), |&op| parent(op))
}

/// The op of `block` that is `op` or holds it.
pub fn ancestor_in<'c>(block: ir::Block<'c>, op: Op<'c>) -> Option<Op<'c>> {
    ancestors(op).find(|op| OperationLike::block(op) == Some(block))
}

/// The ops after `op` in its block.
pub fn following<'c>(op: Op<'c>) -> impl Iterator<Item = Op<'c>> {
    successors(next(op), |&op| next(op))
}

pub fn is_terminator(op: Op) -> bool {
    next(op).is_none()
}

pub fn block_of<'c>(op: Op<'c>) -> ir::Block<'c> {
    OperationLike::block(&op).expect("the op is in a block")
}

/// The block that has `argument`.
pub fn owner<'c>(argument: Value<'c>) -> ir::Block<'c> {
    assert!(argument.is_block_argument());
    // SAFETY: the value is a live block's argument.
    unsafe { ir::Block::from_raw(mlir_sys::mlirBlockArgumentGetOwner(argument.to_raw())) }
}

pub fn is_function_argument(value: Value) -> bool {
    let starts_function = |block: ir::Block| {
        BlockLike::parent_operation(&block)
            .is_some_and(|op| ir::name(op) == "func.func" && ir::blocks(op).next() == Some(block))
    };
    value.is_block_argument() && starts_function(owner(value))
}

pub fn move_before<'c>(op: Op<'c>, next: Op<'c>) {
    // SAFETY: the op is live, and handles hold no Rust reference into it.
    unsafe { OperationRefMut::from_raw(op.to_raw()) }.move_before(next);
}

/// The op of this name that gives `value`.
pub fn defined_by<'c>(value: Value<'c>, name: &str) -> Option<Op<'c>> {
    ir::defining_op(value).filter(|&op| ir::name(op) == name)
}

/// The value of a scalar constant, or of each element of a constant that repeats one.
fn constant_attribute<'c>(value: Value<'c>) -> Option<Attribute<'c>> {
    let attribute = ir::attribute(defined_by(value, "arith.constant")?, "value")?;
    match DenseElementsAttribute::try_from(attribute) {
        Ok(elements) => (elements.is_splat() && !elements.is_empty()).then(|| elements.splat_value()),
        Err(_) => Some(attribute),
    }
}

/// The value of a signless integer constant of at most 64 bits, sign-extended.
pub fn integer_constant(value: Value) -> Option<i64> {
    let attribute = constant_attribute(value).filter(|attribute| {
        super::types::scalar_type(attribute.r#type()).is_some_and(|ty| ty.bits() <= 64)
    })?;
    Some(IntegerAttribute::try_from(attribute).ok()?.value())
}

pub fn float_constant(value: Value) -> Option<f64> {
    Some(FloatAttribute::try_from(constant_attribute(value)?).ok()?.value())
}

/// The attribute `name`, if it is an `i32` or an `i64`.
pub fn integer(op: Op, name: &str) -> Option<i64> {
    attributes::integer(ir::attribute(op, name)?)
}

/// The op's [`SEGMENTS`]. There are none if its operands are all of one group.
pub fn segments(op: Op) -> Vec<usize> {
    let sizes = ir::attribute(op, SEGMENTS).and_then(attributes::i32_array).unwrap_or_default();
    sizes.into_iter().map(|size| size as usize).collect()
}

/// The elements of the attribute `name`, an `array<i64: ...>` that may be left out.
pub fn i64_array(op: Op, name: &str) -> Vec<i64> {
    let array = ir::attribute(op, name).and_then(|array| DenseI64ArrayAttribute::try_from(array).ok());
    array.map_or(Vec::new(), |array| (0..array.len()).filter_map(|index| array.element(index).ok()).collect())
}

/// For each dimension on the flatter side of a reshape, those on the other side that it stands for.
pub fn reshape_groups(op: Op) -> Vec<Vec<usize>> {
    let list = |attribute| attributes::array(attribute).unwrap_or_default();
    let axes = |group| list(group).into_iter().filter_map(attributes::integer).map(|axis| axis as usize);
    let groups = ir::attribute(op, "reassociation").map(list).unwrap_or_default();
    groups.into_iter().map(|group| axes(group).collect()).collect()
}

pub fn has_identity_layout(ty: Type) -> bool {
    let is_identity = |memref: MemRefType| affine::map(memref.layout()).is_some_and(|map| map.is_identity());
    MemRefType::try_from(ty).is_ok_and(is_identity)
}
