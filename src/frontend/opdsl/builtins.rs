//! The functions of Python's own that an op can call.

use super::{
    calls::Arguments,
    evaluate::Evaluator,
    lists::ListKind,
    value::{Located, PythonBuiltin, Value},
};
use crate::{
    diagnostic::{Result, Span},
    limits,
    spec::Literal,
};
use itertools::Itertools;

impl<'a> Evaluator<'a> {
    pub fn call_python(
        &mut self,
        builtin: PythonBuiltin,
        arguments: &mut Arguments<'a>,
    ) -> Result<Value<'a>> {
        let span = arguments.span;
        let number = |number| Located { value: Value::integer(number), span };
        let items = match builtin {
            PythonBuiltin::Int => return self.int(&self.required(arguments, "x")?),
            PythonBuiltin::Bool => return self.truth(&self.required(arguments, "x")?).map(Value::Bool),
            PythonBuiltin::Len => {
                let list = self.required(arguments, "obj")?;
                let length = match list.value {
                    Value::List(list) => self.list(list).items.len(),
                    _ => self.items(&list)?.len(),
                };
                return Ok(Value::integer(length as i64));
            }
            PythonBuiltin::List | PythonBuiltin::Tuple => {
                arguments.next("iterable").map_or(Ok(Vec::new()), |list| self.items(&list))?
            }
            PythonBuiltin::Reversed => {
                self.items(&self.required(arguments, "sequence")?)?.into_iter().rev().collect()
            }
            PythonBuiltin::Range => {
                let first = self.integer(&self.required(arguments, "stop")?)?;
                let (start, stop) = match self.optional_integer(arguments.positional())? {
                    Some(stop) => (first, stop),
                    None => (0, first),
                };
                let step = self.optional_integer(arguments.positional())?.unwrap_or(1);
                self.range(start, stop, step, span)?.into_iter().map(number).collect()
            }
            PythonBuiltin::Enumerate => {
                let items = self.items(&self.required(arguments, "iterable")?)?;
                let start = self.optional_integer(arguments.next("start"))?.unwrap_or(0);
                let stop = start.checked_add(items.len() as i64).ok_or_else(|| self.overflow(span))?;
                self.tuples((start..stop).zip(items).map(|(count, item)| vec![number(count), item]), span)?
            }
            PythonBuiltin::Zip => self.zip(arguments)?,
            PythonBuiltin::Product => {
                let lists = self.iterables(arguments)?;
                let repeat = self.optional_integer(arguments.keyword("repeat"))?.unwrap_or(1);
                let repeat =
                    usize::try_from(repeat).map_err(|_| self.error(span, "'repeat' must not be negative"))?;
                let count = lists.len().saturating_mul(repeat);
                self.spend(count, span)?;
                let rows = lists.iter().cycle().take(count).multi_cartesian_product();
                self.tuples(rows.map(|row| row.into_iter().cloned().collect()), span)?
            }
        };
        Ok(self
            .new_list(if builtin == PythonBuiltin::List { ListKind::List } else { ListKind::Tuple }, items))
    }

    fn zip(&mut self, arguments: &mut Arguments<'a>) -> Result<Vec<Located<'a>>> {
        let (lists, span) = (self.iterables(arguments)?, arguments.span);
        let is_strict = arguments.keyword("strict").map_or(Ok(false), |strict| self.truth(&strict))?;
        if is_strict && !lists.iter().map(Vec::len).all_equal() {
            let lengths = lists.iter().map(Vec::len).join(", ");
            return Err(self
                .error(span, format!("the lists of this 'zip' differ in length: {lengths}"))
                .into());
        }
        let shortest = lists.iter().map(Vec::len).min().unwrap_or(0);
        self.tuples((0..shortest).map(|row| lists.iter().map(|list| list[row].clone()).collect()), span)
    }

    fn iterables(&mut self, arguments: &mut Arguments<'a>) -> Result<Vec<Vec<Located<'a>>>> {
        arguments.rest().iter().map(|list| self.items(list)).collect()
    }

    fn tuples(
        &mut self,
        rows: impl Iterator<Item = Vec<Located<'a>>>,
        span: Span,
    ) -> Result<Vec<Located<'a>>> {
        let tuple = |row: Vec<_>| {
            self.spend(row.len(), span)?;
            Ok(Located { value: self.new_list(ListKind::Tuple, row), span })
        };
        rows.map(tuple).collect()
    }

    fn int(&self, argument: &Located) -> Result<Value<'a>> {
        let whole = match &argument.value {
            Value::Number(Literal::Float(value)) if !value.is_nan() => Some(*value as i128),
            Value::Text(text) if text.len() <= limits::NAME_BYTES => text.trim().parse().ok(),
            other => other.as_integer().map(i128::from),
        };
        let hint = "'int' takes what is known when the op is read; convert a value with cast(I64, value)";
        let whole = whole.ok_or_else(|| self.expected("a number", argument).hint(hint))?;
        Ok(Value::integer(whole.try_into().map_err(|_| self.overflow(argument.span))?))
    }

    pub fn integer(&self, given: &Located) -> Result<i64> {
        given.value.as_integer().ok_or_else(|| {
            let error = self.expected("an integer", given);
            let hint =
                "it must be known when the op is read; to loop over a size, subscript with a dimension";
            (if let Value::Index(_) = given.value { error.hint(hint) } else { error }).into()
        })
    }

    fn optional_integer(&self, given: Option<Located>) -> Result<Option<i64>> {
        given.map(|given| self.integer(&given)).transpose()
    }
}
