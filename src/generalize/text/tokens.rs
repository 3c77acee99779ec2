//! Just enough of MLIR's lexer to tell names from strings and comments, and to match brackets.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    /// A name with its sigil, a number, a string with its quotes, an arrow, or one other character.
    pub text: &'t str,
    pub start: usize,
}

impl Token<'_> {
    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }
}

#[derive(Clone)]
pub struct Tokens<'t> {
    /// Ends where the tokens end.
    text: &'t str,
    /// The end of the last token.
    pub at: usize,
}

impl<'t> Iterator for Tokens<'t> {
    type Item = Token<'t>;

    fn next(&mut self) -> Option<Token<'t>> {
        let bytes = self.text.as_bytes();
        let mut start = self.at;
        loop {
            match &bytes[start..] {
                [] => return None,
                [b' ' | b'\n' | b'\t' | b'\r' | 0, ..] => start += 1,
                [b'/', b'/', rest @ ..] => start += 2 + memchr::memchr(b'\n', rest).unwrap_or(rest.len()),
                _ => break,
            }
        }
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.');
        let length = match &bytes[start..] {
            [b'"', rest @ ..] => 1 + string_length(rest),
            [b'-', b'>', ..] | [b'<', b'=', ..] => 2,
            [b'%' | b'#' | b'!' | b'^' | b'@', rest @ ..] => {
                // A name that starts with a letter may hold dashes, and one that starts with a digit may not.
                let dashes = !rest.first().is_some_and(u8::is_ascii_digit);
                1 + rest.iter().take_while(|byte| is_word(byte) || dashes && **byte == b'-').count()
            }
            rest => rest.iter().take_while(|byte| is_word(byte)).count().max(1),
        };
        self.at = self.text.ceil_char_boundary(start + length);
        Some(Token { text: &self.text[start..self.at], start })
    }
}

/// The bytes up to and including the closing quote; up to the end of the line if there is none.
fn string_length(bytes: &[u8]) -> usize {
    let mut at = 0;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr3(b'"', b'\\', b'\n', rest)) {
        match bytes[at + found] {
            b'"' => return at + found + 1,
            b'\n' => return at + found,
            _ => at += found + 2,
        }
    }
    bytes.len()
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t str, range: Range<usize>) -> Self {
        Self { text: &text[..range.end], at: range.start }
    }

    /// The next token; at the end, an empty one.
    pub fn peek(&self) -> Token<'t> {
        self.clone().next().unwrap_or(Token { text: "", start: self.at })
    }

    /// Takes the next token if it is `text`.
    pub fn eat(&mut self, text: &str) -> bool {
        let next = self.peek();
        if next.text == text {
            self.at = next.range().end;
        }
        next.text == text
    }

    /// Takes a group that starts with `open`, and gives the range from its first inner token to its last.
    pub fn group(&mut self, open: &str) -> Option<Range<usize>> {
        let mut inside = self.clone();
        let mut brackets = Brackets::default();
        brackets.follow(inside.next().filter(|token| token.text == open)?.text);
        let start = inside.peek().start;
        loop {
            let end = inside.at.max(start);
            brackets.follow(inside.next()?.text);
            if brackets.depth() == 0 {
                *self = inside;
                return Some(start..end);
            }
        }
    }

    /// The parts between the commas that are in no bracket.
    pub fn split_at_commas(self) -> Vec<Range<usize>> {
        let (mut parts, mut part, mut brackets) = (Vec::new(), None::<Range<usize>>, Brackets::default());
        for token in self {
            brackets.follow(token.text);
            if token.text == "," && brackets.depth() == 0 {
                parts.push(part.take().unwrap_or(token.start..token.start));
            } else {
                part.get_or_insert(token.range()).end = token.range().end;
            }
        }
        parts.extend(part);
        parts
    }
}

/// The brackets that are open.
#[derive(Default)]
pub struct Brackets(Vec<u8>);

impl Brackets {
    pub fn follow(&mut self, token: &str) {
        match *token.as_bytes() {
            [open @ (b'(' | b'[' | b'{' | b'<')] => self.0.push(open),
            // Otherwise it is the comparison of an affine set.
            [b'>'] => _ = self.0.pop_if(|open| *open == b'<'),
            [b')' | b']' | b'}'] => while self.0.pop() == Some(b'<') {},
            _ => {}
        }
    }

    pub fn depth(&self) -> usize {
        self.0.len()
    }
}
