//! ODS and C++ that make a library's ops named ops of a dialect.

mod check;
mod op;
mod rules;

use super::{Generated, cpp_dialect::Dialect, support, tablegen::Records, text};
use crate::{
    diagnostic::{Diagnostic, Result},
    spec::OpSpec,
};
use askama::Template;
use op::OdsOp;
use std::{
    ops::Deref,
    path::{Path, PathBuf},
};

/// The dialect that the ops join.
pub struct Target<'a> {
    pub name: &'a str,
    /// The TableGen file that defines it. Without one, we define it too.
    pub file: Option<&'a Path>,
    pub include_dirs: &'a [PathBuf],
}

/// What the three templates share.
struct Unit {
    dialect: Dialect,
    /// Whether we write the dialect's class too.
    defines_dialect: bool,
    /// The name of the files, without an extension.
    stem: String,
    ops: Vec<OdsOp>,
}

impl Unit {
    fn guard(&self) -> String {
        format!("RLINALG_{}", self.stem.to_uppercase())
    }
}

macro_rules! unit_template {
    ($name:ident, $path:tt) => {
        #[derive(Template)]
        #[template(path = $path, escape = "none")]
        struct $name<'a>(&'a Unit);

        impl Deref for $name<'_> {
            type Target = Unit;

            fn deref(&self) -> &Unit {
                self.0
            }
        }
    };
}

unit_template!(Ods, "dialect/ops.td");
unit_template!(Header, "dialect/ops.h");
unit_template!(Source, "dialect/ops.cpp");

/// For the dialect `toy`: `ToyNamedOps.td`, `.h` and `.cpp`, and the headers that they include.
pub fn generate(specs: &[&OpSpec], target: &Target) -> Result<Generated> {
    let mut generated = Generated::with_support(support::OPS);
    let dialect = match target.file {
        None => Dialect::named(target.name)?,
        Some(path) => {
            let records = Records::read(path, target.include_dirs)?;
            generated.inputs.clone_from(&records.files);
            Dialect::find(&records, target.name)?
        }
    };
    if specs.is_empty() {
        return Err(Diagnostic::error("the library defines no op").into());
    }
    check::all(specs, &dialect)?;
    let unit = Unit {
        stem: format!("{}NamedOps", text::title(target.name)),
        dialect,
        defines_dialect: target.file.is_none(),
        ops: specs.iter().map(|spec| OdsOp::new(spec)).collect(),
    };
    generated.add(format!("{}.td", unit.stem), Ods(&unit));
    generated.add(format!("{}.h", unit.stem), Header(&unit));
    generated.add(format!("{}.cpp", unit.stem), Source(&unit));
    generated.add("RLinalg/Rules.h", rules::Rules::new());
    Ok(generated)
}
