//! The functions and globals of a module, and the ops that refer to them.

use super::{
    attributes,
    ir::{self, Op},
    types,
};
use melior::{
    Context,
    ir::{
        Module, Type,
        attribute::{FlatSymbolRefAttribute, TypeAttribute},
        r#type::FunctionType,
    },
};
use rustc_hash::FxHashMap;

/// The functions that have a body.
pub fn functions<'c>(module: &Module<'c>) -> impl Iterator<Item = Op<'c>> + use<'c> {
    ir::top_level(module).filter(|&op| ir::name(op) == "func.func" && ir::has_body(op))
}

pub fn functions_by_name<'c>(module: &Module<'c>) -> FxHashMap<String, Op<'c>> {
    functions(module).map(|op| (name(op), op)).collect()
}

/// Empty for an op that is no symbol.
pub fn name(op: Op) -> String {
    ir::attribute(op, "sym_name").and_then(attributes::string).unwrap_or_default().into_owned()
}

/// The function that `op` calls or takes the address of.
pub fn callee(op: Op) -> Option<String> {
    match ir::name(op) {
        "func.call" => reference(op, "callee"),
        "func.constant" => reference(op, "value"),
        _ => None,
    }
}

/// The symbol that an attribute of `op` names.
pub fn reference(op: Op, attribute: &str) -> Option<String> {
    Some(FlatSymbolRefAttribute::try_from(ir::attribute(op, attribute)?).ok()?.value().into())
}

pub fn function_type<'c>(function: Op<'c>) -> (Vec<Type<'c>>, Vec<Type<'c>>) {
    let ty = ir::attribute(function, "function_type").and_then(|ty| TypeAttribute::try_from(ty).ok());
    ty.and_then(|ty| types::signature(ty.value())).expect("a function has a type")
}

pub fn set_function_type<'c>(context: &'c Context, function: Op<'c>, from: &[Type<'c>], to: &[Type<'c>]) {
    ir::set_attribute(
        function,
        "function_type",
        TypeAttribute::new(FunctionType::new(context, from, to).into()),
    );
}
