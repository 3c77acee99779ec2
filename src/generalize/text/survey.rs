//! A first pass over the text. MLIR's parser, verifier and printer recurse without a bound, so this
//! refuses what is past our limits before they see it.

use super::tokens::{Brackets, Token, Tokens};
use crate::{
    diagnostic::{Diagnostic, Result, Source},
    limits,
};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use std::{ops::Range, sync::Arc};

#[derive(Default)]
pub struct Survey<'t> {
    aliases: FxHashMap<&'t str, Alias>,
    /// The dialects of the types and attributes, each with its first mention.
    pub dialects: IndexMap<&'t str, Token<'t>>,
    /// Each name, bare or quoted, under a prefix that a library's ops have.
    pub op_names: Vec<Token<'t>>,
    /// Each `dense` before a string and each `dense_resource`, and whether it is part of an alias.
    pub constants: Vec<(Token<'t>, bool)>,
    /// Each `dialect_resources` that may start a section of the file's metadata.
    pub resource_sections: Vec<Token<'t>>,
}

/// `#name = ...` or `!name = ...`, measured with the aliases in it written out.
struct Alias {
    /// Where its value starts; for an alias of an alias, where that one's does.
    value: usize,
    depth: usize,
    parts: usize,
}

impl<'t> Survey<'t> {
    /// `has_prefix` says whether a name could be that of a library's op.
    pub fn of(
        source: &'t Arc<Source>,
        range: Range<usize>,
        has_prefix: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut scan = Scan::default();
        let mut tokens = Tokens::new(&source.text, range);
        while let Some(token) = tokens.next() {
            if has_prefix(token.text.trim_start_matches('"')) {
                scan.survey.op_names.push(token);
            }
            scan.step(token, &tokens)
                .map_err(|message| Diagnostic::error(message).at(source, token.range().into()))?;
        }
        Ok(scan.survey)
    }

    /// The tokens that `tokens` stand for: those of an alias's value, if they start with one.
    pub fn resolve(&self, text: &'t str, tokens: Tokens<'t>) -> Tokens<'t> {
        self.aliases
            .get(tokens.peek().text)
            .map_or(tokens, |alias| Tokens::new(text, alias.value..text.len()))
    }
}

#[derive(Default)]
struct Scan<'t> {
    survey: Survey<'t>,
    brackets: Brackets,
    /// Of the affine expression that we may be in.
    operators: usize,
    /// The alias whose value we are in.
    defining: Option<&'t str>,
    previous: Option<Token<'t>>,
}

impl<'t> Scan<'t> {
    fn step(&mut self, token: Token<'t>, rest: &Tokens<'t>) -> Result<(), String> {
        if self.defining.is_some() && self.starts_statement(token) {
            self.defining = None;
        }
        self.previous = Some(token);
        match token.text.as_bytes() {
            b"(" | b"[" | b"{" | b"<" => {
                self.brackets.follow(token.text);
                self.reach(0, 0)?;
            }
            b")" | b"]" | b"}" | b">" => self.brackets.follow(token.text),
            b"," | b":" | b"=" => self.operators = 0,
            b"+" | b"-" | b"*" | b"mod" | b"floordiv" | b"ceildiv" => self.operators += 1,
            [b'#' | b'!', ..] => self.alias_or_dialect(token, rest.clone())?,
            b"dense" if !rest.clone().nth(1).is_some_and(|next| next.text.starts_with('"')) => {}
            b"dense" | b"dense_resource" => self.survey.constants.push((token, self.defining.is_some())),
            b"dialect_resources" if self.brackets.depth() == 1 => self.survey.resource_sections.push(token),
            // MLIR takes quadratic time over a long number or a long list of sizes.
            [b'0'..=b'9', ..] | [b'x', b'0'..=b'9', ..] if token.text.len() > limits::NUMBER_LENGTH => {
                return Err(format!(
                    "this number or shape is longer than {} characters, the limit",
                    limits::NUMBER_LENGTH
                ));
            }
            _ => {}
        }
        match self.operators > limits::MODULE_OPERATORS {
            true => Err(format!(
                "this expression has more than {} operators, the limit",
                limits::MODULE_OPERATORS
            )),
            false => Ok(()),
        }
    }

    /// Whether an op starts here: a name that follows a complete value.
    fn starts_statement(&self, token: Token) -> bool {
        let is_name =
            token.text.starts_with(|first: char| first.is_ascii_alphabetic() || "%\"".contains(first));
        let continues = self.previous.is_some_and(|previous| ["=", ":", "->"].contains(&previous.text));
        self.brackets.depth() == 0 && is_name && !continues
    }

    fn alias_or_dialect(&mut self, token: Token<'t>, mut rest: Tokens<'t>) -> Result<(), String> {
        let (name, next) = (&token.text[1..], rest.peek());
        if name.contains('.') || next.text == "<" && next.start == token.range().end {
            self.survey.dialects.entry(name.split('.').next().unwrap_or(name)).or_insert(token);
        } else if rest.eat("=") && self.brackets.depth() == 0 && !self.survey.aliases.contains_key(token.text)
        {
            let value = self.survey.aliases.get(rest.peek().text).map_or(rest.at, |other| other.value);
            self.survey.aliases.insert(token.text, Alias { value, depth: 0, parts: 1 });
            self.defining = Some(token.text);
        } else if let Some(alias) = self.survey.aliases.get(token.text) {
            self.reach(alias.depth, alias.parts)?;
        }
        Ok(())
    }

    /// Records something of this depth and this many parts at the current position.
    fn reach(&mut self, depth: usize, parts: usize) -> Result<(), String> {
        let depth = depth + self.brackets.depth();
        if depth > limits::MODULE_NESTING {
            return Err(format!("this is nested more than {} deep, the limit", limits::MODULE_NESTING));
        }
        if let Some((name, alias)) =
            self.defining.and_then(|name| Some((name, self.survey.aliases.get_mut(name)?)))
        {
            alias.depth = alias.depth.max(depth);
            alias.parts += parts;
            if alias.parts > limits::ALIAS_PARTS {
                return Err(format!(
                    "{name} expands to more than {} aliases, the limit",
                    limits::ALIAS_PARTS
                ));
            }
        }
        Ok(())
    }
}
