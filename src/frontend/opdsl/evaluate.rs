//! The evaluator's state, and Python's expressions.

use super::{
    lists::{List, ListKind},
    live::{Live, LiveName},
    outputs::Update,
    scopes::{self, Environment, Scopes},
    span,
    subscripts::Element,
    value::{Helper, HelperBody, Located, Value},
};
use crate::{
    diagnostic::{Diagnostic, Result, Source, Span},
    frontend::draft::Draft,
    limits,
    spec::Literal,
};
use ruff_python_ast::{self as ast, Number};
use rustc_hash::FxHashMap;
use std::{rc::Rc, sync::Arc};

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

    pub fn evaluate(&mut self, expr: &'a ast::Expr) -> Result<Located<'a>> {
        self.nested(span(expr), |this| Ok(this.value_of(expr)?.at(expr)))
    }

    fn value_of(&mut self, expr: &'a ast::Expr) -> Result<Value<'a>> {
        match expr {
            ast::Expr::NoneLiteral(_) => Ok(Value::None),
            ast::Expr::BooleanLiteral(literal) => Ok(Value::Bool(literal.value)),
            ast::Expr::StringLiteral(literal) => self.string(literal.value.to_str(), span(literal)),
            ast::Expr::NumberLiteral(literal) => self.number(literal),
            ast::Expr::List(list) => {
                self.evaluate_all(&list.elts).map(|items| self.new_list(ListKind::List, items))
            }
            ast::Expr::Tuple(tuple) => {
                self.evaluate_all(&tuple.elts).map(|items| self.new_list(ListKind::Tuple, items))
            }
            ast::Expr::Dict(dictionary) => self.dictionary(dictionary),
            ast::Expr::ListComp(list) => self.comprehension(ListKind::List, &list.elt, &list.generators),
            ast::Expr::Generator(each) => self.comprehension(ListKind::Tuple, &each.elt, &each.generators),
            ast::Expr::BoolOp(junction) => self.junction(junction),
            ast::Expr::Name(name) => self.look_up(&name.id, span(name)),
            ast::Expr::Attribute(attribute) => self.member(attribute),
            ast::Expr::Subscript(subscript) => self.subscript(subscript),
            ast::Expr::Call(call) => self.call(call),
            ast::Expr::UnaryOp(unary) => self.unary(unary),
            ast::Expr::Compare(comparison) => self.compare(comparison),
            ast::Expr::BinOp(binary) => {
                let operands = [self.evaluate(&binary.left)?, self.evaluate(&binary.right)?];
                self.binary(binary.op, operands, span(binary))
            }
            ast::Expr::Lambda(lambda) => {
                self.helper(lambda.parameters.as_deref(), HelperBody::Lambda(&lambda.body))
            }
            ast::Expr::If(choice) => {
                let chosen = if self.holds(&choice.test)? { &choice.body } else { &choice.orelse };
                Ok(self.evaluate(chosen)?.value)
            }
            _ => Err(self.unsupported(span(expr), "kind of expression").into()),
        }
    }

    /// Evaluates the items of a list or a call, and spreads those with a `*`.
    pub fn evaluate_all(&mut self, items: &'a [ast::Expr]) -> Result<Vec<Located<'a>>> {
        let mut values = Vec::with_capacity(items.len());
        for item in items {
            match item {
                ast::Expr::Starred(starred) => {
                    let list = self.evaluate(&starred.value)?;
                    values.extend(self.items(&list)?);
                }
                _ => values.push(self.evaluate(item)?),
            }
        }
        Ok(values)
    }

    fn number(&self, literal: &ast::ExprNumberLiteral) -> Result<Value<'a>> {
        let number = match &literal.value {
            Number::Int(value) => {
                value.as_i64().map(Literal::Int).ok_or_else(|| self.overflow(span(literal)))?
            }
            Number::Float(value) => Literal::Float(*value),
            Number::Complex { real, imag } => Literal::Complex(*real, *imag),
        };
        Ok(Value::Number(number))
    }

    pub fn overflow(&self, span: Span) -> Diagnostic {
        self.error(span, "this integer overflows 64 bits")
            .hint("integers are signed; write a float for a larger number")
    }

    pub fn helper(
        &mut self,
        parameters: Option<&'a ast::Parameters>,
        body: HelperBody<'a>,
    ) -> Result<Value<'a>> {
        let mut defaults = Vec::new();
        for parameter in parameters.into_iter().flat_map(ast::Parameters::iter_non_variadic_params) {
            self.spend(1, span(parameter))?;
            defaults.push(parameter.default().map(|default| self.evaluate(default)).transpose()?);
        }
        Ok(Value::Helper(Rc::new(Helper { parameters, defaults, body, environment: self.environment })))
    }
}
