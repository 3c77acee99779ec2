//! The statements of an op or a helper.

use super::{
    evaluator::Evaluator,
    span,
    value::{HelperBody, ListKind, Located, Value},
};
use crate::diagnostic::{Result, Span};
use ruff_python_ast::{self as ast, Operator, Stmt};

/// How a statement ends.
pub enum Flow<'a> {
    Next,
    Break(Span),
    Continue(Span),
    Return(Value<'a>),
}

impl<'a> Evaluator<'a> {
    /// Runs a function's body, and gives what it returns.
    pub fn run(&mut self, block: &'a [Stmt]) -> Result<Value<'a>> {
        match self.block(block)? {
            Flow::Next => Ok(Value::None),
            Flow::Return(value) => Ok(value),
            Flow::Break(at) | Flow::Continue(at) => Err(self.error(at, "this is outside any loop").into()),
        }
    }

    pub fn block(&mut self, block: &'a [Stmt]) -> Result<Flow<'a>> {
        for statement in block {
            let at = span(statement);
            let flow = match statement {
                Stmt::If(branch) => self.nested(at, |this| this.branch(branch))?,
                Stmt::For(each) => self.nested(at, |this| this.for_loop(each))?,
                Stmt::While(ast::StmtWhile { test, body, orelse, .. }) => {
                    self.nested(at, |this| this.repeat(body, orelse, |this| this.holds(test)))?
                }
                _ => self.simple_statement(statement)?,
            };
            if !matches!(flow, Flow::Next) {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn simple_statement(&mut self, statement: &'a Stmt) -> Result<Flow<'a>> {
        let at = span(statement);
        self.spend(1, at)?;
        match statement {
            Stmt::Return(ast::StmtReturn { value: Some(value), .. }) => {
                return Ok(Flow::Return(self.evaluate(value)?.value));
            }
            Stmt::Return(_) => return Ok(Flow::Return(Value::None)),
            Stmt::Break(_) => return Ok(Flow::Break(at)),
            Stmt::Continue(_) => return Ok(Flow::Continue(at)),
            Stmt::Pass(_) | Stmt::AnnAssign(ast::StmtAnnAssign { value: None, .. }) => {}
            Stmt::Expr(statement) => drop(self.evaluate(&statement.value)?),
            Stmt::Assert(assertion) => {
                if !self.holds(&assertion.test)? {
                    return Err(self.error(at, "this assertion fails").into());
                }
            }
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
                let helper = self.helper(Some(&function.parameters), HelperBody::Block(&function.body))?;
                self.set(&function.name, helper);
            }
            _ => return Err(self.unsupported(Span { end: at.start, ..at }, "kind of statement").into()),
        }
        Ok(Flow::Next)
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
            ast::Expr::Subscript(element) => {
                let (base, key) = (self.evaluate(&element.value)?, self.evaluate(&element.slice)?);
                if let Value::List(list) = base.value {
                    return self.set_item(list, &key, value);
                }
                let target = self.target(&base, &key, span(element))?;
                self.store(target, &value, span(element))?;
            }
            _ => return Err(self.unsupported(span(target), "kind of assignment").into()),
        }
        Ok(())
    }

    /// `x += e` is `x = x + e` for a variable, and a reduction for a tensor's element.
    fn update(&mut self, assign: &'a ast::StmtAugAssign) -> Result<()> {
        let ast::Expr::Subscript(element) = &*assign.target else {
            let old = self.evaluate(&assign.target)?;
            return self.updated(old, assign).and_then(|new| self.assign(&assign.target, new));
        };
        let (base, key) = (self.evaluate(&element.value)?, self.evaluate(&element.slice)?);
        if let Value::List(list) = base.value {
            let old = self.item(list, &key)?.at(element);
            return self.updated(old, assign).and_then(|new| self.set_item(list, &key, new));
        }
        let target = self.target(&base, &key, span(element))?;
        self.update_element(target, assign)
    }

    fn updated(&mut self, old: Located<'a>, assign: &'a ast::StmtAugAssign) -> Result<Located<'a>> {
        let (change, at) = (self.evaluate(&assign.value)?, span(assign));
        match old.value {
            // Python changes a list in place, under each of its names.
            Value::List(list) if self.list(list).kind == ListKind::List => {
                if assign.op != Operator::Add {
                    return Err(self.unsupported(at, "change to a list").into());
                }
                let items = self.items(&change)?;
                self.extend(list, items, at).map(|()| old)
            }
            _ => Ok(self.binary(assign.op, [old, change], at)?.at(assign)),
        }
    }
}
