//! Refuses Python whose syntax tree would be too deep to walk or to drop, before it is built.

use crate::{
    diagnostic::{Result, Source},
    frontend::past_limit,
    limits,
};
use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer::lex};
use std::sync::Arc;

pub fn check(source: &Arc<Source>) -> Result<()> {
    let Some(Excess { limit, what, line_ends }) = excess(&source.text) else { return Ok(()) };
    // The lexer does not tell where its tokens are, and the line ends inside strings are not tokens. So
    // search onward for the first line at which the text is too deep.
    let is_deep = |line| source.line(line).is_none_or(|line| excess(&source.text[..line.end]).is_some());
    let (mut shallow, mut deep) = (line_ends, line_ends + 1);
    while !is_deep(deep) {
        (shallow, deep) = (deep, deep + 2 * (deep - shallow));
    }
    while deep - shallow > 1 {
        let middle = shallow.midpoint(deep);
        *(if is_deep(middle) { &mut deep } else { &mut shallow }) = middle;
    }
    let error = past_limit(limit, what).at(source, source.line(deep).unwrap_or_default().into());
    Err(error.hint("split the expression with local variables").into())
}

struct Excess {
    limit: usize,
    what: &'static str,
    /// The tokens before it that end a line.
    line_ends: usize,
}

/// The inside of one pair of brackets, or a logical line.
#[derive(Default)]
struct Level {
    closer: Option<TokenKind>,
    /// The depth of the tree above this level.
    above: usize,
    /// Operators since the last comma. Each may add one to the depth.
    operators: usize,
    /// `lambda` and `yield`, which reach past commas.
    prefixes: usize,
    /// The depth of the deepest bracket that has closed since the last comma.
    below: usize,
    /// The depth of the deepest item so far.
    deepest: usize,
}

fn excess(text: &str) -> Option<Excess> {
    let mut lexer = lex(text, Mode::Module);
    let (mut outer, mut level, mut indents) = (Vec::new(), Level::default(), 0_usize);
    let mut line_ends = 0;
    loop {
        let token = lexer.next_token();
        let closer = match token {
            TokenKind::Lpar => Some(TokenKind::Rpar),
            TokenKind::Lsqb => Some(TokenKind::Rsqb),
            TokenKind::Lbrace => Some(TokenKind::Rbrace),
            _ => None,
        };
        match token {
            TokenKind::EndOfFile => return None,
            TokenKind::Indent => indents += 1,
            TokenKind::Dedent => indents = indents.saturating_sub(1),
            TokenKind::Name
            | TokenKind::Int
            | TokenKind::Float
            | TokenKind::String
            | TokenKind::Comment
            | TokenKind::NonLogicalNewline => {}
            TokenKind::Newline | TokenKind::Semi if outer.is_empty() => level = Level::default(),
            TokenKind::Comma => (level.operators, level.below) = (0, 0),
            TokenKind::Lambda | TokenKind::Yield => level.prefixes += 1,
            _ if closer.is_some() => {
                level.operators += 1;
                let above = level.above + level.operators + level.prefixes;
                outer.push(std::mem::replace(&mut level, Level { closer, above, ..Level::default() }));
            }
            _ if level.closer == Some(token) => {
                let inner = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                level.below = level.below.max(inner.deepest);
            }
            _ => level.operators += 1,
        }
        level.deepest = level.deepest.max(level.operators + level.prefixes + level.below);
        if outer.len().max(indents) > limits::OP_NESTING {
            return Some(Excess { limit: limits::OP_NESTING, what: "levels of nesting", line_ends });
        }
        if level.above + level.deepest > limits::OPERATOR_CHAIN {
            return Some(Excess { limit: limits::OPERATOR_CHAIN, what: "chained operators", line_ends });
        }
        line_ends += usize::from(matches!(token, TokenKind::Newline | TokenKind::NonLogicalNewline));
    }
}
