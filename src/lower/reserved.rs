//! Keeps the program's own names apart from those of the C library and the runtime.
//!
//! Our steps, MLIR's and LLVM's all add calls by name, and LLVM assumes that `abs` is C's. So a function or a
//! global that the program defines under such a name is compiled under another.

use super::{exports, lowering::Lowering};
use crate::{
    diagnostic::{Diagnostic, Error, Result},
    mlir::{self, builder::Op, ir, symbols},
    runtime,
};
use melior::ir::{attribute::FlatSymbolRefAttribute, operation::OperationLike};
use rustc_hash::FxHashSet;

const SUFFIX: &str = ".own";
/// The attributes by which ops refer to functions and globals.
const REFERENCES: &[&str] = &["callee", "value", "name", "global", "global_name"];

/// Whether only our own code may call it.
fn is_internal(name: &str) -> bool {
    name.starts_with("rlinalg_") || name.starts_with("rlinalg.") || name == "_setjmp"
}

/// A name that has the suffix gets it again, so that no two names end up alike.
fn is_reserved(name: &str) -> bool {
    let is_the_compilers = ["__", "_mlir", "llvm."].iter().any(|prefix| name.starts_with(prefix));
    is_internal(name) || is_the_compilers || name.ends_with(SUFFIX) || runtime::is_defined_by_the_system(name)
}

fn is_definition(op: Op) -> bool {
    ir::has_body(op) || ["initial_value", "value"].iter().any(|name| ir::attribute(op, name).is_some())
}

/// Renames the definitions whose names are reserved, and returns the symbol of `entry`.
pub fn rename(lowering: &Lowering, entry: Option<&str>) -> Result<Option<String>> {
    let (defined, declared): (Vec<_>, Vec<_>) = lowering.top_level().partition(|&op| is_definition(op));
    let refuse = |op: Op| {
        let message = format!("'@{}' cannot be declared: the runtime reserves that name", symbols::name(op));
        Diagnostic::error(message).placed(mlir::place(op.location()))
    };
    Error::check(declared.into_iter().filter(|&op| is_internal(&symbols::name(op))).map(refuse).collect())?;

    let clashing: Vec<_> = defined.into_iter().filter(|&op| is_reserved(&symbols::name(op))).collect();
    if clashing.is_empty() {
        return Ok(entry.map(String::from));
    }
    // What is wrong with an export is said while it has the user's name.
    exports::signatures(&lowering.module, entry)?;
    let names: FxHashSet<_> = clashing.iter().copied().map(symbols::name).collect();
    let renamed = |name: &str| names.contains(name).then(|| format!("{name}{SUFFIX}"));
    for op in clashing {
        ir::set_attribute(op, "sym_name", lowering.string(&(symbols::name(op) + SUFFIX)));
    }
    for op in lowering.ops() {
        for attribute in REFERENCES {
            if let Some(name) = symbols::reference(op, attribute).as_deref().and_then(renamed) {
                ir::set_attribute(op, attribute, FlatSymbolRefAttribute::new(lowering.context, &name));
            }
        }
    }
    Ok(entry.map(|name| renamed(name).unwrap_or_else(|| name.into())))
}

/// The name that the program gave to the function `symbol`.
pub fn users_name(symbol: &str) -> &str {
    symbol.strip_suffix(SUFFIX).unwrap_or(symbol)
}
