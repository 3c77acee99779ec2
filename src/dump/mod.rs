//! Ops as text: YAML and OpDSL that read back, and descriptions for people.

mod example;
mod manual;
mod opdsl;
mod yaml;

pub use manual::{describe, summary};

use crate::{
    diagnostic::{Diagnostic, Error, Result, Span},
    limits,
    scalar::ElementType,
    spec::{AttributeElement, AttributeKind, DataAttribute, DataForm, OpSpec, Presence},
    verify::Definition,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Yaml,
    OpDsl,
    Markdown,
}

/// One file that holds all of `ops`. Fails with each op that the format cannot express.
pub fn library(ops: &[&Definition], format: Format) -> Result<String> {
    match format {
        Format::Yaml => concatenate(String::new(), ops, yaml::document),
        Format::OpDsl => concatenate(opdsl::header(ops), ops, opdsl::definition),
        Format::Markdown => Ok(manual::reference(ops)),
    }
}

fn concatenate(
    mut text: String,
    ops: &[&Definition],
    write: fn(&OpSpec) -> Result<String>,
) -> Result<String> {
    let mut faults = Vec::new();
    for op in ops {
        match write(op) {
            Ok(own) => text += &own,
            Err(error) => faults.extend(error.diagnostics),
        }
        // YAML writes a shared value out at each use, so a small library could fill the memory.
        if text.len() as u64 > limits::DUMP_BYTES {
            let message =
                format!("with this op the output is past the limit of {} MiB", limits::DUMP_BYTES >> 20);
            return Err(Diagnostic::error(message)
                .placed(op.place(op.span))
                .hint("split the library")
                .into());
        }
    }
    Error::check(faults).map(|()| text)
}

fn cannot_express(language: &str, spec: &OpSpec, span: Span, what: impl std::fmt::Display) -> Error {
    Diagnostic::error(format!("{language} cannot express op '{}': {what}", spec.name))
        .placed(spec.place(span))
        .hint("every other command takes the library as it is")
        .into()
}

/// An op's symbols as OpDSL and YAML need them, with one for every element of every index attribute.
struct Symbols {
    names: Vec<String>,
    /// For each attribute, the symbols of its elements.
    of_attribute: Vec<Vec<usize>>,
}

impl Symbols {
    fn of(spec: &OpSpec, language: &str) -> Result<Self> {
        let mut names: Vec<_> = spec.symbols.iter().map(|symbol| symbol.name.clone()).collect();
        let mut of_attribute = Vec::new();
        for (position, attribute) in spec.attributes.iter().enumerate() {
            let count = match &attribute.kind {
                AttributeKind::Function { .. } => 0,
                AttributeKind::Data(data) => {
                    index_count(data).filter(|&count| count <= limits::SYMBOLS).ok_or_else(|| {
                        let what = match data.presence {
                            Presence::Optional => format!("attribute '{}' is optional", attribute.name),
                            _ => format!(
                                "attribute '{}' has type {data}, which is not a short list of i64",
                                attribute.name
                            ),
                        };
                        cannot_express(language, spec, attribute.span, what)
                    })?
                }
            };
            let symbol = |element| {
                let wanted = Some(AttributeElement { attribute: position, element });
                spec.symbols.iter().position(|symbol| symbol.attribute == wanted).unwrap_or_else(|| {
                    names.push(format!("{}[{element}]", attribute.name));
                    names.len() - 1
                })
            };
            of_attribute.push((0..count).map(symbol).collect());
        }
        if names.len() > limits::SYMBOLS {
            return Err(cannot_express(
                language,
                spec,
                spec.span,
                format!("it needs over {} symbols", limits::SYMBOLS),
            ));
        }
        Ok(Self { names, of_attribute })
    }
}

/// The number of elements, if this is an index attribute.
fn index_count(data: &DataAttribute) -> Option<usize> {
    match &data.form {
        DataForm::Dense(shape) if data.element == ElementType::I64 && data.presence != Presence::Optional => {
            (shape.len() == 1).then(|| shape[0])
        }
        _ => None,
    }
}

/// `text` in double quotes, with the escapes that YAML and Python share.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}

fn escaped(letter: char) -> String {
    match letter {
        '"' | '\\' => format!("\\{letter}"),
        '\n' => "\\n".into(),
        _ if is_printable(letter) => letter.into(),
        _ => format!("\\u{:04x}", u32::from(letter)),
    }
}

/// Whether a reader takes this character as it stands, and not as a line break or a fault.
fn is_printable(letter: char) -> bool {
    !letter.is_control() && !matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
