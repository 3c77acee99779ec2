//! The size conditions of an op in a module, and the names that their messages use.

use crate::{
    affine::Expr,
    diagnostic::{Error, Result},
    limits,
    mlir::{
        self, attributes,
        builder::{Op, Value, results},
        generic::Generic,
        inspect, ir, types,
    },
    verify::{Accessed, Axis, Condition, Space},
};
use melior::{
    Context,
    ir::{
        Attribute, ValueLike,
        attribute::{ArrayAttribute, DenseI32ArrayAttribute, DenseI64ArrayAttribute, StringAttribute},
        operation::OperationLike,
    },
};

/// The name of the op that a generic replaced, then those of its operands, then those of its loops.
const NAMES: &str = "rlinalg.names";
/// The operand and the dimension of each axis of each tie.
const TIES: &str = "rlinalg.ties";
/// The operand, the dimension and the size of each axis that is declared with a number.
const LITERALS: &str = "rlinalg.literals";
/// Marks a generic that runs no iteration, and is there for the conditions on its operands' sizes.
const SIZES_ONLY: &str = "rlinalg.sizes_only";

/// What must hold of the sizes of `op`'s operands and is not known yet. Fails if something is known not to hold.
pub fn run_time_conditions(op: Op) -> Result<Vec<Condition>> {
    let space = if let Some(generic) = Generic::new(op) {
        let mut space = unnamed_space(op, generic.inputs.len(), generic.reductions.len(), generic.maps)?;
        restore_names(op, &mut space);
        space
    } else if ir::name(op) == "linalg.softmax" {
        let rank = types::rank(ir::operands(op)[0].r#type());
        unnamed_space(op, 1, rank, vec![(0..rank).map(Expr::Dim).collect(); 2])?
    } else {
        return Ok(Vec::new());
    };
    space.conditions().map_err(|error| placed(error, op))
}

/// The space of a structured op, with positions for names.
pub fn unnamed_space(op: Op, inputs: usize, loops: usize, maps: Vec<Vec<Expr>>) -> Result<Space> {
    if loops > limits::RANK {
        return Err(mlir::error_at(op, format!("has {loops} loops; the limit is {}", limits::RANK)).into());
    }
    let accessed = |(position, (value, indices)): (usize, (Value, Vec<Expr>))| Accessed {
        name: position.checked_sub(inputs).map_or(format!("input #{position}"), |it| format!("output #{it}")),
        // A vector can be an operand's shape, or one element.
        sizes: types::shape(value.r#type()).filter(|_| !indices.is_empty()).unwrap_or_default(),
        indices,
    };
    Ok(Space {
        op: ir::name(op).into(),
        loops: (0..loops).map(|dim| format!("d{dim}")).collect(),
        operands: ir::operands(op).into_iter().zip(maps).enumerate().map(accessed).collect(),
        ..Space::default()
    })
}

/// Points the diagnostics of a check, which knows no places, at `op`.
pub fn placed(mut error: Error, op: Op) -> Error {
    error.diagnostics.iter_mut().for_each(|diagnostic| diagnostic.place = mlir::place(op.location()));
    error
}

/// Leaves names on an op for its messages: the user's op, then its operands, then its loops.
pub fn set_names<'c, 'n>(context: &'c Context, op: Op<'c>, names: impl IntoIterator<Item = &'n String>) {
    let names: Vec<_> = names.into_iter().map(|name| StringAttribute::new(context, name).into()).collect();
    ir::set_attribute(op, NAMES, ArrayAttribute::new(context, &names));
}

/// What [`set_names`] has left on an op.
pub fn names_of(op: Op) -> Vec<String> {
    let names = ir::attribute(op, NAMES).and_then(attributes::array).unwrap_or_default();
    names.into_iter().filter_map(attributes::string).map(Into::into).collect()
}

pub fn mark_sizes_only<'c>(context: &'c Context, generic: Op<'c>) {
    ir::set_attribute(generic, SIZES_ONLY, Attribute::unit(context));
}

/// Whether `op` has done its job once its [conditions](run_time_conditions) are checked.
pub fn only_carries_sizes(op: Op) -> bool {
    ir::attribute(op, SIZES_ONLY).is_some() && op.result_count() == 1 && ir::is_unused(results(op)[0])
}

/// Leaves on `generic` what its maps do not say about `space`.
pub fn annotate<'c>(context: &'c Context, generic: Op<'c>, space: &Space) {
    let names = [&space.op].into_iter().chain(space.operands.iter().map(|it| &it.name)).chain(&space.loops);
    set_names(context, generic, names);
    if !space.ties.is_empty() {
        let axes = space.ties.iter().flatten().flat_map(|axis| [axis.operand as i32, axis.dim as i32]);
        ir::set_attribute(generic, TIES, DenseI32ArrayAttribute::new(context, &axes.collect::<Vec<_>>()));
    }
    if !space.literals.is_empty() {
        let numbers =
            space.literals.iter().flat_map(|&(axis, size)| [axis.operand as i64, axis.dim as i64, size]);
        ir::set_attribute(
            generic,
            LITERALS,
            DenseI64ArrayAttribute::new(context, &numbers.collect::<Vec<_>>()),
        );
    }
}

/// The inverse of [`annotate`]. Anyone can write these attributes, so what does not fit is ignored.
fn restore_names(op: Op, space: &mut Space) {
    let names = names_of(op);
    if names.len() != 1 + space.operands.len() + space.loops.len() {
        return;
    }
    let slots = [&mut space.op].into_iter().chain(space.operands.iter_mut().map(|it| &mut it.name));
    slots.chain(&mut space.loops).zip(names).for_each(|(slot, name)| *slot = name);
    let numbers = ir::attribute(op, TIES).and_then(attributes::i32_array).unwrap_or_default();
    let axes: Vec<_> =
        numbers.as_chunks().0.iter().map(|&[at, dim]| Axis { operand: at as _, dim: dim as _ }).collect();
    let exists = |axis: &Axis| space.operands.get(axis.operand).is_some_and(|it| axis.dim < it.sizes.len());
    space.ties =
        axes.as_chunks().0.iter().copied().filter(|tie: &[Axis; 2]| tie.iter().all(exists)).collect();
    let numbers = inspect::i64_array(op, LITERALS);
    let literal = |&[at, dim, size]: &[i64; 3]| (Axis { operand: at as _, dim: dim as _ }, size);
    space.literals = numbers.as_chunks().0.iter().map(literal).filter(|(axis, _)| exists(axis)).collect();
}
