//! What a name or an attribute stands for.

use super::{
    advice,
    evaluator::{Evaluator, Frame},
    predefined,
    scopes::{self, Binding, Environment},
    span,
    value::{HelperBody, Value},
    words::Table,
};
use crate::{
    affine::Expr,
    diagnostic::{Diagnostic, Error, Result, Span},
    spec::{Callee, Function, Literal, Type},
};
use itertools::Itertools;
use ruff_python_ast as ast;
use strum::IntoEnumIterator;

impl<'a> Evaluator<'a> {
    fn visible_frames(&self) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::successors(self.environment.frame, |&frame| self.frames[frame].parent)
            .map(|frame| &self.frames[frame])
    }

    /// A variable of the op or of the helper that is running.
    pub fn local(&self, name: &str) -> Option<&Value<'a>> {
        self.visible_frames().find_map(|frame| frame.variables.get(name))
    }

    pub fn look_up(&mut self, name: &'a str, at: Span) -> Result<Value<'a>> {
        self.draft.check_length(name, at)?;
        if let Some(value) = self.local(name) {
            return Ok(value.clone());
        }
        if let Some(value) = self.present(name, &[], at)? {
            return Ok(value);
        }
        let Some((time, binding)) = self.scopes.find(name, self.environment.point) else {
            let value = predefined::word(name).or_else(|| predefined::python_function("builtins", name));
            let value = value.or_else(|| self.holds_module(name).then_some(Value::Import(name)));
            return value
                .ok_or_else(|| self.unusable(name, at).unwrap_or_else(|| self.undefined(name, at)).into());
        };
        if let Some(value) = self.followed.get(&time) {
            return Ok(value.clone());
        }
        if let Binding::Unknown(cause) = binding
            && self.scopes.decorated.iter().any(|function| span(&function.definition.name) == cause)
        {
            return Err(self.op_inside_op(name, at).into());
        }
        let value =
            self.frozen(|this| this.follow(name, binding)).map_err(|error| self.with_use(error, name, at))?;
        self.followed.insert(time, value.clone());
        Ok(value)
    }

    fn follow(&mut self, name: &'a str, binding: Binding<'a>) -> Result<Value<'a>> {
        match binding {
            Binding::Imported { module, member } => {
                Ok(member.map_or(Value::Import(module), |member| predefined::imported(module, member)))
            }
            Binding::Assigned { target, value, point } => {
                let environment = self.new_frame(Environment { frame: None, point });
                self.inside(environment, |this| {
                    let value = this.evaluate(value)?;
                    this.assign(target, value)?;
                    this.look_up(name, span(target))
                })
            }
            Binding::Function(scopes::PythonFunction { definition, point }) => self
                .inside(Environment { frame: None, point }, |this| {
                    this.helper(Some(&definition.parameters), HelperBody::Block(&definition.body))
                }),
            Binding::Unknown(cause) => {
                let unfollowed = || self.unsupported(cause, &format!("setting of '{name}'"));
                Err(self.unusable(name, cause).unwrap_or_else(unfollowed).into())
            }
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
        if let Some(hint) = advice::for_undefined(name) {
            return error.hint(hint);
        }
        let locals = self.visible_frames().flat_map(|frame| frame.variables.keys().copied());
        let known = locals.chain(self.scopes.names()).chain(predefined::names());
        error
            .hint(format!("a type variable is written TV.{name}, a dimension D.{name} and a symbol S.{name}"))
            .suggest(name, known.filter(|known| *known != name))
    }

    pub fn member(&mut self, attribute: &'a ast::ExprAttribute) -> Result<Value<'a>> {
        let (name, at) = (attribute.attr.as_str(), span(attribute));
        self.draft.check_length(name, at)?;
        if let Some(value) = self.present_member(attribute, at)? {
            return Ok(value);
        }
        let owner = self.evaluate(&attribute.value)?;
        match owner.value {
            Value::List(list) => {
                let method = name.parse().map_err(|_| self.unsupported(at, "attribute of a list"))?;
                Ok(Value::Method(list, method))
            }
            Value::Import(module) => Ok(predefined::imported(module, name)),
            Value::Table(table) => self.table_member(table, name, at),
            Value::Type(ty) if let Ok(derivation) = name.parse() => Ok(Value::Type(ty.derive(derivation))),
            Value::Number(number) if matches!(name, "real" | "imag") => {
                Ok(Value::Number(match (number, name) {
                    (Literal::Complex(part, _), "real") | (Literal::Complex(_, part), _) => {
                        Literal::Float(part)
                    }
                    (_, "real") => number,
                    _ => Literal::Int(0),
                }))
            }
            Value::Scalar(_) | Value::Untyped(_) | Value::Reduction(..) | Value::Tensor(_) => match name {
                "real" => self.apply(Callee::Fixed(Function::Real), vec![owner], at),
                "imag" => self.apply(Callee::Fixed(Function::Imag), vec![owner], at),
                _ => Err(self.method_of_value(name, at).into()),
            },
            _ => Err(self.unsupported(at, "attribute").into()),
        }
    }

    pub fn table_member(&mut self, table: Table, name: &str, at: Span) -> Result<Value<'a>> {
        self.draft.check_length(name, at)?;
        Ok(match (table, Function::spelled(name).filter(|&function| table.holds(function))) {
            (Table::D, _) => Value::index(Expr::Dim(self.draft.dim(name, at)?)),
            (Table::S, _) => Value::index(Expr::Symbol(self.draft.symbol(name, at)?)),
            (Table::Tv, _) => Value::Type(Type::named(name)),
            (Table::ReduceFn, Some(function)) => Value::Reducer(Callee::Fixed(function), None),
            (_, Some(function)) => Value::Function(Callee::Fixed(function)),
            (_, None) => {
                let members = Function::iter()
                    .filter(|&it| table.holds(it))
                    .map(|it| table.member_name(it))
                    .collect_vec();
                let error = self.error(at, format!("unknown function '{table}.{name}'"));
                let error = error.hint(format!("{table} has {}", members.join(", ")));
                return Err(error.suggest(name, members.iter().map(String::as_str)).into());
            }
        })
    }
}
