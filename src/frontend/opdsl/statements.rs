//! The statements of an op or a helper.

use super::{
    evaluate::Evaluator,
    span,
    value::{HelperBody, Located, Value},
};
use crate::{
    affine::Expr,
    diagnostic::{Result, Span},
    spec::{Callee, NodeId},
};
use ruff_python_ast::{self as ast, Stmt};

impl<'a> Evaluator<'a> {
    /// Runs a function's body, and gives what it returns.
    pub fn run(&mut self, block: &'a [Stmt]) -> Result<Value<'a>> {
        for statement in block {
            self.spend(1, span(statement))?;
            match statement {
                Stmt::Return(ast::StmtReturn { value: Some(value), .. }) => {
                    return Ok(self.evaluate(value)?.value);
                }
                Stmt::Return(_) => break,
                Stmt::Pass(_) | Stmt::AnnAssign(ast::StmtAnnAssign { value: None, .. }) => {}
                Stmt::Expr(statement) => drop(self.evaluate(&statement.value)?),
                Stmt::Assign(assign) => {
                    let value = self.evaluate(&assign.value)?;
                    assign.targets.iter().try_for_each(|target| self.assign(target, value.clone()))?;
                }
                Stmt::AnnAssign(ast::StmtAnnAssign { target, value: Some(value), .. }) => {
                    let value = self.evaluate(value)?;
                    self.assign(target, value)?;
                }
                Stmt::AugAssign(assign) => self.update(assign)?,
                Stmt::FunctionDef(function) if function.decorator_list.is_empty() => {
                    let helper =
                        self.helper(Some(&function.parameters), HelperBody::Block(&function.body))?;
                    self.set(&function.name, helper);
                }
                _ => {
                    let start = span(statement).start;
                    return Err(self.unsupported(Span { start, end: start }, "kind of statement").into());
                }
            }
        }
        Ok(Value::None)
    }

    pub fn set(&mut self, name: &'a str, value: Value<'a>) {
        let frame = self.environment.frame.expect("statements run in a frame");
        self.frames[frame].variables.insert(name, value);
    }

    pub fn assign(&mut self, target: &'a ast::Expr, value: Located<'a>) -> Result<()> {
        match target {
            ast::Expr::Name(name) => self.set(&name.id, value.value),
            ast::Expr::Tuple(ast::ExprTuple { elts, .. }) | ast::Expr::List(ast::ExprList { elts, .. }) => {
                let items = self.items(&value)?;
                if items.len() != elts.len() {
                    let message = format!("cannot unpack {} values into {}", items.len(), elts.len());
                    return Err(self.error(span(target), message).into());
                }
                elts.iter()
                    .zip(items.iter())
                    .try_for_each(|(target, item)| self.assign(target, item.clone()))?;
            }
            ast::Expr::Subscript(element) => self.store(element, &value)?,
            _ => return Err(self.unsupported(span(target), "kind of assignment").into()),
        }
        Ok(())
    }

    /// `x += e` is `x = x + e` for a variable, and a reduction for a tensor's element.
    fn update(&mut self, assign: &'a ast::StmtAugAssign) -> Result<()> {
        let at = span(assign);
        if let ast::Expr::Subscript(element) = &*assign.target {
            let access = self.target(element)?;
            let value = self.evaluate(&assign.value)?;
            let folded = self.fold(self.operator_function(assign.op, at)?, access, &value, at)?;
            self.reduce_the_rest(access, folded, value.span);
            return self.draft.assign(access, folded, span(element));
        }
        let operands = [self.evaluate(&assign.target)?, self.evaluate(&assign.value)?];
        if let Value::List(_) = operands[0].value {
            // Python would change the list in place, under each of its names.
            return Err(self.unsupported(at, "change to a list").into());
        }
        let value = self.binary(assign.op, operands, at)?;
        self.assign(&assign.target, value.at(assign))
    }

    fn store(&mut self, element: &'a ast::ExprSubscript, value: &Located<'a>) -> Result<()> {
        let access = self.target(element)?;
        let stored = if let Value::Reduction(callee, dims, argument) = &value.value {
            for &(dim, at) in dims.iter() {
                self.draft.reduce(dim, at);
                self.pending.reduced.insert(dim);
            }
            self.fold(*callee, access, argument, value.span)?
        } else {
            let ty = self.draft.element_type(access).clone();
            let stored = self.scalar(value, Some(&ty))?;
            if self.draft.reads_under(&[stored]).contains(&access) {
                self.reduce_the_rest(access, stored, value.span);
            }
            stored
        };
        self.draft.assign(access, stored, span(element))
    }

    fn target(&mut self, element: &'a ast::ExprSubscript) -> Result<usize> {
        let (tensor, key) = (self.evaluate(&element.value)?, self.evaluate(&element.slice)?);
        let Value::Tensor(operand) = tensor.value else {
            return Err(self.expected("an output tensor", &tensor).into());
        };
        self.access(operand, &key, span(element))
    }

    /// `callee(output, value)`
    fn fold(&mut self, callee: Callee, access: usize, value: &Located<'a>, at: Span) -> Result<NodeId> {
        let ty = self.draft.element_type(access).clone();
        let arguments = vec![self.draft.read(access, at)?, self.scalar(value, Some(&ty))?];
        self.draft.call(callee, None, arguments, at)
    }

    /// Reduces over the dimensions that `value` has and `access` lacks.
    fn reduce_the_rest(&mut self, access: usize, value: NodeId, at: Span) {
        let kept: Vec<_> = self.draft.indices(access).iter().flat_map(Expr::dims).collect();
        for dim in self.draft.dims_under(&[value]).into_iter().filter(|dim| !kept.contains(dim)) {
            self.draft.reduce(dim, at);
        }
    }
}
