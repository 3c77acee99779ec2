//! Python's expressions.

use super::{
    evaluator::Evaluator,
    span,
    value::{Helper, HelperBody, ListKind, Located, Value},
};
use crate::{diagnostic::Result, spec::Literal};
use ruff_python_ast::{self as ast, Number};
use std::rc::Rc;

impl<'a> Evaluator<'a> {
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
