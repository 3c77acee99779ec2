//! Leaves only those ops on tensors that have a counterpart on memrefs.

use super::roles;
use crate::{
    diagnostic::{Error, Result},
    lower::{
        arrays,
        decompose::pads::{self, Padding},
        int::Int,
        lowering::{self, Lowering},
        shapes,
        slice::Slice,
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, types,
    },
};
use itertools::Itertools;
use melior::ir::ValueLike;

pub fn to_basic_ops(lowering: &Lowering<'_>) -> Result<()> {
    for op in lowering.ops_backwards() {
        let expand = match ir::name(op) {
            "tensor.pad" => pad,
            "tensor.concat" => concatenation,
            "tensor.from_elements" => list,
            _ => continue,
        };
        ir::replace(op, &[expand(&Builder::before(lowering.context, op), op)]);
    }
    for op in lowering.ops_named("tensor.empty") {
        give_each_user_its_own(lowering, op);
    }
    let unknown = lowering.ops().into_iter().filter(|&op| !roles::is_known(op));
    Error::check(unknown.map(lowering::refuse).dedup().collect())
}

fn pad<'c>(b: &Builder<'c>, op: Op<'c>) -> Value<'c> {
    let (source, padding) = (ir::operand(op, 0), Padding::of(op));
    let sizes = shapes::measure(b, source);
    let empty = arrays::create_sized(b, results(op)[0].r#type(), &padding.padded(b, &sizes));
    Slice::block(padding.low, &sizes).insert(b, source, arrays::fill(b, empty, |_| pads::value(op)))
}

fn concatenation<'c>(b: &Builder<'c>, op: Op<'c>) -> Value<'c> {
    let axis = inspect::integer(op, "dim").expect("it has a dimension") as usize;
    let (mut slices, mut end) = (Vec::new(), Int::ZERO);
    for part in ir::operands(op) {
        let mut slice = Slice::corner(&shapes::measure(b, part));
        (slice.offsets[axis], end) = (end, end.plus(b, slice.sizes[axis]));
        slices.push((slice, part));
    }
    let mut sizes = slices[0].0.sizes.clone();
    sizes[axis] = end;
    let empty = arrays::create_sized(b, results(op)[0].r#type(), &sizes);
    slices.into_iter().fold(empty, |whole, (slice, part)| slice.insert(b, part, whole))
}

fn list<'c>(b: &Builder<'c>, op: Op<'c>) -> Value<'c> {
    let ty = results(op)[0].r#type();
    let places =
        types::shape(ty).into_iter().flatten().map(|size| 0..size.unwrap_or(0)).multi_cartesian_product();
    places.zip(ir::operands(op)).fold(arrays::create(b, ty, &[]), |tensor, (place, element)| {
        let indices: Vec<_> = place.into_iter().map(|index| Int::from(index).index(b)).collect();
        arrays::with_element(b, tensor, &indices, element)
    })
}

/// An empty tensor has nothing to keep, so none is ever copied, or held before it is needed.
fn give_each_user_its_own<'c>(lowering: &Lowering<'c>, empty: Op<'c>) {
    let tensor = results(empty)[0];
    for (user, index) in ir::uses(tensor).into_iter().filter(|&(user, _)| !roles::only_measures(user)) {
        let mut b = Builder::before(lowering.context, user);
        b.location = ir::location(empty);
        ir::set_operand(user, index, arrays::create(&b, tensor.r#type(), &ir::operands(empty)));
    }
    if ir::is_unused(tensor) {
        ir::erase(empty);
    }
}
