//! Calls into the C library's mathematics.

use crate::{
    diagnostic::Diagnostic,
    lower::{
        module::Lowering,
        number::{self, Number},
        rewrite,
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
pub struct Library<'a, 'c> {
    pub lowering: &'a Lowering<'c>,
    pub faults: Vec<Diagnostic>,
    declared: FxHashSet<String>,
}

impl<'a, 'c> Library<'a, 'c> {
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

/// LLVM has no intrinsic for these. MLIR would compute the last two as `exp(x) - 1` and `log(x + 1)`, which
/// loses every digit near zero.
pub fn call_for_math<'c>(library: &mut Library<'_, 'c>, op: Op<'c>) -> Option<()> {
    const FUNCTIONS: &[&str] = &["acosh", "asinh", "atanh", "cbrt", "erf", "erfc", "expm1", "log1p"];
    let function = ir::name(op).strip_prefix("math.").filter(|name| FUNCTIONS.contains(name))?;
    let x = library.operands(op)[0];
    let suffix = match x.bits() {
        32 => "f",
        64 => "",
        80 => "l",
        _ => "f128",
    };
    let name = format!("{function}{suffix}");
    rewrite::replace(op, &[x.map_lanes(|lane| library.call(&name, &[lane]))]);
    Some(())
}
