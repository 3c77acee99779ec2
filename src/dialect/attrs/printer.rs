//! The statements that print an attribute.

use super::{
    format::{Argument, Element, Group, NEWLINE},
    parameter::Parameter,
    syntax::{block, if_else},
};
use crate::dialect::text::{self, cpp_string};
use itertools::Itertools;

/// What was printed last, which decides whether a space follows.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Word,
    Punctuation,
    /// An opening bracket, or spacing that the format spells out.
    Tight,
}

pub struct Printer<'a> {
    parameters: &'a [Parameter],
    previous: Previous,
}

impl<'a> Printer<'a> {
    pub fn new(parameters: &'a [Parameter]) -> Self {
        Self { parameters, previous: Previous::Word }
    }

    pub fn sequence(&mut self, elements: &[Element]) -> Vec<String> {
        elements.iter().flat_map(|element| self.element(element)).collect()
    }

    fn element(&mut self, element: &Element) -> Vec<String> {
        match element {
            Element::Spacing(text) => {
                self.previous = Previous::Tight;
                vec![if text == NEWLINE { "odsPrinter.printNewline();".to_owned() } else { print_text(text) }]
            }
            Element::Literal(text) => vec![print_text(&self.spaced(text))],
            Element::Variable { parameter, .. } => {
                only_if(self.parameters[*parameter].differs_from_default(), self.spaced_value(element))
            }
            Element::Custom(_) => self.spaced_value(element),
            Element::Struct(members) => self.separated(members, |members| {
                (format!("{} = ", members[0].name), members[0].differs_from_default())
            }),
            Element::List(members) => {
                self.separated(members, |members| (String::new(), holds_place(members)))
            }
            Element::Group(Group { first, second, anchors, anchored_in_first }) => {
                let (anchored, other) = if *anchored_in_first { (first, second) } else { (second, first) };
                let other = Self { ..*self }.sequence(other);
                let mut differences =
                    anchors.iter().filter_map(|&it| self.parameters[it].differs_from_default());
                let condition = differences.join(" || ");
                if_else(&condition, self.sequence(anchored), other)
            }
        }
    }

    /// `plan` gets the parameters from one member on, and gives its label and the condition for printing it.
    fn separated(
        &mut self,
        members: &[Element],
        plan: impl Fn(&[&Parameter]) -> (String, Option<String>),
    ) -> Vec<String> {
        let first = cpp_string(self.space_before_value());
        let mut lines = vec![format!("[[maybe_unused]] const char *odsSeparator = {first};")];
        let parameters = members.iter().map(|member| &self.parameters[member.parameters()[0]]).collect_vec();
        for (index, member) in members.iter().enumerate() {
            let (label, condition) = plan(&parameters[index..]);
            let start =
                format!("odsPrinter << std::exchange(odsSeparator, \", \") << {};", cpp_string(label));
            lines.extend(only_if(condition, vec![start, self.value(member)]));
        }
        block("{".to_owned(), lines, "}")
    }

    fn spaced_value(&mut self, element: &Element) -> Vec<String> {
        let space = Some(self.space_before_value()).filter(|space| !space.is_empty());
        space.map(print_text).into_iter().chain([self.value(element)]).collect()
    }

    /// The statement that prints a variable or a `custom` directive.
    fn value(&self, element: &Element) -> String {
        let argument = |argument: &Argument| match argument {
            Argument::Bound(index) | Argument::Ref(index) => {
                format!(", {}", self.parameters[*index].accessed)
            }
            Argument::Code(code) => format!(", {code}"),
        };
        match element {
            Element::Variable { parameter, qualified } => self.parameters[*parameter].print(*qualified),
            Element::Custom(custom) => {
                format!(
                    "print{}(odsPrinter{});",
                    custom.name,
                    custom.arguments.iter().map(argument).format("")
                )
            }
            _ => unreachable!("a format has no other values"),
        }
    }

    fn spaced(&mut self, literal: &str) -> String {
        let opens = ["<", "(", "[", "{"].contains(&literal);
        let closes = [">", ")", "]", "}", ","].contains(&literal);
        let is_tight =
            closes || self.previous == Previous::Tight || (opens && self.previous == Previous::Word);
        self.previous = match () {
            () if opens => Previous::Tight,
            () if literal.starts_with(text::is_word) => Previous::Word,
            () => Previous::Punctuation,
        };
        if is_tight { literal.to_owned() } else { format!(" {literal}") }
    }

    fn space_before_value(&mut self) -> &'static str {
        if std::mem::replace(&mut self.previous, Previous::Word) == Previous::Tight { "" } else { " " }
    }
}

/// When the first of a list's remaining parameters is printed. A default is too if another value follows,
/// which would otherwise be read in its place. `None` for always.
fn holds_place(parameters: &[&Parameter]) -> Option<String> {
    let later = parameters[1..].iter().map(|it| it.differs_from_default().unwrap_or("true".to_owned()));
    let is_followed = later.chain(["false".to_owned()]).join(" || ");
    let (differs, value) = (parameters[0].differs_from_default()?, &parameters[0].stored);
    Some(format!("{differs} || (::rlinalg::attr::hasText({value}) && ({is_followed}))"))
}

fn print_text(text: &str) -> String {
    format!("odsPrinter << {};", cpp_string(text))
}

fn only_if(condition: Option<String>, lines: Vec<String>) -> Vec<String> {
    match condition {
        Some(condition) => if_else(&condition, lines, Vec::new()),
        None => lines,
    }
}
