//! Memrefs as MLIR lowers them: a struct of two pointers, an offset, the sizes and the strides.

use super::{
    int::Int,
    slice::{self, Groups, Slice},
    span::Span,
};
use crate::mlir::{
    builder::{Builder, Op, Value, results},
    inspect, ir, types,
};
use melior::{
    dialect::llvm::r#type as llvm,
    ir::{Type, TypeLike, ValueLike, attribute::DenseI64ArrayAttribute, r#type::MemRefType},
};

/// The struct for a memref of this rank.
pub fn struct_type<'c>(b: &Builder<'c>, rank: usize) -> Type<'c> {
    let list = llvm::array(b.word_type(), rank as u32);
    let fields = [b.pointer_type(), b.pointer_type(), b.word_type(), list, list];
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
    if bytes == 0 { base } else { b.advance(base, b.int(bytes, b.word_type())) }
}

pub fn row_major_strides<'c>(b: &Builder<'c>, sizes: &[Value<'c>]) -> Vec<Value<'c>> {
    let mut strides = vec![b.int(1, b.word_type()); sizes.len()];
    for axis in (1..sizes.len()).rev() {
        strides[axis - 1] = b.op("arith.muli", &[strides[axis], sizes[axis]]).value(b.word_type());
    }
    strides
}

/// The struct, from the allocated and the aligned pointer and from `i64` values.
pub fn build<'c>(
    b: &Builder<'c>,
    [allocated, aligned]: [Value<'c>; 2],
    offset: Value<'c>,
    sizes: &[Value<'c>],
    strides: &[Value<'c>],
) -> Value<'c> {
    let ty = struct_type(b, sizes.len());
    let mut fields = vec![(vec![0], allocated), (vec![1], aligned), (vec![2], offset)];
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
    let (ty, sizes) = (results(op)[0].r#type(), slice::expanded_sizes(op));
    let (Some(_), Some(span)) = (types::layout(ty), Span::of(b, ir::operand(op, 0))) else { return };
    let strides = Groups::of(op).split_strides(b, &span.strides, &sizes);
    ir::replace(op, &[view(b, span.base, ty, span.offset, &sizes, &strides)]);
}

/// The memory of `base` as the strided memref `ty`.
pub fn view<'c>(
    b: &Builder<'c>,
    base: Value<'c>,
    ty: Type<'c>,
    offset: Int<'c>,
    sizes: &[Int<'c>],
    strides: &[Int<'c>],
) -> Value<'c> {
    let layout = types::layout(ty).expect("the type is strided");
    // An entry must be static just where the type's is.
    let list = |known: &[Option<i64>], values: &[Int<'c>]| {
        let entry = |(known, value): (&Option<i64>, &Int<'c>)| {
            known.map_or_else(|| Int::Dynamic(value.index(b)), Int::from)
        };
        known.iter().zip(values).map(entry).collect()
    };
    let whole = Slice {
        offsets: list(&[layout.offset], &[offset]),
        sizes: list(&types::shape(ty).unwrap_or_default(), sizes),
        steps: list(&layout.strides, strides),
    };
    whole.op(b, "memref.reinterpret_cast", &[base]).value(ty)
}

/// One dense row, of any length and at any offset, with the elements of the ranked memref `like`.
pub fn flat_type<'c>(b: &Builder<'c>, like: Type<'c>) -> Type<'c> {
    let (layout, space) = (b.parse_attribute("strided<[1], offset: ?>"), ranked(like).memory_space());
    MemRefType::new(types::element(like), &[inspect::DYNAMIC], Some(layout), space).into()
}

/// A ranked memref, with its elements read as others of the same size.
pub fn with_elements<'c>(b: &Builder<'c>, memref: Value<'c>, element: Type<'c>) -> Value<'c> {
    let ty = ranked(memref.r#type());
    let shape = types::with_dynamic_marks(&types::shape(ty.into()).unwrap_or_default());
    reinterpret(b, memref, MemRefType::new(element, &shape, Some(ty.layout()), ty.memory_space()).into())
}

fn ranked(ty: Type) -> MemRefType {
    ty.try_into().expect("it is a ranked memref")
}

/// The address that the allocator gave for a memref's memory, which may lie before the aligned one.
pub fn allocated_address<'c>(b: &Builder<'c>, mut memref: Value<'c>) -> Value<'c> {
    let ty = memref.r#type();
    if ty.is_unranked_mem_ref() {
        // All ranks start with the same fields.
        let scalar = MemRefType::new(types::element(ty), &[], None, None);
        memref = b.op("memref.cast", &[memref]).value(scalar.into());
    }
    let rank = types::rank(memref.r#type());
    let field = b.op("llvm.extractvalue", &[reinterpret(b, memref, struct_type(b, rank))]);
    field.attribute("position", DenseI64ArrayAttribute::new(b.context, &[0])).value(b.pointer_type())
}
