//! Memrefs as MLIR lowers them: a struct of two pointers, an offset, the sizes and the strides.

use crate::{
    mlir::{
        builder::{Builder, Value, results},
        types,
    },
    scalar::ElementType,
};
use melior::{
    dialect::llvm::r#type as llvm,
    ir::{
        Type, TypeLike, ValueLike,
        attribute::{DenseI32ArrayAttribute, DenseI64ArrayAttribute, TypeAttribute},
        r#type::MemRefType,
    },
};

pub fn has_identity_layout(ty: Type) -> bool {
    let is_identity =
        |memref: MemRefType| crate::mlir::affine::map(memref.layout()).is_some_and(|map| map.is_identity());
    MemRefType::try_from(ty).is_ok_and(is_identity)
}

pub fn pointer<'c>(b: &Builder<'c>) -> Type<'c> {
    llvm::pointer(b.context, 0)
}

pub fn word<'c>(b: &Builder<'c>) -> Type<'c> {
    b.element_type(ElementType::I64)
}

/// The struct for a memref of this rank.
pub fn struct_type<'c>(b: &Builder<'c>, rank: usize) -> Type<'c> {
    let list = llvm::array(word(b), rank as u32);
    let fields = [pointer(b), pointer(b), word(b), list, list];
    llvm::r#struct(b.context, &fields[..if rank == 0 { 3 } else { 5 }], false)
}

/// Names a value by the type that it has before or after the conversion to the LLVM dialect.
pub fn reinterpret<'c>(b: &Builder<'c>, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
    if value.r#type() == ty {
        return value;
    }
    results(b.op("builtin.unrealized_conversion_cast", &[value]).build(&[ty]))[0]
}

/// `base` moved by a number of bytes.
pub fn advance<'c>(b: &Builder<'c>, base: Value<'c>, bytes: i64) -> Value<'c> {
    const FROM_OPERAND: i32 = i32::MIN;
    if bytes == 0 {
        return base;
    }
    (b.op("llvm.getelementptr", &[base, b.int(bytes, word(b))]))
        .attribute("elem_type", TypeAttribute::new(b.element_type(ElementType::I8)))
        .attribute("rawConstantIndices", DenseI32ArrayAttribute::new(b.context, &[FROM_OPERAND]))
        .value(pointer(b))
}

pub fn row_major_strides<'c>(b: &Builder<'c>, sizes: &[Value<'c>]) -> Vec<Value<'c>> {
    let mut strides = vec![b.int(1, word(b)); sizes.len()];
    for axis in (1..sizes.len()).rev() {
        strides[axis - 1] = b.op("arith.muli", &[strides[axis], sizes[axis]]).value(word(b));
    }
    strides
}

/// The struct, from `i64` values.
pub fn build<'c>(
    b: &Builder<'c>,
    base: Value<'c>,
    offset: i64,
    sizes: &[Value<'c>],
    strides: &[Value<'c>],
) -> Value<'c> {
    let ty = struct_type(b, sizes.len());
    let mut fields = vec![(vec![0], base), (vec![1], base), (vec![2], b.int(offset, word(b)))];
    for (field, values) in [(3, sizes), (4, strides)] {
        fields.extend((0..).zip(values).map(|(axis, &value)| (vec![field, axis], value)));
    }
    fields.into_iter().fold(b.op("llvm.mlir.poison", &[]).value(ty), |whole, (position, value)| {
        let position = DenseI64ArrayAttribute::new(b.context, &position);
        b.op("llvm.insertvalue", &[whole, value]).attribute("position", position).value(ty)
    })
}

/// At least the distance between two elements of this type.
pub fn element_bytes(ty: Type) -> u64 {
    let shape: Vec<_> = types::shape(ty).into_iter().flatten().map(|size| size.unwrap_or(1) as u64).collect();
    match (types::scalar_type(ty), shape.split_last()) {
        (Some(scalar), _) => scalar.bytes() as u64,
        // LLVM pads the last dimension of a vector to a power of two.
        (None, Some((last, outer))) if ty.is_vector() => {
            let row = last.saturating_mul(element_bytes(super::module::vector_element(ty)));
            outer
                .iter()
                .fold(row.checked_next_power_of_two().unwrap_or(u64::MAX), |n, &size| n.saturating_mul(size))
        }
        _ => 24 + 16 * shape.len() as u64,
    }
}
