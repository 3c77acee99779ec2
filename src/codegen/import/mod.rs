//! Reads structured ops into the planner's graph of nests.

mod assertions;
mod body;
mod copies;
mod elements;
mod memrefs;
mod overlap;
mod passes;
mod region;
mod run;
mod scatter;
mod sizes;
mod slices;
mod tensors;
mod views;

pub use memrefs::{Standalone, import as memref_op, initial_value};
pub use passes::Passes;
pub use run::{Run, runs};
pub use scatter::Scatter;
pub use tensors::{Outline, import as tensor_run};

use crate::{
    diagnostic::Place,
    generalize,
    mlir::{
        self,
        builder::{Op, Value},
        elements::Elements,
        inspect, ir, types,
    },
    nest::{Bounds, Buffer, BufferId, Graph, IndexCondition, Poly, Storage},
    scalar::ElementType,
};
use melior::ir::{ValueLike, operation::OperationLike};
use rustc_hash::FxHashMap;

/// Why an op is left to plain loops, as the end of "because ...".
pub type Refusal = String;

/// The size to plan for where it is dynamic, by the rank of its operand. The last is for all higher ranks.
const TYPICAL_SIZES: [i64; 5] = [256, 1024, 1024, 192, 64];

/// Where a parameter's value comes from, by the position of an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Size {
        position: usize,
        dim: usize,
        rank: usize,
    },
    Stride {
        position: usize,
        dim: usize,
        rank: usize,
    },
    /// Of the first element.
    Address(usize),
    /// The operand is an `index`.
    Value(usize),
    /// No operand: the position of this loop, which runs outside the graph.
    Pass(usize),
}

/// A graph, and how it is tied to the operands of the op that it stands for.
#[derive(Default)]
pub struct Imported {
    pub graph: Graph,
    /// For each of the graph's parameters.
    pub params: Vec<Source>,
    /// What the nests can report, by number.
    pub faults: Vec<Fault>,
    /// What must hold before any nest runs, and the subscript to report if it does not.
    pub requirements: Vec<(IndexCondition, Poly, Fault)>,
}

/// An error that ends a call.
#[derive(PartialEq)]
pub struct Fault {
    pub place: Place,
    /// That of a subscript has `{}` for its value, and for the size.
    pub message: String,
    /// The size that a subscript has to stay below.
    pub size: Option<Poly>,
}

impl Imported {
    pub fn param(&mut self, source: Source) -> Poly {
        self.size(source, if let Source::Size { rank, .. } = source { rank } else { 0 })
    }

    /// A parameter that is a size of a tensor of this rank.
    fn size(&mut self, source: Source, rank: usize) -> Poly {
        if let Some(index) = self.params.iter().position(|&known| known == source) {
            return Poly::param(index);
        }
        self.params.push(source);

        self.graph.add_param(TYPICAL_SIZES[rank.min(TYPICAL_SIZES.len() - 1)])
    }

    /// Takes the strides of the operands, which are memrefs and scalars by now.
    pub fn bind_strides(&mut self, operands: &[Value]) {
        for id in 0..self.graph.buffers.len() {
            let Storage::Operand(position) = self.graph.buffers[id].storage else { continue };
            let ty = operands[position].r#type();
            if let Some(layout) = types::layout(ty).filter(|_| !inspect::has_identity_layout(ty)) {
                let rank = layout.strides.len();
                let stride = |(dim, known): (usize, Option<i64>)| {
                    known.map_or_else(|| self.param(Source::Stride { position, dim, rank }), Poly::from)
                };
                self.graph.buffers[id].strides = layout.strides.into_iter().enumerate().map(stride).collect();
            }
        }
    }
}

/// The state of an import.
#[derive(Default)]
struct Importer<'c> {
    imported: Imported,
    operands: Vec<Value<'c>>,
    /// The position and the buffer of each operand.
    known: FxHashMap<usize, (usize, BufferId)>,
    /// Sizes that the checks before the op have proven equal.
    equal: Vec<(Poly, Poly)>,
    /// What the tensors that it has met are, by their keys.
    views: FxHashMap<usize, views::View>,
}

impl<'c> Importer<'c> {
    /// The buffer of a value from outside. A scalar is a buffer of rank zero.
    fn operand(&mut self, value: Value<'c>) -> BufferId {
        if let Some(known) = self.known.get(&inspect::value_key(value)) {
            return known.1;
        }
        let position = self.operands.len();
        self.operands.push(value);
        let sizes = types::shape(value.r#type()).unwrap_or_default().into_iter().enumerate();
        let rank = sizes.len();
        let shape = sizes.map(|(dim, size)| {
            size.map_or_else(|| self.imported.param(Source::Size { position, dim, rank }), Poly::from)
        });
        let element = body::machine_type(value.r#type()).expect("the op was found to be supported");
        let buffer = Buffer::dense(element, shape.collect(), Storage::Operand(position));
        let constant = inspect::defined_by(value, "arith.constant");
        let floats = constant
            .filter(|_| element == ElementType::F32)
            .and_then(|op| Elements::of(ir::attribute(op, "value")?));
        let bounds = floats
            .and_then(|it| Bounds::of_f32(it.bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes)));
        let buffer =
            self.imported.graph.add_buffer(Buffer { is_constant: constant.is_some(), bounds, ..buffer });
        self.known.insert(inspect::value_key(value), (position, buffer));
        buffer
    }
}

/// An op as `explain` names it.
pub fn origin(op: Op) -> String {
    let name = generalize::names_of(op).into_iter().next().unwrap_or_else(|| ir::name(op).into());
    match mlir::place(op.location()) {
        Place::Nowhere => name,
        place => format!("{name} at {place}"),
    }
}
