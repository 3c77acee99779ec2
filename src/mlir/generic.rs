//! Reads and builds `linalg.generic`.

use super::{
    affine, attributes,
    builder::{Builder, Op, Value},
    inspect,
    ir::{self, Block},
};
use crate::affine::Expr;
use melior::ir::{
    Attribute, Region, TypeLike, ValueLike, attribute::ArrayAttribute, operation::OperationLike,
};

/// A read-only view of a verified `linalg.generic`.
#[derive(Clone)]
pub struct Generic<'c> {
    pub op: Op<'c>,
    pub inputs: Vec<Value<'c>>,
    pub outputs: Vec<Value<'c>>,
    /// For each input and then each output, one index for each of its dimensions.
    pub maps: Vec<Vec<Expr>>,
    /// For each loop, whether it is a reduction.
    pub reductions: Vec<bool>,
    /// Has one argument for each operand, and ends in `linalg.yield`.
    pub body: Block<'c>,
}

impl<'c> Generic<'c> {
    /// `None` if `op` is another op.
    pub fn new(op: Op<'c>) -> Option<Self> {
        if ir::name(op) != "linalg.generic" {
            return None;
        }
        let mut inputs = ir::operands(op);
        let outputs = inputs.split_off(*inspect::segments(op).first()?);
        let maps = attributes::array(ir::attribute(op, "indexing_maps")?)?;
        let maps =
            maps.into_iter().map(|map| Some(affine::results(affine::map(map)?))).collect::<Option<_>>()?;
        let iterators = attributes::array(ir::attribute(op, "iterator_types")?)?;
        let reductions = iterators.iter().map(|kind| kind.to_string().contains("reduction")).collect();
        Some(Self { op, inputs, outputs, maps, reductions, body: ir::blocks(op).next()? })
    }

    /// The inputs, then the outputs.
    pub fn operands(&self) -> impl Iterator<Item = Value<'c>> {
        self.inputs.iter().chain(&self.outputs).copied()
    }
}

/// The attributes of a `linalg.generic` that describe its loops.
#[derive(Clone, Copy)]
pub struct Loops<'c> {
    pub indexing_maps: Attribute<'c>,
    pub iterator_types: Attribute<'c>,
}

impl<'c> Loops<'c> {
    pub fn new(context: &'c melior::Context, maps: &[Vec<Expr>], reductions: &[bool]) -> Self {
        let maps: Vec<_> =
            maps.iter().map(|map| affine::map_attribute(context, reductions.len(), map)).collect();
        // The C API has no constructor for the dialect's enums.
        let [parallel, reduction] = ["#linalg.iterator_type<parallel>", "#linalg.iterator_type<reduction>"]
            .map(|kind| Attribute::parse(context, kind).expect("linalg has this attribute"));
        let kinds: Vec<_> =
            reductions.iter().map(|&reduces| if reduces { reduction } else { parallel }).collect();
        Self {
            indexing_maps: ArrayAttribute::new(context, &maps).into(),
            iterator_types: ArrayAttribute::new(context, &kinds).into(),
        }
    }
}

/// Builds a `linalg.generic` that has one result for each output that is a tensor.
pub fn build<'c>(
    builder: &Builder<'c>,
    inputs: &[Value<'c>],
    outputs: &[Value<'c>],
    loops: Loops<'c>,
    body: Region<'c>,
) -> Op<'c> {
    let results: Vec<_> = outputs.iter().map(ValueLike::r#type).filter(TypeLike::is_tensor).collect();
    builder
        .op("linalg.generic", &[inputs, outputs].concat())
        .attribute("indexing_maps", loops.indexing_maps)
        .attribute("iterator_types", loops.iterator_types)
        .segments(&[inputs.len(), outputs.len()])
        .region(body)
        .build(&results)
}

/// The indexing maps of any of Linalg's structured ops, with its attributes folded in.
pub fn indexing_maps<'c>(op: Op<'c>) -> Option<Attribute<'c>> {
    // SAFETY: the op is live. The result is null for an op that is not structured.
    unsafe {
        Attribute::from_option_raw(mlir_sys::mlirLinalgGetIndexingMapsAttribute(OperationLike::to_raw(&op)))
    }
}
