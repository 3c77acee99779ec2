//! Replaces a run of ops by one op that reads and writes the same tensors. Bufferization then finds
//! memory for what enters and leaves the run, and never sees what stays inside it.

use super::{
    emit::Scope,
    import::{Imported, Outline, Run, Source},
};
use crate::{
    affine::Expr,
    mlir::{
        attributes,
        builder::{Builder, Op, Value, results},
        generic::{self, Loops},
        inspect::{self, op_key},
        ir, types,
    },
    nest::{Stage, Storage},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::{
    Context,
    ir::{Type, TypeLike, ValueLike},
};
use rustc_hash::FxHashSet;

pub const NUMBER: &str = "rlinalg.kernel";

/// The number that a placeholder was given.
pub fn number(op: Op) -> Option<usize> {
    ir::attribute(op, NUMBER).and_then(attributes::integer).map(|number| number as usize)
}

pub fn insert<'c>(context: &'c Context, run: &Run<'c>, outline: Outline<'c>, number: usize) -> Imported {
    let Outline { mut imported, mut inputs, outputs } = outline;
    let escaping = run.escaping();
    let mut builder = Builder::before(context, run.end);
    builder.location = ir::location(run.members().next_back().expect("a run starts with a member"));
    measure_unread_inputs(&builder, &mut imported, &mut inputs);
    let mut scope = sizes(builder, &imported, &inputs);
    let mut fresh = |value: Value<'c>, buffer: usize| {
        let shape =
            types::shape(value.r#type()).into_iter().flatten().zip(&imported.graph.buffers[buffer].shape);
        let dynamic = shape.filter(|dim| dim.0.is_none()).map(|dim| scope.size(dim.1)).collect_vec();
        builder.op("tensor.empty", &dynamic).value(value.r#type())
    };
    let inits = outputs
        .iter()
        .map(|output| output.updates.unwrap_or_else(|| fresh(output.value, output.buffer)))
        .collect_vec();

    // Each dimension has a loop of its own, so that nothing suggests that an output may reuse an input.
    let mut loops = 0..;
    let operands = || inputs.iter().chain(&inits).map(ValueLike::r#type);
    let rank = |ty| types::shape(ty).map_or(0, |shape| shape.len());
    let maps = operands().map(|ty| loops.by_ref().take(rank(ty)).map(Expr::Dim).collect()).collect_vec();
    let elements = operands().map(types::element).collect_vec();
    let (region, inside, arguments) = builder.region(&elements);
    let updated = outputs.iter().zip(&arguments[inputs.len()..]).filter(|pair| pair.0.updates.is_some());
    let read = arguments[..inputs.len()].iter().chain(updated.map(|pair| pair.1)).copied().collect_vec();
    let written = inside.op("builtin.unrealized_conversion_cast", &read).build(&elements[inputs.len()..]);
    inside.op("linalg.yield", &results(written)).build(&[]);
    let op = generic::build(
        &builder,
        &inputs,
        &inits,
        Loops::new(context, &maps, &vec![true; loops.start]),
        region,
    );
    ir::set_attribute(op, NUMBER, scope.integer_attribute(number as i64, ElementType::I64));

    outputs.iter().zip(results(op)).for_each(|(output, new)| ir::replace_all_uses(output.value, new));
    // The other views stay before the members that read them, to be erased with those.
    let needed = run.followers().filter(|&view| escaping.contains(&inspect::value_key(results(view)[0])));
    needed.for_each(|view| inspect::move_before(view, run.end));
    imported
}

/// Replaces each tensor that the graph needs only for its sizes by those. As an input it would keep an output
/// from having its buffer.
fn measure_unread_inputs<'c>(builder: &Builder<'c>, imported: &mut Imported, inputs: &mut Vec<Value<'c>>) {
    let (Imported { graph, params, .. }, index) = (imported, Type::index(builder.context));
    let read = graph.stages.iter().flat_map(Stage::reads).map(|buffer| graph.buffers[buffer].storage);
    let read: FxHashSet<_> =
        read.filter_map(|it| if let Storage::Operand(at) = it { Some(at) } else { None }).collect();
    let given = inputs.len();
    for param in params {
        if let Source::Size { position, dim, .. } = *param
            && !read.contains(&position)
        {
            *param = Source::Value(inputs.len());
            inputs.push(
                builder.op("tensor.dim", &[inputs[position], builder.int(dim as i64, index)]).value(index),
            );
        }
    }
    for position in (0..given).filter(|position| !read.contains(position)) {
        if inputs[position].r#type().is_tensor() {
            inputs[position] = builder.int(0, index);
        }
    }
    for buffer in &mut graph.buffers {
        if let Storage::Operand(position) = &mut buffer.storage
            && *position >= given
        {
            *position += inputs.len() - given;
        }
    }
}

/// A scope that has the graph's parameters, which are all sizes so far.
fn sizes<'c>(builder: Builder<'c>, imported: &Imported, inputs: &[Value<'c>]) -> Scope<'c> {
    let mut scope = Scope::new(builder, Vec::new());
    for &source in &imported.params {
        let size = match source {
            Source::Size { position, dim, .. } => {
                let dim = scope.size(&(dim as i64).into());
                builder.op("tensor.dim", &[inputs[position], dim]).value(dim.r#type())
            }
            Source::Value(position) => inputs[position],
            _ => unreachable!("only an op on memrefs has other parameters"),
        };
        scope.add_param(scope.word(size));
    }
    scope
}

/// Erases the members of a block's runs, and the tensors that only they used.
pub fn erase_members(block: ir::Block, runs: &[Run]) {
    let members: FxHashSet<_> = runs.iter().flat_map(|run| &run.ops).map(|pair| op_key(pair.0)).collect();
    for op in ir::ops(block).collect_vec().into_iter().rev() {
        let removable = members.contains(&op_key(op))
            || ir::name(op).starts_with("tensor.")
            || ir::name(op) == "arith.constant";
        if removable && !results(op).is_empty() && results(op).into_iter().all(ir::is_unused) {
            ir::erase(op);
        }
    }
}
