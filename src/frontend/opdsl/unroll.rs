//! Loops, branches and comprehensions, which run while the op is read and leave only their values.

use super::{
    evaluator::Evaluator,
    span,
    statements::Flow,
    value::{ListId, ListKind, Located, Value},
};
use crate::diagnostic::Result;
use ruff_python_ast::{self as ast, Stmt};

impl<'a> Evaluator<'a> {
    pub fn branch(&mut self, branch: &'a ast::StmtIf) -> Result<Flow<'a>> {
        if self.holds(&branch.test)? {
            return self.block(&branch.body);
        }
        for clause in &branch.elif_else_clauses {
            if clause.test.as_ref().map_or(Ok(true), |test| self.holds(test))? {
                return self.block(&clause.body);
            }
        }
        Ok(Flow::Next)
    }

    pub fn for_loop(&mut self, each: &'a ast::StmtFor) -> Result<Flow<'a>> {
        let (list, mut positions) = (self.iterated(&each.iter)?, 0..);
        // The body may change the list.
        self.repeat(&each.body, &each.orelse, |this| {
            let item = positions.next().and_then(|position| this.list(list).items.get(position).cloned());
            item.map_or(Ok(false), |item| this.assign(&each.target, item).map(|()| true))
        })
    }

    /// Runs `body` for as long as `advance` says, and then `otherwise`, unless the body has left the loop.
    pub fn repeat(
        &mut self,
        body: &'a [Stmt],
        otherwise: &'a [Stmt],
        mut advance: impl FnMut(&mut Self) -> Result<bool>,
    ) -> Result<Flow<'a>> {
        while advance(self)? {
            match self.block(body)? {
                Flow::Next | Flow::Continue(_) => {}
                Flow::Break(_) => return Ok(Flow::Next),
                returned @ Flow::Return(_) => return Ok(returned),
            }
        }
        self.block(otherwise)
    }

    fn iterated(&mut self, iterable: &'a ast::Expr) -> Result<ListId> {
        let iterable = self.evaluate(iterable)?;
        match iterable.value {
            Value::List(list) => Ok(list),
            _ => self.items(&iterable).map(|items| self.add_list(ListKind::Tuple, items)),
        }
    }

    /// A generator is run to its end at once, like a list comprehension.
    pub fn comprehension(
        &mut self,
        kind: ListKind,
        element: &'a ast::Expr,
        clauses: &'a [ast::Comprehension],
    ) -> Result<Value<'a>> {
        let (environment, mut items) = (self.new_frame(self.environment), Vec::new());
        self.inside(environment, |this| this.gather(element, clauses, &mut items))?;
        Ok(self.new_list(kind, items))
    }

    fn gather(
        &mut self,
        element: &'a ast::Expr,
        clauses: &'a [ast::Comprehension],
        items: &mut Vec<Located<'a>>,
    ) -> Result<()> {
        let Some((clause, inner)) = clauses.split_first() else {
            return self.evaluate(element).map(|item| items.push(item));
        };
        let iterable = self.evaluate(&clause.iter)?;
        'items: for item in self.items(&iterable)? {
            self.assign(&clause.target, item)?;
            for test in &clause.ifs {
                if !self.holds(test)? {
                    continue 'items;
                }
            }
            self.nested(span(clause), |this| this.gather(element, inner, items))?;
        }
        Ok(())
    }
}
