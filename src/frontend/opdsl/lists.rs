//! Python's lists and tuples.

use super::{
    advice,
    evaluator::Evaluator,
    span,
    value::{List, ListId, ListKind, Located, Value},
};
use crate::{
    diagnostic::{Result, Span},
    spec::Literal,
};
use ruff_python_ast::{self as ast, Operator};

impl<'a> Evaluator<'a> {
    pub fn new_list(&mut self, kind: ListKind, items: impl IntoIterator<Item = Located<'a>>) -> Value<'a> {
        Value::List(self.add_list(kind, items.into_iter().collect()))
    }

    pub fn add_list(&mut self, kind: ListKind, items: Vec<Located<'a>>) -> ListId {
        self.lists.push(List { kind, items, is_frozen: false });
        ListId(self.lists.len() - 1)
    }

    pub fn list(&self, list: ListId) -> &List<'a> {
        &self.lists[list.0]
    }

    /// Runs `make`. The lists that it made cannot be changed afterwards.
    pub fn frozen<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> T {
        let first = self.lists.len();
        let made = make(self);
        self.lists[first..].iter_mut().for_each(|list| list.is_frozen = true);
        made
    }

    /// What iterating over a value gives.
    pub fn items(&mut self, iterable: &Located<'a>) -> Result<Vec<Located<'a>>> {
        let span = iterable.span;
        match &iterable.value {
            Value::List(list) => {
                self.spend(self.list(*list).items.len(), span)?;
                Ok(self.list(*list).items.clone())
            }
            Value::Text(text) => {
                self.spend(text.len(), span)?;
                let letter = |letter: char| Located { value: Value::Text(letter.to_string().into()), span };
                Ok(text.chars().map(letter).collect())
            }
            Value::Index(_) | Value::Tensor(_) => {
                Err(self.expected("a list", iterable).hint(advice::REDUCE).into())
            }
            _ => Err(self.expected("a list", iterable).into()),
        }
    }

    /// The items of a list that the op may change.
    fn items_mut(&mut self, list: ListId, at: Span) -> Result<&mut Vec<Located<'a>>> {
        let message = match self.list(list) {
            List { is_frozen: true, .. } => "this changes a list that was made outside the op",
            List { kind: ListKind::List, .. } => return Ok(&mut self.lists[list.0].items),
            _ => "only a list can be changed in place",
        };
        Err(self.error(at, message).hint("change a copy, made with list(...)").into())
    }

    pub fn extend(&mut self, list: ListId, items: Vec<Located<'a>>, at: Span) -> Result<()> {
        self.items_mut(list, at).map(|present| present.extend(items))
    }

    pub fn item(&mut self, list: ListId, key: &Located<'a>) -> Result<Value<'a>> {
        if self.list(list).kind == ListKind::Array && matches!(key.value, Value::List(_)) {
            return self.items(key)?.iter().try_fold(Value::List(list), |row, key| match row {
                Value::List(row) => Ok(self.list(row).items[self.position(row, key)?].value.clone()),
                _ => Err(self.error(key.span, "this array has too few dimensions for the subscript").into()),
            });
        }
        Ok(self.list(list).items[self.position(list, key)?].value.clone())
    }

    pub fn set_item(&mut self, list: ListId, key: &Located<'a>, item: Located<'a>) -> Result<()> {
        let position = self.position(list, key)?;
        self.items_mut(list, key.span).map(|items| items[position] = item)
    }

    fn position(&self, list: ListId, key: &Located) -> Result<usize> {
        let hint = "a list's index must be known when the op is read; a table to look up is an input tensor";
        let given = key.value.as_integer().ok_or_else(|| self.expected("an integer", key).hint(hint))?;
        let length = self.list(list).items.len();
        let position = usize::try_from(if given < 0 { given + length as i64 } else { given }).ok();
        position.filter(|&position| position < length).ok_or_else(|| {
            let message =
                format!("this list index is out of range: it is {given}, and the length is {length}");
            self.error(key.span, message).into()
        })
    }

    pub fn slice(&mut self, list: ListId, slice: &'a ast::ExprSlice) -> Result<Value<'a>> {
        let mut part = |part: &'a Option<Box<ast::Expr>>| {
            let given = part.as_deref().map(|part| self.evaluate(part)).transpose()?;
            given.filter(|given| !matches!(given.value, Value::None)).map(|it| self.integer(&it)).transpose()
        };
        let (start, stop, step) = (part(&slice.lower)?, part(&slice.upper)?, part(&slice.step)?.unwrap_or(1));
        let length = self.list(list).items.len() as i64;
        let (first, end) = if step < 0 { (length - 1, -1) } else { (0, length) };
        let inside = |at: i64| (if at < 0 { at + length } else { at }).clamp(first.min(end), first.max(end));
        let positions =
            self.range(start.map_or(first, inside), stop.map_or(end, inside), step, span(slice))?;
        let List { kind, items, .. } = self.list(list);
        let chosen: Vec<_> = positions.into_iter().map(|position| items[position as usize].clone()).collect();
        Ok(self.new_list(*kind, chosen))
    }

    /// The numbers of Python's `range`.
    pub fn range(&mut self, start: i64, stop: i64, step: i64, at: Span) -> Result<Vec<i64>> {
        if step == 0 {
            return Err(self.error(at, "a step must not be zero").into());
        }
        let is_empty = if step > 0 { start >= stop } else { start <= stop };
        let count = if is_empty { 0 } else { start.abs_diff(stop).div_ceil(step.unsigned_abs()) };
        self.spend(count as usize, at)?;
        Ok((0..count as i64).map(|position| start.wrapping_add(position.wrapping_mul(step))).collect())
    }

    /// `+` of two lists, or `*` of a list and a count.
    pub fn list_arithmetic(
        &mut self,
        op: Operator,
        [lhs, rhs]: &[Located<'a>; 2],
        at: Span,
    ) -> Result<Value<'a>> {
        let is_list = |list: &ListId| self.list(*list).kind != ListKind::Array;
        let (list, items) = match (op, &lhs.value, &rhs.value) {
            (Operator::Add, Value::List(list), Value::List(other)) if is_list(list) && is_list(other) => {
                (*list, [self.items(lhs)?, self.items(rhs)?].concat())
            }
            (Operator::Mult, Value::List(list), &Value::Number(Literal::Int(count)))
            | (Operator::Mult, &Value::Number(Literal::Int(count)), Value::List(list))
                if is_list(list) =>
            {
                let length = self.list(*list).items.len().saturating_mul(count.max(0) as usize);
                self.spend(length, at)?;
                (*list, self.list(*list).items.iter().cycle().take(length).cloned().collect())
            }
            _ => {
                let list = if let Value::List(_) = lhs.value { lhs } else { rhs };
                let hint = "compute with one item at a time, in a loop or a comprehension";
                return Err(self.expected("a value", list).hint(hint).into());
            }
        };
        Ok(self.new_list(self.list(list).kind, items))
    }
}
