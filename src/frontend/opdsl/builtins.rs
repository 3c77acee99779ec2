//! The functions of Python's own that an op can call.

use super::{
    calls::Arguments,
    evaluator::Evaluator,
    math::{Formula, MathFunction},
    numbers::complex,
    value::{ListKind, Located, Value},
    words::PythonBuiltin,
};
use crate::{
    diagnostic::{Result, Span},
    limits,
    spec::{Callee, Function, Literal},
};
use itertools::Itertools;
use ruff_python_ast::Operator;
use std::cmp::Ordering;

impl<'a> Evaluator<'a> {
    pub fn call_python(
        &mut self,
        builtin: PythonBuiltin,
        arguments: &mut Arguments<'a>,
    ) -> Result<Value<'a>> {
        let span = arguments.span;
        let number = |number| Located { value: Value::integer(number), span };
        let items = match builtin {
            PythonBuiltin::Abs => return self.abs(self.required(arguments, "x")?, span),
            PythonBuiltin::Max => return self.extremum(Function::MaxSigned, arguments),
            PythonBuiltin::Min => return self.extremum(Function::MinSigned, arguments),
            PythonBuiltin::Sum => return self.sum(arguments),
            PythonBuiltin::Complex => return self.complex(arguments),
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

    pub fn call_math(&self, function: MathFunction, arguments: &mut Arguments<'a>) -> Result<Value<'a>> {
        let (MathFunction { name, formula }, at) = (function, arguments.span);
        let mut next = |parameter| -> Result<_> {
            let number = self.required(arguments, parameter)?.value.as_number();
            let real = number.filter(|number| !matches!(number, Literal::Complex(..)));
            real.ok_or_else(|| self.imported_call(name, at).into())
        };
        let x = next("x")?;
        let y = if let Formula::Binary(_) = formula { next("y")? } else { x };
        let result = match (formula, x) {
            (Formula::Rounding(_), Literal::Int(_)) => return Ok(Value::Number(x)),
            (Formula::Unary(formula) | Formula::Rounding(formula), _) => formula(x.to_f64()),
            (Formula::Binary(formula), _) => formula(x.to_f64(), y.to_f64()),
        };
        if !result.is_finite() && x.to_f64().is_finite() && y.to_f64().is_finite() {
            return Err(self.error(at, format!("this call of '{name}' has no finite result")).into());
        }
        let result = Value::Number(Literal::Float(result));
        match formula {
            Formula::Rounding(_) => self.int(&Located { value: result, span: at }),
            _ => Ok(result),
        }
    }

    fn abs(&mut self, x: Located<'a>, at: Span) -> Result<Value<'a>> {
        match x.value.as_number() {
            Some(Literal::Int(value)) => {
                Ok(Value::integer(value.checked_abs().ok_or_else(|| self.overflow(at))?))
            }
            Some(number) => Ok(Value::Number(Literal::Float(complex(number).norm()))),
            None => self.apply(Callee::Fixed(Function::Abs), vec![x], at),
        }
    }

    fn complex(&mut self, arguments: &mut Arguments<'a>) -> Result<Value<'a>> {
        let (span, re, im) =
            (arguments.span, self.required(arguments, "real")?, self.required(arguments, "imag")?);
        if let (
            Some(re @ (Literal::Int(_) | Literal::Float(_))),
            Some(im @ (Literal::Int(_) | Literal::Float(_))),
        ) = (re.value.as_number(), im.value.as_number())
        {
            return Ok(Value::Number(Literal::Complex(re.to_f64(), im.to_f64())));
        }
        let unit = Located { value: Value::Number(Literal::Complex(0.0, 1.0)), span };
        let im = Located { value: self.binary(Operator::Mult, [im, unit], span)?, span };
        self.binary(Operator::Add, [re, im], span)
    }

    /// The items that `sum`, `max` or `min` is given. One value is an attempt to reduce over a dimension.
    fn terms(&mut self, function: Function, given: &Located<'a>) -> Result<Vec<Located<'a>>> {
        match given.value {
            Value::Scalar(_)
            | Value::Untyped(_)
            | Value::Reduction(..)
            | Value::Tensor(_)
            | Value::Index(_) => Err(self.builtin_over_dimension(function, given).into()),
            _ => self.items(given),
        }
    }

    fn extremum(&mut self, function: Function, arguments: &mut Arguments<'a>) -> Result<Value<'a>> {
        let (given, span, default) = (arguments.rest(), arguments.span, arguments.keyword("default"));
        let items = if let [list] = &given[..] { self.terms(function, list)? } else { given };
        let mut items = items.into_iter();
        let first =
            items.next().or(default).ok_or_else(|| self.error(span, "there is nothing to choose from"))?;
        let better = if function == Function::MaxSigned { Ordering::Greater } else { Ordering::Less };
        let choose = |best: Located<'a>, next: Located<'a>| -> Result<_> {
            if best.value.is_known() && next.value.is_known() {
                return Ok(if self.order(&next, &best, false)? == Some(better) { next } else { best });
            }
            Ok(Located { value: self.apply(Callee::Fixed(function), vec![best, next], span)?, span })
        };
        let best = items.try_fold(first, choose)?;
        Ok(self.settled(best)?.value)
    }

    fn sum(&mut self, arguments: &mut Arguments<'a>) -> Result<Value<'a>> {
        let (span, list) = (arguments.span, self.required(arguments, "iterable")?);
        let items = self.terms(Function::Add, &list)?;
        let (mut total, mut is_count) = (None, false);
        for item in arguments.next("start").into_iter().chain(items) {
            // Python counts truths, where `+` on two of them is "or".
            let mut item = match item.value {
                Value::Bool(truth) => Located { value: Value::integer(truth.into()), span },
                _ => self.settled(item).map(|item| self.counted(item))?,
            };
            if !is_count && !item.value.is_known() && !matches!(item.value, Value::Index(_)) {
                let sides = [self.start_of_count(span), item];
                (item, is_count) = (Located { value: self.binary(Operator::Add, sides, span)?, span }, true);
            }
            total = Some(match total {
                Some(total) => Located { value: self.binary(Operator::Add, [total, item], span)?, span },
                None => item,
            });
        }
        Ok(total.map_or(Value::integer(0), |total| total.value))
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

    /// Python's `float`, which is how infinity is written.
    pub fn float(&self, argument: &Located) -> Result<Value<'a>> {
        let value = match &argument.value {
            Value::Text(text) if text.len() <= limits::NAME_BYTES => text.trim().parse().ok(),
            Value::Number(Literal::Complex(..)) => None,
            other => other.as_number().map(Literal::to_f64),
        };
        Ok(Value::Number(Literal::Float(value.ok_or_else(|| self.expected("a number", argument))?)))
    }

    pub fn int(&self, argument: &Located) -> Result<Value<'a>> {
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
            let hint = "it must be known when the op is read; to loop over a size, subscript with a dimension, \
                        and to sum over one, write ReduceFn.add[D.k](X[D.i, D.k])";
            (if let Value::Index(_) = given.value { error.hint(hint) } else { error }).into()
        })
    }

    fn optional_integer(&self, given: Option<Located>) -> Result<Option<i64>> {
        given.map(|given| self.integer(&given)).transpose()
    }
}
