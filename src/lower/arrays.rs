//! Builds new arrays, and the generics and loops that fill them.

use super::int::Int;
use crate::{
    affine::Expr,
    mlir::{
        builder::{Builder, Op, Value, results},
        generic::{self, Loops},
        inspect, types,
    },
};
use melior::ir::{
    Type, TypeLike, ValueLike,
    r#type::{MemRefType, RankedTensorType},
};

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

pub fn tensor_type<'c>(element: Type<'c>, shape: &[Option<i64>]) -> Type<'c> {
    let shape: Vec<_> = shape.iter().map(|size| size.unwrap_or(inspect::DYNAMIC) as u64).collect();
    RankedTensorType::new(&shape, element, None).into()
}

/// The type of a row-major memref.
pub fn memref_type<'c>(element: Type<'c>, shape: &[Option<i64>]) -> Type<'c> {
    MemRefType::new(element, &types::with_dynamic_marks(shape), None, None).into()
}

/// A tensor type if `like` is a tensor, and otherwise that of a row-major memref.
pub fn array_type<'c>(like: Value<'c>, element: Type<'c>, shape: &[Option<i64>]) -> Type<'c> {
    if like.r#type().is_tensor() { tensor_type(element, shape) } else { memref_type(element, shape) }
}

/// The type of a new array that is like `like`, with other sizes.
pub fn resized<'c>(like: Value<'c>, sizes: &[Int<'c>]) -> Type<'c> {
    array_type(like, types::element(like.r#type()), &shape(sizes))
}

/// The same tensor or memref under a type that states more or fewer of its sizes.
pub fn cast<'c>(b: &Builder<'c>, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
    let name = if ty.is_tensor() { "tensor.cast" } else { "memref.cast" };
    if value.r#type() == ty { value } else { b.op(name, &[value]).value(ty) }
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
    let all = identity(types::shape(array.r#type()).map_or(0, |shape| shape.len()));
    compute(b, all.len(), &[], (array, &all), |b, _| element(b))
}

/// As [`fill`], from each element's indices.
pub fn tabulate<'c>(
    b: &Builder<'c>,
    array: Value<'c>,
    element: impl FnOnce(&Builder<'c>, &[Value<'c>]) -> Value<'c>,
) -> Value<'c> {
    let rank = types::shape(array.r#type()).map_or(0, |shape| shape.len()) as i64;
    fill(b, array, |b| {
        let index = |dim| {
            b.op("linalg.index", &[]).attribute("dim", b.word_attribute(dim)).value(Type::index(b.context))
        };
        element(b, &(0..rank).map(index).collect::<Vec<_>>())
    })
}

/// The first value, the end and the step of a loop.
pub type Range<'c> = [Int<'c>; 3];

/// The loops over all the elements of an array.
pub fn ranges<'c>(sizes: &[Int<'c>]) -> Vec<Range<'c>> {
    sizes.iter().map(|&size| [Int::ZERO, size, Int::Const(1)]).collect()
}

/// Builds nested `scf.for` loops. `body` takes the indices and the carried values, and gives the next values.
pub fn for_each<'c>(
    b: &Builder<'c>,
    ranges: &[Range<'c>],
    inits: &[Value<'c>],
    body: impl FnOnce(&Builder<'c>, &[Value<'c>], &[Value<'c>]) -> Vec<Value<'c>>,
) -> Vec<Value<'c>> {
    let types: Vec<_> = inits.iter().map(ValueLike::r#type).collect();
    let (mut inside, mut carried) = (*b, inits.to_vec());
    let (mut indices, mut levels) = (Vec::new(), Vec::new());
    for range in ranges {
        let (region, deeper, arguments) = inside.region(&[&[Type::index(b.context)], &types[..]].concat());
        let operands = [&range.map(|bound| bound.index(&inside))[..], &carried].concat();
        levels.push((deeper, results(inside.op("scf.for", &operands).region(region).build(&types))));
        indices.push(arguments[0]);
        (inside, carried) = (deeper, arguments[1..].to_vec());
    }
    levels.into_iter().rev().fold(body(&inside, &indices, &carried), |next, (inside, last)| {
        inside.op("scf.yield", &next).build(&[]);
        last
    })
}

/// Builds an `scf.if` with one result. `side` builds it for true, and then for false.
pub fn choose<'c>(
    b: &Builder<'c>,
    condition: Value<'c>,
    ty: Type<'c>,
    mut side: impl FnMut(&Builder<'c>, bool) -> Value<'c>,
) -> Value<'c> {
    let [then, otherwise] = [true, false].map(|holds| {
        let (region, inside, _) = b.region(&[]);
        inside.op("scf.yield", &[side(&inside, holds)]).build(&[]);
        region
    });
    b.op("scf.if", &[condition]).region(then).region(otherwise).value(ty)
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
