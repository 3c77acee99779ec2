//! The tuned policy: an op gets its operand's buffer whenever no other tensor still shows it.
//!
//! One pass goes through each block, and knows for each buffer of that block the tensors that show it and their
//! last uses. Buffers of outer blocks are only read. A branch inherits those that nothing uses after it.

mod order;
mod scope;
mod write_back;

use super::roles::{self, Need, Origin, Roles};
use crate::{
    lower::{arrays, flow, shapes},
    mlir::{
        builder::{Builder, Op, Value, results},
        edit,
        generic::Generic,
        inspect::{self, value_key},
        ir::{self, Block},
    },
};
use itertools::Itertools;
use melior::{Context, ir::ValueLike};
use order::{Interval, Order, Use};
use rustc_hash::FxHashMap;
use scope::{Buffer, BufferId, Placement, Scope};

/// The most buffers that one tensor may stand for. In a chain of choices they would add up.
const MOST_CHOICES: usize = 16;

pub fn decide<'c>(context: &'c Context, roles: &Roles<'c>, function: Op<'c>) {
    let mut pass =
        Pass { context, roles, order: Order::new(function), places: FxHashMap::default(), buffers: 0 };
    ir::blocks(function).for_each(|block| pass.block(block, &[]));
}

struct Pass<'a, 'c> {
    context: &'c Context,
    roles: &'a Roles<'c>,
    order: Order,
    /// By the key of each tensor that has been met.
    places: FxHashMap<usize, Placement>,
    /// How many buffers have been met.
    buffers: usize,
}

impl<'c> Pass<'_, 'c> {
    fn block(&mut self, block: Block<'c>, inherited: &[Buffer<'c>]) {
        let scope = &mut Scope::new(&self.order, self.order.end_of(block), inherited);
        for (position, argument) in
            ir::arguments(block).into_iter().enumerate().filter(|it| flow::is_tensor(&it.1))
        {
            if self.roles.owns(argument, position) {
                self.adopt(scope, argument);
            } else {
                self.put(scope, argument, Placement::part([], self.roles.is_row_major(argument)));
            }
        }
        // An op further on may be replaced, so the next one is looked up only when its turn comes.
        let mut next = ir::ops(block).next();
        while let Some(op) = next {
            if let Some(span) = self.order.span(op) {
                self.free_before(op, scope.take_unused_after(span.start - 1));
                self.op(scope, op, span);
                if inspect::is_terminator(op) {
                    self.free_before(op, scope.take_unused_after(usize::MAX));
                }
            }
            next = inspect::next(op);
        }
    }

    fn free_before(&self, op: Op<'c>, buffers: Vec<Buffer<'c>>) {
        buffers
            .into_iter()
            .for_each(|buffer| roles::free(&Builder::before(self.context, op), buffer.first_tensor));
    }

    fn op(&mut self, scope: &mut Scope<'c>, op: Op<'c>, span: Interval) {
        let mut placed: Vec<Option<Placement>> = vec![None; results(op).len()];
        // Each operand is looked up when its turn comes, since an earlier one may have had it copied.
        for (index, _) in roles::tensor_operands(op) {
            let operand = Use { op, index };
            match self.roles.need(op, index) {
                Need::Elements => {}
                Need::RowMajor if self.place(ir::operand(op, index)).is_row_major => {}
                need @ (Need::RowMajor | Need::Writable(None)) => {
                    let buffer = if need == Need::RowMajor {
                        self.copy(scope, operand)
                    } else {
                        self.acquire(scope, operand, span)
                    };
                    self.put(scope, ir::operand(op, index), Placement::whole(buffer));
                }
                Need::Writable(Some(result)) => {
                    let place = self.write_back(scope, operand, results(op)[result], span);
                    placed[result] =
                        Some(place.unwrap_or_else(|| Placement::whole(self.acquire(scope, operand, span))));
                }
                Need::Ownership if self.is_chosen(operand) => {}
                Need::Ownership => {
                    let buffer = self.acquire(scope, operand, span);
                    scope.give_up(buffer);
                }
            }
        }
        self.regions(scope, op, span);
        for (result, placed) in results(op).into_iter().zip(placed).filter(|it| flow::is_tensor(&it.0)) {
            match placed.or_else(|| self.shown_by(op, result)) {
                Some(place) => self.put(scope, result, place),
                None if self.places.contains_key(&value_key(result)) => {}
                None => self.adopt(scope, result),
            }
        }
    }

    fn regions(&mut self, scope: &mut Scope<'c>, op: Op<'c>, span: Interval) {
        // Only a branch that gives something is sure to run one of its blocks, which then frees what it inherits.
        let inherits = flow::is_branch(op)
            && results(op).iter().any(flow::is_tensor)
            && edit::regions(op).all(|blocks| blocks.len() == 1);
        let mut inherited = Vec::new();
        if inherits {
            flow::channels(op).iter().for_each(|channel| self.choose_in_place(scope, channel, op, span));
            inherited = scope.take_unused_after(span.end);
        }
        ir::blocks(op).collect_vec().into_iter().for_each(|block| self.block(block, &inherited));
    }

    /// A branch that only picks among outer tensors shows them, unless all of their buffers are free to take.
    fn choose_in_place(
        &mut self,
        scope: &mut Scope<'c>,
        channel: &flow::Channel<'c>,
        branch: Op<'c>,
        span: Interval,
    ) {
        let is_outer = |source: &Value<'c>| flow::is_tensor(source) && !flow::is_inside(*source, branch);
        let places = channel.values().map(|source| is_outer(&source).then(|| self.place(source).clone()));
        let Some(places) = places.collect::<Option<Vec<_>>>() else { return };
        let is_free = |place: &Placement| place.is_whole && scope.is_unused_after(place.buffers[0], span.end);
        let are_few = places.iter().map(|place| place.buffers.len()).sum::<usize>() <= MOST_CHOICES;
        if are_few && places.iter().all(|place| place.is_row_major) && !places.iter().all(is_free) {
            self.put(
                scope,
                channel.targets[0],
                Placement::part(places.into_iter().flat_map(|it| it.buffers), true),
            );
        }
    }

    /// Whether a terminator's operand goes to a result that [`Self::choose_in_place`] has placed.
    fn is_chosen(&self, Use { op, index }: Use<'c>) -> bool {
        let branch =
            inspect::parent(op).filter(|&parent| inspect::is_terminator(op) && flow::is_branch(parent));
        branch
            .and_then(|branch| results(branch).get(index).copied())
            .is_some_and(|it| self.places.contains_key(&value_key(it)))
    }

    /// The place of a result that has no buffer of its own.
    fn shown_by(&self, op: Op<'c>, result: Value<'c>) -> Option<Placement> {
        match self.roles.origin(op) {
            Origin::New => None,
            Origin::Whole => Some(self.place(ir::operand(op, 0)).clone()),
            Origin::Lasting => Some(Placement::part([], self.roles.is_row_major(result))),
            Origin::Part => {
                let buffers =
                    roles::tensor_operands(op).flat_map(|(_, operand)| self.place(operand).buffers.clone());
                Some(Placement::part(buffers, ir::name(op) == "func.call"))
            }
        }
    }

    fn place(&self, tensor: Value<'c>) -> &Placement {
        &self.places[&value_key(tensor)]
    }

    fn put(&mut self, scope: &mut Scope<'c>, tensor: Value<'c>, place: Placement) {
        place.buffers.iter().for_each(|&buffer| scope.show(&self.order, buffer, tensor, place.is_whole));
        self.places.insert(value_key(tensor), place);
    }

    fn new_buffer(&mut self, scope: &mut Scope<'c>, tensor: Value<'c>) -> BufferId {
        self.buffers += 1;
        scope.add(BufferId(self.buffers), tensor);
        BufferId(self.buffers)
    }

    fn adopt(&mut self, scope: &mut Scope<'c>, tensor: Value<'c>) {
        let buffer = self.new_buffer(scope, tensor);
        self.put(scope, tensor, Placement::whole(buffer));
    }

    /// Gives an operand a buffer that nothing else shows: its own if that can be, or else a new one.
    fn acquire(&mut self, scope: &mut Scope<'c>, operand: Use<'c>, span: Interval) -> BufferId {
        let place = self.place(ir::operand(operand.op, operand.index));
        let own = place.is_whole.then(|| place.buffers[0]);
        let Some((buffer, parts)) =
            own.and_then(|it| Some((it, scope.obstacles(&self.order, it, span, &[operand])?)))
        else {
            return self.copy(scope, operand);
        };
        // Copying a slice out of the way costs less than copying the whole.
        for part in parts {
            let later = self.order.uses(part, scope.end).filter(|it| it.1 >= span.start).collect_vec();
            let copy = roles::copy(&Builder::before(self.context, operand.op), part);
            later.into_iter().for_each(|(user, _)| ir::set_operand(user.op, user.index, copy));
            self.adopt(scope, copy);
        }
        scope.clear(buffer);
        buffer
    }

    fn copy(&mut self, scope: &mut Scope<'c>, operand: Use<'c>) -> BufferId {
        let (b, tensor) =
            (&Builder::before(self.context, operand.op), ir::operand(operand.op, operand.index));
        let new = match is_overwritten(operand) {
            true => arrays::create_sized(b, tensor.r#type(), &shapes::measure(b, tensor)),
            false => roles::copy(b, tensor),
        };
        ir::set_operand(operand.op, operand.index, new);
        let buffer = self.new_buffer(scope, new);
        self.places.insert(value_key(new), Placement::whole(buffer));
        buffer
    }
}

/// Whether an op sets every element of a destination without reading it.
fn is_overwritten(Use { op, index }: Use) -> bool {
    Generic::new(op).is_some_and(|generic| {
        let loops = generic.maps[index].iter().map(|index| index.as_dim()).collect::<Option<Vec<_>>>();
        loops.is_some_and(|loops| loops.len() == generic.reductions.len() && loops.iter().all_unique())
            && ir::is_unused(ir::arguments(generic.body)[index])
    })
}
