//! A batch of calls of an op, as one op.

use super::{Derived, Op, Settings};
use crate::{
    affine::Poly,
    api::{ErrorKind, Result},
    diagnostic::{self, Diagnostic},
    infer::{ArgumentType, Inferred},
    library::Definition,
    limits,
};
use std::sync::Arc;

#[derive(Debug)]
pub(super) struct Batch {
    pub of: Op,
    /// For each input, whether it has the batch's axis.
    is_batched: Vec<bool>,
}

impl Op {
    /// The op for a batch of calls, as one kernel. Each output gets a new first axis, and so does each input
    /// that `is_batched` marks. The others are shared by all the calls.
    ///
    /// The settings stay, but for [shapes](Op::shape).
    ///
    /// ```
    /// let dot = rlinalg::Library::standard().op("dot")?.batched(&[true, false])?;
    /// let (rows, v) = (ndarray::array![[1, 2], [3, 4]], ndarray::array![1, 10]);
    /// assert_eq!(dot.call([rows.view().into(), v.view().into()])?[0].as_slice::<i32>()?, [21, 43]);
    /// # Ok::<(), rlinalg::Error>(())
    /// ```
    pub fn batched(&self, is_batched: &[bool]) -> Result<Self> {
        if is_batched.len() != self.inputs().count() || !is_batched.contains(&true) {
            let message = format!(
                "a batch of '{}' needs one mark for each input, and an input that is batched",
                self.name()
            );
            return Err(ErrorKind::Argument.with(Diagnostic::error(message)));
        }
        let definition = Definition::check(self.definition.batched(is_batched));
        Ok(Self {
            definition: definition.map_err(|error| ErrorKind::Library.with(error))?,
            derived: Some(Arc::new(Derived::Batch(Batch {
                of: self.clone(),
                is_batched: is_batched.into(),
            }))),
            settings: Settings { shapes: Default::default(), ..self.settings.clone() },
        })
    }
}

impl Batch {
    /// `op` is the batch, with the settings of the call.
    pub fn inferred(&self, op: &Op, given: &[Option<ArgumentType>]) -> diagnostic::Result<Inferred> {
        let first = self.is_batched.iter().position(|&it| it).expect("some input is batched");
        let count = given[first].as_ref().and_then(|it| it.shape().first().copied());
        let mut inferred = self.one_call(op, given, count)?;
        let ranks = inferred.operands.iter().map(|array| array.shape.len());
        if ranks.fold(inferred.definition.loops.len(), usize::max) >= limits::RANK {
            let message =
                format!("a batch of '{}' is past the limit of {} loops in an op", op.name(), limits::RANK);
            return Err(Diagnostic::error(message).into());
        }
        inferred.definition = Definition::enclosed(inferred.spec_at_ranks().batched(&self.is_batched));
        self.add_axis_to_formulas(op, given, &mut inferred);
        for (_, array) in inferred.operands.iter_mut().enumerate().filter(|(it, _)| self.has_axis(*it)) {
            array.shape.splice(..0, count);
        }
        Ok(inferred)
    }

    fn has_axis(&self, operand: usize) -> bool {
        self.is_batched.get(operand).is_none_or(|&it| it)
    }

    /// One of the `count` calls.
    fn one_call(
        &self,
        op: &Op,
        given: &[Option<ArgumentType>],
        count: Option<usize>,
    ) -> diagnostic::Result<Inferred> {
        let lacks_axis = |name: &str| {
            Diagnostic::error(format!("operand '{name}' of '{}' lacks the batch's axis", op.name()))
        };
        let remove_axis = |shape: &mut Vec<usize>| (*shape.first()? == count?).then(|| shape.remove(0));
        let mut given = given.to_vec();
        for (operand, argument) in given.iter_mut().enumerate().filter(|(it, _)| self.has_axis(*it)) {
            let removed = match argument {
                Some(ArgumentType::Array(array)) => remove_axis(&mut array.shape),
                Some(ArgumentType::Number(_)) => None,
                None => continue,
            };
            removed.ok_or_else(|| lacks_axis(&op.definition.operands[operand].name))?;
        }
        let mut one = Op { settings: op.settings.clone(), ..self.of.clone() };
        for (name, shape) in &mut one.settings.shapes {
            remove_axis(shape).ok_or_else(|| lacks_axis(name))?;
        }
        one.inferred(&given)
    }

    /// The formulas of one call number the sizes that it is given. Each axis of the batch now has a number too.
    fn add_axis_to_formulas(&self, op: &Op, given: &[Option<ArgumentType>], one: &mut Inferred) {
        let (mut parameters, mut renumbered, mut of_count) = ((0..).map(Poly::param), Vec::new(), None);
        for (position, (operand, array)) in op.definition.operands.iter().zip(&one.operands).enumerate() {
            if given[position].is_some() || op.settings.shapes.contains_key(&operand.name) {
                if self.has_axis(position) {
                    of_count = parameters.next();
                }
                renumbered.extend(parameters.by_ref().take(array.shape.len()));
            }
        }
        for (position, formulas) in one.formulas.iter_mut().enumerate() {
            formulas.iter_mut().flatten().for_each(|formula| *formula = formula.with_params(&renumbered));
            if self.has_axis(position) {
                formulas.insert(0, of_count.clone());
            }
        }
    }
}
