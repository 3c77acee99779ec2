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
    let text = &source.text;
    let Some((limit, what)) = exceeded_limit(text) else { return Ok(()) };
    // The lexer does not tell where its tokens are, so search for the shortest text that is too deep.
    let (mut shallow, mut deep) = (0, text.len());
    while deep - shallow > 1 {
        let middle = shallow.midpoint(deep);
        match exceeded_limit(&text[..text.floor_char_boundary(middle)]) {
            Some(_) => deep = middle,
            None => shallow = middle,
        }
    }
    let start = text.floor_char_boundary(shallow);
    Err(past_limit(limit, what)
        .at(source, (start..start).into())
        .hint("split the expression with local variables")
        .into())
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

fn exceeded_limit(text: &str) -> Option<(usize, &'static str)> {
    let mut lexer = lex(text, Mode::Module);
    let (mut outer, mut level, mut indents) = (Vec::new(), Level::default(), 0_usize);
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
            return Some((limits::OP_NESTING, "levels of nesting"));
        }
        if level.above + level.deepest > limits::OPERATOR_CHAIN {
            return Some((limits::OPERATOR_CHAIN, "chained operators"));
        }
    }
}
