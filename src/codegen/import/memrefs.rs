//! Reads one `linalg.generic` on memrefs, which may overlap each other, and themselves.

use super::{
    Imported, Importer, Refusal, Source,
    body::{self, Element},
    origin,
    overlap::one_to_one,
    passes::{self, Passes},
};
use crate::{
    codegen::APART,
    mlir::{builder::Value, generic::Generic, inspect, ir, types},
    nest::{Access, Buffer, IndexCondition, Loop, Nest, Node, Poly, Stage, Storage},
};
use itertools::Itertools;
use melior::ir::{TypeLike, ValueLike, r#type::MemRefType};

pub struct Standalone<'c> {
    pub imported: Imported,
    pub operands: Vec<Value<'c>>,
    /// The graph computes what the op does if this holds.
    pub condition: IndexCondition,
    pub passes: Passes,
}

/// The value that `fill` writes, if it does nothing but give `next` its only output to start from.
pub fn initial_value<'c>(fill: &Generic<'c>, next: &Generic<'c>) -> Option<Value<'c>> {
    let covers = |generic: &Generic| generic.outputs.len() == 1 && body::writes_whole_outputs(generic);
    let yielded = ir::operands(ir::ops(fill.body).exactly_one().ok()?)[0];
    let argument = ir::arguments(fill.body).iter().position(|&argument| argument == yielded);
    let value = argument.map_or(Some(yielded), |position| fill.operands().nth(position))?;
    let between = std::iter::successors(inspect::next(fill.op), |&op| inspect::next(op));
    let is_adjacent = between.take_while(|&op| op != next.op).all(|op| ir::name(op) == "arith.constant");
    let reduces = fill.reductions.len() != fill.maps[fill.maps.len() - 1].len();
    let is_input = next.inputs.contains(&fill.outputs[0]);
    let fits =
        is_adjacent && fill.outputs == next.outputs && covers(fill) && covers(next) && !reduces && !is_input;
    (fits && !value.r#type().is_shaped() && inspect::parent(fill.op) == inspect::parent(next.op))
        .then_some(value)
}

/// With `initial`, the output counts as filled with that value. `apart` are arguments of the function that share
/// no memory with another argument or with themselves.
pub fn import<'c>(
    generic: &Generic<'c>,
    initial: Option<Value<'c>>,
    apart: &[Value<'c>],
    strict_fp: bool,
) -> Result<Standalone<'c>, Refusal> {
    let maps = body::supported_maps(generic)?;
    let is_plain = |value: Value| {
        let ty = value.r#type();
        !ty.is_shaped()
            || types::layout(ty).is_some()
                && MemRefType::try_from(ty).is_ok_and(|ty| ty.memory_space().is_none())
    };
    if !generic.operands().all(is_plain) {
        return Err("an operand is not a strided memref in ordinary memory".into());
    }
    let mut importer = Importer::default();
    let element = |(value, map): (Value<'c>, &Vec<Poly>)| match value.r#type().is_shaped() {
        true => {
            let buffer = importer.operand(value);
            let shape = importer.imported.graph.buffers[buffer].shape.clone();
            Element { shape, node: Node::Load(Access::at_indices(buffer, map.clone())) }
        }
        false => Element { shape: Vec::new(), node: importer.scalar(value) },
    };
    let mut elements = generic.operands().zip(&maps).map(element).collect_vec();
    let access =
        |element: &Element| if let Node::Load(access) = &element.node { Some(access.clone()) } else { None };
    let stores = elements[generic.inputs.len()..].iter().filter_map(access).collect_vec();
    // Only an element-wise op can take the place of its input: each element is read before it is written.
    let reduces = stores[0].loops().len() != generic.reductions.len();
    let clashes =
        |read: Access| stores.iter().any(|store| store.buffer == read.buffer && (reduces || *store != read));
    if elements[..generic.inputs.len()].iter().filter_map(access).any(clashes)
        || !stores.iter().map(|store| store.buffer).all_unique()
    {
        return Err("an output is also another of its operands, so the order of its iterations counts".into());
    }

    if let Some(value) = initial {
        elements[generic.inputs.len()].node = importer.scalar(value);
    }
    let nest = importer.nest(generic, &maps, elements, stores);
    let Importer { mut imported, operands, equal, .. } = importer;
    imported.graph.stages.push(Stage::new(nest, origin(generic.op)));
    imported.graph.equate(equal);
    imported.bind_strides(&operands);
    let passes = passes::separate(&mut imported, operands.len(), strict_fp);
    let condition = independence(&mut imported, &operands, apart, ir::attribute(generic.op, APART).is_some());
    match condition.known() {
        Some(false) => Err("its iterations write to the same elements, so their order counts".into()),
        _ => Ok(Standalone { imported, operands, condition, passes }),
    }
}

/// That no element is written by two points, or through two operands.
fn independence<'c>(
    imported: &mut Imported,
    operands: &[Value<'c>],
    apart: &[Value<'c>],
    are_apart: bool,
) -> IndexCondition {
    let nest = imported.graph.stages[0].nest.clone();
    let mut conditions = Vec::new();
    for store in &nest.stores {
        let written = imported.graph.buffers[store.access.buffer].clone();
        let dense =
            Buffer::dense(written.element, written.shape.clone(), written.storage).strides == written.strides;
        let is_distinct =
            dense || matches!(written.storage, Storage::Operand(it) if apart.contains(&operands[it]));
        if !(is_distinct && store.access.indices().iter().all(|index| index.as_loop().is_some())) {
            conditions.extend(one_to_one(
                &nest,
                &nest.parallel_loops().collect_vec(),
                &written.address(store.access.indices()),
            ));
        }
        // Later stages keep a total for each index of the output.
        if !is_distinct && imported.graph.stages.len() > 1 {
            let whole = Nest { loops: written.shape.iter().map(Loop::parallel).collect(), ..Nest::default() };
            let address = written.address(&whole.positions());
            conditions.extend(one_to_one(&whole, &whole.parallel_loops().collect_vec(), &address));
        }
        for other in
            nest.accesses().map(|pair| pair.1.buffer).unique().filter(|&other| other != store.access.buffer)
        {
            let other = imported.graph.buffers[other].clone();
            let [Storage::Operand(a), Storage::Operand(b)] = [written.storage, other.storage] else {
                continue;
            };
            if !are_apart && may_overlap(operands[a], operands[b], apart) {
                let [(first, end), (other_first, other_end)] =
                    [(a, &written), (b, &other)].map(|(position, buffer)| span(imported, position, buffer));
                conditions.push(other_first.is_at_least(end).or(&first.is_at_least(other_end)));
            }
        }
    }
    IndexCondition::all(conditions)
}

/// The address of an operand's first byte, and of the byte after its last.
fn span(imported: &mut Imported, position: usize, buffer: &Buffer) -> (Poly, Poly) {
    let (start, bytes) = (imported.param(Source::Address(position)), buffer.element.bytes() as i64);
    let reaches = buffer.shape.iter().zip(&buffer.strides).map(|(size, stride)| (size - 1) * stride * bytes);
    let below: Poly = reaches.clone().map(|reach| reach.least(&0.into())).sum();
    (&start + &below, start + reaches.sum::<Poly>() - below + bytes)
}

fn may_overlap<'c>(a: Value<'c>, b: Value<'c>, apart: &[Value<'c>]) -> bool {
    let [a, b] = [a, b].map(underlying);
    let is_local = |value| {
        ["memref.alloc", "memref.alloca"].iter().any(|name| inspect::defined_by(value, name).is_some())
    };
    let is_known = |value| {
        is_local(value)
            || inspect::is_function_argument(value)
            || inspect::defined_by(value, "memref.get_global").is_some()
    };
    let is_promised = apart.contains(&a) && inspect::is_function_argument(b);
    let differ = a != b && (is_promised || is_local(a) && is_known(b) || is_local(b) && is_known(a));
    a.r#type().is_shaped() && b.r#type().is_shaped() && !differ
}

fn underlying<'c>(memref: Value<'c>) -> Value<'c> {
    let views =
        ["memref.subview", "memref.cast", "memref.expand_shape", "memref.collapse_shape", "memref.transpose"];
    let source = |&value: &Value<'c>| {
        ir::defining_op(value).filter(|&op| views.contains(&ir::name(op))).map(|op| ir::operands(op)[0])
    };
    std::iter::successors(Some(memref), source).last().unwrap_or(memref)
}
