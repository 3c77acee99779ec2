//! Walking and editing the ops of a module.
//!
//! Handles are plain pointers into the module. Each function here needs them live: the module is not
//! dropped and the op not erased. That is the reason for every `unsafe` block in this file.

use melior::ir::{
    Attribute, BlockLike, BlockRef, Identifier, Location, Module, Region, RegionLike, RegionRef, ValueLike,
    operation::OperationLike,
};
use mlir_sys as sys;
use std::{borrow::Cow, ffi::c_void, iter::successors};

/// A value that lives in a module. The module owns it, so it is valid until its op is erased.
pub type Value<'c> = melior::ir::Value<'c, 'c>;
/// An op that lives in a module.
pub type Op<'c> = melior::ir::OperationRef<'c, 'c>;
/// A block that lives in a module.
pub type Block<'c> = BlockRef<'c, 'c>;

/// The `builtin.module` op.
pub fn root<'c>(module: &Module<'c>) -> Op<'c> {
    unsafe { Op::from_raw(sys::mlirModuleGetOperation(module.to_raw())) }
}

/// An op's full name, such as `arith.addf`.
pub fn name<'c>(op: Op<'c>) -> &'c str {
    str::from_utf8(bytes(OperationLike::name(&op))).unwrap_or("\u{fffd}")
}

/// The text of an identifier. melior's own accessor panics on an empty one.
pub fn text<'c>(identifier: Identifier<'c>) -> Cow<'c, str> {
    String::from_utf8_lossy(bytes(identifier))
}

fn bytes<'c>(identifier: Identifier<'c>) -> &'c [u8] {
    unsafe { slice(sys::mlirIdentifierStr(identifier.to_raw())) }
}

/// # Safety
/// The string lives for `'a`.
pub(super) unsafe fn slice<'a>(string: sys::MlirStringRef) -> &'a [u8] {
    if string.length == 0 {
        &[]
    } else {
        unsafe { std::slice::from_raw_parts(string.data.cast(), string.length) }
    }
}

/// Collects what one of MLIR's printing functions writes.
pub(super) fn printed(print: impl FnOnce(sys::MlirStringCallback, *mut c_void)) -> String {
    unsafe extern "C" fn append(piece: sys::MlirStringRef, text: *mut c_void) {
        unsafe { (*text.cast::<Vec<u8>>()).extend_from_slice(slice(piece)) }
    }
    let mut text = Vec::<u8>::new();
    print(Some(append), (&raw mut text).cast());
    String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

pub fn operands<'c>(op: Op<'c>) -> Vec<Value<'c>> {
    OperationLike::operands(&op).collect()
}

pub fn operand<'c>(op: Op<'c>, index: usize) -> Value<'c> {
    OperationLike::operand(&op, index).expect("the op has this operand")
}

pub fn location<'c>(op: Op<'c>) -> Location<'c> {
    OperationLike::location(&op)
}

pub fn arguments<'c>(block: Block<'c>) -> Vec<Value<'c>> {
    (0..block.argument_count()).filter_map(|i| Some(BlockLike::argument(&block, i).ok()?.into())).collect()
}

/// An inherent or a discardable attribute.
pub fn attribute<'c>(op: Op<'c>, name: &str) -> Option<Attribute<'c>> {
    let name = melior::StringRef::new(name).to_raw();
    unsafe { Attribute::from_option_raw(sys::mlirOperationGetAttributeByName(op.to_raw(), name)) }
}

/// The attributes that are no part of the op's definition.
pub fn discardable_attributes<'c>(op: Op<'c>) -> impl Iterator<Item = (Identifier<'c>, Attribute<'c>)> {
    (0..op.discardable_attribute_count()).filter_map(move |i| op.discardable_attribute_at(i).ok())
}

pub fn set_attribute<'c>(op: Op<'c>, name: &str, value: impl Into<Attribute<'c>>) {
    let (name, value) = (melior::StringRef::new(name).to_raw(), value.into());
    unsafe {
        sys::mlirOperationSetAttributeByName(op.to_raw(), name, melior::ir::AttributeLike::to_raw(&value))
    }
}

pub fn remove_attribute(op: Op, name: &str) {
    unsafe { sys::mlirOperationRemoveAttributeByName(op.to_raw(), melior::StringRef::new(name).to_raw()) };
}

pub fn set_operand<'c>(op: Op<'c>, index: usize, value: Value<'c>) {
    assert!(index < op.operand_count());
    unsafe { sys::mlirOperationSetOperand(op.to_raw(), index as isize, value.to_raw()) }
}

pub fn set_location<'c>(op: Op<'c>, location: Location<'c>) {
    unsafe { sys::mlirOperationSetLocation(op.to_raw(), location.to_raw()) }
}

pub fn set_argument_location<'c>(argument: Value<'c>, location: Location<'c>) {
    assert!(argument.is_block_argument());
    unsafe { sys::mlirBlockArgumentSetLocation(argument.to_raw(), location.to_raw()) }
}

/// Moves the blocks of the op's first region to a new region.
pub fn take_region<'c>(op: Op<'c>) -> Region<'c> {
    let (old, new) = (OperationLike::region(&op, 0).expect("the op has a region"), Region::new());
    unsafe { sys::mlirRegionTakeBody(RegionLike::to_raw(&new), RegionLike::to_raw(&old)) };
    new
}

/// The blocks of all the op's regions.
pub fn blocks<'c>(op: Op<'c>) -> impl Iterator<Item = Block<'c>> {
    let regions = (0..op.region_count()).filter_map(move |i| OperationLike::region(&op, i).ok());
    regions.flat_map(|region: RegionRef<'c, 'c>| {
        successors(RegionLike::first_block(&region), BlockLike::next_in_region)
    })
}

pub fn has_body(op: Op) -> bool {
    blocks(op).next().is_some()
}

/// The first block of an op that has one.
pub fn body<'c>(op: Op<'c>) -> Block<'c> {
    blocks(op).next().expect("the op has a body")
}

/// The functions, the globals and whatever else stands directly in a module.
pub fn top_level<'c>(module: &Module<'c>) -> impl Iterator<Item = Op<'c>> + use<'c> {
    ops(body(root(module)))
}

/// The ops directly in `block`. An op may be erased once it has been yielded.
pub fn ops<'c>(block: Block<'c>) -> impl Iterator<Item = Op<'c>> {
    successors(BlockLike::first_operation(&block), OperationLike::next_in_block)
}

/// `root` and all the ops in it, in the order of the text.
pub fn walk<'c>(root: Op<'c>) -> Vec<Op<'c>> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(op) = pending.pop() {
        found.push(op);
        let first = pending.len();
        pending.extend(blocks(op).flat_map(ops));
        pending[first..].reverse();
    }
    found
}

/// The op that gives `value`, unless it is a block argument.
pub fn defining_op<'c>(value: Value<'c>) -> Option<Op<'c>> {
    value.is_operation_result().then(|| unsafe { Op::from_raw(sys::mlirOpResultGetOwner(value.to_raw())) })
}

/// Each op that uses `value`, with the operand's index.
pub fn uses<'c>(value: Value<'c>) -> Vec<(Op<'c>, usize)> {
    let live = |operand| unsafe { (!sys::mlirOpOperandIsNull(operand)).then_some(operand) };
    let first = live(unsafe { sys::mlirValueGetFirstUse(value.to_raw()) });
    successors(first, |&operand| live(unsafe { sys::mlirOpOperandGetNextUse(operand) }))
        .map(|operand| unsafe {
            let index = sys::mlirOpOperandGetOperandNumber(operand) as usize;
            (Op::from_raw(sys::mlirOpOperandGetOwner(operand)), index)
        })
        .collect()
}

pub fn is_unused(value: Value) -> bool {
    unsafe { sys::mlirOpOperandIsNull(sys::mlirValueGetFirstUse(value.to_raw())) }
}

pub fn replace_all_uses<'c>(old: Value<'c>, new: Value<'c>) {
    unsafe { sys::mlirValueReplaceAllUsesOfWith(old.to_raw(), new.to_raw()) }
}

/// Removes and frees an op whose results are unused. Handles to it and into it are dead afterwards.
pub fn erase(op: Op) {
    assert!(OperationLike::results(&op).all(|result| is_unused(result.into())), "the op is still used");
    unsafe { sys::mlirOperationDestroy(op.to_raw()) }
}

/// Gives the uses of `op`'s results to `values`, and erases it.
pub fn replace<'c>(op: Op<'c>, values: &[Value<'c>]) {
    for (old, &new) in OperationLike::results(&op).zip(values) {
        replace_all_uses(old.into(), new);
    }
    erase(op);
}
