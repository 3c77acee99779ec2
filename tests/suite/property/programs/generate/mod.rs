//! Draws a program step by step, each step on the values that are in scope.
//!
//! Sizes agree by construction, also in code that never runs. What depends on the data, such as an index into a
//! tensor that turns out empty, is left to the evaluator, and a program that it refuses is drawn again.

mod control;
mod form;
mod memrefs;
mod operands;
mod scalars;
mod shapes;
mod slices;
mod structured;
mod subscripts;

use super::{
    evaluate,
    model::{
        Arguments, Array, Block, Case, Container, Element, Function, Id, Kind, Memory, Op, Program, Settings,
    },
};
use crate::property::{choices::Choices, generate::target};
use form::{Dim, Extent, Form};
use itertools::Itertools;
use std::mem;

const MOST_DRAWS: usize = 1000;
const MOST_DEPTH: usize = 3;

pub fn case(seed: u64) -> Case {
    let c = &mut Choices::seeded(seed);
    let memories = [(65, Memory::GuardedAtEnd), (20, Memory::GuardedAtStart), (15, Memory::Runtime)];
    let arguments =
        [(60, Arguments::General), (30, Arguments::Specialized), (10, Arguments::SpecializedColumnMajor)];
    let settings = Settings {
        threads: c.weighted(&[(60, 1), (30, 2), (10, 3)]),
        strict_fp: c.percent(15),
        target: if c.percent(40) { target(c) } else { None },
        arguments: c.weighted(&arguments),
        memory: c.weighted(&memories),
        also_plain_loops: c.percent(15),
    };
    // These are drawn once, so that refusals do not favour short programs or integers.
    let elements =
        [(45, Element::I32), (30, Element::F32), (10, Element::I64), (8, Element::F64), (7, Element::I8)];
    let (steps, element) = (c.between(2, 8), c.weighted(&elements));
    let mut programs = (0..MOST_DRAWS).map(|_| Generator::new(c, steps, element).program());
    let program = programs.find(|program| evaluate::run(program).is_ok());
    Case { program: program.expect("the evaluator refuses every program"), settings }
}

/// What is known of a value.
struct Facts {
    form: Form,
    is_used: bool,
    /// Whether its elements are undefined, so that it can only be a destination.
    is_undefined: bool,
    constant: Option<i64>,
    /// A size that this index is below.
    below: Option<Extent>,
}

/// A function's position, and the forms of what it takes and gives.
#[derive(Clone)]
struct Callee {
    number: usize,
    parameters: Vec<Form>,
    results: Vec<Form>,
}

type Step<'a> = fn(&mut Generator<'a>);

struct Generator<'a> {
    c: &'a mut Choices,
    facts: Vec<Facts>,
    functions: Vec<Function>,
    callees: Vec<Callee>,
    /// The block that is being written.
    ops: Vec<Op>,
    /// The values that the next op may use, oldest first.
    visible: Vec<Id>,
    depth: usize,
    steps_left: usize,
    /// Most tensors have this element and these sizes, so that one can often stand for another.
    element: Element,
    sizes: [usize; 2],
}

impl<'a> Generator<'a> {
    fn new(c: &'a mut Choices, steps_left: usize, element: Element) -> Self {
        let sizes = [c.pick(&[2, 3, 3, 4, 4, 4, 5, 5, 8, 8, 24]), c.pick(&[1, 2, 2, 3, 3, 4, 6, 6, 17, 37])];
        let (facts, callees, ops, visible) = Default::default();
        let functions = vec![Function::default()];
        Self { c, facts, functions, callees, ops, visible, depth: 0, steps_left, element, sizes }
    }

    fn program(mut self) -> Program {
        let (forms, inputs) = self.parameters();
        self.functions[0].body = self.block(&forms, |g, _| {
            while g.steps_left > 0 {
                g.step();
            }
            g.final_results()
        });
        Program {
            types: self.facts.iter().map(|facts| facts.form.ty()).collect(),
            functions: self.functions,
            inputs,
        }
    }

    /// The first is an index, so that loops and branches have something to go by that is not known.
    fn parameters(&mut self) -> (Vec<Form>, Vec<Array>) {
        let (mut forms, mut inputs) = (vec![Form::INDEX], vec![Array::scalar(self.c.below(8) as i64)]);
        let mut exact = self.new_form();
        for number in 0..self.c.between(1, 3) {
            if self.c.percent(40) {
                exact = self.new_form();
            }
            let (mut form, mut shape) = (exact.clone(), exact.shape());
            for (dim, size) in form.dims.iter_mut().zip(&mut shape).filter(|(dim, _)| dim.is_dynamic) {
                if self.c.percent(60) {
                    (*dim, *size) = (Dim::ANY, if self.c.percent(8) { 0 } else { *size });
                }
            }
            if number > 0 && self.c.percent(10) {
                form.container = Container::Memref;
            }
            forms.push(form);
            inputs.push(self.data(&shape));
        }
        (forms, inputs)
    }

    /// All that nothing has used, and often some older values, which must have stayed as they were.
    fn final_results(&mut self) -> Vec<Id> {
        let (mut results, mut scalars) = (self.tensors(), self.numbers());
        results.retain(|&id| !self.facts[id].is_used);
        for _ in 0..self.c.weighted(&[(35, 0), (40, 1), (25, 2)]).max(usize::from(results.is_empty())) {
            let tensors = self.tensors();
            let older = self.c.pick(&tensors);
            results.push(if self.c.percent(85) {
                older
            } else {
                self.tensor_beside(&self.form(older), &[older])
            });
        }
        scalars.retain(|&id| !self.facts[id].is_used && id != self.visible[0]);
        results.extend(scalars);
        self.c.disorder(50, &mut results);
        results
    }

    fn step(&mut self) {
        self.steps_left = self.steps_left.saturating_sub(1);
        let nesting = if self.depth <= MOST_DEPTH { 2 - u32::from(self.depth > 1) } else { 0 };
        let on_memref = if self.memrefs().is_empty() { 0 } else { 40 };
        let steps: [(u32, Step<'a>); _] = [
            (14, Self::insert),
            (12, Self::generic),
            (4, Self::reduction),
            (2, Self::matmul),
            (4, Self::named_op),
            (6, Self::elementwise),
            (4, Self::select),
            (3, Self::new_tensor),
            (2, Self::read_element),
            (6, Self::extract_slice),
            (7, Self::insert_slice),
            (7, Self::update_slice),
            (3, Self::transfer),
            (2, Self::gather),
            (2, Self::scatter),
            (4, Self::concat),
            (4, Self::pad),
            (7, Self::reshape),
            (2, Self::recast),
            (10, Self::through_memory),
            (on_memref, Self::use_memref),
            (12 * nesting, Self::for_loop),
            (6 * nesting, Self::while_loop),
            (7 * nesting, Self::branch),
            (2 * nesting, Self::switch),
            (2 * nesting, Self::execute_region),
            (4 * nesting, Self::tiled_loop),
            (3 * nesting, Self::scatter_loops),
            (5 * nesting, Self::call),
            (nesting, Self::recursion),
        ];
        self.c.weighted(&steps)(self);
    }

    /// The steps of an inner block.
    fn some_steps(&mut self) {
        let wanted = self.c.weighted(&[(15, 0), (45, 1), (28, 2), (12, 3)]);
        for number in 0..wanted {
            if number == 0 || self.steps_left > 0 {
                self.step();
            }
        }
    }

    fn form(&self, id: Id) -> Form {
        self.facts[id].form.clone()
    }

    fn define(&mut self, form: &Form) -> Id {
        let (id, mut form) = (self.facts.len(), form.clone());
        for (axis, dim) in form.dims.iter_mut().enumerate().filter(|(_, dim)| dim.extent == Extent::Any) {
            dim.extent = Extent::Axis(id, axis);
        }
        self.facts.push(Facts { form, is_used: false, is_undefined: false, constant: None, below: None });
        self.visible.push(id);
        id
    }

    fn hide(&mut self, ids: &[Id]) {
        self.visible.retain(|id| !ids.contains(id));
    }

    fn mark_used(&mut self, ids: &[Id]) {
        ids.iter().for_each(|&id| self.facts[id].is_used = true);
    }

    fn emit(&mut self, kind: Kind, operands: &[Id], results: &[Form], regions: Vec<Block>) -> Vec<Id> {
        // A size tells nothing of the elements.
        if !matches!(kind, Kind::Dim) {
            self.mark_used(operands);
        }
        let results = results.iter().map(|form| self.define(form)).collect_vec();
        self.ops.push(Op { kind, operands: operands.to_vec(), results: results.clone(), regions });
        results
    }

    /// Emits an op with one result and no region.
    fn value(&mut self, kind: Kind, operands: &[Id], result: Form) -> Id {
        self.emit(kind, operands, &[result], Vec::new())[0]
    }

    /// `body` gets the block's arguments, and gives what it yields.
    fn block(&mut self, arguments: &[Form], body: impl FnOnce(&mut Self, &[Id]) -> Vec<Id>) -> Block {
        let (outer_ops, outer_values) = (mem::take(&mut self.ops), self.visible.clone());
        let arguments = arguments.iter().map(|form| self.define(form)).collect_vec();
        self.depth += 1;
        let yields = body(self, &arguments);
        self.depth -= 1;
        self.mark_used(&yields);
        self.visible = outer_values;
        Block { arguments, ops: mem::replace(&mut self.ops, outer_ops), yields }
    }

    fn visible_where(&self, test: impl Fn(&Facts) -> bool) -> Vec<Id> {
        self.visible.iter().copied().filter(|&id| test(&self.facts[id])).collect()
    }

    /// Mostly one that nothing has used yet, so that each value matters to the results.
    fn favourite(&mut self, candidates: &[Id]) -> Id {
        let unused = candidates.iter().copied().filter(|&id| !self.facts[id].is_used).collect_vec();
        let pool = if !unused.is_empty() && self.c.percent(70) { &unused } else { candidates };
        let recent = if self.c.percent(65) { pool.len().saturating_sub(3) } else { 0 };
        self.c.pick(&pool[recent..])
    }
}
