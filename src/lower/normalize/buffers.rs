//! Gives each crossing between tensors and memrefs a meaning that does not depend on where tensors are put.
//!
//! Afterwards a `to_tensor` with `restrict` shows a memref that nothing writes or frees, and one without is a
//! copy. A `to_buffer` with `read_only` shows a tensor that lives for the whole call. Only
//! `materialize_in_destination` writes a memref of the program's.

use crate::{
    lower::{aliases, arrays, exports, flow, lowering::Lowering, shapes, slice::Slice},
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, symbols, types,
    },
    runtime::{Kind, Layout, Signature},
};
use melior::ir::{Attribute, TypeLike, ValueLike};
use rustc_hash::FxHashSet;

pub const TO_TENSOR: &str = "bufferization.to_tensor";

pub fn settle_crossings<'c>(lowering: &Lowering<'c>, exports: &[Signature]) {
    let ops = lowering.ops();
    let named = |name| ops.iter().copied().filter(move |&op| ir::name(op) == name).collect::<Vec<_>>();
    let [materializations, to_buffers, to_tensors, allocations, frees] = [
        "bufferization.materialize_in_destination",
        "bufferization.to_buffer",
        TO_TENSOR,
        "bufferization.alloc_tensor",
        "bufferization.dealloc_tensor",
    ]
    .map(named);
    let before = |op| Builder::before(lowering.context, op);
    frees.into_iter().for_each(ir::erase);
    allocations.into_iter().for_each(|op| allocation_to_value(&before(op), op));
    for op in materializations {
        if let Some(memref) = memory_of(&before(op), ir::operand(op, 1)) {
            before(op).materialize(ir::operand(op, 0), memref);
        }
    }
    let (functions, from_the_host) =
        (symbols::functions_by_name(&lowering.module), host_arguments(lowering, exports));
    let stays = |memref: Value<'c>| {
        types::layout(memref.r#type()).is_some() && !aliases::is_written(memref, &functions)
    };
    // What the program wanted written has been, so that no tensor's own uses count as writes below.
    to_tensors.iter().for_each(|&op| ir::remove_attribute(op, "writable"));
    for op in to_buffers {
        let (tensor, memref) = (ir::operand(op, 0), results(op)[0]);
        let lasts = from_the_host.contains(&inspect::value_key(tensor))
            || inspect::defined_by(tensor, "arith.constant").is_some();
        if lasts && stays(memref) {
            ir::set_attribute(op, "read_only", Attribute::unit(lowering.context));
        } else {
            copy_to_buffer(&before(op), op);
        }
    }
    for op in to_tensors {
        // `restrict` is the program's word that no other argument is the same memory.
        let whole = aliases::origin(ir::operand(op, 0));
        if !(from_the_host.contains(&inspect::value_key(whole)) && stays(whole) && stays(ir::operand(op, 0)))
        {
            ir::remove_attribute(op, "restrict");
            wait_for_the_elements(&before(op), op);
        }
    }
}

/// The keys of the arguments that only the host passes, but for tensors that are not in row-major order.
fn host_arguments(lowering: &Lowering, exports: &[Signature]) -> FxHashSet<usize> {
    let referenced = lowering.referenced();
    let parameters = exports::parameters(lowering, exports).into_iter().filter(|(argument, parameter)| {
        let is_called =
            flow::scope(*argument).is_some_and(|function| referenced.contains(&symbols::name(function)));
        !is_called && (parameter.kind == Kind::MemRef || parameter.layout == Layout::Contiguous)
    });
    parameters.map(|(argument, _)| inspect::value_key(argument)).collect()
}

fn allocation_to_value<'c>(b: &Builder<'c>, op: Op<'c>) {
    let (operands, ty) = (ir::operands(op), results(op)[0].r#type());
    let sizes = types::shape(ty).into_iter().flatten().filter(Option::is_none).count();
    let copied = operands.iter().copied().find(flow::is_tensor);
    ir::replace(op, &[copied.unwrap_or_else(|| arrays::create(b, ty, &operands[..sizes]))]);
}

/// The memref that a destination stands for, if the program made it from one that it wants written.
fn memory_of<'c>(b: &Builder<'c>, tensor: Value<'c>) -> Option<Value<'c>> {
    let (mut slices, mut tensor) = (Vec::new(), tensor);
    loop {
        let op = ir::defining_op(tensor).filter(|_| flow::is_tensor(&tensor))?;
        tensor = match ir::name(op) {
            TO_TENSOR => {
                let memref = ir::attribute(op, "writable").map(|_| ir::operand(op, 0))?;
                types::layout(memref.r#type())?;
                return Some(
                    slices.iter().rev().fold(memref, |whole, slice: &Slice| slice.extract(b, whole)),
                );
            }
            "tensor.extract_slice" if types::shape(tensor.r#type())?.len() == Slice::of(op).sizes.len() => {
                slices.push(Slice::of(op));
                ir::operand(op, 0)
            }
            _ => ir::operand(op, flow::destinations(op).zip(results(op)).find(|pair| pair.1 == tensor)?.0),
        };
    }
}

/// A tensor of unknown rank gives up its buffer instead, which is then freed when the call ends.
fn copy_to_buffer<'c>(b: &Builder<'c>, op: Op<'c>) {
    let (tensor, wanted) = (ir::operand(op, 0), results(op)[0].r#type());
    let tensor = inspect::defined_by(tensor, "tensor.cast")
        .filter(|_| !tensor.r#type().is_ranked_tensor())
        .map_or(tensor, |it| ir::operand(it, 0));
    if !tensor.r#type().is_ranked_tensor() {
        return ir::remove_attribute(op, "read_only");
    }
    let memref =
        arrays::create_sized(b, types::row_major_memref(tensor.r#type()), &shapes::measure(b, tensor));
    b.materialize(tensor, memref);
    ir::replace(op, &[arrays::cast(b, memref, wanted)]);
}

/// Exporters make the tensor of a new memref first, and then fill the memref. A copy taken there would hold
/// nothing, so it is taken where the tensor is first needed.
fn wait_for_the_elements<'c>(b: &Builder<'c>, op: Op<'c>) {
    let (memref, tensor, block) = (ir::operand(op, 0), results(op)[0], inspect::block_of(op));
    let users = |value| -> FxHashSet<_> {
        let uses = ir::uses(value).into_iter().filter(|&(user, _)| !ir::name(user).ends_with(".dim"));
        uses.filter_map(|(user, _)| inspect::ancestor_in(block, user)).map(inspect::op_key).collect()
    };
    let first_after = |start, users: FxHashSet<usize>| {
        let mut later = inspect::following(start);
        later.find(|&op| {
            users.contains(&inspect::op_key(op)) || inspect::is_terminator(op) || is_dealloc_of(op, memref)
        })
    };
    let allocation =
        ["memref.alloc", "memref.alloca"].iter().find_map(|name| inspect::defined_by(memref, name));
    if allocation.filter(|&it| inspect::block_of(it) == block).and_then(|it| first_after(it, users(memref)))
        != Some(op)
    {
        return;
    }
    for (measure, _) in ir::uses(tensor).into_iter().filter(|&(user, _)| ir::name(user) == "tensor.dim") {
        let axis = ir::operand(measure, 1);
        ir::replace(
            measure,
            &[Builder::before(b.context, measure).op("memref.dim", &[memref, axis]).value(axis.r#type())],
        );
    }
    first_after(op, users(tensor)).into_iter().for_each(|stop| inspect::move_before(op, stop));
}

fn is_dealloc_of<'c>(op: Op<'c>, memref: Value<'c>) -> bool {
    ir::name(op) == "memref.dealloc" && aliases::origin(ir::operand(op, 0)) == memref
}
