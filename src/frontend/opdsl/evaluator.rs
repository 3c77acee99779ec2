//! The state of one op's evaluation, and its limits. The files beside this add what it can evaluate.

use super::{
    process::{Live, LiveName},
    scopes::{self, Environment, Scopes},
    span,
    value::{List, Located, Value},
};
use crate::{
    affine::LoopSet,
    diagnostic::{Diagnostic, Result, Source, Span},
    frontend::draft::Draft,
    limits,
    spec::{Callee, NodeId},
};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Evaluates one op.
pub struct Evaluator<'a> {
    pub scopes: &'a Scopes<'a>,
    pub function: scopes::PythonFunction<'a>,
    pub draft: Draft,
    pub pending: Pending,
    /// The local variables of each call so far.
    pub frames: Vec<Frame<'a>>,
    pub environment: Environment,
    /// The value of each binding outside the op that has been followed.
    pub followed: FxHashMap<usize, Value<'a>>,
    pub lists: Vec<List<'a>>,
    /// The process that defines the op, if one does, and its answers so far.
    pub live: Option<Live<'a>>,
    pub present_values: FxHashMap<LiveName, Option<Value<'a>>>,
    pub steps: usize,
    depth: usize,
}

/// What can be settled only when the whole body has run.
#[derive(Default)]
pub struct Pending {
    /// The arguments of `domain`, and its first call.
    pub domain: Option<(Vec<usize>, Span)>,
    /// Each operand that has `index_dims`, with them.
    pub index_dims: Vec<(usize, Vec<usize>)>,
    /// The symbols, as the parameters mention them.
    pub symbols: Vec<usize>,
    /// The `+=` and its kin so far, by the element that they write.
    pub updates: FxHashMap<Element, Update>,
}

/// A tensor with its subscripts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Element {
    pub access: usize,
    /// The value of each subscript that is not affine.
    pub computed: Vec<NodeId>,
}

/// The `+=` and its kin on one element so far, as one update: `element = callee(start, term)`.
pub struct Update {
    /// Its position among the op's assignments.
    pub assignment: usize,
    pub callee: Callee,
    pub start: NodeId,
    pub term: NodeId,
    pub reduced: LoopSet,
}

pub struct Frame<'a> {
    pub variables: FxHashMap<&'a str, Value<'a>>,
    pub parent: Option<usize>,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        source: &Arc<Source>,
        scopes: &'a Scopes<'a>,
        function: scopes::PythonFunction<'a>,
        live: Option<Live<'a>>,
    ) -> Self {
        let name = &function.definition.name;
        Self {
            scopes,
            function,
            draft: Draft::new(source, name, span(name)),
            pending: Pending::default(),
            frames: Vec::new(),
            environment: Environment { frame: None, point: function.point },
            followed: FxHashMap::default(),
            lists: Vec::new(),
            live,
            present_values: FxHashMap::default(),
            steps: 0,
            depth: 0,
        }
    }

    pub fn error(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        self.draft.error(span, message)
    }

    pub fn expected(&self, wanted: &str, found: &Located) -> Diagnostic {
        self.error(found.span, format!("expected {wanted}, found {}", found.value.describe()))
    }

    pub fn unsupported(&self, span: Span, what: &str) -> Diagnostic {
        self.error(span, format!("the op depends on this {what}, which is not evaluated")).hint(
            "a definition may use variables, numbers, lists, loops and helper functions; no Python is run",
        )
    }

    pub fn spend(&mut self, steps: usize, span: Span) -> Result<()> {
        self.steps = self.steps.saturating_add(steps).min(limits::EVALUATION_STEPS + 1);
        self.draft.within(self.steps, limits::EVALUATION_STEPS, "evaluation steps for an op", span)
    }

    /// Pays for copying or searching a string.
    pub fn spend_on_text(&mut self, text: &str, span: Span) -> Result<()> {
        const BYTES_PER_STEP: usize = 1024;
        self.spend(text.len() / BYTES_PER_STEP, span)
    }

    pub fn string(&mut self, text: &str, span: Span) -> Result<Value<'a>> {
        self.spend_on_text(text, span).map(|()| Value::Text(text.into()))
    }

    /// Takes one step, one level further down.
    pub fn nested<T>(&mut self, span: Span, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.spend(1, span)?;
        self.draft.within(self.depth + 1, limits::EVALUATION_DEPTH, "nested evaluations", span)?;
        self.depth += 1;
        let outcome = step(self);
        self.depth -= 1;
        outcome
    }

    /// Runs `step` with names looked up in `environment`.
    pub fn inside<T>(&mut self, environment: Environment, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.environment, environment);
        let outcome = step(self);
        self.environment = outer;
        outcome
    }

    /// An environment with no variables yet, inside `outer`.
    pub fn new_frame(&mut self, outer: Environment) -> Environment {
        self.frames.push(Frame { variables: FxHashMap::default(), parent: outer.frame });
        Environment { frame: Some(self.frames.len() - 1), ..outer }
    }

    pub fn overflow(&self, span: Span) -> Diagnostic {
        self.error(span, "this integer overflows 64 bits")
            .hint("integers are signed; write a float for a larger number")
    }
}
