//! From `.mlir` text or bytecode to a verified module whose structured ops are all `linalg.generic`.

mod body;
mod build;
mod conditions;
mod cut;
mod exporters;
mod hints;
mod input;
mod named;
mod names;
mod older;
mod operands;
mod replacements;
mod scalars;
mod sizes;
mod stages;
mod structured;
mod text;

pub use build::build;
pub use conditions::{names_of, only_carries_sizes, run_time_conditions, set_names};
pub use input::Input;
pub use text::Text;

use crate::{
    diagnostic::{Diagnostic, Error, Place, Result},
    library::Library,
    limits,
    mlir::{self, builder::Op, ir},
};
use melior::{Context, ir::Module};
use names::Names;
use replacements::Replacements;
use std::ops::Range;
use text::Locations;

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    pub allow_unregistered_dialects: bool,
    /// Leaves on each generic what [`run_time_conditions`] needs to know of the op that it replaced, and gives each
    /// op a location from which a diagnostic learns both its line and its own location.
    pub for_execution: bool,
    /// Keeps a long `dense<...>` from becoming a resource for execution, for a caller that will print it.
    pub keeps_literals: bool,
    /// Saves the work of pointing each op at the user's text, for a caller that will not look at locations.
    pub ignore_locations: bool,
}

/// Reads, checks and generalizes the text or bytecode of the file `name`.
pub fn read<'c>(
    context: &'c Context,
    name: &str,
    bytes: &[u8],
    library: &Library,
    options: ReadOptions,
) -> Result<Module<'c>> {
    read_input(context, &Input::new(name, bytes)?, library, options)
}

/// As [`read`], for a file that is in memory already.
pub fn read_input<'c>(
    context: &'c Context,
    input: &Input,
    library: &Library,
    options: ReadOptions,
) -> Result<Module<'c>> {
    let (name, bytes) = match input {
        Input::Text(text) => return read_text(context, text, 0..text.source.text.len(), library, options),
        Input::Bytecode { name, bytes } => (name, bytes),
    };
    with_carriers(context, library, |names| {
        let read = mlir::parse(context, bytes).map_err(|error| exporters::with_version_hint(error, bytes));
        let read = read.and_then(|module| {
            check_nesting(ir::root(&module))?;
            generalize(context, ir::root(&module), names, options).map(|()| module)
        });
        read.map_err(|error| exporters::with_hints(hints::add(context, names, in_file(error, name))))
    })
}

/// As [`read`], for a part of a text.
pub fn read_text<'c>(
    context: &'c Context,
    text: &Text,
    range: Range<usize>,
    library: &Library,
    options: ReadOptions,
) -> Result<Module<'c>> {
    with_carriers(context, library, |names| {
        let read = |locations| parse_text(context, text, range.clone(), names, options, locations);
        let outcome = match options.for_execution {
            true => read(Locations::Traced),
            // Only an error is worth the time that tracing takes.
            false => read(if options.ignore_locations { Locations::InDraft } else { Locations::InSource })
                .or_else(|_| read(Locations::Traced)),
        };
        let located = |error| in_file(error, &text.source.name).with_excerpts(&text.source);
        outcome.map_err(|error| exporters::with_hints(hints::add(context, names, located(error))))
    })
}

fn parse_text<'c>(
    context: &'c Context,
    text: &Text,
    range: Range<usize>,
    names: &Names,
    options: ReadOptions,
    locations: Locations,
) -> Result<Module<'c>> {
    let reader = text::Reader::new(names, text, range)?;
    if !options.allow_unregistered_dialects {
        reader.check_dialects(context)?;
    }
    let module = reader.parse(context, options, locations).map_err(|error| {
        // MLIR's verifier stops at an op's first wrong size and names only one side. Our check says more.
        let hidden =
            error.diagnostics.iter().any(is_about_sizes).then(|| reader.parse_hiding_maps(context).ok());
        let ours = hidden
            .flatten()
            .and_then(|module| Replacements::new(context, ir::root(&module), names, options).err());
        ours.unwrap_or(error)
    })?;
    generalize(context, ir::root(&module), names, options).map(|()| module)
}

/// Checks and generalizes a module that is already in memory. If a check fails, the module is as it was.
pub fn in_place<'c>(
    context: &'c Context,
    module: &mut Module<'c>,
    library: &Library,
    options: ReadOptions,
) -> Result<()> {
    with_carriers(context, library, |names| {
        let root = ir::root(module);
        check_nesting(root)?;
        mlir::verify_input(context, root)?;
        generalize(context, root, names, options)
    })
}

fn generalize<'c>(context: &'c Context, root: Op<'c>, names: &Names, options: ReadOptions) -> Result<()> {
    let replacements = Replacements::new(context, root, names, options)?;
    // The module has been verified, and what we build is valid, which debug builds confirm. But the verifier
    // took a carrier at the end of a block for a terminator.
    let verify_again = replacements.ends_a_block() || cfg!(debug_assertions);
    replacements.apply();
    if verify_again { mlir::verify(context, root) } else { Ok(()) }
}

/// Runs `action` while the context accepts the unregistered ops that carry a library's ops.
fn with_carriers<T>(
    context: &Context,
    library: &Library,
    action: impl FnOnce(&Names) -> Result<T>,
) -> Result<T> {
    mlir::load_dialects(context, &["linalg"]);
    let allowed = context.allow_unregistered_dialects();
    context.set_allow_unregistered_dialects(true);
    let outcome = mlir::on_deep_stack(|| action(&Names::new(context, library)));
    context.set_allow_unregistered_dialects(allowed);
    outcome
}

fn is_about_sizes(diagnostic: &Diagnostic) -> bool {
    ["inferred input/output operand", "unexpected result less than 0"]
        .iter()
        .any(|it| diagnostic.message.contains(it))
}

/// Names the file where a diagnostic has no better place.
fn in_file(mut error: Error, name: &str) -> Error {
    for place in error.diagnostics.iter_mut().map(|diagnostic| diagnostic.place.untraced_mut()) {
        if *place == Place::Nowhere || *place == Place::File("-".into()) {
            *place = Place::File(name.into());
        }
    }
    error
}

/// The limit that a text's survey enforces, for a module that was no text.
fn check_nesting(root: Op) -> Result<()> {
    let mut level = vec![root];
    for _ in 0..=limits::MODULE_NESTING {
        level = level.into_iter().flat_map(ir::blocks).flat_map(ir::ops).collect();
    }
    let too_deep =
        |&op| mlir::error_at(op, format!("is nested more than {} deep, the limit", limits::MODULE_NESTING));
    Error::check(level.first().map(too_deep).into_iter().collect())
}
