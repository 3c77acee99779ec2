//! Python's dictionaries, which an op can look things up in but not change.

use super::{
    evaluator::Evaluator,
    span,
    value::{Entry, Located, Value},
};
use crate::diagnostic::Result;
use itertools::Itertools;
use ruff_python_ast as ast;
use std::cmp::Ordering;

impl<'a> Evaluator<'a> {
    pub fn dictionary(&mut self, dictionary: &'a ast::ExprDict) -> Result<Value<'a>> {
        let entry = |item: &'a ast::DictItem| {
            let key = item.key.as_ref().ok_or_else(|| self.unsupported(span(&item.value), "use of '**'"))?;
            Ok(Entry { key: self.evaluate(key)?, value: Some(self.evaluate(&item.value)?.value) })
        };
        dictionary.items.iter().map(entry).collect::<Result<_>>().map(Value::Dictionary)
    }

    /// Of equal keys the last counts, as in Python.
    pub fn entry(&mut self, entries: &[Entry<'a>], key: &Located<'a>) -> Result<Value<'a>> {
        self.spend(entries.len(), key.span)?;
        for entry in entries.iter().rev() {
            if self.order(key, &entry.key, true)? == Some(Ordering::Equal) {
                return entry.value.clone().ok_or_else(|| {
                    let error = self.error(key.span, "this key holds something that an op cannot use");
                    error.hint("an op can use numbers, strings and short lists of them").into()
                });
            }
        }
        let error = self.error(key.span, "the dictionary has no such key");
        let known = entries.iter().filter_map(|entry| self.text(&entry.key).ok()).collect_vec();
        Err(self.text(key).into_iter().fold(error, |error, key| error.suggest(key, known.clone())).into())
    }
}
