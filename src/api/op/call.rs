//! One call of an op, as a function to compile.

use super::{Op, Settings, count_message};
use crate::{
    api::{
        Argument, Options, cache,
        graph::{Graph, Passing, Step, StepOperand},
        recipe::Recipe,
    },
    diagnostic::{Diagnostic, Result},
    infer::{ArgumentType, Inferred},
    runtime::Layout,
    spec::OperandKind,
};
use itertools::Itertools;
use std::hash::{Hash, Hasher};

/// Where the values of the outputs start.
#[derive(Clone, Copy, Hash)]
pub(super) enum Outputs<'a> {
    /// In the caller's arrays, which follow the inputs and are updated. They are apart if none shares memory
    /// with another operand or with itself. `shared` pairs the position of an input with that of the output whose
    /// array it is, and through which it is read.
    InPlace { are_apart: bool, start: Start, shared: &'a [(usize, usize)] },
    /// At the identity of their reduction, but for these, whose first values follow the inputs in order.
    New { initialized: &'a [usize] },
}

/// What the caller's outputs start from.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Start {
    /// What they hold.
    Held,
    /// What new ones would.
    Anew,
}

pub(super) struct Call<'a> {
    pub op: &'a Op,
    pub outputs: Outputs<'a>,
}

impl Hash for Call<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.for_any_size(), &self.op.settings.shapes).hash(state);
    }
}

impl Recipe for Call<'_> {
    fn for_any_size(&self) -> impl Hash {
        let Settings { attributes, types, shapes: _, starts, options, is_dynamic: _ } = &self.op.settings;
        (cache::Family::Op(&*self.op.definition), attributes, types, starts, options, self.outputs)
    }

    fn graph(&self, arguments: &[Argument]) -> Result<Graph> {
        let op = &self.op.definition;
        let given = self.given_operands(arguments)?;
        let types = given.iter().map(|argument| argument.map(Argument::ty)).collect_vec();
        let start_anew = matches!(self.outputs, Outputs::InPlace { start: Start::Anew, .. });
        let inferred = if start_anew { self.inferred_as_new(types)? } else { self.op.inferred(&types)? };

        let (mut parameters, mut operands) = (Vec::new(), Vec::new());
        for (position, (operand, array)) in op.operands.iter().zip(&inferred.operands).enumerate() {
            let is_new = operand.kind == OperandKind::Output && (start_anew || given[position].is_none());
            let start = match self.op.settings.starts.get(&operand.name) {
                _ if !is_new => None,
                Some(number) => number.to_scalar(array.dtype)?.numbers().next(),
                None => inferred.starts[position - op.inputs().len()].clone()?,
            };
            if let Some(argument) = given[position] {
                let value = parameters.len();
                operands.push(start.map_or(StepOperand::Value(value), |it| StepOperand::Filled(value, it)));
                parameters.push((self.passing(operand.kind, argument), array.into()));
            } else {
                operands.push(StepOperand::New(array.into(), start));
            }
        }
        if let Outputs::InPlace { shared, .. } = self.outputs {
            shared.iter().for_each(|&(input, output)| operands[input] = StepOperand::Value(output));
        }
        let are_returned = matches!(self.outputs, Outputs::New { .. });
        let returned = inferred.operands[op.inputs().len()..].iter().filter(|_| are_returned);
        let results = returned.map(|output| output.dtype).collect();
        let steps = vec![Step { op: inferred.definition, attributes: self.op.given_attributes(), operands }];
        Ok(Graph { name: op.name.clone(), parameters, steps, results, origin: Some(op.clone()) })
    }

    fn options(&self) -> &Options {
        &self.op.settings.options
    }

    fn is_dynamic(&self) -> bool {
        self.op.settings.is_dynamic
    }

    fn outputs_are_apart(&self) -> bool {
        matches!(self.outputs, Outputs::InPlace { are_apart: true, .. })
    }
}

impl Call<'_> {
    /// The arrays of the outputs give their shapes, but have no say in any type.
    fn inferred_as_new(&self, mut given: Vec<Option<ArgumentType>>) -> Result<Inferred> {
        let (mut op, count) = (self.op.clone(), self.op.inputs().count());
        let outputs =
            given[count..].iter_mut().filter_map(|output| output.take()?.array().cloned()).collect_vec();
        op.settings.shapes =
            self.op.outputs().map_into().zip(outputs.iter().map(|it| it.shape.clone())).collect();
        let inferred = op.inferred(&given)?;
        for (name, own, wanted) in itertools::izip!(op.outputs(), &outputs, &inferred.operands[count..]) {
            let (own, wanted) = (own.dtype, wanted.dtype);
            if own.stored() != wanted.stored() {
                let message = format!("output '{name}' of '{}' is {own}, but must be {wanted}", op.name());
                return Err(Diagnostic::error(message).into());
            }
        }
        Ok(inferred)
    }

    fn passing(&self, kind: OperandKind, argument: &Argument) -> Passing {
        let layout = if self.is_dynamic() { Layout::class_of } else { Layout::of };
        match (kind, self.outputs, argument.view()) {
            (OperandKind::Scalar, ..) => Passing::Scalar,
            (_, Outputs::New { .. }, _) => Passing::Tensor,
            (_, _, Some(view)) => Passing::MemRef(layout(view.shape(), view.strides())),
            (_, _, None) => Passing::MemRef(Layout::Contiguous),
        }
    }

    /// For each operand, its argument.
    pub fn given_operands<'a, T>(&self, arguments: &'a [T]) -> Result<Vec<Option<&'a T>>, Diagnostic> {
        let op = self.op;
        let is_given = |output: &usize| match self.outputs {
            Outputs::InPlace { .. } => true,
            Outputs::New { initialized } => initialized.contains(output),
        };
        let all_outputs = 0..op.definition.outputs().len();
        let count = arguments.len().saturating_sub(all_outputs.clone().filter(is_given).count());
        if count != op.definition.inputs().len() {
            return Err(Diagnostic::error(count_message(op.name(), "takes", "input", op.inputs(), count)));
        }
        let mut rest = arguments[count..].iter();
        let outputs = all_outputs.map(|output| is_given(&output).then(|| rest.next()).flatten());
        Ok(arguments[..count].iter().map(Some).chain(outputs).collect())
    }
}
