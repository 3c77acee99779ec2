//! The statements that parse and print an attribute.

use super::{
    format::{self, Element, Group, PUNCTUATION},
    parameter::Parameter,
};
use crate::dialect::{
    tablegen::Def,
    text::{self, cpp_string},
};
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
            || !mnemonic.chars().all(|c| text::is_word(c) || c == '.')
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
        let needs_parser =
            |parameter: &&Parameter| parameter.cpp_type.ends_with("APFloat") && parameter.parser.is_none();
        if let Some(Parameter { name, .. }) = parameters.iter().find(needs_parser) {
            return Err(format!(
                "parameter `{name}` needs a `parser`, since text does not tell an APFloat's semantics"
            ));
        }
        let parser = elements.iter().flat_map(|element| parse(element, parameters)).collect();
        let printer = Printer { parameters, previous: Previous::Word }.sequence(&elements);
        Ok(Self { parser, printer })
    }
}

fn block(head: String, body: Vec<String>, end: &str) -> Vec<String> {
    let body = body.into_iter().map(|line| format!("  {line}"));
    [head].into_iter().chain(body).chain([end.to_owned()]).collect()
}

fn if_else(condition: &str, first: Vec<String>, second: Vec<String>) -> Vec<String> {
    let mut lines = block(format!("if ({condition}) {{"), first, "}");
    if !second.is_empty() {
        lines.pop();
        lines.extend(block("} else {".to_owned(), second, "}"));
    }
    lines
}

const HAS_VALUE: &str = "!::rlinalg::attr::atEnd(odsParser)";

fn parse(element: &Element, parameters: &[Parameter]) -> Vec<String> {
    let or_fail = |failed: String| vec![format!("if ({failed})"), "  return {};".to_owned()];
    match element {
        Element::Literal(text) if text.trim().is_empty() => Vec::new(),
        Element::Literal(text) => or_fail(parse_literal("parse", text)),
        Element::Variable { parameter, .. } => {
            let parameter = &parameters[*parameter];
            let guard = if parameter.default.is_some() { format!("{HAS_VALUE} && ") } else { String::new() };
            or_fail(format!("{guard}::mlir::failed({})", parse_value(parameter)))
        }
        Element::Struct(members) => {
            let field = |&index: &usize| {
                let parameter = &parameters[index];
                let (key, required) = (cpp_string(&parameter.name), parameter.default.is_none());
                format!(
                    "{{{key}, /*required=*/{required}, [&]() -> ::mlir::LogicalResult {{ return {}; }}}},",
                    parse_value(parameter)
                )
            };
            let head = "if (::rlinalg::attr::readFields(odsParser, {".to_owned();
            [block(head, members.iter().map(field).collect(), "}))"), vec!["  return {};".to_owned()]]
                .concat()
        }
        Element::Group(Group { first, second, .. }) => {
            let branch = |elements: &[Element]| {
                elements.iter().flat_map(|element| parse(element, parameters)).collect()
            };
            let start = first
                .iter()
                .position(|element| !matches!(element, Element::Literal(text) if text.trim().is_empty()));
            let (condition, rest) = match &first[start.unwrap_or(first.len())..] {
                [Element::Literal(text), rest @ ..] => {
                    (format!("!{}", parse_literal("parseOptional", text)), rest)
                }
                all => (HAS_VALUE.to_owned(), all),
            };
            if_else(&condition, branch(rest), branch(second))
        }
    }
}

/// A `ParseResult`, which is true on failure.
fn parse_literal(verb: &str, text: &str) -> String {
    match PUNCTUATION.iter().find(|known| known.0 == text) {
        Some((_, name)) => format!("odsParser.{verb}{name}()"),
        None => format!("odsParser.{verb}Keyword({})", cpp_string(text)),
    }
}

fn parse_value(parameter: &Parameter) -> String {
    let standard = || format!("::rlinalg::attr::read<{}>(odsParser)", parameter.parsed_type);
    format!("{} = {}", parameter.parsed(), parameter.parser.clone().unwrap_or_else(standard))
}

/// What was printed last, which decides whether a space follows.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Word,
    Punctuation,
    /// An opening bracket, or spacing that the format spells out.
    Tight,
}

struct Printer<'a> {
    parameters: &'a [Parameter],
    previous: Previous,
}

impl Printer<'_> {
    fn sequence(&mut self, elements: &[Element]) -> Vec<String> {
        elements.iter().flat_map(|element| self.element(element)).collect()
    }

    fn element(&mut self, element: &Element) -> Vec<String> {
        match element {
            Element::Literal(text) => vec![format!("odsPrinter << {};", cpp_string(self.spaced(text)))],
            Element::Variable { parameter, qualified } => {
                let space = self.space_before_value().map(|space| format!("odsPrinter << {space};"));
                let parameter = &self.parameters[*parameter];
                unless_default(parameter, space.into_iter().chain([parameter.print(*qualified)]).collect())
            }
            Element::Struct(members) => {
                let first = self.space_before_value().unwrap_or("\"\"");
                let mut lines = vec![format!("const char *odsSeparator = {first};")];
                for parameter in members.iter().map(|&index| &self.parameters[index]) {
                    let key = format!(
                        "odsPrinter << std::exchange(odsSeparator, \", \") << \"{} = \";",
                        parameter.name
                    );
                    lines.extend(unless_default(parameter, vec![key, parameter.print(false)]));
                }
                block("{".to_owned(), lines, "}")
            }
            Element::Group(Group { first, second, anchors, anchored_in_first }) => {
                let (anchored, other) = if *anchored_in_first { (first, second) } else { (second, first) };
                let other = Self { ..*self }.sequence(other);
                let condition = anchors
                    .iter()
                    .filter_map(|&index| differs_from_default(&self.parameters[index]))
                    .join(" || ");
                let anchored = self.sequence(anchored);
                if_else(&condition, anchored, other)
            }
        }
    }

    fn spaced(&mut self, literal: &str) -> String {
        let (is_spacing, opens) = (literal.trim().is_empty(), ["<", "(", "[", "{"].contains(&literal));
        let closes = [">", ")", "]", "}", ","].contains(&literal);
        let is_tight = is_spacing
            || closes
            || self.previous == Previous::Tight
            || (opens && self.previous == Previous::Word);
        self.previous = match () {
            () if is_spacing || opens => Previous::Tight,
            () if literal.starts_with(text::is_word) => Previous::Word,
            () => Previous::Punctuation,
        };
        if is_tight { literal.to_owned() } else { format!(" {literal}") }
    }

    fn space_before_value(&mut self) -> Option<&'static str> {
        (std::mem::replace(&mut self.previous, Previous::Word) != Previous::Tight).then_some("\" \"")
    }
}

fn differs_from_default(parameter: &Parameter) -> Option<String> {
    let default = format!("{}({})", parameter.parsed_type, parameter.default.as_ref()?);
    Some(format!("!{}", parameter.equals(&parameter.stored(), &default)))
}

fn unless_default(parameter: &Parameter, lines: Vec<String>) -> Vec<String> {
    match differs_from_default(parameter) {
        Some(condition) => if_else(&condition, lines, Vec::new()),
        None => lines,
    }
}
