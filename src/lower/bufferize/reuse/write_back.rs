//! Has an op write its result straight to where the program copies it next: a slice of a tensor, or a memref.
//!
//! That is how tiled code is written: take a slice, compute on it, and insert it again.

use super::{
    Pass, is_overwritten,
    order::{Interval, Use},
    scope::{Placement, Scope},
};
use crate::{
    lower::{
        aliases, arrays,
        slice::{self, Groups, Slice},
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, types,
    },
};
use itertools::Itertools;
use melior::ir::ValueLike;

impl<'c> Pass<'_, 'c> {
    /// If it can, makes `destination` the memory that `result` is copied to, and drops the copy.
    pub(super) fn write_back(
        &mut self,
        scope: &mut Scope<'c>,
        destination: Use<'c>,
        result: Value<'c>,
        span: Interval,
    ) -> Option<Placement> {
        let (user, initial) =
            (self.only_user(result, destination.op)?, ir::operand(destination.op, destination.index));
        match ir::name(user) {
            "tensor.insert_slice" => self.write_to_slice(scope, destination, None, user, span)?,
            "tensor.expand_shape" if adds_only_units(user) => {
                let insertion = self.only_user(results(user)[0], user)?;
                self.write_to_slice(scope, destination, Some(Groups::of(user)), insertion, span)?;
            }
            "bufferization.materialize_in_destination" => self.write_to_memref(destination, user, span)?,
            _ => return None,
        }
        self.discard_if_unused(scope, inspect::block_of(destination.op), initial);
        // Nothing reads it any more.
        Some(Placement::part([], false))
    }

    /// Spares the buffer of a destination that has been replaced.
    fn discard_if_unused(&mut self, scope: &mut Scope<'c>, block: ir::Block<'c>, tensor: Value<'c>) {
        let maker = ["tensor.empty", "bufferization.to_tensor"]
            .iter()
            .find_map(|name| inspect::defined_by(tensor, name));
        if let Some(maker) = maker.filter(|&it| ir::is_unused(tensor) && inspect::block_of(it) == block)
            && let [buffer] = self.place(tensor).buffers[..]
        {
            scope.give_up(buffer);
            self.places.remove(&inspect::value_key(tensor));
            self.order.replace(maker, None);
            ir::erase(maker);
        }
    }

    /// The one op that uses a tensor, if it does so as its first operand and stands in the block of `neighbour`.
    fn only_user(&self, tensor: Value<'c>, neighbour: Op<'c>) -> Option<Op<'c>> {
        let (Use { op, index }, _) = self.order.uses(tensor, usize::MAX).exactly_one().ok()?;
        (index == 0 && inspect::block_of(op) == inspect::block_of(neighbour)).then_some(op)
    }

    /// Whether all operands of `copy` but the first can be used at `span`.
    fn has_its_operands_at(&self, copy: Op<'c>, span: Interval) -> bool {
        let is_earlier = |op| {
            inspect::block_of(op) != inspect::block_of(copy)
                || self.order.span(op).is_none_or(|it| it.end < span.start)
        };
        ir::operands(copy)[1..].iter().all(|&operand| ir::defining_op(operand).is_none_or(is_earlier))
    }

    /// `units` is the reshape that leaves out dimensions of the slice, if the op works without them.
    fn write_to_slice(
        &mut self,
        scope: &mut Scope<'c>,
        destination: Use<'c>,
        units: Option<Groups>,
        insertion: Op<'c>,
        span: Interval,
    ) -> Option<()> {
        if ir::name(insertion) != "tensor.insert_slice" || !self.has_its_operands_at(insertion, span) {
            return None;
        }
        let (whole, slice) = (ir::operand(insertion, 1), Slice::of(insertion));
        let initial = ir::operand(destination.op, destination.index);
        let is_this_slice = || {
            let collapse = inspect::defined_by(initial, "tensor.collapse_shape").filter(|_| units.is_some());
            let extraction = inspect::defined_by(
                collapse.map_or(initial, |it| ir::operand(it, 0)),
                "tensor.extract_slice",
            );
            collapse.map(Groups::of) == units
                && extraction.is_some_and(|it| ir::operand(it, 0) == whole && Slice::of(it) == slice)
        };
        // A step of zero would make one element of several.
        let is_apart = slice.steps.iter().all(|step| step.known().is_some_and(|step| step != 0));
        let place = Some(self.place(whole))
            .filter(|it| it.is_whole && is_apart && (is_blank(destination) || is_this_slice()))?;
        let allowed = [destination, Use { op: insertion, index: 1 }];
        // The whole may be the op's destination too, and is then no slice of itself.
        scope
            .obstacles(&self.order, place.buffers[0], span, &allowed)
            .filter(|parts| parts.is_empty() && initial != whole)?;

        let b = &Builder::before(self.context, destination.op);
        let part = slice.extract(b, whole);
        ir::set_operand(
            destination.op,
            destination.index,
            units.map_or(part, |units| units.collapse(b, part)),
        );
        let same = Builder::before(self.context, insertion)
            .op("tensor.cast", &[whole])
            .build(&[results(insertion)[0].r#type()]);
        self.order.replace(insertion, Some(same));
        ir::replace(insertion, &results(same));
        Some(())
    }

    fn write_to_memref(&mut self, destination: Use<'c>, copy: Op<'c>, span: Interval) -> Option<()> {
        let (memref, initial) = (ir::operand(copy, 1), ir::operand(destination.op, destination.index));
        let snapshot = inspect::defined_by(initial, "bufferization.to_tensor")
            .filter(|&it| ir::operand(it, 0) == memref);
        let from = snapshot.filter(|&it| inspect::block_of(it) == inspect::block_of(copy));
        let mut between = inspect::following(from.unwrap_or(destination.op));
        // The memref changes earlier than the program says, so nothing in between may look at memory.
        let is_quiet = |op| {
            let is_on_values =
                op == destination.op || ["tensor.", "arith."].iter().any(|it| ir::name(op).starts_with(it));
            let looks = |inner| {
                ir::name(inner).starts_with("func.call") || ir::operands(inner).iter().any(aliases::is_memref)
            };
            is_on_values && !ir::walk(op).into_iter().any(looks)
        };
        let fits = (from.is_some() || is_blank(destination))
            && types::layout(memref.r#type()).is_some()
            && self.has_its_operands_at(copy, span)
            && between.find(|&op| !is_quiet(op)) == Some(copy);
        fits.then_some(())?;

        let shown = Builder::before(self.context, destination.op).show_as_tensor(memref, initial.r#type());
        ir::set_operand(destination.op, destination.index, shown);
        self.order.replace(copy, None);
        ir::erase(copy);
        Some(())
    }
}

/// Whether what a destination holds does not matter.
fn is_blank(destination: Use) -> bool {
    inspect::defined_by(ir::operand(destination.op, destination.index), "tensor.empty").is_some()
        || is_overwritten(destination)
}

fn adds_only_units(expansion: Op) -> bool {
    let shape = arrays::shape(&slice::expanded_sizes(expansion));
    Groups::of(expansion).moves_only_units(&shape)
}
