//! Memrefs as MLIR lowers them: a struct of two pointers, an offset, the sizes and the strides.

use super::{
    int::{self, Int},
    module,
    span::Span,
};
use crate::mlir::{
    attributes,
    builder::{Builder, Op, Value, results},
    ir, types,
};
use melior::{
    dialect::llvm::r#type as llvm,
    ir::{Type, TypeLike, ValueLike, attribute::DenseI64ArrayAttribute},
};

/// The struct for a memref of this rank.
pub fn struct_type<'c>(b: &Builder<'c>, rank: usize) -> Type<'c> {
    let list = llvm::array(b.word_type(), rank as u32);
    let fields = [b.pointer_type(), b.pointer_type(), b.word_type(), list, list];
    llvm::r#struct(b.context, &fields[..if rank == 0 { 3 } else { 5 }], false)
}

/// The size of that struct.
pub fn bytes(rank: usize) -> usize {
    (3 + 2 * rank) * size_of::<i64>()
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
    if bytes == 0 { base } else { b.advance(base, b.int(bytes, b.word_type())) }
}

pub fn row_major_strides<'c>(b: &Builder<'c>, sizes: &[Value<'c>]) -> Vec<Value<'c>> {
    let mut strides = vec![b.int(1, b.word_type()); sizes.len()];
    for axis in (1..sizes.len()).rev() {
        strides[axis - 1] = b.op("arith.muli", &[strides[axis], sizes[axis]]).value(b.word_type());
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
    let mut fields = vec![(vec![0], base), (vec![1], base), (vec![2], b.int(offset, b.word_type()))];
    for (field, values) in [(3, sizes), (4, strides)] {
        fields.extend((0..).zip(values).map(|(axis, &value)| (vec![field, axis], value)));
    }
    fields.into_iter().fold(b.op("llvm.mlir.poison", &[]).value(ty), |whole, (position, value)| {
        let position = DenseI64ArrayAttribute::new(b.context, &position);
        b.op("llvm.insertvalue", &[whole, value]).attribute("position", position).value(ty)
    })
}

/// Replaces a `memref.expand_shape` by its sizes and strides. MLIR's own lowering crashes if a dimension
/// splits into several dynamic ones.
pub fn expand_shape<'c>(b: &Builder<'c>, op: Op<'c>) {
    let (mut operands, ty) = (ir::operands(op).into_iter(), results(op)[0].r#type());
    let source = operands.next().expect("it has a source");
    let sizes = int::read_list(op, "static_output_shape", &mut operands);
    let groups = ir::attribute(op, "reassociation").and_then(attributes::array).unwrap_or_default();
    let (Some(layout), Some(span)) = (types::layout(ty), Span::of(b, source)) else { return };
    let (mut strides, mut axes) = (vec![Int::Const(1); sizes.len()], (0..sizes.len()).rev());
    for (group, mut stride) in groups.iter().zip(span.strides).rev() {
        for axis in axes.by_ref().take(attributes::array(*group).map_or(0, |members| members.len())) {
            strides[axis] = stride;
            stride = stride.times(b, sizes[axis]);
        }
    }
    // An entry must be static just where the type's is.
    let list = |known: &[Option<i64>], values: &[Int<'c>]| {
        let entry = |(known, value): (&Option<i64>, &Int<'c>)| {
            known.map_or_else(|| Int::Dynamic(value.index(b)), Int::from)
        };
        int::split_list(b, &known.iter().zip(values).map(entry).collect::<Vec<_>>())
    };
    let offsets = list(&[layout.offset], &[span.offset]);
    let (sizes, strides) =
        (list(&types::shape(ty).unwrap_or_default(), &sizes), list(&layout.strides, &strides));
    let view = (b
        .op("memref.reinterpret_cast", &[&[span.base][..], &offsets.1, &sizes.1, &strides.1].concat()))
    .attribute("static_offsets", offsets.0)
    .attribute("static_sizes", sizes.0)
    .attribute("static_strides", strides.0)
    .segments(&[1, offsets.1.len(), sizes.1.len(), strides.1.len()]);
    ir::replace(op, &[view.value(ty)]);
}

/// At least the distance between two elements of this type.
pub fn element_bytes(ty: Type) -> u64 {
    let shape: Vec<_> = types::shape(ty).into_iter().flatten().map(|size| size.unwrap_or(1) as u64).collect();
    match (types::scalar_type(ty), shape.split_last()) {
        (Some(scalar), _) => scalar.bytes() as u64,
        // LLVM pads the last dimension of a vector to a power of two.
        (None, Some((last, outer))) if ty.is_vector() => {
            let row = last.saturating_mul(element_bytes(module::vector_element(ty)));
            outer
                .iter()
                .fold(row.checked_next_power_of_two().unwrap_or(u64::MAX), |n, &size| n.saturating_mul(size))
        }
        _ => bytes(shape.len()) as u64,
    }
}
