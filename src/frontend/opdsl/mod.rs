//! OpDSL, read with a Python parser and evaluated here. No Python runs.
//!
//! `scopes` records what each name in the file is bound to, without evaluating anything. Each op is then
//! evaluated alone, and follows only the names that it uses, so the Python around it does not matter.

mod advice;
mod builtins;
mod calls;
mod conditions;
mod declarations;
mod definition;
mod dictionaries;
mod evaluator;
mod expressions;
mod lists;
mod live;
mod math;
mod names;
mod nesting;
mod numbers;
mod operators;
mod outputs;
mod predefined;
mod process;
mod scopes;
mod statements;
mod subscripts;
mod truths;
mod typing;
mod unroll;
mod value;
mod words;

pub use process::{Live, LiveName, LiveValue};
pub use words::Table;

use super::{Accept, STACK_BYTES};
use crate::{
    diagnostic::{Diagnostic, Result, Source, Span},
    limits,
    spec::OpSpec,
};
use evaluator::Evaluator;
use ruff_python_ast::{Suite, token::TokenKind};
use ruff_text_size::Ranged;
use scopes::Scopes;
use std::sync::Arc;

pub fn read(source: &Arc<Source>, accept: Accept) -> Result<()> {
    let module = parse(source)?;
    let scopes = Scopes::of(&module);
    // Many ops may share one costly helper, so the file has a budget as well as each op.
    let mut budget = 5 * limits::EVALUATION_STEPS + limits::EVALUATION_STEPS_PER_BYTE * source.text.len();
    for &function in &scopes.decorated {
        let mut evaluator = Evaluator::new(source, &scopes, function, None);
        let spec = evaluator.op();
        budget = budget.checked_sub(evaluator.steps).ok_or_else(|| {
            Diagnostic::error(
                "the ops up to here are past the limit on evaluation steps for a file of this size",
            )
            .at(source, span(&function.definition.name))
        })?;
        if spec.transpose().is_some_and(|spec| !accept(spec)) {
            break;
        }
    }
    Ok(())
}

/// Reads the op whose definition, with its decorators, covers `line`.
pub fn read_at(source: &Arc<Source>, line: usize, live: Option<Live>) -> Result<OpSpec> {
    let place = Span::from(source.line(line).unwrap_or(source.text.len()..source.text.len()));
    stacker::grow(STACK_BYTES, || {
        let module = parse(source)?;
        let scopes = Scopes::of(&module);
        let covering = scopes.decorated.iter().filter(|function| {
            let whole = span(function.definition);
            whole.start <= place.end && place.start < whole.end
        });
        let innermost = covering.max_by_key(|function| function.definition.start());
        let spec =
            innermost.map(|&function| Evaluator::new(source, &scopes, function, live).op()).transpose()?;
        spec.flatten().ok_or_else(|| {
            let error = Diagnostic::error("no op is defined here").at(source, place);
            error.hint("write '@linalg_structured_op' above a 'def'").into()
        })
    })
}

/// Whether OpDSL gives this name a meaning of its own.
pub fn is_predefined(name: &str) -> bool {
    predefined::word(name).is_some()
}

/// Whether Python reads this as the name that it is, and not as a keyword or in another normal form.
pub fn is_python_name(name: &str) -> bool {
    let mut lexer = ruff_python_parser::lexer::lex(name, ruff_python_parser::Mode::Expression);
    name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
        && unicode_normalization::is_nfkc(name)
        && [lexer.next_token(), lexer.next_token()] == [TokenKind::Name, TokenKind::Newline]
}

fn parse(source: &Arc<Source>) -> Result<Suite> {
    nesting::check(source)?;
    match ruff_python_parser::parse_module(&source.text) {
        Ok(parsed) => Ok(parsed.into_suite()),
        Err(fault) => Err(Diagnostic::error(format!("invalid Python: {}", fault.error))
            .at(source, span(&fault.location))
            .into()),
    }
}

fn span(node: &impl Ranged) -> Span {
    Span { start: node.start().into(), end: node.end().into() }
}
