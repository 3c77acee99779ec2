//! Constants that are a `dense_resource<...>`. MLIR checks nothing about their data, and much of it cannot read them.

use super::{
    elements::{self, Elements},
    error_at,
    ir::{self, Op},
    place,
};
use crate::diagnostic::Diagnostic;
use melior::ir::{Attribute, AttributeLike};

/// Fails if `value`, an attribute of `op`, has not the bytes that its type needs.
pub fn check_length(op: Op, value: Attribute, elements: &Elements) -> Result<(), Diagnostic> {
    let (found, needed) = (elements.bytes.len(), elements.needed_bytes());
    if found == needed {
        return Ok(());
    }
    let text = value.to_string();
    let resource = text.rsplit_once(" : ").map_or(&*text, |(resource, _)| resource);
    let error = match found {
        0 => Diagnostic::error(format!("the file has no data for {resource}"))
            .hint("it belongs under `dialect_resources`; export the module without eliding its constants"),
        _ => {
            Diagnostic::error(format!("{resource} has {found} bytes, but {} needs {needed}", value.r#type()))
        }
    };
    Err(error.placed(place(ir::location(op))))
}

/// Turns the attribute into a `dense` literal if it is a resource.
pub fn spell_out(op: Op, attribute: &str) -> Result<(), Diagnostic> {
    let Some(value) = ir::attribute(op, attribute).filter(|&it| elements::is_resource(it)) else {
        return Ok(());
    };
    let Some(elements) = Elements::of(value) else { return Ok(()) };
    check_length(op, value, &elements)?;
    let bytes = match elements.encoding.bits {
        1 => elements::packed_booleans(&elements.bytes).into(),
        2..8 => elements.encoding.as_in_memory(elements.bytes),
        _ => elements.bytes,
    };
    let dense = elements::dense(value.r#type(), &bytes);
    ir::set_attribute(
        op,
        attribute,
        dense.ok_or_else(|| error_at(op, "has a resource that cannot be read"))?,
    );
    Ok(())
}

/// As [`spell_out`], for the value of a constant. Any other op stays as it is.
pub fn spell_out_constant(op: Op) -> Result<(), Diagnostic> {
    match ir::name(op) {
        "tosa.const" => spell_out(op, "values"),
        "arith.constant" => spell_out(op, "value"),
        _ => Ok(()),
    }
}
