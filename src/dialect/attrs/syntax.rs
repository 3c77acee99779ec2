//! An attribute's mnemonic, and the code for what follows it.

use super::{format, parameter::Parameter, parser::Parser, printer::Printer};
use crate::dialect::tablegen::Def;
use itertools::Itertools;

pub struct Syntax {
    pub mnemonic: String,
    /// `None` if the user writes `parse` and `print`.
    pub generated: Option<Code>,
}

pub struct Code {
    pub parser: Vec<String>,
    pub printer: Vec<String>,
}

impl Syntax {
    /// `None` for an attribute without a mnemonic, which has no syntax of its own.
    pub fn read(def: Def, parameters: &[Parameter]) -> Result<Option<Self>, String> {
        let (format, is_custom) = (def.text("assemblyFormat"), def.flag("hasCustomAssemblyFormat"));
        let Some(mnemonic) = def.text("mnemonic") else {
            let has_format = format.is_some() || is_custom;
            return if has_format {
                Err("an attribute with a format needs a `mnemonic`".to_owned())
            } else {
                Ok(None)
            };
        };
        if mnemonic.starts_with(|c: char| c.is_ascii_digit())
            || !mnemonic.chars().all(format::continues_keyword)
        {
            return Err(format!("the mnemonic `{mnemonic}` is not a keyword that MLIR can parse"));
        }
        let generated = match (format, is_custom) {
            (Some(_), true) => {
                return Err("set `assemblyFormat` or `hasCustomAssemblyFormat`, not both".to_owned());
            }
            (None, true) => None,
            (format, false) => {
                Some(Code::new(format.as_deref().unwrap_or(default_format(parameters)), parameters)?)
            }
        };
        Ok(Some(Self { mnemonic, generated }))
    }
}

fn default_format(parameters: &[Parameter]) -> &'static str {
    let written = parameters.iter().filter(|parameter| !parameter.is_self_type).collect_vec();
    match written.iter().any(|parameter| parameter.default.is_some()) {
        _ if written.is_empty() => "",
        true => "`<` struct(params) `>`",
        false => "`<` params `>`",
    }
}

impl Code {
    fn new(format: &str, parameters: &[Parameter]) -> Result<Self, String> {
        let elements =
            format::parse(format, parameters).map_err(|fault| format!("in `assemblyFormat`: {fault}"))?;
        let parser = Parser { parameters }.sequence(&elements);
        Ok(Self { parser, printer: Printer::new(parameters).sequence(&elements) })
    }
}

pub fn block(head: String, body: Vec<String>, end: &str) -> Vec<String> {
    let body = body.into_iter().map(|line| format!("  {line}"));
    [head].into_iter().chain(body).chain([end.to_owned()]).collect()
}

pub fn if_else(condition: &str, first: Vec<String>, second: Vec<String>) -> Vec<String> {
    let mut lines = block(format!("if ({condition}) {{"), first, "}");
    if !second.is_empty() {
        lines.pop();
        lines.extend(block("} else {".to_owned(), second, "}"));
    }
    lines
}
