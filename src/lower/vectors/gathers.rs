//! Masked accesses to memrefs that have gaps.

use super::Access;
use crate::{
    lower::{
        descriptor,
        int::Int,
        number::{self, Number},
        rewrite,
        span::Span,
    },
    mlir::{
        builder::{Builder, Value, results},
        inspect, ir, types,
    },
};
use melior::ir::{Type, ValueLike};

/// MLIR takes the lanes of these ops for neighbours in memory, whatever the strides are. They become a gather or a
/// scatter on all the memory between the memref's ends.
pub fn as_flat_gather<'c>(b: &Builder<'c>, access: &Access<'c>) -> Option<()> {
    let (ty, mask) = (access.memref.r#type(), access.mask.filter(|_| !access.name.starts_with("transfer_"))?);
    let is_row_dense = types::layout(ty)?.strides.last()? == &Some(1);
    let is_flat = number::shape(mask.ty()).len() == 1;
    let is_dense = inspect::has_identity_layout(ty) || is_row_dense && access.indices.len() == 1;
    if is_flat && (is_dense || is_row_dense && access.offsets.is_none()) {
        return None;
    }
    let (mask, index) = (mask.flattened(), Type::index(b.context));
    let offsets = match (access.offsets, access.name) {
        (Some(offsets), _) => offsets.flattened().resize(index),
        (None, "expandload" | "compressstore") => {
            let mut count = mask.with(b.int(0, index));
            mask.map_lanes(|is_active| {
                let next = count + is_active.resize_unsigned(index);
                std::mem::replace(&mut count, next)
            })
        }
        (None, _) => mask.lane_numbers(),
    };
    let span = Span::of(b, access.memref)?;
    let [low, high] = span.ends(b);
    let start = span.position(b, access.indices.iter().copied().map(Int::of)).minus(b, low);
    let steps = if is_dense { offsets } else { distances(&span, &access.indices, offsets) };
    let length = high.minus(b, low).plus(b, Int::Const(1));
    let flat = descriptor::view(b, span.base, descriptor::flat_type(b, ty), low, &[length], &[Int::Const(1)]);
    let data = mask.with(access.data()?).flattened();
    let operands = [flat, start.index(b), steps.value, mask.value, data.value];
    if results(access.op).is_empty() {
        b.op("vector.scatter", &operands).build(&[]);
        ir::erase(access.op);
    } else {
        let gathered = data.with(b.op("vector.gather", &operands).value(data.ty()));
        rewrite::replace(access.op, &[gathered.reshaped(&number::shape(access.moved()))]);
    }
    Some(())
}

/// How far in memory each lane lies from the element at `indices`. An offset beyond the row goes on in the next
/// rows of the view, as it would in a dense copy.
fn distances<'c>(span: &Span<'c>, indices: &[Value<'c>], offsets: Number<'c>) -> Number<'c> {
    let (b, last) = (offsets.b, indices.len() - 1);
    let spread = |at: Number<'c>, scalar: Int<'c>| at.with(scalar.index(&at.b)).spread_like(at);
    let in_row = offsets * spread(offsets, span.strides[last]);
    if last == 0 {
        return in_row;
    }
    let column = offsets + spread(offsets, Int::of(indices[last]));
    let leaves_row = (column.below(0) | column.at_least(spread(offsets, span.sizes[last]))).reduce("or");

    let across_rows = |inside: &Builder<'c>| {
        let mut carry = Number { b: *inside, ..offsets };
        let mut distance = carry.literal(0);
        for axis in (1..=last).rev() {
            let size = spread(carry, span.sizes[axis]).max(1);
            let next = (carry + spread(carry, Int::of(indices[axis]))).binary("arith.floordivsi", size);
            distance = distance + (carry - next * size) * spread(carry, span.strides[axis]);
            carry = next;
        }
        vec![(distance + carry * spread(carry, span.strides[0])).value]
    };
    offsets.with(b.branch(leaves_row.value, across_rows, |_| vec![in_row.value])[0])
}
