//! Tokens and affine expressions in MLIR's syntax, which `.tc` files and the maps of YAML share.

use crate::{
    affine::{BinaryOp, Expr},
    diagnostic::{Diagnostic, Result, Source, Span},
    limits,
};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// A position in a text. Each method skips the white space and `//` comments after what it takes.
#[derive(Clone)]
pub struct Cursor<'a> {
    source: &'a Arc<Source>,
    rest: &'a str,
    /// Where every span points, if the text is not the source's own.
    origin: Option<Span>,
    /// The end of the last token.
    end: usize,
    depth: usize,
    index_nodes: usize,
}

/// Gives a name in an affine expression its meaning. It may take more tokens, such as a subscript.
pub type Resolve<'r, 'a> = &'r mut dyn FnMut(Word<'a>, &mut Cursor<'a>) -> Result<Expr>;

impl<'a> Cursor<'a> {
    pub fn new(source: &'a Arc<Source>) -> Self {
        let mut cursor = Self { source, rest: &source.text, origin: None, end: 0, depth: 0, index_nodes: 0 };
        cursor.take(0);
        cursor
    }

    /// A cursor over a string that was decoded from `origin`.
    pub fn embedded(source: &'a Arc<Source>, text: &'a str, origin: Span) -> Self {
        Self { source, rest: text.trim_start(), origin: Some(origin), end: 0, depth: 0, index_nodes: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// The span of the next `length` bytes.
    fn ahead(&self, length: usize) -> Span {
        let start = || self.source.text.len() - self.rest.len();
        self.origin.unwrap_or_else(|| Span { start: start(), end: start() + length })
    }

    /// From the start of `first` to the end of the last token.
    pub fn since(&self, first: Span) -> Span {
        Span { start: first.start, end: self.end }
    }

    pub fn take(&mut self, length: usize) -> Word<'a> {
        let word = Word { text: &self.rest[..length], span: self.ahead(length) };
        self.end = word.span.end;
        self.rest = self.rest[length..].trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
        word
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.source, span)
    }

    pub fn expected(&self, wanted: &str) -> Diagnostic {
        let length = self.next_word().len().max(self.rest.ceil_char_boundary(1));
        let found = if self.is_done() { "the end".into() } else { format!("'{}'", &self.rest[..length]) };
        self.error(self.ahead(length), format!("expected {wanted}, found {found}"))
    }

    /// The letters, digits and underscores that come next.
    pub fn next_word(&self) -> &'a str {
        self.rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default()
    }

    /// Takes this keyword or punctuation, if it comes next.
    pub fn eat(&mut self, token: &str) -> bool {
        let found = if token.starts_with(char::is_alphabetic) {
            self.next_word() == token
        } else {
            self.rest.starts_with(token)
        };
        if found {
            self.take(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'")).into()) }
    }

    pub fn name(&mut self) -> Result<Word<'a>> {
        if !self.rest.starts_with(|letter: char| letter.is_alphabetic() || letter == '_') {
            return Err(self.expected("a name").into());
        }
        Ok(self.take(self.next_word().len()))
    }

    pub fn at_integer(&self) -> bool {
        self.rest.starts_with(|letter: char| letter.is_ascii_digit())
    }

    pub fn integer(&mut self) -> Result<i64> {
        if !self.at_integer() {
            return Err(self.expected("an integer").into());
        }
        let digits = self.take(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        digits.text.parse().map_err(|_| self.error(digits.span, "this integer overflows 64 bits").into())
    }

    /// The text between two `quote`s, if one comes next.
    pub fn quoted(&mut self, quote: &str) -> Result<Option<&'a str>> {
        let Some(inside) = self.rest.strip_prefix(quote) else { return Ok(None) };
        let length = inside
            .find(quote)
            .ok_or_else(|| self.error(self.ahead(quote.len()), "this string has no end"))?;
        self.take(length + 2 * quote.len());
        Ok(Some(&inside[..length]))
    }

    /// Items with commas between them, up to and including `close`.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("',' or '{close}'")).into());
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Runs `parse` one level further down.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == limits::OP_NESTING {
            return Err(self.past_limit(limits::OP_NESTING, "levels of nesting").into());
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub fn past_limit(&self, limit: usize, what: &str) -> Diagnostic {
        super::past_limit(limit, what).at(self.source, self.ahead(0))
    }

    pub fn affine(&mut self, resolve: Resolve<'_, 'a>) -> Result<Expr> {
        self.index_nodes = 0;
        self.sum(resolve)
    }

    fn sum(&mut self, resolve: Resolve<'_, 'a>) -> Result<Expr> {
        let mut sum = self.product(resolve)?;
        loop {
            let term = match () {
                () if self.eat("+") => self.product(resolve)?,
                () if self.eat("-") => self.product(resolve)?.negated(),
                () => return Ok(sum),
            };
            sum = Expr::binary(BinaryOp::Add, sum, term);
        }
    }

    fn product(&mut self, resolve: Resolve<'_, 'a>) -> Result<Expr> {
        const OPERATORS: [(&str, BinaryOp); 4] = [
            ("*", BinaryOp::Mul),
            ("floordiv", BinaryOp::FloorDiv),
            ("ceildiv", BinaryOp::CeilDiv),
            ("mod", BinaryOp::Mod),
        ];
        let mut product = self.factor(resolve)?;
        while let Some((_, op)) = OPERATORS.into_iter().find(|(token, _)| self.eat(token)) {
            product = Expr::binary(op, product, self.factor(resolve)?);
        }
        Ok(product)
    }

    fn factor(&mut self, resolve: Resolve<'_, 'a>) -> Result<Expr> {
        if self.eat("-") {
            return Ok(self.nested(|cursor| cursor.factor(resolve))?.negated());
        }
        if self.eat("(") {
            let inner = self.nested(|cursor| cursor.sum(resolve))?;
            return self.expect(")").map(|()| inner);
        }
        // Each term but the first brings an operator with it.
        self.index_nodes += 2;
        if self.index_nodes > limits::INDEX_NODES + 1 {
            return Err(self.past_limit(limits::INDEX_NODES, "terms and operators in an index").into());
        }
        if self.at_integer() {
            return self.integer().map(Expr::Const);
        }
        let name = self.name().map_err(|_| self.expected("an affine expression"))?;
        resolve(name, self)
    }
}
