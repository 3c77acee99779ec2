//! The evaluator's state, and Python's expressions.

use super::{
    definition::Pending,
    scopes::{self, Binding, Point, Scopes},
    span,
    value::{self, Helper, HelperBody, Located, Table, Value},
};
use crate::{
    affine::Expr,
    diagnostic::{Diagnostic, Error, Result, Source, Span},
    frontend::draft::Draft,
    limits,
    spec::{Callee, Function, FunctionKind, Literal, Type},
};
use itertools::Itertools;
use ruff_python_ast::{self as ast, Number};
use rustc_hash::FxHashMap;
use std::{rc::Rc, sync::Arc};
use strum::IntoEnumIterator;

/// Evaluates one op.
pub struct Evaluator<'a> {
    pub scopes: &'a Scopes<'a>,
    pub function: scopes::Function<'a>,
    pub draft: Draft,
    pub pending: Pending,
    /// The local variables of each call so far.
    pub frames: Vec<Frame<'a>>,
    pub environment: Environment,
    /// The value of each binding outside the op that has been followed.
    followed: FxHashMap<usize, Value<'a>>,
    pub steps: usize,
    depth: usize,
}

/// Where names are looked up: in a frame and those around it, and then at a point of the file.
#[derive(Clone, Copy)]
pub struct Environment {
    pub frame: Option<usize>,
    pub point: Point,
}

pub struct Frame<'a> {
    pub variables: FxHashMap<&'a str, Value<'a>>,
    pub parent: Option<usize>,
}

impl<'a> Evaluator<'a> {
    pub fn new(source: &Arc<Source>, scopes: &'a Scopes<'a>, function: scopes::Function<'a>) -> Self {
        let name = &function.definition.name;
        Self {
            scopes,
            function,
            draft: Draft::new(source, name, span(name)),
            pending: Pending::default(),
            frames: Vec::new(),
            environment: Environment { frame: None, point: function.point },
            followed: FxHashMap::default(),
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
        self.error(span, format!("the op depends on this {what}, which is not evaluated"))
            .hint("a definition may use variables, numbers, lists and helper functions; no Python is run")
    }

    pub fn spend(&mut self, steps: usize, span: Span) -> Result<()> {
        self.steps += steps;
        self.draft.within(self.steps, limits::EVALUATION_STEPS, "evaluation steps for an op", span)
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
            ast::Expr::StringLiteral(literal) => Ok(Value::Text(literal.value.to_str())),
            ast::Expr::NumberLiteral(literal) => self.number(literal),
            ast::Expr::List(ast::ExprList { elts, .. }) | ast::Expr::Tuple(ast::ExprTuple { elts, .. }) => {
                Ok(Value::List(self.evaluate_all(elts)?.into()))
            }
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
            ast::Expr::If(_) => {
                let error = self.unsupported(span(expr), "conditional expression");
                Err(error.hint("choose between two values with TernaryFn.select(condition, a, b)").into())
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
                    values.extend_from_slice(&self.items(&list)?);
                }
                _ => values.push(self.evaluate(item)?),
            }
        }
        Ok(values)
    }

    pub fn items(&mut self, list: &Located<'a>) -> Result<Rc<[Located<'a>]>> {
        let Value::List(items) = &list.value else { return Err(self.expected("a list", list).into()) };
        self.spend(items.len(), list.span)?;
        Ok(items.clone())
    }

    fn number(&self, literal: &ast::ExprNumberLiteral) -> Result<Value<'a>> {
        let number = match &literal.value {
            Number::Int(value) => {
                value.as_i64().map(Literal::Int).ok_or_else(|| self.overflow(span(literal)))?
            }
            Number::Float(value) => Literal::Float(*value),
            Number::Complex { .. } => return Err(self.unsupported(span(literal), "complex number").into()),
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

    fn visible_frames(&self) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::successors(self.environment.frame, |&frame| self.frames[frame].parent)
            .map(|frame| &self.frames[frame])
    }

    fn look_up(&mut self, name: &'a str, at: Span) -> Result<Value<'a>> {
        if let Some(value) = self.visible_frames().find_map(|frame| frame.variables.get(name)) {
            return Ok(value.clone());
        }
        let Some((time, binding)) = self.scopes.find(name, self.environment.point) else {
            return value::predefined(name).ok_or_else(|| self.undefined(name, at).into());
        };
        if let Some(value) = self.followed.get(&time) {
            return Ok(value.clone());
        }
        let value = self.follow(name, binding).map_err(|error| self.with_use(error, name, at))?;
        self.followed.insert(time, value.clone());
        Ok(value)
    }

    fn follow(&mut self, name: &'a str, binding: Binding<'a>) -> Result<Value<'a>> {
        match binding {
            Binding::Imported { module, member } => {
                Ok(member.map_or(Value::Import(module), |member| value::imported(module, member)))
            }
            Binding::Assigned { target, value, point } => {
                let environment = self.new_frame(Environment { frame: None, point });
                self.inside(environment, |this| {
                    let value = this.evaluate(value)?;
                    this.assign(target, value)?;
                    this.look_up(name, span(target))
                })
            }
            Binding::Function(scopes::Function { definition, point }) => self
                .inside(Environment { frame: None, point }, |this| {
                    this.helper(Some(&definition.parameters), HelperBody::Block(&definition.body))
                }),
            Binding::Unknown(cause) => Err(self.unsupported(cause, &format!("setting of '{name}'")).into()),
        }
    }

    /// Shows how a fault outside the op was reached.
    pub fn with_use(&self, mut error: Error, name: &str, at: Span) -> Error {
        const SHOWN_USES: usize = 3;
        if let Some(fault) = error.diagnostics.pop() {
            let full = fault.notes.len() >= SHOWN_USES;
            error.diagnostics.push(if full {
                fault
            } else {
                fault.note(format!("'{name}' is used here"), self.draft.spec.place(at))
            });
        }
        error
    }

    fn undefined(&self, name: &str, at: Span) -> Diagnostic {
        let error = self.error(at, format!("name '{name}' is not defined"));
        if let Some(function) = Function::named(name) {
            return error.hint(format!("write {}.{function}", table_name(function)));
        }
        let locals = self.visible_frames().flat_map(|frame| frame.variables.keys().copied());
        let known = locals.chain(self.scopes.names()).chain(value::predefined_names());
        error
            .hint(format!("a type variable is written TV.{name}, a dimension D.{name} and a symbol S.{name}"))
            .suggest(name, known.filter(|known| *known != name))
    }

    fn member(&mut self, attribute: &'a ast::ExprAttribute) -> Result<Value<'a>> {
        let (name, at) = (attribute.attr.as_str(), span(attribute));
        match self.evaluate(&attribute.value)?.value {
            Value::Import(module) => Ok(value::imported(module, name)),
            Value::Table(table) => self.table_member(table, name, at),
            _ => Err(self.unsupported(at, "attribute").into()),
        }
    }

    pub fn table_member(&mut self, table: Table, name: &str, at: Span) -> Result<Value<'a>> {
        Ok(match (table, Function::named(name).filter(|&function| table.holds(function))) {
            (Table::D, _) => Value::index(Expr::Dim(self.draft.dim(name, at)?)),
            (Table::S, _) => Value::index(Expr::Symbol(self.draft.symbol(name, at)?)),
            (Table::Tv, _) => Value::Type(Type::named(name)),
            (Table::ReduceFn, Some(function)) => Value::Reducer(Callee::Fixed(function), None),
            (_, Some(function)) => Value::Function(Callee::Fixed(function)),
            (_, None) => {
                let members =
                    Function::iter().filter(|&f| table.holds(f)).map(|f| f.to_string()).collect_vec();
                let error = self.error(at, format!("unknown function '{table}.{name}'"));
                let error = error.hint(format!("{table} has {}", members.join(", ")));
                return Err(error.suggest(name, members.iter().map(String::as_str)).into());
            }
        })
    }

    fn subscript(&mut self, subscript: &'a ast::ExprSubscript) -> Result<Value<'a>> {
        let (base, key, at) =
            (self.evaluate(&subscript.value)?, self.evaluate(&subscript.slice)?, span(subscript));
        match (&base.value, &key.value) {
            (Value::Tensor(operand), _) => {
                let access = self.access(*operand, &key, at)?;
                Ok(Value::Scalar(self.draft.read(access, at)?))
            }
            (Value::Reducer(callee, None) | Value::Function(callee), _)
                if self.draft.spec.function(*callee).kind() == FunctionKind::Binary =>
            {
                let dims = self.subscripts(&key)?;
                self.reducer(*callee, &dims)
            }
            (Value::List(items), &Value::Number(Literal::Int(position))) => {
                let position = if position < 0 { position + items.len() as i64 } else { position };
                let item = usize::try_from(position).ok().and_then(|position| items.get(position));
                Ok(item.ok_or_else(|| self.error(at, "this list index is out of range"))?.value.clone())
            }
            (Value::Scalar(_), _) => {
                Err(self.expected("a tensor", &base).hint("a scalar is used without a subscript").into())
            }
            _ => Err(self.expected("a tensor", &base).into()),
        }
    }

    pub fn access(&mut self, operand: usize, key: &Located<'a>, at: Span) -> Result<usize> {
        let indices: Vec<_> = self.subscripts(key)?.iter().map(|index| self.index(index)).try_collect()?;
        self.draft.access(operand, &indices, at)
    }

    fn subscripts(&mut self, key: &Located<'a>) -> Result<Rc<[Located<'a>]>> {
        match key.value {
            Value::None => Ok(Rc::new([])),
            Value::List(_) => self.items(key),
            _ => Ok(Rc::new([key.clone()])),
        }
    }

    pub fn reducer(&self, callee: Callee, dims: &[Located<'a>]) -> Result<Value<'a>> {
        let dims: Result<_> = dims.iter().map(|dim| Ok((self.dim(dim)?, dim.span))).collect();
        Ok(Value::Reducer(callee, Some(dims?)))
    }

    pub fn index(&mut self, index: &Located) -> Result<Expr> {
        match &index.value {
            Value::Index(expr) => {
                self.spend(expr.walk().count(), index.span)?;
                Ok(Expr::clone(expr))
            }
            Value::Number(Literal::Int(value)) => Ok(Expr::Const(*value)),
            Value::Scalar(_) => Err(self
                .error(index.span, "this index is not affine: it depends on data")
                .hint("an index is made of dimensions, integers and the symbols of attributes")
                .into()),
            _ => Err(self.expected("a dimension, a symbol or an integer", index).into()),
        }
    }

    pub fn dim(&self, dim: &Located) -> Result<usize> {
        let found = if let Value::Index(expr) = &dim.value { expr.as_dim() } else { None };
        found.ok_or_else(|| self.expected("a dimension such as D.i", dim).into())
    }
}

fn table_name(function: Function) -> String {
    Table::iter().find(|table| table.holds(function)).map(|table| table.to_string()).unwrap_or_default()
}
