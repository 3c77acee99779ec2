//! Ops that each call defines anew. Their own definition says what they take, and is what gets printed.

use super::{Op, gradient::Gradient};
use crate::{
    affine::Poly,
    diagnostic::{Diagnostic, Result},
    infer::{ArgumentType, ArrayType, Inferred},
    library::Definition,
    spec::Axis,
    verify,
};
use itertools::Itertools;

#[derive(Debug)]
pub(super) enum Derived {
    Gradient(Gradient),
    /// A batch of calls of a derived op, with the inputs that have the batch's axis.
    Batch(Op, Vec<bool>),
}

impl Derived {
    pub fn source(&self) -> &Op {
        let (Self::Gradient(Gradient { of: source, .. }) | Self::Batch(source, _)) = self;
        source
    }

    /// `op` is the derived op, with the settings of the call.
    pub fn inferred(&self, op: &Op, given: &[Option<ArgumentType>]) -> Result<Inferred> {
        let mut inferred = match self {
            Self::Gradient(gradient) => gradient.inferred(op, given)?,
            Self::Batch(one, marks) => batch(op, one, marks, given)?,
        };
        verify::bind(&inferred.definition, &inferred.operand_types(), &op.given_attributes())?;
        let (inputs, outputs) = inferred.operands.split_at(op.inputs().count());
        let mut parameters = (0..).map(|number| Some(Poly::param(number)));
        let of_inputs =
            inputs.iter().map(|it| parameters.by_ref().take(it.shape.len()).collect_vec()).collect_vec();
        let of_output = |(output, ArrayType { shape, .. }): (usize, &ArrayType)| {
            let axes = (0..shape.len()).map(|dimension| self.equal_axis(output, dimension));
            axes.map(|axis| of_inputs[axis.operand][axis.dimension].clone()).collect_vec()
        };
        let of_outputs = outputs.iter().enumerate().map(of_output).collect_vec();
        inferred.formulas = [of_inputs, of_outputs].concat();
        Ok(inferred)
    }

    /// The axis of an input that is as long as this one of an output.
    fn equal_axis(&self, output: usize, dimension: usize) -> Axis {
        match (self, dimension) {
            (Self::Gradient(gradient), _) => Axis { operand: gradient.wrt[output], dimension },
            (Self::Batch(_, marks), 0) => Axis { operand: first_marked(marks), dimension },
            (Self::Batch(one, marks), _) => {
                let axis = one.derived.as_ref().expect("it is derived").equal_axis(output, dimension - 1);
                Axis { dimension: axis.dimension + usize::from(marks[axis.operand]), ..axis }
            }
        }
    }
}

fn first_marked(marks: &[bool]) -> usize {
    marks.iter().position(|&is_marked| is_marked).expect("some input is batched")
}

fn batch(op: &Op, one: &Op, marks: &[bool], given: &[Option<ArgumentType>]) -> Result<Inferred> {
    let is_marked = |operand: usize| marks.get(operand).is_none_or(|&it| it);
    let mut own = given.to_vec();
    let count = given[first_marked(marks)].as_ref().and_then(|it| it.shape().first().copied());
    let lacks_axis =
        |name: &str| Diagnostic::error(format!("operand '{name}' of '{}' lacks the batch's axis", op.name()));
    for (operand, argument) in own.iter_mut().enumerate().filter(|(operand, _)| is_marked(*operand)) {
        match argument {
            Some(ArgumentType::Array(array)) if count.is_some() && array.shape.first().copied() == count => {
                array.shape.remove(0);
            }
            Some(_) => return Err(lacks_axis(&op.definition.operands[operand].name).into()),
            None => {}
        }
    }
    let mut one = Op { settings: op.settings.clone(), ..one.clone() };
    for (name, shape) in &mut one.settings.shapes {
        (shape.first().copied() == count).then(|| shape.remove(0)).ok_or_else(|| lacks_axis(name))?;
    }
    let mut inferred = one.inferred(&own)?;
    inferred.definition = Definition::check(inferred.definition.batched(marks))?;
    for (_, array) in inferred.operands.iter_mut().enumerate().filter(|(operand, _)| is_marked(*operand)) {
        array.shape.splice(..0, count);
    }
    Ok(inferred)
}
