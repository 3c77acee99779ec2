//! What the fuzz targets check. The stages that need no MLIR are compiled in by path, so that a target
//! builds and starts quickly.

#![allow(dead_code, unused_imports, reason = "the targets use only part of each stage")]

#[path = "../../src"]
mod stages {
    pub mod affine;
    pub mod diagnostic;
    pub mod dump;
    pub mod frontend;
    pub mod limits;
    pub mod scalar;
    pub mod spec;
    pub mod verify;
}

#[path = "../../src/generalize/text"]
mod text {
    pub mod hazards;
    pub mod survey;
    pub mod syntax;
    pub mod tokens;
}

pub use frontend::Language;

use crate::diagnostic::{Result, Source};
use dump::Format;
use stages::*;
use verify::Definition;

/// Any text gives ops or printable errors, and what `dump` writes for the ops reads back.
pub fn read_library(bytes: &[u8], language: Language) {
    let ops = match read(bytes, language) {
        Ok(ops) => ops,
        Err(error) => return assert!(error.to_string().contains("error: ")),
    };
    let ops: Vec<_> = ops.iter().collect();
    for op in &ops {
        op.warnings().iter().for_each(|warning| assert!(warning.to_string().contains("warning: ")));
        assert!(dump::describe(op).starts_with(&op.name));
    }
    dump::library(&ops, Format::Markdown).unwrap();
    for (format, language) in [(Format::Yaml, Language::Yaml), (Format::OpDsl, Language::OpDsl)] {
        if let Ok(text) = dump::library(&ops, format) {
            let again = read(text.as_bytes(), language).unwrap_or_else(|error| panic!("{text}\n{error}"));
            assert!(again.iter().map(|op| &op.name).eq(ops.iter().map(|op| &op.name)), "{text}");
        }
    }
}

fn read(bytes: &[u8], language: Language) -> Result<Vec<Definition>> {
    frontend::read(&Source::from_bytes("input", bytes)?, language, Definition::check)
}

/// The scanner of `.mlir` takes any text, and points only into it.
pub fn scan_module(bytes: &[u8]) {
    let Ok(source) = Source::from_bytes("input", bytes) else { return };
    let survey =
        match text::survey::Survey::of(&source, 0..source.text.len(), |name| name.contains("linalg.")) {
            Ok(survey) => survey,
            Err(error) => return assert!(error.to_string().contains("error: ")),
        };
    for &name in &survey.op_names {
        let Ok(parts) = text::syntax::Parser::parse(&source.text, name, source.text.len()) else { continue };
        for range in [&parts.attributes, &parts.values, &parts.types, &parts.results].into_iter().flatten() {
            assert!(source.text.get(range.clone()).is_some() && range.end <= parts.end);
        }
        let read = |range| text::hazards::WrittenType::read(&source.text, &survey, Clone::clone(range));
        let types: Vec<_> = parts.types.iter().map(read).collect();
        if let (Some(_), Some((_, short))) = (parts.inputs, name.text.trim_matches('"').split_once('.')) {
            let _ = text::hazards::check(short, &types, Some(spec::Function::Add), !parts.has_region);
        }
    }
}
