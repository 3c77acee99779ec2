//! The statements that parse an attribute.

use super::{
    format::{Argument, Custom, Element, Group, PUNCTUATION},
    parameter::Parameter,
    syntax::{block, if_else},
};
use crate::dialect::text::cpp_string;
use itertools::Itertools;

pub struct Parser<'a> {
    pub parameters: &'a [Parameter],
}

impl Parser<'_> {
    pub fn sequence(&self, elements: &[Element]) -> Vec<String> {
        elements.iter().flat_map(|element| self.element(element)).collect()
    }

    fn element(&self, element: &Element) -> Vec<String> {
        match element {
            Element::Spacing(_) => Vec::new(),
            Element::Literal(text) => fail_if(literal("parse", text)),
            Element::Variable { parameter, .. } if self.parameters[*parameter].default.is_some() => fail_if(
                format!("!::rlinalg::attr::atEnd(odsParser) && ::mlir::failed({})", self.value(element)),
            ),
            Element::Variable { .. } | Element::Custom(_) => {
                fail_if(format!("::mlir::failed({})", self.value(element)))
            }
            Element::Struct(members) => self.fields("readFields", members),
            Element::List(members) => self.fields("readInOrder", members),
            Element::Group(group) => self.group(group),
        }
    }

    /// A `LogicalResult` that parses a variable or a `custom` directive.
    fn value(&self, element: &Element) -> String {
        let bound = element.parameters().into_iter().map(|index| &self.parameters[index]).collect_vec();
        if let Element::Custom(custom) = element {
            let is_set = |it: &&Parameter| {
                format!(" && ::rlinalg::attr::isSet(odsParser, {}, \"{}\")", it.parsed(), it.name)
            };
            let checks = bound.iter().map(is_set).join("");
            return format!("::mlir::success(::mlir::succeeded({}){checks})", self.call(custom));
        }
        let standard = || format!("::rlinalg::attr::read<{}>(odsParser)", bound[0].parsed_type);
        format!("{} = {}", bound[0].parsed(), bound[0].parser.clone().unwrap_or_else(standard))
    }

    fn call(&self, custom: &Custom) -> String {
        let argument = |argument: &Argument| match argument {
            Argument::Bound(index) => {
                format!(", ::rlinalg::attr::slot({})", self.parameters[*index].parsed())
            }
            Argument::Ref(index) => format!(", *{}", self.parameters[*index].parsed()),
            Argument::Code(code) => format!(", {code}"),
        };
        format!("parse{}(odsParser{})", custom.name, custom.arguments.iter().map(argument).format(""))
    }

    fn fields(&self, reader: &str, members: &[Element]) -> Vec<String> {
        let field = |member: &Element| {
            let parameter = &self.parameters[member.parameters()[0]];
            let (key, required) = (cpp_string(&parameter.name), parameter.default.is_none());
            let read = format!("[&]() -> ::mlir::LogicalResult {{ return {}; }}", self.value(member));
            format!("{{{key}, /*required=*/{required}, {read}}},")
        };
        let head = format!("if (::rlinalg::attr::{reader}(odsParser, {{");
        [block(head, members.iter().map(field).collect(), "}))"), vec!["  return {};".to_owned()]].concat()
    }

    /// The first element decides which branch is there.
    fn group(&self, Group { first, second, .. }: &Group) -> Vec<String> {
        let mut second = self.sequence(second);
        let spacing = first.iter().take_while(|element| matches!(element, Element::Spacing(_))).count();
        let Some((guard, rest)) = first[spacing..].split_first() else { return second };
        let rest = self.sequence(rest);
        match guard {
            Element::Literal(text) => if_else(&format!("!{}", literal("parseOptional", text)), rest, second),
            Element::Custom(custom) => {
                let start = format!("::mlir::OptionalParseResult odsResult = {}", self.call(custom));
                second.splice(..0, guard.parameters().iter().filter_map(|&it| self.parameters[it].reset()));
                let rest = [fail_if("*odsResult".to_owned()), rest].concat();
                if_else(&format!("{start}; odsResult.has_value()"), rest, second)
            }
            _ => {
                let before = vec!["::llvm::SMLoc odsBefore = odsParser.getCurrentLocation();".to_owned()];
                let branches = if_else("odsParser.getCurrentLocation() != odsBefore", rest, second);
                block("{".to_owned(), [before, self.element(guard), branches].concat(), "}")
            }
        }
    }
}

fn fail_if(condition: String) -> Vec<String> {
    vec![format!("if ({condition})"), "  return {};".to_owned()]
}

/// A `ParseResult`, which is true on failure.
fn literal(verb: &str, text: &str) -> String {
    match PUNCTUATION.iter().find(|known| known.0 == text) {
        Some((_, name)) => format!("odsParser.{verb}{name}()"),
        None => format!("odsParser.{verb}Keyword({})", cpp_string(text)),
    }
}
