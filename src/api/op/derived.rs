//! Ops that each call defines anew. Their own definition says what they take, and is what gets printed.

use super::{Op, gradient::Gradient};
use crate::{
    affine::Poly,
    diagnostic::{Diagnostic, Result},
    infer::{ArgumentType, Inferred},
    library::Definition,
    limits,
    spec::OpSpec,
    verify,
};
use itertools::Itertools;

#[derive(Debug)]
pub(super) enum Derived {
    Gradient(Gradient),
    /// A batch of calls of an op, with the inputs that have the batch's axis.
    Batch(Op, Vec<bool>),
}

impl Derived {
    pub fn source(&self) -> &Op {
        let (Self::Gradient(Gradient { of: source, .. }) | Self::Batch(source, _)) = self;
        source
    }

    /// `op` is the derived op, with the settings of the call.
    pub fn inferred(&self, op: &Op, given: &[Option<ArgumentType>]) -> Result<Inferred> {
        let inferred = match self {
            Self::Gradient(gradient) => gradient.inferred(op, given)?,
            Self::Batch(one, marks) => batch(op, one, marks, given)?,
        };
        verify::bind(&inferred.definition, &inferred.operand_types(), &op.given_attributes())?;
        Ok(inferred)
    }
}

/// The op of a call, with loops of its own if it takes any rank.
pub(super) fn at_ranks(call: &Inferred) -> OpSpec {
    let spec = &call.definition;
    let (inputs, outputs) = call.operands.split_at(spec.inputs().len());
    if !spec.is_rank_polymorphic() {
        return OpSpec::clone(spec);
    }
    spec.at_rank(outputs[0].shape.len(), &inputs.iter().map(|input| !input.shape.is_empty()).collect_vec())
}

fn batch(op: &Op, one: &Op, marks: &[bool], given: &[Option<ArgumentType>]) -> Result<Inferred> {
    let is_marked = |operand: usize| marks.get(operand).is_none_or(|&it| it);
    let mut own = given.to_vec();
    let first = marks.iter().position(|&is_marked| is_marked).expect("some input is batched");
    let count = given[first].as_ref().and_then(|it| it.shape().first().copied());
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
    let ranks = inferred.operands.iter().map(|array| array.shape.len());
    if ranks.fold(inferred.definition.loops.len(), usize::max) >= limits::RANK {
        let message =
            format!("a batch of '{}' is past the limit of {} loops in an op", op.name(), limits::RANK);
        return Err(Diagnostic::error(message).into());
    }
    inferred.definition = Definition::enclosed(at_ranks(&inferred).batched(marks));

    // The formulas number the sizes that the call gives, and each axis of the batch now has a number too.
    let (mut parameters, mut renumbered, mut of_count) = ((0..).map(Poly::param), Vec::new(), None);
    for (position, (operand, array)) in op.definition.operands.iter().zip(&inferred.operands).enumerate() {
        if given[position].is_some() || op.settings.shapes.contains_key(&operand.name) {
            if is_marked(position) {
                of_count = parameters.next();
            }
            renumbered.extend(parameters.by_ref().take(array.shape.len()));
        }
    }
    for (position, (array, formulas)) in inferred.operands.iter_mut().zip(&mut inferred.formulas).enumerate()
    {
        formulas.iter_mut().flatten().for_each(|formula| *formula = formula.with_params(&renumbered));
        if is_marked(position) {
            array.shape.splice(..0, count);
            formulas.insert(0, of_count.clone());
        }
    }
    Ok(inferred)
}
