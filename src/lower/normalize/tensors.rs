//! Rewrites the rarer ops on tensors in terms of the common ones.

use crate::{
    lower::{
        arrays, flow,
        int::Int,
        lowering::Lowering,
        shapes,
        slice::{self, Groups, Slice},
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        edit, inspect, ir, types,
    },
};
use melior::ir::ValueLike;

pub fn rewrite(lowering: &Lowering) {
    for op in lowering.ops_backwards() {
        if ir::name(op) == "vector.mask" {
            unwrap_masked_transfer(&Builder::before(lowering.context, op), op);
        } else if let [result] = results(op)[..]
            && flow::is_tensor(&result)
            && let Some(new) = replacement(&Builder::before(lowering.context, op), op, result)
        {
            ir::replace(op, &[new]);
        }
    }
}

fn replacement<'c>(b: &Builder<'c>, op: Op<'c>, result: Value<'c>) -> Option<Value<'c>> {
    let (operands, ty) = (ir::operands(op), result.r#type());
    Some(match ir::name(op) {
        // The two tensors need not be of one size.
        "arith.select" if !flow::is_tensor(&operands[0]) => {
            b.branch(operands[0], |_| vec![operands[1]], |_| vec![operands[2]])[0]
        }
        "tensor.bitcast" if types::element(ty) == types::element(operands[0].r#type()) => {
            arrays::cast(b, operands[0], ty)
        }
        "tensor.bitcast" => {
            let same_shape = types::tensor(types::element(ty), &types::shape(operands[0].r#type())?);
            arrays::cast(b, b.op("arith.bitcast", &operands).value(same_shape), ty)
        }
        "tensor.splat" => arrays::fill(b, arrays::create(b, ty, &operands[1..]), |_| operands[0]),
        "tensor.generate" => arrays::tabulate(b, arrays::create(b, ty, &operands), |b, indices| {
            edit::inline(b, ir::body(op), indices)[0]
        }),
        "tensor.gather" => gather(b, op, result),
        "tensor.scatter" => scatter(b, op),
        "tensor.extract_slice" => {
            let (groups, _) = left_out_units(op, result)?;
            arrays::cast(b, groups.collapse(b, Slice::of(op).extract(b, operands[0])), ty)
        }
        "tensor.insert_slice" => {
            let ((groups, kept), slice) = (left_out_units(op, operands[0])?, Slice::of(op));
            let mut sizes = vec![Int::Const(1); slice.sizes.len()];
            kept.into_iter().zip(shapes::measure(b, operands[0])).for_each(|(axis, size)| sizes[axis] = size);
            slice.insert(b, groups.expand(b, operands[0], &sizes), operands[1])
        }
        _ => return None,
    })
}

/// If `part` lacks dimensions of the slice in `op`: the reshape that removes them, and those that it has.
fn left_out_units(op: Op, part: Value) -> Option<(Groups, Vec<usize>)> {
    let (kept, rank) = (slice::kept_axes(op, part.r#type()), Slice::of(op).sizes.len());
    (kept.len() < rank).then(|| (Groups::keeping(&kept, rank), kept))
}

/// How a gather or a scatter relates a list of slices to the array that they are slices of.
struct Listed<'c> {
    coordinates: Value<'c>,
    /// The dimensions of the array for which there are coordinates.
    picked: Vec<i64>,
    /// The dimensions of the array that each slice has.
    sliced: Vec<usize>,
    array_rank: usize,
    /// How many dimensions number the slices.
    list_rank: usize,
}

impl<'c> Listed<'c> {
    fn new(op: Op<'c>, attribute: &str, array: Value<'c>, slices: Value<'c>) -> Self {
        let rank = |value: Value| types::rank(value.r#type());
        let (coordinates, picked) =
            (ir::operand(op, ir::operands(op).len() - 1), inspect::i64_array(op, attribute));
        let (array_rank, list_rank) = (rank(array), rank(coordinates) - 1);
        let has_units = rank(slices) == list_rank + array_rank;
        let sliced = (0..array_rank).filter(|&axis| has_units || !picked.contains(&(axis as i64))).collect();
        Self { coordinates, picked, sliced, array_rank, list_rank }
    }

    /// Where in the array an element of the slices is.
    fn place(&self, b: &Builder<'c>, indices: &[Value<'c>]) -> Vec<Value<'c>> {
        let (which, within) = indices.split_at(self.list_rank);
        let index = |axis: usize| match self.picked.iter().position(|&picked| picked == axis as i64) {
            Some(at) => {
                arrays::index_at(b, self.coordinates, &[which, &[Int::Const(at as i128).index(b)]].concat())
            }
            None => within[self.sliced.iter().position(|&sliced| sliced == axis).expect("it is not picked")],
        };
        (0..self.array_rank).map(index).collect()
    }
}

fn gather<'c>(b: &Builder<'c>, op: Op<'c>, result: Value<'c>) -> Value<'c> {
    let source = ir::operand(op, 0);
    let listed = Listed::new(op, "gather_dims", source, result);
    let (whole, mut sizes) = (shapes::measure(b, source), shapes::measure(b, listed.coordinates));
    sizes.truncate(listed.list_rank);
    sizes.extend(listed.sliced.iter().map(|&axis| whole[axis]));
    let empty = arrays::create_sized(b, result.r#type(), &sizes);
    arrays::tabulate(b, empty, |b, indices| arrays::element(b, source, &listed.place(b, indices)))
}

fn scatter<'c>(b: &Builder<'c>, op: Op<'c>) -> Value<'c> {
    let [slices, array] = [0, 1].map(|index| ir::operand(op, index));
    let listed = Listed::new(op, "scatter_dims", array, slices);
    arrays::for_each(b, &arrays::ranges(&shapes::measure(b, slices)), &[array], |b, indices, carried| {
        vec![arrays::with_element(
            b,
            carried[0],
            &listed.place(b, indices),
            arrays::element(b, slices, indices),
        )]
    })[0]
}

/// Gives a transfer on a tensor the mask that is around it as an operand. Its region has no room for a copy.
fn unwrap_masked_transfer<'c>(b: &Builder<'c>, mask: Op<'c>) {
    let is_transfer = |&op: &Op| {
        ir::name(op).starts_with("vector.transfer_") && ir::operands(op).iter().any(flow::is_tensor)
    };
    let Some(transfer) = ir::ops(ir::body(mask)).next().filter(is_transfer) else { return };
    let mut groups = inspect::segments(transfer);
    *groups.last_mut().expect("the mask is its last group") = 1;
    let unwrapped = edit::like(b, transfer, &[ir::operands(transfer), vec![ir::operand(mask, 0)]].concat());
    let unwrapped = unwrapped.build(&[results(transfer)[0].r#type()]);
    edit::set_groups(b, unwrapped, inspect::SEGMENTS, &groups);
    ir::replace(mask, &results(unwrapped));
}
