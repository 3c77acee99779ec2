//! Parses an `assemblyFormat`.

use super::parameter::Parameter;
use crate::dialect::text::is_word;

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

/// Parameters are given by position.
pub enum Element {
    /// A keyword, punctuation, or spacing: nothing or one space.
    Literal(String),
    Variable {
        parameter: usize,
        qualified: bool,
    },
    /// `key = value` pairs in any order.
    Struct(Vec<usize>),
    Group(Group),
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
    pub fn parameters(&self) -> Vec<usize> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Variable { parameter, .. } => vec![*parameter],
            Self::Struct(parameters) => parameters.clone(),
            Self::Group(group) => {
                group.first.iter().chain(&group.second).flat_map(Self::parameters).collect()
            }
        }
    }
}

pub fn parse(format: &str, parameters: &[Parameter]) -> Result<Vec<Element>, String> {
    let mut parser = Parser { rest: format, parameters, depth: 0 };
    let (elements, anchors) = parser.sequence()?;
    if !parser.rest.is_empty() {
        return Err(parser.unexpected());
    }
    if !anchors.is_empty() {
        return Err("`^` belongs in an optional group".to_owned());
    }
    let used: Vec<_> = elements.iter().flat_map(Element::parameters).collect();
    for (index, Parameter { name, is_self_type, .. }) in parameters.iter().enumerate() {
        match used.iter().filter(|&&other| other == index).count() {
            0 if !is_self_type => return Err(format!("parameter `{name}` is missing")),
            2.. => return Err(format!("parameter `{name}` appears twice")),
            _ => {}
        }
    }
    Ok(elements)
}

struct Parser<'a> {
    rest: &'a str,
    parameters: &'a [Parameter],
    depth: usize,
}

impl<'a> Parser<'a> {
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
            return Ok(vec![Element::Struct(self.arguments()?)]);
        }
        if let Some(directive) = ["custom", "ref"].into_iter().find(|name| self.eat(name)) {
            return Err(format!(
                "gen-attrs does not generate the `{directive}` directive; use `hasCustomAssemblyFormat`"
            ));
        }
        let qualified = self.eat("qualified");
        let parameters = if qualified { self.arguments()? } else { self.variables()? };
        if parameters.len() > 1 && parameters.iter().any(|&index| self.parameters[index].default.is_some()) {
            return Err(
                "`params` cannot hold an optional parameter; use `struct(params)` or an optional group"
                    .to_owned(),
            );
        }
        let variables = parameters.into_iter().map(|parameter| Element::Variable { parameter, qualified });
        Ok(itertools::Itertools::intersperse_with(variables, || Element::Literal(",".to_owned())).collect())
    }

    fn literal(&mut self) -> Result<Element, String> {
        let (text, rest) = self.rest.split_once('`').ok_or("a literal has no closing backquote")?;
        self.rest = rest;
        let is_keyword = text.chars().all(|c| is_word(c) || c == '.')
            && text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if is_keyword || matches!(text, "" | " ") || PUNCTUATION.iter().any(|known| known.0 == text) {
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

    /// `($a, $b)` or `(params)`
    fn arguments(&mut self) -> Result<Vec<usize>, String> {
        self.expect("(")?;
        let mut parameters = self.variables()?;
        while self.eat(",") {
            parameters.extend(self.variables()?);
        }
        self.expect(")")?;
        Ok(parameters)
    }

    /// `$name` or `params`
    fn variables(&mut self) -> Result<Vec<usize>, String> {
        if self.eat("params") {
            return Ok((0..self.parameters.len())
                .filter(|&index| !self.parameters[index].is_self_type)
                .collect());
        }
        self.expect("$")?;
        let name;
        (name, self.rest) = self.rest.split_at(self.rest.find(|c| !is_word(c)).unwrap_or(self.rest.len()));
        let index = self.parameters.iter().position(|parameter| parameter.name == name);
        Ok(vec![index.ok_or(format!("`${name}` names no parameter"))?])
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
