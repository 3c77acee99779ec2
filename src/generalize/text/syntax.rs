//! The parts of one structured op, in custom or in generic form.

use super::tokens::{Token, Tokens};
use std::ops::Range;

/// Ranges of the text.
#[derive(Default)]
pub struct Parts {
    /// Each `name = value`, from the dictionaries and from before them.
    pub attributes: Vec<Range<usize>>,
    /// Whether one of them stands outside a dictionary, as in `linalg.matmul indexing_maps = [...]`.
    pub has_keywords: bool,
    pub values: Vec<Range<usize>>,
    pub types: Vec<Range<usize>>,
    /// How many of the values are in `ins(...)`. The generic form does not say.
    pub inputs: Option<usize>,
    pub results: Vec<Range<usize>>,
    pub has_region: bool,
    pub end: usize,
}

/// What was expected, and what stands there.
pub type Unexpected<'t> = (&'static str, Token<'t>);

pub struct Parser<'t> {
    text: &'t str,
    tokens: Tokens<'t>,
    parts: Parts,
}

impl<'t> Parser<'t> {
    /// Reads what follows the op's name, up to `end` at most.
    pub fn parse(text: &'t str, name: Token<'t>, end: usize) -> Result<Parts, Unexpected<'t>> {
        let mut parser =
            Self { text, tokens: Tokens::new(text, name.range().end..end), parts: Parts::default() };
        if name.text.starts_with('"') {
            parser.generic_form()?
        } else {
            parser.custom_form(name.text)?
        }
        Ok(Parts { end: parser.tokens.at, ..parser.parts })
    }

    /// `(values) <{properties}> ({region}) {attributes} : (types) -> results`
    fn generic_form(&mut self) -> Result<(), Unexpected<'t>> {
        self.parts.values = self.list("(", "'(' and the operands")?;
        self.dictionaries()?;
        self.parts.has_region = self.tokens.group("(").is_some();
        self.dictionaries()?;
        self.expect(":", "':' and the op's type")?;
        self.parts.types = self.list("(", "'(' and the operands' types")?;
        self.expect("->", "'->' and the results' types")?;
        self.results()
    }

    /// `name = value {attributes} ins(values : types) outs(values : types) {attributes} -> results`
    fn custom_form(&mut self, name: &str) -> Result<(), Unexpected<'t>> {
        self.dictionaries()?;
        while self.keyword()? {
            self.dictionaries()?;
        }
        if self.tokens.eat("ins") {
            self.operands()?;
        }
        self.parts.inputs = Some(self.parts.values.len());
        self.expect("outs", if self.parts.values.is_empty() { "'ins' or 'outs'" } else { "'outs'" })?;
        self.operands()?;
        if name == "linalg.generic" {
            self.keyword()?;
            self.parts.has_region = self.tokens.group("{").is_some();
        } else if matches!(name, "linalg.reduce" | "linalg.broadcast") {
            self.integers("dimensions", "'dimensions = [...]' with integers")?;
        } else if name == "linalg.transpose" {
            self.integers("permutation", "'permutation = [...]' with integers")?;
        }
        self.dictionaries()?;
        if self.tokens.eat("->") { self.results() } else { Ok(()) }
    }

    /// `keyword = [1, 0]`
    fn integers(&mut self, keyword: &str, what: &'static str) -> Result<(), Unexpected<'t>> {
        self.expect(keyword, what)?;
        self.expect("=", what)?;
        self.expect("[", what)?;
        let mut more = self.tokens.peek().text != "]";
        while more {
            self.tokens.eat("-");
            self.tokens.peek().text.parse::<i64>().map_err(|_| self.unexpected(what))?;
            self.tokens.next();
            more = self.tokens.eat(",");
        }
        self.expect("]", what)
    }

    fn keyword(&mut self) -> Result<bool, Unexpected<'t>> {
        let mut ahead = self.tokens.clone();
        let Some(name) = ahead.next().filter(|name| !name.text.starts_with('%') && ahead.eat("=")) else {
            return Ok(false);
        };
        self.tokens = ahead;
        if self.tokens.group("[").or_else(|| self.tokens.group("{")).is_none() {
            self.named("a value")?;
        }
        self.parts.attributes.push(name.start..self.tokens.at);
        self.parts.has_keywords = true;
        Ok(true)
    }

    fn dictionaries(&mut self) -> Result<(), Unexpected<'t>> {
        for is_properties in [true, false] {
            if if is_properties { self.tokens.eat("<") } else { self.tokens.peek().text == "{" } {
                let entries = self.list("{", "a dictionary of attributes that ends in '}'")?;
                self.parts.attributes.extend(entries);
                if is_properties {
                    self.expect(">", "'>'")?;
                }
            }
        }
        Ok(())
    }

    /// `(values : types)` or `()`
    fn operands(&mut self) -> Result<(), Unexpected<'t>> {
        let open = self.tokens.peek();
        let inside = self.tokens.group("(").ok_or(("operands in parentheses", open))?;
        if inside.is_empty() {
            return Ok(());
        }
        let mut tokens = Tokens::new(self.text, inside.clone());
        let colon = tokens.find(|token| token.text == ":").ok_or(("operands, ':' and their types", open))?;
        self.parts.values.extend(Tokens::new(self.text, inside.start..colon.start).split_at_commas());
        self.parts.types.extend(tokens.split_at_commas());
        if self.parts.values.len() == self.parts.types.len() {
            Ok(())
        } else {
            Err(("one type for each operand", colon))
        }
    }

    fn results(&mut self) -> Result<(), Unexpected<'t>> {
        if self.tokens.peek().text == "(" {
            self.parts.results = self.list("(", "the results' types and ')'")?;
            return Ok(());
        }
        loop {
            let ty = self.named("the result's type")?;
            self.parts.results.push(ty);
            if !self.tokens.eat(",") {
                return Ok(());
            }
        }
    }

    /// A type or an attribute: a name, and perhaps `<...>`.
    fn named(&mut self, what: &'static str) -> Result<Range<usize>, Unexpected<'t>> {
        let name = self.tokens.peek();
        if !name.text.starts_with(|first: char| first.is_ascii_alphabetic() || "!#".contains(first)) {
            return Err(self.unexpected(what));
        }
        self.tokens.next();
        self.tokens.group("<");
        Ok(name.start..self.tokens.at)
    }

    fn list(&mut self, open: &str, what: &'static str) -> Result<Vec<Range<usize>>, Unexpected<'t>> {
        let inside = self.tokens.group(open).ok_or_else(|| self.unexpected(what))?;
        Ok(Tokens::new(self.text, inside).split_at_commas())
    }

    fn expect(&mut self, text: &str, what: &'static str) -> Result<(), Unexpected<'t>> {
        if self.tokens.eat(text) { Ok(()) } else { Err(self.unexpected(what)) }
    }

    /// Points at the next token, or at the end of this line if that token may belong to the next op.
    fn unexpected(&self, what: &'static str) -> Unexpected<'t> {
        let (end, next) = (self.tokens.at, self.tokens.peek());
        (what, if self.text[end..next.start].contains('\n') { Token { text: "", start: end } } else { next })
    }
}
