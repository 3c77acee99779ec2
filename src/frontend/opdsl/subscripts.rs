//! Subscripts: a tensor's element, a reduction's dimensions, or an item of a list or a dictionary.

use super::{
    evaluator::{Element, Evaluator},
    span,
    value::{Located, Value},
};
use crate::{
    affine::Expr,
    diagnostic::{Diagnostic, Result, Span},
    spec::{Callee, FunctionKind, Literal, NodeId, Subscript, Type},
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
                let element = self.element(*operand, &key, at)?;
                self.read(&element, at).map(Value::Scalar)
            }
            (Value::Reducer(callee, None) | Value::Function(callee), _)
                if self.draft.spec.function(*callee).kind() == FunctionKind::Binary || callee.is_search() =>
            {
                let dims = self.subscripts(&key)?;
                self.reducer(*callee, &dims)
            }
            (Value::List(list), _) => self.item(*list, &key),
            (Value::Dictionary(entries), _) => self.entry(entries, &key),
            (Value::Scalar(_), _) => {
                Err(self.expected("a tensor", &base).hint("a scalar is used without a subscript").into())
            }
            _ => Err(self.expected("a tensor", &base).into()),
        }
    }

    pub fn element(&mut self, operand: usize, key: &Located<'a>, at: Span) -> Result<Element> {
        let (mut indices, mut computed) = (Vec::new(), Vec::new());
        for index in self.subscripts(key)? {
            let node = match &index.value {
                Value::Index(expr) if !self.is_affine(expr) => {
                    self.index(&index).and_then(|expr| self.draft.index_node(&expr, index.span))?
                }
                Value::Scalar(_) | Value::Untyped(_) | Value::Reduction(..) => {
                    let ty = (!index.value.is_fractional()).then_some(Type::INDEX);
                    self.promoted(&index, ty.as_ref())?
                }
                _ => {
                    indices.push(Subscript::Affine(self.index(&index)?));
                    continue;
                }
            };
            indices.push(Subscript::Computed);
            computed.push(node);
        }
        Ok(Element { access: self.draft.access_at(operand, &indices, at)?, computed })
    }

    /// Whether an indexing map can hold it, once a use has given its attributes.
    fn is_affine(&self, index: &Expr) -> bool {
        index.check().is_ok() && index.symbols().into_iter().all(|symbol| self.draft.is_set(symbol))
    }

    pub fn read(&mut self, element: &Element, at: Span) -> Result<NodeId> {
        self.draft.read_at(element.access, element.computed.clone(), at)
    }

    fn subscripts(&mut self, key: &Located<'a>) -> Result<Vec<Located<'a>>> {
        match key.value {
            Value::None => Ok(Vec::new()),
            Value::List(_) => self.items(key),
            _ => Ok(vec![key.clone()]),
        }
    }

    pub fn reducer(&self, callee: Callee, dims: &[Located<'a>]) -> Result<Value<'a>> {
        let hint = "name the dimensions first, and then the term: ReduceFn.add[D.k](X[D.i, D.k])";
        let dims = dims.iter().map(|dim| Ok((self.dim(dim).map_err(|error| error.hint(hint))?, dim.span)));
        let dims = dims.collect::<Result<Vec<_>>>()?;
        Ok(Value::Reducer(callee, Some(dims.into_iter().unique_by(|&(dim, _)| dim).collect())))
    }

    pub fn index(&mut self, index: &Located) -> Result<Expr> {
        match &index.value {
            Value::Index(expr) => {
                self.spend(expr.walk().count(), index.span)?;
                Ok(Expr::clone(expr))
            }
            Value::Number(Literal::Int(value)) => Ok(Expr::Const(*value)),
            Value::Bool(value) => Ok(Expr::Const((*value).into())),
            _ => Err(self.expected("a dimension, a symbol or an integer", index).into()),
        }
    }

    pub fn dim(&self, dim: &Located) -> Result<usize, Diagnostic> {
        let found = if let Value::Index(expr) = &dim.value { expr.as_dim() } else { None };
        found.ok_or_else(|| self.expected("a dimension such as D.i", dim))
    }
}
