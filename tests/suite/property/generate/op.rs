//! Adds an op to a program, with the operands that it needs.

use super::{
    Generator, Profile, body,
    nest::{Kind, Nest},
};
use crate::property::model::{Assignment, Contents, Id, Index, Op, Operand, Role, Size, Step};
use rlinalg::{scalar::ElementType, spec::Function};

/// An op in the making.
struct Draft {
    nest: Nest,
    operands: Vec<Operand>,
    arrays: Vec<Id>,
    assignments: Vec<Assignment>,
}

impl Draft {
    fn push(&mut self, array: Id, ty: ElementType, role: Role, indices: Vec<Index>) {
        self.arrays.push(array);
        self.operands.push(Operand { ty, role, accesses: vec![indices] });
    }

    fn shape(&self, counters: &[usize]) -> Vec<usize> {
        counters.iter().map(|&counter| self.nest.loops[counter].size).collect()
    }

    /// An axis of an operand that has this loop's size.
    fn axis_of(&self, counter: usize) -> Option<Size> {
        self.operands.iter().zip(&self.arrays).find_map(|(operand, &array)| {
            let axis = (0..operand.accesses[0].len()).find(|&axis| operand.loop_of(axis) == Some(counter))?;
            Some(Size::Axis(array, axis))
        })
    }
}

fn bare(counters: &[usize]) -> Vec<Index> {
    counters.iter().copied().map(Index::of).collect()
}

impl Generator<'_> {
    /// Gives the op's results.
    pub fn apply(&mut self, kind: Kind, source: Id) -> Vec<Id> {
        let array = self.program.arrays[source].clone();
        let nest = Nest::draw(self.c, kind, &array.shape, self.budget, self.profile == Profile::Large);
        let mut draft = Draft { nest, operands: Vec::new(), arrays: Vec::new(), assignments: Vec::new() };
        draft.push(source, array.ty, Role::Input, draft.nest.source.clone());
        self.add_stencil_points(&mut draft);
        self.add_inputs(&mut draft, kind, array.ty);
        let ty = self.result_type(array.ty);
        self.add_outputs(&mut draft, ty);

        let Draft { nest, operands, arrays, assignments } = draft;
        let mut order = [nest.counters(false), nest.counters(true)].concat();
        self.c.disorder(30, &mut order);
        let op = Op { loops: nest.loops, order, operands, assignments, steps_attribute: self.c.percent(50) };
        let results: Vec<Id> = arrays[op.first_output()..].iter().map(|&id| self.written(id)).collect();
        self.program.steps.push(Step::Apply { op, operands: arrays, results: results.clone() });
        results
    }

    fn add_stencil_points(&mut self, draft: &mut Draft) {
        let Nest { source, halo, .. } = &draft.nest;
        if halo.iter().all(|&reach| reach == 0) {
            return;
        }
        // The first point is the far corner, so that no axis with a halo is taken for a loop's size.
        for point in 0..self.c.between(1, 4) {
            let mut access = source.clone();
            for (index, &reach) in access.iter_mut().zip(halo) {
                index.offset += if point == 0 { reach } else { self.c.below(reach + 1) } as i64;
            }
            if !draft.operands[0].accesses.contains(&access) {
                draft.operands[0].accesses.push(access);
            }
        }
    }

    fn add_inputs(&mut self, draft: &mut Draft, kind: Kind, ty: ElementType) {
        let Nest { taps, extra, .. } = &draft.nest;
        if !taps.is_empty() && extra.is_empty() && (kind == Kind::Pool || self.c.percent(50)) {
            let taps = taps.clone();
            let window = self.allocate(ty, &draft.shape(&taps), &vec![None; taps.len()]);
            draft.push(window, ty, Role::Shape, bare(&taps));
        } else if kind == Kind::Contraction || !taps.is_empty() || (!extra.is_empty() && !self.c.percent(30))
        {
            let mut counters =
                self.some_loops(draft, 97, if self.profile == Profile::Large { 8 } else { 20 });
            counters.retain(|counter| !taps.contains(counter) && !extra.contains(counter));
            self.add_input(draft, ty, [&taps[..], &counters, extra].concat());
        }
        let no_more = match (kind, self.profile) {
            (_, Profile::Large) => 900,
            (Kind::Elementwise, _) => 30,
            _ => 250,
        };
        for _ in 0..self.c.weighted(&[(no_more, 0), (50, 1), (15, 2)]) {
            if self.c.percent(15) {
                let (ty, contents) = (self.input_type(ty), self.contents());
                draft.push(self.scalar(ty, contents), ty, Role::Scalar, Vec::new());
            } else {
                let counters = self.some_loops(draft, 40, 70);
                self.add_input(draft, ty, counters);
            }
        }
    }

    /// Each reduced and each parallel loop, with its chance.
    fn some_loops(&mut self, draft: &Draft, reduced: u32, parallel: u32) -> Vec<usize> {
        let chance = |counter: usize| if draft.nest.loops[counter].reduced { reduced } else { parallel };
        (0..draft.nest.loops.len()).filter(|&counter| !self.c.percent(100 - chance(counter))).collect()
    }

    /// An input over these loops: an array that the program has already, or a new argument.
    fn add_input(&mut self, draft: &mut Draft, ty: ElementType, mut counters: Vec<usize>) {
        let is_free = counters.iter().all(|&counter| draft.axis_of(counter).is_some());
        let fitting = self.available.iter().rev().filter_map(|&id| {
            let mut unused = if is_free { (0..draft.nest.loops.len()).collect() } else { counters.clone() };
            let mut take = |size: usize| {
                let position = unused.iter().position(|&counter| draft.nest.loops[counter].size == size)?;
                Some(unused.remove(position))
            };
            let matched: Vec<usize> =
                self.program.arrays[id].shape.iter().map(|&size| take(size)).collect::<Option<_>>()?;
            (is_free || unused.is_empty()).then_some((id, matched))
        });
        let fitting: Vec<_> = fitting.collect();
        if !fitting.is_empty() && self.c.percent(if self.available.len() > 1 { 70 } else { 10 }) {
            let (id, matched) = &fitting[self.c.below(fitting.len())];
            return draft.push(*id, self.program.arrays[*id].ty, Role::Input, bare(matched));
        }
        self.c.disorder(40, &mut counters);
        let (ty, contents) = (self.input_type(ty), self.contents());
        let argument = self.argument(ty, &draft.shape(&counters), contents);
        draft.push(argument, ty, Role::Input, bare(&counters));
    }

    fn add_outputs(&mut self, draft: &mut Draft, ty: ElementType) {
        let (loops, is_large) = (draft.nest.loops.len(), self.profile == Profile::Large);
        let is_plain = !self.c.percent(if is_large { 25 } else { 45 });
        let mut value = body::term(self.c, &draft.operands, loops, ty, is_plain);
        let second = self.c.percent(6).then(|| body::term(self.c, &draft.operands, loops, ty, false));
        if !ty.is_float() && ty != ElementType::I1 && self.c.percent(12) {
            // In a chain, a division whose result is not needed may be left out, and its fault with it.
            let has_zeros = self.profile != Profile::Chain && self.c.percent(25);
            let counters = self.some_loops(draft, 60, 60);
            let contents = if has_zeros { Contents::Whole(0, 9) } else { Contents::Divisors };
            draft.push(
                self.argument(ty, &draft.shape(&counters), contents),
                ty,
                Role::Input,
                bare(&counters),
            );
            let divisor = body::read(draft.operands.len() - 1, 0, ty);
            value = body::call(self.c.pick(&[Function::Div, Function::DivUnsigned]), [value, divisor]);
        }
        let (mut parallel, reduced) = (draft.nest.counters(false), draft.nest.counters(true));
        self.c.disorder(35, &mut parallel);
        if !reduced.is_empty() && ty != ElementType::I1 && self.c.percent(8) {
            // An argmax or argmin, with its value.
            let (fold, better) =
                self.c.pick(&[(Function::MaxSigned, Function::Gt), (Function::MinSigned, Function::Lt)]);
            let (best, position_type) =
                (draft.operands.len(), self.c.pick(&[ElementType::I32, ElementType::I64]));
            let is_better = body::call(better, [value.clone(), body::read(best, 0, ty)]);
            let here = body::counter(self.c.pick(&reduced), position_type);
            let position =
                body::call(Function::Select, [is_better, here, body::read(best + 1, 0, position_type)]);
            self.add_output(
                draft,
                &parallel,
                Assignment { fold: Some(fold), value },
                Some(body::identity(fold, ty)),
            );
            return self.add_output(draft, &parallel, Assignment { fold: None, value: position }, Some(-1.0));
        }
        for value in std::iter::once(value).chain(second) {
            let fold = (!reduced.is_empty() || self.c.percent(12))
                .then(|| body::fold(self.c, ty, if is_large { 30 } else { 65 }));
            self.add_output(
                draft,
                &parallel,
                Assignment { fold, value },
                fold.map(|fold| body::identity(fold, ty)),
            );
        }
    }

    /// `start` is the natural first value of an output that the op reads.
    fn add_output(
        &mut self,
        draft: &mut Draft,
        counters: &[usize],
        assignment: Assignment,
        start: Option<f64>,
    ) {
        let (ty, mut indices, mut shape) = (assignment.value.ty, bare(counters), draft.shape(counters));
        let mut like: Vec<_> = counters.iter().map(|&counter| draft.axis_of(counter)).collect();
        let is_first = draft.assignments.is_empty();
        if matches!(like[..], [Some(_), Some(_), ..])
            && !shape.contains(&0)
            && assignment.fold.is_some()
            && self.c.percent(5)
        {
            // Two loops scatter into one axis, as in a transposed convolution.
            let step = self.c.between(1, 2);
            let terms = vec![(counters[0], step as i64), (counters[1], 1)];
            indices.splice(..2, [Index { terms, ..Index::default() }]);
            shape.splice(..2, [(shape[0] - 1) * step + shape[1]]);
            like.splice(..2, [None]);
        }
        let array = match self.destination(draft, ty, &shape, is_first) {
            Some(existing) => existing,
            None => {
                let is_argument =
                    self.program.on_memrefs && !(self.profile == Profile::Chain && self.c.percent(60));
                let contents = self.contents();
                let fresh = if is_argument {
                    self.argument(ty, &shape, contents)
                } else {
                    self.allocate(ty, &shape, &like)
                };
                match start {
                    Some(start) => {
                        let start = if self.c.percent(12) { 1.0 } else { start };
                        self.fill(fresh, start)
                    }
                    None => fresh,
                }
            }
        };
        draft.push(array, ty, Role::Output, indices);
        draft.assignments.push(assignment);
    }

    /// Sometimes, an array that has values already: an earlier one, an alias of an input, or a new argument.
    fn destination(
        &mut self,
        draft: &Draft,
        ty: ElementType,
        shape: &[usize],
        may_share: bool,
    ) -> Option<Id> {
        let arrays = &self.program.arrays;
        let earlier =
            self.available.iter().copied().rfind(|&id| arrays[id].ty == ty && arrays[id].shape == shape);
        let input = Some(draft.arrays[0]).filter(|&id| self.program.on_memrefs && arrays[id].ty == ty);
        match (earlier, input) {
            (Some(id), _) if may_share && self.c.percent(15) => Some(id),
            (_, Some(id)) if may_share && self.c.percent(15) => self.alias(id, shape),
            _ => self.c.percent(25).then(|| {
                let contents = self.contents();
                self.argument(ty, shape, contents)
            }),
        }
    }
}
