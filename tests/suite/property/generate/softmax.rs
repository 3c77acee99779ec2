//! Adds a softmax, which the planner rewrites in ways that random chains would seldom reach.

use super::{Generator, body};
use crate::property::model::{Assignment, Expr, Id, Index, Loop, Op, Operand, Role, Size, Step};
use rlinalg::spec::Function::{self, *};

impl Generator<'_> {
    /// Along any axis of a float array, with or without the maximum taken off.
    pub fn softmax(&mut self, source: Id) -> Id {
        let (ty, rank) = (self.program.arrays[source].ty, self.program.arrays[source].shape.len());
        let (axis, [a, b]) = (self.c.below(rank), [0, 1].map(|operand| body::read(operand, 0, ty)));
        let powers = if self.c.percent(70) {
            let largest = self.along(axis, &[source], Some(MaxSigned), a.clone());
            self.along(
                axis,
                &[source, largest],
                None,
                body::call(Exp, [body::call(Sub, [a.clone(), b.clone()])]),
            )
        } else {
            self.along(axis, &[source], None, body::call(Exp, [a.clone()]))
        };
        let sum = self.along(axis, &[powers], Some(Add), a.clone());
        self.along(axis, &[powers, sum], None, body::call(Div, [a, b]))
    }

    /// An op over the first input's elements. Inputs of lower rank lack `axis`, and so does the result of a fold.
    fn along(&mut self, axis: usize, inputs: &[Id], fold: Option<Function>, value: Expr) -> Id {
        let (ty, shape) = (value.ty, self.program.arrays[inputs[0]].shape.clone());
        let axes = |is_whole: bool| (0..shape.len()).filter(move |&each| is_whole || each != axis);
        let (sizes, like): (Vec<_>, Vec<_>) =
            axes(fold.is_none()).map(|each| (shape[each], Some(Size::Axis(inputs[0], each)))).unzip();
        let fresh = self.allocate(ty, &sizes, &like);
        let output = fold.map_or(fresh, |fold| self.fill(fresh, body::identity(fold, ty)));
        let arrays = [inputs, &[output]].concat();
        let operand = |(place, &id): (usize, &Id)| {
            let indices = axes(self.program.arrays[id].shape.len() == shape.len()).map(Index::of).collect();
            Operand {
                ty,
                role: if place < inputs.len() { Role::Input } else { Role::Output },
                accesses: vec![indices],
            }
        };
        let op = Op {
            loops: axes(true)
                .map(|each| Loop { size: shape[each], reduced: fold.is_some() && each == axis })
                .collect(),
            order: axes(true).collect(),
            operands: arrays.iter().enumerate().map(operand).collect(),
            assignments: vec![Assignment { fold, value }],
            steps_attribute: false,
        };
        let result = self.written(output);
        self.program.steps.push(Step::Apply { op, operands: arrays, results: vec![result] });
        result
    }
}
