//! Checks every op of a module, and only then replaces any.

use super::{
    ReadOptions, build, conditions, named,
    names::{self, Names},
    structured,
};
use crate::{
    diagnostic::{Error, Result},
    limits,
    mlir::{
        builder::{Builder, Op},
        generic, ir,
    },
    verify::op_error,
};
use itertools::iproduct;
use melior::{Context, ir::operation::OperationLike};
use rustc_hash::FxHashMap;
use std::rc::Rc;

enum Step<'c, 'd> {
    Named(Rc<named::Checked<'c, 'd>>),
    Structured(structured::Checked<'c>),
}

pub struct Replacements<'c, 'd> {
    context: &'c Context,
    names: &'d Names<'d>,
    options: ReadOptions,
    steps: Vec<(Op<'c>, Step<'c, 'd>)>,
    checked: FxHashMap<Vec<usize>, Result<Rc<named::Checked<'c, 'd>>>>,
}

impl<'c, 'd> Replacements<'c, 'd> {
    /// Fails with the faults of all the ops under `root`.
    pub fn new(
        context: &'c Context,
        root: Op<'c>,
        names: &'d Names<'d>,
        options: ReadOptions,
    ) -> Result<Self> {
        let mut replacements =
            Self { context, names, options, steps: Vec::new(), checked: FxHashMap::default() };
        let mut faults = Vec::new();
        for op in ir::walk(root) {
            match replacements.check(op) {
                Ok(step) => replacements.steps.extend(step.map(|step| (op, step))),
                Err(error) => faults.extend(conditions::placed(error, op).diagnostics),
            }
        }
        Error::check(faults).map(|()| replacements)
    }

    fn check(&mut self, op: Op<'c>) -> Result<Option<Step<'c, 'd>>> {
        let is_registered = op.type_id().is_some();
        let name = names::carried(ir::name(op)).unwrap_or(ir::name(op));
        let definition = self.names.definition(name);
        let is_carrier = name != ir::name(op);
        if definition.is_none() && !is_carrier && !names::is_always_ours(name) {
            return match is_registered || self.options.allow_unregistered_dialects {
                true => Ok(None),
                false if self.names.has_prefix(name) => Err(self.names.unknown(name).into()),
                false => Err(self.names.unregistered_op(name).into()),
            };
        }
        // The C API reaches each attribute in time that grows with their number.
        if op.attribute_count() > limits::OP_ATTRIBUTES {
            let message = format!("has more than {} attributes, the limit", limits::OP_ATTRIBUTES);
            return Err(op_error(name, message).into());
        }
        // A carrier of one of MLIR's ops has maps only if it is there to hide them from MLIR's verifier.
        let maps = match is_registered {
            true => generic::indexing_maps(op),
            false => ir::attribute(op, "indexing_maps").filter(|_| self.names.is_registered(name)),
        };
        match (maps.filter(|_| !self.names.is_replaced(name)), definition) {
            (Some(maps), _) => {
                let checked = structured::check(op, name, maps, definition.map(|it| &**it))?;
                Ok(checked.filter(|_| is_registered && name != "linalg.generic").map(Step::Structured))
            }
            (None, Some(definition)) => {
                let check = || named::check(self.context, op, name, definition).map(Rc::new);
                self.checked
                    .entry(named::signature(op, definition))
                    .or_insert_with(check)
                    .clone()
                    .map(|it| Some(Step::Named(it)))
            }
            (None, None) if is_registered => Ok(None),
            (None, None) => Err(self.names.unknown(name).into()),
        }
    }

    /// Whether an op to replace is the last of its block.
    pub fn ends_a_block(&self) -> bool {
        self.steps.iter().any(|(op, _)| op.next_in_block().is_none())
    }

    pub fn apply(self) {
        // An op in another's body goes first, because replacing the outer one may erase it.
        for (op, step) in self.steps.into_iter().rev() {
            match step {
                Step::Structured(checked) => checked.replace(self.context, op, self.options),
                Step::Named(checked) => {
                    let builder = Builder::before(self.context, op);
                    let (operands, for_execution) = (ir::operands(op), self.options.for_execution);
                    let built = build::build_with(
                        &builder,
                        &checked.binding,
                        checked.loops,
                        &operands,
                        for_execution,
                    );
                    for (&writer, (name, value)) in iproduct!(&built.writers, &checked.extra) {
                        // Our own names come first.
                        if ir::attribute(writer, name).is_none() {
                            ir::set_attribute(writer, name, *value);
                        }
                    }
                    ir::replace(op, &built.results);
                }
            }
        }
    }
}
