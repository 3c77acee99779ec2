//! Subscripts: a tensor's element, a reduction's dimensions, or a list's item.

use super::{
    evaluate::Evaluator,
    span,
    value::{Located, Value},
};
use crate::{
    affine::Expr,
    diagnostic::{Result, Span},
    spec::{Callee, FunctionKind, Literal},
};
use itertools::Itertools;
use ruff_python_ast as ast;

impl<'a> Evaluator<'a> {
    pub fn subscript(&mut self, subscript: &'a ast::ExprSubscript) -> Result<Value<'a>> {
        let (base, at) = (self.evaluate(&subscript.value)?, span(subscript));
        if let (Value::List(list), ast::Expr::Slice(slice)) = (&base.value, &*subscript.slice) {
            return self.slice(*list, slice);
        }
        let key = self.evaluate(&subscript.slice)?;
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
            (Value::List(list), _) => self.item(*list, &key),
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

    fn subscripts(&mut self, key: &Located<'a>) -> Result<Vec<Located<'a>>> {
        match key.value {
            Value::None => Ok(Vec::new()),
            Value::List(_) => self.items(key),
            _ => Ok(vec![key.clone()]),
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
            Value::Bool(value) => Ok(Expr::Const((*value).into())),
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
