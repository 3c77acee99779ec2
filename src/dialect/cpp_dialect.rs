//! The C++ names of a dialect.

use super::{
    tablegen::{Def, Records},
    text,
};
use crate::diagnostic::{Diagnostic, Result};
use itertools::Itertools;

/// Names that would clash with, or hide, a namespace that generated code depends on.
const MLIR_NAMESPACES: &str =
    "affine arith bufferization builtin complex detail linalg llvm math memref mlir scf std tensor";

pub struct Dialect {
    /// The prefix of its ops and attributes.
    pub name: String,
    pub class: String,
    /// Without a leading `::`. Empty for the global namespace.
    pub namespace: String,
    /// Whether its class declares `parseAttribute` and `printAttribute` and leaves them to us.
    pub parses_attributes: bool,
    /// Whether attributes can also be added to it at run time.
    pub is_extensible: bool,
}

impl Dialect {
    /// A dialect that we define ourselves.
    pub fn named(name: &str) -> Result<Self> {
        if let Some(fault) = text::identifier_fault(name)
            .or(MLIR_NAMESPACES.split(' ').contains(name).then_some("MLIR uses that name"))
        {
            return Err(Diagnostic::error(format!("`{name}` cannot name a dialect: {fault}")).into());
        }
        let title = text::title(name);
        Ok(Self {
            name: name.to_owned(),
            class: format!("{title}Dialect"),
            namespace: format!("mlir::{name}"),
            parses_attributes: false,
            is_extensible: false,
        })
    }

    /// The dialect of this name among `records`.
    pub fn find(records: &Records, name: &str) -> Result<Self> {
        let mut all: Vec<_> = records.defs("Dialect").into_iter().map(Self::from_def).collect();
        match all.iter().position(|dialect| dialect.name == name) {
            Some(position) => Ok(all.swap_remove(position)),
            None => {
                let error = records.error(format!("the file defines no dialect named `{name}`"));
                Err(error.suggest(name, all.iter().map(|dialect| dialect.name.as_str())).into())
            }
        }
    }

    pub fn from_def(def: Def) -> Self {
        let namespace = def.text("cppNamespace").unwrap_or_default();
        Self {
            name: def.text("name").unwrap_or_default(),
            class: def.name().replace('_', ""),
            namespace: namespace.trim_start_matches("::").to_owned(),
            parses_attributes: def.flag("useDefaultAttributePrinterParser"),
            is_extensible: def.flag("isExtensible"),
        }
    }

    pub fn qualify(&self, name: &str) -> String {
        if self.namespace.is_empty() { format!("::{name}") } else { format!("::{}::{name}", self.namespace) }
    }

    pub fn open_namespace(&self) -> String {
        if self.namespace.is_empty() { String::new() } else { format!("namespace {} {{", self.namespace) }
    }

    pub fn close_namespace(&self) -> String {
        if self.namespace.is_empty() { String::new() } else { format!("}} // namespace {}", self.namespace) }
    }
}
