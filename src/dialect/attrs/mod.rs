//! C++ for the `AttrDef` records of a TableGen file.

mod builder;
mod definition;
mod format;
mod parameter;
mod parser;
mod predicate;
mod printer;
mod syntax;
mod traits;
mod value_type;

use super::{
    Generated,
    cpp_dialect::Dialect,
    support,
    tablegen::{Def, Records},
    text,
};
use crate::diagnostic::{Error, Result};
use askama::Template;
use definition::Attr;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use syntax::Syntax;
use value_type::ValueType;

#[derive(Template)]
#[template(path = "dialect/attrs.h.inc", escape = "none")]
struct Declarations<'a> {
    dialect: &'a Dialect,
    attrs: &'a [Attr],
}

#[derive(Template)]
#[template(path = "dialect/attrs.cpp.inc", escape = "none")]
struct Definitions<'a> {
    dialect: &'a Dialect,
    attrs: &'a [Attr],
}

/// `FILE.h.inc` and `FILE.cpp.inc` for the attributes of one dialect: by default, the one that the file
/// itself defines attributes for.
pub fn generate(path: &Path, include_dirs: &[PathBuf], dialect: Option<&str>) -> Result<Generated> {
    let records = Records::read(path, include_dirs)?;
    let (dialect, defs) = select(&records, dialect)?;
    let (attrs, mut errors): (Vec<_>, Vec<_>) = defs.iter().map(|&def| Attr::read(def)).partition_result();
    for field in ["cppClassName", "mnemonic"] {
        let repeats =
            defs.iter().filter_map(|def| Some((def, def.text(field)?))).duplicates_by(|pair| pair.1.clone());
        errors.extend(
            repeats.map(|(def, value)| def.error(format!("another attribute has the {field} `{value}`"))),
        );
    }
    Error::check(errors)?;

    let (dialect, attrs) = (&Dialect::from_def(dialect), attrs.as_slice());
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut generated = Generated::with_support(support::ATTRS);
    generated.add(format!("{stem}.h.inc"), Declarations { dialect, attrs });
    generated.add(format!("{stem}.cpp.inc"), Definitions { dialect, attrs });
    generated.inputs.clone_from(&records.files);
    Ok(generated)
}

/// The dialect to generate for, and its attributes.
fn select<'a>(records: &'a Records, wanted: Option<&str>) -> Result<(Def<'a>, Vec<Def<'a>>)> {
    let all = records.defs("AttrDef");
    let mut candidates = all.clone();
    match wanted {
        Some(name) => {
            candidates.retain(|def| def.def("dialect").and_then(|d| d.text("name")).as_deref() == Some(name))
        }
        None if all.iter().any(|def| def.is_in_main_file()) => candidates.retain(|def| def.is_in_main_file()),
        None => {}
    }
    let dialects =
        candidates.iter().filter_map(|def| def.def("dialect")).unique_by(|def| def.name()).collect_vec();
    match dialects[..] {
        [dialect] => {
            let belongs = |def: &Def| def.def("dialect").is_some_and(|other| other.name() == dialect.name());
            Ok((dialect, all.into_iter().filter(belongs).collect()))
        }
        [] => {
            let of_dialect = wanted.map(|name| format!(" of the dialect `{name}`")).unwrap_or_default();
            Err(records.error(format!("the file has no `AttrDef`{of_dialect}")).into())
        }
        _ => {
            let names = dialects.iter().filter_map(|def| def.text("name")).join(", ");
            let error = records.error(format!("the file has attributes of several dialects: {names}"));
            Err(error.hint("choose one with --dialect").into())
        }
    }
}
