//! Parses an `assemblyFormat`.

use super::parameter::{Parameter, SURROUNDINGS};
use crate::dialect::text::{fill, is_word};
use itertools::Itertools;

/// Each with the end of its name in `AsmParser`'s methods.
pub const PUNCTUATION: [(&str, &str); 18] = [
    ("->", "Arrow"),
    (":", "Colon"),
    (",", "Comma"),
    ("=", "Equal"),
    ("<", "Less"),
    (">", "Greater"),
    ("{", "LBrace"),
    ("}", "RBrace"),
    ("(", "LParen"),
    (")", "RParen"),
    ("[", "LSquare"),
    ("]", "RSquare"),
    ("?", "Question"),
    ("+", "Plus"),
    ("-", "Minus"),
    ("*", "Star"),
    ("|", "VerticalBar"),
    ("...", "Ellipsis"),
];

/// The spacing that starts a line, as a format spells it.
pub const NEWLINE: &str = "\\n";

pub fn continues_keyword(c: char) -> bool {
    is_word(c) || c == '.' || c == '$'
}

/// Parameters are given by position.
pub enum Element {
    /// A keyword or punctuation.
    Literal(String),
    /// Nothing, one space or [`NEWLINE`].
    Spacing(String),
    Variable {
        parameter: usize,
        qualified: bool,
    },
    Custom(Custom),
    /// `key = value` pairs in any order. Each member is a variable, or a `custom` directive of one.
    Struct(Vec<Element>),
    /// Variables with commas between them, some of which are optional.
    List(Vec<Element>),
    Group(Group),
}

/// A call of the user's `parseName` or `printName`.
pub struct Custom {
    pub name: String,
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    /// A parameter that the call parses.
    Bound(usize),
    /// One that was parsed before.
    Ref(usize),
    Code(String),
}

/// `(first)?` or `(first) : (second)?`
pub struct Group {
    pub first: Vec<Element>,
    pub second: Vec<Element>,
    /// The branch that holds these is printed when one of them differs from its default.
    pub anchors: Vec<usize>,
    pub anchored_in_first: bool,
}

impl Element {
    /// Those that it parses.
    pub fn parameters(&self) -> Vec<usize> {
        match self {
            Self::Literal(_) | Self::Spacing(_) => Vec::new(),
            Self::Variable { parameter, .. } => vec![*parameter],
            Self::Custom(custom) => {
                let bound = |argument: &Argument| match argument {
                    Argument::Bound(parameter) => Some(*parameter),
                    Argument::Ref(_) | Argument::Code(_) => None,
                };
                custom.arguments.iter().filter_map(bound).collect()
            }
            Self::Struct(members) | Self::List(members) => {
                members.iter().flat_map(Self::parameters).collect()
            }
            Self::Group(group) => {
                group.first.iter().chain(&group.second).flat_map(Self::parameters).collect()
            }
        }
    }
}

pub fn parse(format: &str, parameters: &[Parameter]) -> Result<Vec<Element>, String> {
    let mut reader = Reader { rest: format, parameters, bound: Vec::new(), depth: 0 };
    let (elements, anchors) = reader.sequence()?;
    if !reader.rest.is_empty() {
        return Err(reader.unexpected());
    }
    if !anchors.is_empty() {
        return Err("`^` belongs in an optional group".to_owned());
    }
    let is_missing = |(index, it): &(usize, &Parameter)| !it.is_self_type && !reader.bound.contains(index);
    match parameters.iter().enumerate().find(is_missing) {
        Some((_, Parameter { name, .. })) => Err(format!("parameter `{name}` is missing")),
        None => Ok(elements),
    }
}

struct Reader<'a> {
    rest: &'a str,
    parameters: &'a [Parameter],
    /// The parameters that the format has parsed so far.
    bound: Vec<usize>,
    depth: usize,
}

impl<'a> Reader<'a> {
    const MAX_DEPTH: usize = 16;

    /// Elements up to a `)` or the end, and the parameters marked with `^`.
    fn sequence(&mut self) -> Result<(Vec<Element>, Vec<usize>), String> {
        let (mut elements, mut anchors) = (Vec::new(), Vec::new());
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                return Ok((elements, anchors));
            }
            let next = self.element()?;
            if self.eat("^") {
                anchors.extend(next.iter().flat_map(Element::parameters));
            }
            elements.extend(next);
        }
    }

    /// `params` gives several.
    fn element(&mut self) -> Result<Vec<Element>, String> {
        if self.eat("`") {
            return Ok(vec![self.literal()?]);
        }
        if self.eat("(") {
            return Ok(vec![Element::Group(self.group()?)]);
        }
        if self.eat("struct") {
            return Ok(vec![Element::Struct(self.arguments(Self::members)?.into_iter().flatten().collect())]);
        }
        let values = self.values()?;
        let is_optional = |index: usize| self.parameters[index].default.is_some();
        if values.len() > 1 && values.iter().flat_map(Element::parameters).any(is_optional) {
            return Ok(vec![Element::List(values)]);
        }
        Ok(Itertools::intersperse_with(values.into_iter(), || Element::Literal(",".to_owned())).collect())
    }

    /// A `custom` directive, a variable or `params`.
    fn values(&mut self) -> Result<Vec<Element>, String> {
        if self.eat("custom") {
            return Ok(vec![Element::Custom(self.custom()?)]);
        }
        if self.eat("ref") {
            return Err("`ref` belongs among the arguments of a `custom` directive".to_owned());
        }
        let qualified = self.eat("qualified");
        let parameters =
            if qualified { self.arguments(Self::variables)?.concat() } else { self.variables()? };
        Ok(parameters.into_iter().map(|parameter| Element::Variable { parameter, qualified }).collect())
    }

    fn members(&mut self) -> Result<Vec<Element>, String> {
        let members = self.values()?;
        match &members[..] {
            [Element::Custom(custom)] if !matches!(custom.arguments[..], [Argument::Bound(_)]) => {
                Err("a `custom` directive in a `struct` takes one parameter and nothing else".to_owned())
            }
            _ => Ok(members),
        }
    }

    fn custom(&mut self) -> Result<Custom, String> {
        self.expect("<")?;
        let name = self.word().to_owned();
        if name.is_empty() {
            return Err(self.unexpected());
        }
        self.expect(">")?;
        Ok(Custom { name, arguments: self.arguments(Self::custom_argument)? })
    }

    fn custom_argument(&mut self) -> Result<Argument, String> {
        if self.eat("\"") {
            return Ok(Argument::Code(fill(&self.string()?, &SURROUNDINGS)));
        }
        let (is_ref, is_qualified) = (self.eat("ref"), self.eat("qualified"));
        let parameter = if is_ref || is_qualified {
            self.expect("(")?;
            self.variable().and_then(|parameter| self.expect(")").map(|()| parameter))?
        } else {
            self.variable()?
        };
        let name = &self.parameters[parameter].name;
        match is_ref {
            false => self.bind(parameter).map(Argument::Bound),
            true if self.bound.contains(&parameter) => Ok(Argument::Ref(parameter)),
            true => Err(format!("`ref(${name})` comes before `${name}`")),
        }
    }

    /// The rest of a string, after its first quote.
    fn string(&mut self) -> Result<String, String> {
        let (mut text, mut characters) = (String::new(), self.rest.chars());
        loop {
            match characters.next().ok_or("a string has no closing quote")? {
                '"' => break,
                '\\' if characters.as_str().starts_with(['"', '\\']) => text.extend(characters.next()),
                other => text.push(other),
            }
        }
        self.rest = characters.as_str();
        Ok(text)
    }

    fn literal(&mut self) -> Result<Element, String> {
        let (text, rest) = self.rest.split_once('`').ok_or("a literal has no closing backquote")?;
        self.rest = rest;
        if ["", " ", NEWLINE].contains(&text) {
            return Ok(Element::Spacing(text.to_owned()));
        }
        let is_keyword = text.chars().all(continues_keyword)
            && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if is_keyword || PUNCTUATION.iter().any(|known| known.0 == text) {
            return Ok(Element::Literal(text.to_owned()));
        }
        Err(format!("the literal `{text}` is neither a keyword nor punctuation that gen-attrs can parse"))
    }

    fn group(&mut self) -> Result<Group, String> {
        if self.depth == Self::MAX_DEPTH {
            return Err(format!("groups nest more than {} deep", Self::MAX_DEPTH));
        }
        self.depth += 1;
        let (first, first_anchors) = self.sequence()?;
        self.expect(")")?;
        let (mut second, mut second_anchors) = Default::default();
        if self.eat(":") {
            self.expect("(")?;
            (second, second_anchors) = self.sequence()?;
            self.expect(")")?;
        }
        self.expect("?")?;
        self.depth -= 1;

        let anchored_in_first = !first_anchors.is_empty();
        if anchored_in_first != second_anchors.is_empty() {
            return Err(
                "an optional group needs a parameter marked with `^` in one of its branches".to_owned()
            );
        }
        let mut inside =
            first.iter().chain(&second).flat_map(Element::parameters).map(|index| &self.parameters[index]);
        if let Some(required) = inside.find(|parameter| parameter.default.is_none()) {
            return Err(format!(
                "parameter `{}` is in an optional group, so it needs a default",
                required.name
            ));
        }
        Ok(Group { first, second, anchors: [first_anchors, second_anchors].concat(), anchored_in_first })
    }

    /// `(item, item, ...)`
    fn arguments<T>(&mut self, item: fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        self.expect("(")?;
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        self.expect(")")?;
        Ok(items)
    }

    /// `$name` or `params`
    fn variables(&mut self) -> Result<Vec<usize>, String> {
        let parameters = if self.eat("params") {
            self.parameters.iter().positions(|parameter| !parameter.is_self_type).collect()
        } else {
            vec![self.variable()?]
        };
        parameters.into_iter().map(|parameter| self.bind(parameter)).collect()
    }

    fn variable(&mut self) -> Result<usize, String> {
        self.expect("$")?;
        let name = self.word();
        let index = self.parameters.iter().position(|parameter| parameter.name == name);
        index.ok_or(format!("`${name}` names no parameter"))
    }

    fn bind(&mut self, parameter: usize) -> Result<usize, String> {
        if self.bound.contains(&parameter) {
            return Err(format!("parameter `{}` appears twice", self.parameters[parameter].name));
        }
        self.bound.push(parameter);
        Ok(parameter)
    }

    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(is_word);
        &text[..text.len() - self.rest.len()]
    }

    fn eat(&mut self, token: &'a str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &'a str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> String {
        self.rest
            .split_whitespace()
            .next()
            .map_or("it ends too soon".to_owned(), |text| format!("unexpected `{text}`"))
    }
}
