//! Reshapes and copies of memrefs of any layout and any rank.

use crate::{
    codegen,
    lower::{
        arrays,
        int::Int,
        shapes,
        slice::{Groups, Slice},
        span::Span,
    },
    mlir::{
        builder::{Builder, Op, Value},
        inspect, ir,
        types::{self, Layout},
    },
};
use melior::ir::{Attribute, Type, TypeLike, ValueLike};

/// Unless the memref is row-major, each group has at most one dimension whose size is not 1.
pub fn collapse<'c>(b: &Builder<'c>, memref: Value<'c>, groups: &Groups) -> Value<'c> {
    if inspect::has_identity_layout(memref.r#type()) {
        return groups.collapse(b, memref);
    }
    let span = Span::of(b, memref).expect("a tensor's memory is strided");
    let kept = |group: &Vec<usize>| {
        *group.iter().find(|&&axis| span.sizes[axis] != Int::Const(1)).unwrap_or(&group[0])
    };
    let (sizes, strides) =
        groups.0.iter().map(kept).map(|axis| (span.sizes[axis], span.strides[axis])).unzip();
    restride(b, memref, Slice { offsets: vec![span.offset], sizes, steps: strides })
}

pub fn expand<'c>(b: &Builder<'c>, memref: Value<'c>, groups: &Groups, sizes: Vec<Int<'c>>) -> Value<'c> {
    if inspect::has_identity_layout(memref.r#type()) {
        return groups.expand(b, memref, &sizes);
    }
    let span = Span::of(b, memref).expect("a tensor's memory is strided");
    let strides = groups.split_strides(b, &span.strides, &sizes);
    restride(b, memref, Slice { offsets: vec![span.offset], sizes, steps: strides })
}

/// The memory of `memref`, seen with one offset and these sizes and strides.
fn restride<'c>(b: &Builder<'c>, memref: Value<'c>, view: Slice<'c>) -> Value<'c> {
    let layout =
        Layout { offset: view.offsets[0].known(), strides: view.steps.iter().map(|it| it.known()).collect() };
    let ty = types::strided(memref.r#type(), &arrays::shape(&view.sizes), layout);
    view.op(b, "memref.reinterpret_cast", &[memref]).value(ty)
}

/// A new row-major memref with the same elements.
pub fn duplicate<'c>(b: &Builder<'c>, memref: Value<'c>) -> Value<'c> {
    let new = match memref.r#type().is_mem_ref() {
        true => arrays::create_like(b, memref, &shapes::measure(b, memref)),
        false => create_like_unranked(b, memref),
    };
    copy_apart(b, memref, new);
    new
}

fn create_like_unranked<'c>(b: &Builder<'c>, memref: Value<'c>) -> Value<'c> {
    let index = Type::index(b.context);
    let rank = b.op("memref.rank", &[memref]).value(index);
    let shape = arrays::create(b, types::memref(index, &[None]), &[rank]);
    let count =
        arrays::for_each(b, &arrays::ranges(&[Int::of(rank)]), &[b.int(1, index)], |b, axis, count| {
            let size = b.op("memref.dim", &[memref, axis[0]]).value(index);
            b.op("memref.store", &[size, shape, axis[0]]).build(&[]);
            vec![b.op("arith.muli", &[count[0], size]).value(index)]
        });
    let flat = arrays::create(b, types::memref(types::element(memref.r#type()), &[None]), &count);
    let new = b.op("memref.reshape", &[flat, shape]).value(memref.r#type());
    b.op("memref.dealloc", &[shape]).build(&[]);
    new
}

/// MLIR copies a memref that has gaps through a library call, an element at a time. This gives a generic
/// instead, which becomes a kernel.
pub fn copy<'c>(b: &Builder<'c>, from: Value<'c>, to: Value<'c>) -> Option<Op<'c>> {
    let shapes = [from, to].map(|side| types::shape(side.r#type()));
    let is_dense = [from, to].iter().all(|side| inspect::has_identity_layout(side.r#type()));
    match &shapes {
        _ if shapes.iter().flatten().any(|shape| shape.contains(&Some(0))) => None,
        [Some(shape), Some(_)] if !is_dense => {
            let all = arrays::identity(shape.len());
            Some(arrays::structured_op(b, all.len(), &[(from, &all)], (to, &all), |_, x| x[0]))
        }
        _ => {
            b.op("memref.copy", &[from, to]).build(&[]);
            None
        }
    }
}

/// As [`copy`], between memrefs that share no memory.
pub fn copy_apart<'c>(b: &Builder<'c>, from: Value<'c>, to: Value<'c>) {
    copy(b, from, to).into_iter().for_each(|generic| mark_apart(b, generic));
}

pub fn mark_apart<'c>(b: &Builder<'c>, op: Op<'c>) {
    ir::set_attribute(op, codegen::APART, Attribute::unit(b.context));
}
