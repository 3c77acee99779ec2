//! The statements of an op or a helper.

use super::{
    evaluate::Evaluator,
    lists::ListKind,
    span,
    value::{HelperBody, Located, Value},
};
use crate::{
    affine::Expr,
    diagnostic::{Result, Span},
    spec::{Callee, Function, NodeId},
};
use ruff_python_ast::{self as ast, Operator, Stmt};
use std::collections::BTreeSet;

/// How a statement ends.
pub enum Flow<'a> {
    Next,
    Break(Span),
    Continue(Span),
    Return(Value<'a>),
}

/// The `+=` and its kin on one element so far, as one update: `element = callee(start, term)`.
pub struct Update {
    /// Its position among the op's assignments.
    assignment: usize,
    callee: Callee,
    start: NodeId,
    term: NodeId,
    reduced: BTreeSet<usize>,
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
                let access = self.target(&base, &key, span(element))?;
                self.store(access, &value, span(element))?;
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
        let access = self.target(&base, &key, span(element))?;
        self.update_element(access, assign)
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

    fn update_element(&mut self, access: usize, assign: &'a ast::StmtAugAssign) -> Result<()> {
        let (value, at) = (self.evaluate(&assign.value)?, span(assign));
        let (callee, ty) = (self.operator_function(assign.op, at)?, self.draft.element_type(access).clone());
        let (start, term) = (self.draft.read(access, at)?, self.scalar(&value, Some(&ty))?);
        let reduced = self.reduce_the_rest(access, term, value.span);
        let mut update =
            Update { assignment: self.draft.spec.assignments.len(), callee, start, term, reduced };
        match self.pending.updates.remove(&access) {
            Some(earlier) => update = self.compose(access, earlier, update, at)?,
            None => self.draft.assign(access, start, span(&*assign.target))?,
        }
        let folded = self.draft.call(update.callee, None, vec![update.start, update.term], at)?;
        self.draft.spec.assignments[update.assignment].value = folded;
        self.pending.updates.insert(access, update);
        Ok(())
    }

    /// Two updates as one. Their terms are combined first where they can be, so that a sum stays one sum.
    fn compose(&mut self, access: usize, earlier: Update, later: Update, at: Span) -> Result<Update> {
        let is_additive = |callee| matches!(callee, Callee::Fixed(Function::Add | Function::Sub));
        let are_additive = is_additive(earlier.callee) && is_additive(later.callee);
        let ambiguity = if earlier.callee != later.callee && !are_additive {
            Some("has another operator than")
        } else if earlier.reduced != later.reduced {
            Some("reduces over other dimensions than")
        } else {
            self.draft.reads_under(&[later.term]).contains(&access).then_some("reads the result of")
        };
        if let Some(ambiguity) = ambiguity {
            let name = &self.draft.spec.operands[self.draft.operand_of(access)].name;
            let first = self.draft.spec.place(self.draft.spec.assignments[earlier.assignment].span);
            return Err(self
                .error(
                    at,
                    format!("output '{name}' is assigned twice: this update {ambiguity} the one before"),
                )
                .note("it is first updated here", first)
                .hint("combine the two values in one assignment")
                .into());
        }
        let joint = match earlier.callee {
            _ if are_additive && earlier.callee == later.callee => Callee::Fixed(Function::Add),
            _ if are_additive => Callee::Fixed(Function::Sub),
            Callee::Fixed(function) if function.is_reduction() => earlier.callee,
            _ => {
                let start = self.draft.call(earlier.callee, None, vec![earlier.start, earlier.term], at)?;
                return Ok(Update { start, term: later.term, ..earlier });
            }
        };
        Ok(Update { term: self.draft.call(joint, None, vec![earlier.term, later.term], at)?, ..earlier })
    }

    fn store(&mut self, access: usize, value: &Located<'a>, at: Span) -> Result<()> {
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
        self.draft.assign(access, stored, at)
    }

    fn target(&mut self, tensor: &Located<'a>, key: &Located<'a>, at: Span) -> Result<usize> {
        let Value::Tensor(operand) = tensor.value else {
            return Err(self.expected("an output tensor", tensor).into());
        };
        self.access(operand, key, at)
    }

    /// `callee(output, value)`
    fn fold(&mut self, callee: Callee, access: usize, value: &Located<'a>, at: Span) -> Result<NodeId> {
        let ty = self.draft.element_type(access).clone();
        let arguments = vec![self.draft.read(access, at)?, self.scalar(value, Some(&ty))?];
        self.draft.call(callee, None, arguments, at)
    }

    /// Reduces over the dimensions that `value` has and `access` lacks, and gives them.
    fn reduce_the_rest(&mut self, access: usize, value: NodeId, at: Span) -> BTreeSet<usize> {
        let kept: Vec<_> = self.draft.indices(access).iter().flat_map(Expr::dims).collect();
        let rest: BTreeSet<_> =
            self.draft.dims_under(&[value]).into_iter().filter(|dim| !kept.contains(dim)).collect();
        rest.iter().for_each(|&dim| self.draft.reduce(dim, at));
        rest
    }
}
