//! Brings the vector ops on memory into the forms that MLIR lowers rightly: one dimension, a stride of one, and
//! elements that fill their bytes.

use super::{
    descriptor,
    int::Int,
    module::{Lowering, vector_element},
    number::{self, Number},
    rewrite,
    span::Span,
};
use crate::{
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, types,
    },
    scalar::ElementType,
};
use itertools::Itertools;
use melior::{
    Context,
    ir::{Type, TypeLike, ValueLike, attribute::DenseI64ArrayAttribute},
};

/// A vector op on a memref, with its operands by role.
pub struct Access<'c> {
    pub op: Op<'c>,
    /// Its name within the dialect.
    pub name: &'c str,
    /// The position of the memref among the operands. The indices follow it.
    memref_at: usize,
    pub memref: Value<'c>,
    pub indices: Vec<Value<'c>>,
    /// For each lane of a gather or a scatter, what it adds to the last index.
    pub offsets: Option<Number<'c>>,
    pub mask: Option<Number<'c>>,
    /// The position of what is stored, or of what inactive lanes read.
    data_at: Option<usize>,
}

impl<'c> Access<'c> {
    pub fn of(context: &'c Context, op: Op<'c>) -> Option<Self> {
        let name = ir::name(op).strip_prefix("vector.")?;
        // The last two are counted from the end of the indices.
        let (memref_at, mask_at, data_at) = match name {
            "load" => (0, None, None),
            "store" => (1, None, None),
            "transfer_write" => (1, Some(0), None),
            "transfer_read" => (0, Some(1), Some(0)),
            "maskedload" | "maskedstore" | "expandload" | "compressstore" => (0, Some(0), Some(1)),
            "gather" | "scatter" => (0, Some(1), Some(2)),
            _ => return None,
        };
        let operands = number::operands(context, op);
        let memref = Some(operands[memref_at].value).filter(|memref| memref.r#type().is_mem_ref())?;
        let rest = memref_at + 1 + types::shape(memref.r#type())?.len();
        Some(Self {
            op,
            name,
            memref_at,
            memref,
            indices: operands[memref_at + 1..rest].iter().map(|index| index.value).collect(),
            offsets: matches!(name, "gather" | "scatter").then(|| operands[rest]),
            mask: mask_at.and_then(|at| operands.get(rest + at).copied()),
            data_at: if memref_at == 1 { Some(0) } else { data_at.map(|at| rest + at) },
        })
    }

    fn data(&self) -> Option<Value<'c>> {
        Some(ir::operands(self.op)[self.data_at?])
    }

    /// The type of the vector that is loaded or stored.
    pub fn moved(&self) -> Type<'c> {
        results(self.op).first().copied().or(self.data()).expect("it loads or stores").r#type()
    }

    pub fn element(&self) -> Type<'c> {
        types::element(self.memref.r#type())
    }
}

/// Transfers have one dimension and a stride of one already.
pub fn simplify(lowering: &Lowering) {
    let steps: [for<'c> fn(&Builder<'c>, &Access<'c>) -> Option<()>; 3] =
        [as_rows, as_flat_gather, in_whole_bytes];
    for step in steps {
        let accesses = lowering.ops().into_iter().filter_map(|op| Access::of(lowering.context, op));
        for access in accesses.filter(|access| !access.element().is_vector()) {
            step(&Builder::before(lowering.context, access.op), &access);
        }
    }
}

/// Splits a load or a store of several dimensions.
fn as_rows<'c>(b: &Builder<'c>, access: &Access<'c>) -> Option<()> {
    let (op, whole, shape) = (access.op, access.moved(), number::shape(access.moved()));
    let (&length, outer) = shape.split_last().filter(|_| shape.len() > 1)?;
    matches!(access.name, "load" | "store" | "maskedload" | "maskedstore").then_some(())?;
    let first_axis = access.memref_at + 1 + access.indices.len().checked_sub(shape.len())?;
    let row_of = |ty| Type::vector(&[length], vector_element(ty));
    let mut rows = Vec::new();
    for position in outer.iter().map(|&size| 0..size as i64).multi_cartesian_product() {
        let place = DenseI64ArrayAttribute::new(b.context, &position);
        let mut operands = ir::operands(op);
        for vector in operands.iter_mut().filter(|operand| operand.r#type().is_vector()) {
            let row = b.op("vector.extract", &[*vector]).attribute("static_position", place);
            *vector = row.value(row_of(vector.r#type()));
        }
        for (index, &step) in operands[first_axis..].iter_mut().zip(&position) {
            *index = (Number { b: *b, value: *index } + i128::from(step)).value;
        }
        let types = results(op).iter().map(|_| row_of(whole)).collect_vec();
        rows.extend(results(b.op(ir::name(op), &operands).build(&types)).first().map(|&row| (row, place)));
    }
    let joined = rows.first().map(|&(first, _)| {
        let insert = |vector, &(row, place)| {
            b.op("vector.insert", &[row, vector]).attribute("static_position", place).value(whole)
        };
        rows.iter().fold(b.op("vector.broadcast", &[first]).value(whole), insert)
    });
    ir::replace(op, joined.as_slice());
    Some(())
}

/// MLIR takes the lanes of these ops for neighbours in memory, whatever the strides are. They become a gather or a
/// scatter on all the memory between the memref's ends.
fn as_flat_gather<'c>(b: &Builder<'c>, access: &Access<'c>) -> Option<()> {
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

    let (carrying, inside, _) = b.region(&[]);
    let mut carry = Number { b: inside, ..offsets };
    let mut distance = carry.literal(0);
    for axis in (1..=last).rev() {
        let size = spread(carry, span.sizes[axis]).max(1);
        let next = (carry + spread(carry, Int::of(indices[axis]))).binary("arith.floordivsi", size);
        distance = distance + (carry - next * size) * spread(carry, span.strides[axis]);
        carry = next;
    }
    inside.op("scf.yield", &[(distance + carry * spread(carry, span.strides[0])).value]).build(&[]);
    let (plain, inside, _) = b.region(&[]);
    inside.op("scf.yield", &[in_row.value]).build(&[]);
    offsets.with(b.op("scf.if", &[leaves_row.value]).region(carrying).region(plain).value(offsets.ty()))
}

/// LLVM packs the lanes of a vector bit by bit, but a memref gives each element whole bytes.
fn in_whole_bytes<'c>(b: &Builder<'c>, access: &Access<'c>) -> Option<()> {
    let (op, element) = (access.op, access.element());
    let (bits, stored) = (number::bits(element), descriptor::element_bytes(element) as u32 * 8);
    (bits < stored && (element.is_integer() || element.is_float())).then_some(())?;
    let integer = |bits| b.element_type(ElementType::Int(bits));
    ir::set_operand(op, access.memref_at, descriptor::with_elements(b, access.memref, integer(stored)));
    if let Some(at) = access.data_at {
        rewrite::change_operand(b.context, op, at, |data| data.to_bits().resize_unsigned(integer(stored)));
    }
    let wide = number::shaped(results(op).first()?.r#type(), integer(stored));
    rewrite::change_result(b.context, op, 0, wide, |x| {
        x.resize(integer(bits)).cast("arith.bitcast", element)
    });
    Some(())
}
