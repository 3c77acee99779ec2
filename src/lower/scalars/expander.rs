//! What a rule has at hand: the module, a list of faults, and calls into the C library's mathematics.

use crate::{
    diagnostic::Diagnostic,
    lower::{
        lowering::Lowering,
        number::{self, Number},
    },
    mlir::{
        self,
        builder::{Op, Value},
        ir, symbols,
    },
};
use melior::ir::{Region, Type, ValueLike, operation::OperationLike};
use rustc_hash::FxHashSet;

/// The module that is being expanded, and the functions that it has been made to call.
pub struct Expander<'a, 'c> {
    pub lowering: &'a Lowering<'c>,
    pub faults: Vec<Diagnostic>,
    declared: FxHashSet<String>,
}

impl<'a, 'c> Expander<'a, 'c> {
    pub fn new(lowering: &'a Lowering<'c>) -> Self {
        Self { lowering, faults: Vec::new(), declared: FxHashSet::default() }
    }

    pub fn operands(&self, op: Op<'c>) -> Vec<Number<'c>> {
        number::operands(self.lowering.context, op)
    }

    /// Calls a function whose result has the type of its arguments.
    pub fn call(&mut self, name: &str, arguments: &[Number<'c>]) -> Number<'c> {
        let (first, values): (_, Vec<Value>) = (arguments[0], arguments.iter().map(|it| it.value).collect());
        if self.declared.insert(name.into()) {
            self.declare(name, values.iter().map(ValueLike::r#type).collect(), first.ty());
        }
        first.with(first.b.call(name, &values, &[first.ty()])[0])
    }

    /// The program may have declared it too.
    fn declare(&mut self, name: &str, parameters: Vec<Type<'c>>, result: Type<'c>) {
        let Some(own) = self.lowering.top_level().find(|&op| symbols::name(op) == name) else {
            self.lowering.add_function(name, &parameters, &[result], Region::new());
            return;
        };
        if ir::name(own) != "func.func" || symbols::function_type(own) != (parameters, vec![result]) {
            let message = format!("'@{name}' is needed from the C library, where it has another type");
            self.faults.push(Diagnostic::error(message).placed(mlir::place(own.location())));
        }
    }
}
