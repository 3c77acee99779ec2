//! Loops, branches and calls, and the values that pass through them.

use super::{
    Callee, Generator,
    form::{Dim, Extent, Form},
    slices::{Entry, Range, Window},
};
use crate::property::programs::model::{
    Binary, Block, Container, Element, Function, Id, Kind, Predicate, Spelling,
};
use itertools::Itertools;
use std::mem;

/// A scalar that passes out of a block, and depends on what would else be lost in it.
const TALLY: Form = Form::scalar(Element::I32);

impl Generator<'_> {
    /// The forms of the values that pass into or out of a block. Several are often alike, so that they can swap.
    fn slots(&mut self) -> Vec<Form> {
        let mut slots: Vec<Form> = Vec::new();
        for _ in 0..self.c.weighted(&[(35, 1), (45, 2), (20, 3)]) {
            if let Some(last) = slots.last().filter(|_| self.c.percent(60)) {
                slots.push(last.clone());
                continue;
            }
            let tensor = self.tensor();
            let mut form = self.form(tensor);
            match self.c.below(10) {
                0..3 if form.rank() > 0 => form = form.with_dim(self.c.below(form.rank()), Dim::ANY),
                3 => form = self.retyped(&form),
                _ => {}
            }
            slots.push(form);
        }
        if self.c.percent(75) {
            slots.insert(self.c.below(slots.len() + 1), TALLY);
        }
        slots
    }

    /// A value for each slot. A tally takes in the unused values that were defined from `first` on.
    fn fill_slots(&mut self, slots: &[Form], first: Id) -> Vec<Id> {
        let mut values = Vec::new();
        for slot in slots.iter().filter(|slot| slot.container == Container::Tensor) {
            let tensor = self.tensor_beside(slot, &values);
            self.mark_used(&[tensor]);
            values.push(tensor);
        }
        for position in slots.iter().positions(|slot| *slot == TALLY) {
            values.insert(position, self.tally(first));
        }
        values
    }

    fn tally(&mut self, first: Id) -> Id {
        let is_lost = |&id: &Id| id >= first && !self.facts[id].is_used;
        let [mut terms, mut tensors] =
            [self.numbers(), self.tensors()].map(|ids| ids.into_iter().filter(is_lost).collect_vec());
        // A value that was updated or passed on must still hold its old elements here.
        if first < self.facts.len() && self.c.percent(30) {
            tensors.push(self.tensor());
        }
        for tensor in tensors {
            let is_whole = self.form(tensor).is_known_empty() || self.c.percent(40);
            terms.push(if is_whole { self.checksum(tensor) } else { self.extract(tensor) });
        }
        self.mix(&terms, TALLY.element)
    }

    /// The values that go into a loop or a call.
    fn passed(&mut self, slots: &[Form]) -> Vec<Id> {
        self.fill_slots(slots, Id::MAX)
    }

    /// Some steps, and the values that then leave the block whose first value is `first`.
    fn steps_and_yields(&mut self, slots: &[Form], first: Id) -> Vec<Id> {
        self.some_steps();
        self.fill_slots(slots, first)
    }

    fn arm(&mut self, slots: &[Form]) -> Block {
        self.block(&[], |g, _| g.steps_and_yields(slots, g.facts.len()))
    }

    fn spelling(&mut self) -> Spelling {
        self.c.weighted(&[(65, Spelling::Scf), (20, Spelling::Branches), (15, Spelling::BareBranches)])
    }

    /// Mostly a few, or none. Many show memory that is not freed.
    fn trip_count(&mut self) -> Id {
        let count = match self.c.below(20) {
            0..7 => {
                let any = self.any_index();
                return self.binary_with(Binary::UnsignedRem, any, 5);
            }
            7 => 0,
            8 => 1,
            9..13 if self.depth == 1 => self.c.between(100, 150),
            _ => self.c.between(2, 5),
        };
        self.index(count)
    }

    pub fn for_loop(&mut self) {
        let slots = self.slots();
        let (low, step) = self.c.weighted(&[(80, (0, 1)), (10, (1, 1)), (10, (1, 2))]);
        let operands =
            [vec![self.index(low), self.trip_count(), self.index(step)], self.passed(&slots)].concat();
        let body = self.block(&[&[Form::INDEX], &slots[..]].concat(), |g, arguments| {
            g.steps_and_yields(&slots, arguments[1])
        });
        self.emit(Kind::For, &operands, &slots, vec![body]);
    }

    /// A counter bounds it. What its condition forwards may differ in order, number and type from what it carries.
    pub fn while_loop(&mut self) {
        let carried = self.slots();
        let mut forwarded = carried.clone();
        match self.c.below(10) {
            0 | 1 => forwarded = self.slots(),
            2 => forwarded.push(self.retyped(&carried[0])),
            3 => forwarded = carried.iter().map(|slot| self.retyped(slot)).collect(),
            _ => {}
        }
        self.c.disorder(50, &mut forwarded);
        let (limit, counter_at) = (self.trip_count(), self.c.below(forwarded.len() + 1));
        let operands = [vec![self.index(0)], self.passed(&carried)].concat();
        let before = self.block(&[&[Form::INDEX], &carried[..]].concat(), |g, arguments| {
            let mut condition = g.compare(Predicate::Less, arguments[0], limit);
            if g.c.percent(35) {
                let (number, zero) = (g.number(Element::I32), g.constant(0, Element::I32));
                let bits = g.binary_with(Binary::And, number, 7);
                let goes_on = g.compare(Predicate::Less, zero, bits);
                condition = g.binary(Binary::And, condition, goes_on);
            }
            if g.c.percent(40) {
                g.some_steps();
            }
            let mut values = g.fill_slots(&forwarded, arguments[1]);
            values.insert(counter_at, arguments[0]);
            [vec![condition], values].concat()
        });
        forwarded.insert(counter_at, Form::INDEX);
        let after = self.block(&forwarded, |g, arguments| {
            let counter = g.binary_with(Binary::Add, arguments[counter_at], 1);
            g.mark_used(&[counter]);
            [vec![counter], g.steps_and_yields(&carried, arguments[0])].concat()
        });
        let kind = Kind::While(self.spelling());
        self.emit(kind, &operands, &forwarded, vec![before, after]);
    }

    pub fn select(&mut self) {
        let slot = self.slots().into_iter().find(|slot| *slot != TALLY).unwrap();
        let operands = [vec![self.condition()], self.passed(&[slot.clone(), slot.clone()])].concat();
        self.value(Kind::Select, &operands, slot);
    }

    pub fn branch(&mut self) {
        let (slots, condition, kind) = (self.slots(), self.condition(), Kind::If(self.spelling()));
        let arms = vec![self.arm(&slots), self.arm(&slots)];
        self.emit(kind, &[condition], &slots, arms);
    }

    pub fn switch(&mut self) {
        let (slots, count, kind) = (self.slots(), self.c.between(2, 3), Kind::Switch(self.spelling()));
        let mut selector = self.index_below(Extent::Known(count));
        if self.c.percent(10) {
            selector = self.binary_with(Binary::Add, selector, 1 << 32);
        }
        let arms = (0..count).map(|_| self.arm(&slots)).collect();
        self.emit(kind, &[selector], &slots, arms);
    }

    /// It often holds control flow, which may there be written as blocks.
    pub fn execute_region(&mut self) {
        let slots = self.slots();
        let body = self.block(&[], |g, _| {
            let first = g.facts.len();
            g.c.pick::<fn(&mut Self)>(&[Self::some_steps, Self::branch, Self::while_loop])(g);
            g.fill_slots(&slots, first)
        });
        self.emit(Kind::ExecuteRegion, &[], &slots, vec![body]);
    }

    /// An `scf.for` or `scf.forall` that updates one or two tensors tile by tile.
    pub fn tiled_loop(&mut self) {
        let source = self.tensor_where(|form| form.rank() > 0);
        let (form, step, is_parallel) = (self.form(source), self.c.between(1, 3), self.c.percent(50));
        let axis = self.c.below(form.rank());
        let count = self.c.weighted(&[(75, 1), (25, 2)]);
        let targets = (0..count)
            .map(|_| if self.c.percent(50) { source } else { self.destination(&form) })
            .collect_vec();
        let forms = targets.iter().map(|&target| self.form(target)).collect_vec();
        let bounds = [self.index(0), self.size(form.dims[axis].extent), self.index(step)];
        let mut kind = Kind::For;
        let body = self.block(&[&[Form::INDEX], &forms[..]].concat(), |g, arguments| {
            let (index, wholes) = (arguments[0], &arguments[1..]);
            g.facts[index].below = Some(form.dims[axis].extent);
            for (&whole, &target) in wholes.iter().zip(&targets) {
                // A parallel trip may touch only its own tile.
                if is_parallel || g.facts[target].is_undefined {
                    g.hide(&[whole]);
                }
            }
            if is_parallel {
                g.hide(&g.memrefs());
            }
            let window = g.tile(&form, axis, index, step);
            if g.c.percent(60) {
                g.read_window(source, &window);
            }
            let update = |(&whole, &target): (&Id, &Id)| {
                let tile = g.read_window(whole, &window);
                g.facts[tile].is_undefined = g.facts[target].is_undefined;
                let tile = if g.facts[tile].is_undefined { g.generic_into(tile) } else { g.updated(tile) };
                if is_parallel {
                    return g.cast(tile, &window.form);
                }
                let updated = g.write_window(tile, whole, &window);
                g.hide(&[updated]);
                updated
            };
            let mut yields = wholes.iter().zip(&targets).map(update).collect_vec();
            if is_parallel {
                kind = Kind::Forall(window.slice);
                yields.extend(window.operands);
            }
            yields
        });
        self.emit(kind, &[&bounds, &targets[..]].concat(), &forms, vec![body]);
    }

    /// The `step` elements from `index` on along `axis`, or those that are left.
    fn tile(&mut self, form: &Form, axis: usize, index: Id, step: usize) -> Window {
        let mut ranges = form.dims.iter().map(|&dim| self.whole(dim)).collect_vec();
        let length = form.dims[axis].extent;
        let (size, extent) = if step == 1 || length.known().is_some_and(|length| length % step == 0) {
            (Entry::Static(step), Extent::Known(step))
        } else {
            let length = self.size(length);
            let left = self.binary(Binary::Sub, length, index);
            let size = self.binary_with(Binary::Min, left, step as i64);
            (Entry::Dynamic(size), Extent::Index(size))
        };
        ranges[axis] = Range { offset: Entry::Dynamic(index), size, stride: Entry::Static(1), extent };
        Window::new(form, &ranges, Vec::from_iter((step == 1 && self.c.percent(50)).then_some(axis)))
    }

    /// A new function's place and signature. Its sizes cannot refer to the caller's values.
    fn declare(&mut self) -> Callee {
        let closed =
            |slot: &Form| slot.map_dims(|dim| if dim.extent.known().is_some() { dim } else { Dim::ANY });
        let parameters = self.slots().iter().map(closed).collect_vec();
        let mut results =
            if self.c.percent(65) { parameters.clone() } else { self.slots().iter().map(closed).collect() };
        self.c.disorder(30, &mut results);
        self.functions.push(Function::default());
        Callee { number: self.functions.len() - 1, parameters, results }
    }

    /// Each function takes an index before its other parameters.
    fn define_function(&mut self, callee: &Callee, body: impl FnOnce(&mut Self, &[Id]) -> Vec<Id>) {
        let callers_values = mem::take(&mut self.visible);
        let body = self.block(&[&[Form::INDEX], &callee.parameters[..]].concat(), body);
        self.visible = callers_values;
        self.functions[callee.number] = Function { body, no_inline: self.c.percent(65) };
    }

    fn emit_call(&mut self, callee: &Callee, index: Id) {
        let operands = [vec![index], self.passed(&callee.parameters)].concat();
        self.emit(Kind::Call(callee.number), &operands, &callee.results, Vec::new());
    }

    /// Calls a new function or an earlier one, and sometimes twice.
    pub fn call(&mut self) {
        if self.callees.is_empty() || self.c.percent(50) {
            let callee = self.declare();
            self.define_function(&callee, |g, arguments| g.steps_and_yields(&callee.results, arguments[1]));
            self.callees.push(callee);
        }
        let callee = self.callees[self.callees.len() - 1].clone();
        for _ in 0..self.c.weighted(&[(70, 1), (30, 2)]) {
            let index = self.any_index();
            self.emit_call(&callee, index);
        }
    }

    /// Calls a new function that calls itself until its index has come down to 0.
    pub fn recursion(&mut self) {
        let callee = self.declare();
        self.define_function(&callee, |g, arguments| {
            let zero = g.index(0);
            let is_last = g.compare(Predicate::Equal, arguments[0], zero);
            let last = g.arm(&callee.results);
            let deeper = g.block(&[], |g, _| {
                let first = g.facts.len();
                g.some_steps();
                let depth = g.binary_with(Binary::Sub, arguments[0], 1);
                g.emit_call(&callee, depth);
                g.steps_and_yields(&callee.results, first)
            });
            let kind = Kind::If(g.spelling());
            g.emit(kind, &[is_last], &callee.results, vec![last, deeper])
        });
        let depth = self.index_below(Extent::Known(4));
        self.emit_call(&callee, depth);
    }
}
