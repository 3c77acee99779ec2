//! Builds new arrays, and the generics and loops that fill them.

pub use crate::mlir::edit::cast;

use super::int::Int;
use crate::{
    affine::Expr,
    mlir::{
        builder::{Builder, Op, Value, results},
        generic::{self, Loops},
        types,
    },
};
use melior::ir::{Type, TypeLike, ValueLike};

/// A new tensor or memref, whose elements are not yet set.
pub fn create<'c>(b: &Builder<'c>, ty: Type<'c>, dynamic_sizes: &[Value<'c>]) -> Value<'c> {
    if ty.is_tensor() {
        return b.op("tensor.empty", dynamic_sizes).value(ty);
    }
    b.op("memref.alloc", dynamic_sizes).segments(&[dynamic_sizes.len(), 0]).value(ty)
}

/// As [`create`], from all the sizes.
pub fn create_sized<'c>(b: &Builder<'c>, ty: Type<'c>, sizes: &[Int<'c>]) -> Value<'c> {
    create(b, ty, &left_open(b, ty, sizes))
}

pub fn create_like<'c>(b: &Builder<'c>, like: Value<'c>, sizes: &[Int<'c>]) -> Value<'c> {
    create_of(b, like, sizes, types::element(like.r#type()))
}

/// As [`create_like`], with other elements.
pub fn create_of<'c>(b: &Builder<'c>, like: Value<'c>, sizes: &[Int<'c>], element: Type<'c>) -> Value<'c> {
    create_sized(b, array_type(like, element, &shape(sizes)), sizes)
}

/// Those of `sizes` that `ty` does not state.
pub fn left_open<'c>(b: &Builder<'c>, ty: Type<'c>, sizes: &[Int<'c>]) -> Vec<Value<'c>> {
    let stated = types::shape(ty).unwrap_or_default();
    stated.into_iter().zip(sizes).filter(|pair| pair.0.is_none()).map(|pair| pair.1.index(b)).collect()
}

/// The sizes as a type states them. A negative one fails a check before it is used.
pub fn shape(sizes: &[Int]) -> Vec<Option<i64>> {
    sizes.iter().map(|size| size.known().filter(|&size| size >= 0)).collect()
}

/// A tensor type if `like` is a tensor, and otherwise that of a row-major memref.
pub fn array_type<'c>(like: Value<'c>, element: Type<'c>, shape: &[Option<i64>]) -> Type<'c> {
    if like.r#type().is_tensor() { types::tensor(element, shape) } else { types::memref(element, shape) }
}

/// The type of a new array that is like `like`, with other sizes.
pub fn resized<'c>(like: Value<'c>, sizes: &[Int<'c>]) -> Type<'c> {
    array_type(like, types::element(like.r#type()), &shape(sizes))
}

pub fn identity(rank: usize) -> Vec<Expr> {
    (0..rank).map(Expr::Dim).collect()
}

/// Builds a generic with one output, and gives that output. Loops that it does not index are reductions.
pub fn compute<'c>(
    b: &Builder<'c>,
    loops: usize,
    inputs: &[(Value<'c>, &[Expr])],
    output: (Value<'c>, &[Expr]),
    body: impl FnOnce(&Builder<'c>, &[Value<'c>]) -> Value<'c>,
) -> Value<'c> {
    results(structured_op(b, loops, inputs, output, body)).pop().unwrap_or(output.0)
}

/// As [`compute`], but gives the generic.
pub fn structured_op<'c>(
    b: &Builder<'c>,
    loops: usize,
    inputs: &[(Value<'c>, &[Expr])],
    output: (Value<'c>, &[Expr]),
    body: impl FnOnce(&Builder<'c>, &[Value<'c>]) -> Value<'c>,
) -> Op<'c> {
    let (operands, maps): (Vec<_>, Vec<_>) =
        inputs.iter().chain([&output]).map(|&(v, map)| (v, map.to_vec())).unzip();
    let elements: Vec<_> = operands.iter().map(|operand| types::element(operand.r#type())).collect();
    let (region, inside, arguments) = b.region(&elements);
    inside.op("linalg.yield", &[body(&inside, &arguments)]).build(&[]);
    let reductions: Vec<_> = (0..loops).map(|dim| !output.1.contains(&Expr::Dim(dim))).collect();
    let loops = Loops::new(b.context, &maps, &reductions);
    generic::build(b, &operands[..inputs.len()], &[output.0], loops, region)
}

/// Sets each element of `array` to what `element` builds.
pub fn fill<'c>(
    b: &Builder<'c>,
    array: Value<'c>,
    element: impl FnOnce(&Builder<'c>) -> Value<'c>,
) -> Value<'c> {
    let all = identity(types::rank(array.r#type()));
    compute(b, all.len(), &[], (array, &all), |b, _| element(b))
}

/// As [`fill`], from each element's indices.
pub fn tabulate<'c>(
    b: &Builder<'c>,
    array: Value<'c>,
    element: impl FnOnce(&Builder<'c>, &[Value<'c>]) -> Value<'c>,
) -> Value<'c> {
    let dims = 0..types::rank(array.r#type());
    fill(b, array, |b| element(b, &dims.map(|dim| b.loop_index(dim)).collect::<Vec<_>>()))
}

/// The first value, the end and the step of a loop.
pub type Range<'c> = [Int<'c>; 3];

/// The loops over all the elements of an array.
pub fn ranges<'c>(sizes: &[Int<'c>]) -> Vec<Range<'c>> {
    sizes.iter().map(|&size| [Int::ZERO, size, Int::Const(1)]).collect()
}

/// As [`Builder::loops`].
pub fn for_each<'c>(
    b: &Builder<'c>,
    ranges: &[Range<'c>],
    inits: &[Value<'c>],
    body: impl FnOnce(&Builder<'c>, &[Value<'c>], &[Value<'c>]) -> Vec<Value<'c>>,
) -> Vec<Value<'c>> {
    let ranges: Vec<_> = ranges.iter().map(|range| range.map(|bound| bound.index(b))).collect();
    b.loops(&ranges, inits, body)
}

/// One element of a tensor.
pub fn element<'c>(b: &Builder<'c>, tensor: Value<'c>, indices: &[Value<'c>]) -> Value<'c> {
    b.op("tensor.extract", &[&[tensor], indices].concat()).value(types::element(tensor.r#type()))
}

/// The tensor with one element changed.
pub fn with_element<'c>(
    b: &Builder<'c>,
    tensor: Value<'c>,
    indices: &[Value<'c>],
    new: Value<'c>,
) -> Value<'c> {
    b.op("tensor.insert", &[&[new, tensor], indices].concat()).value(tensor.r#type())
}

/// One element of a tensor of signed integers, as an `index`.
pub fn index_at<'c>(b: &Builder<'c>, tensor: Value<'c>, indices: &[Value<'c>]) -> Value<'c> {
    let number = element(b, tensor, indices);
    if number.r#type().is_index() {
        number
    } else {
        b.op("arith.index_cast", &[number]).value(Type::index(b.context))
    }
}
