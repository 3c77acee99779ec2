//! The present values of names, when an op is defined in a running Python process.

use super::{
    evaluate::Evaluator,
    lists::ListKind,
    scopes::Point,
    value::{self, Located, Value},
};
use crate::{
    diagnostic::{Result, Span},
    spec::Literal,
};
use ruff_python_ast as ast;

/// A name that an op uses but does not define.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LiveName {
    /// A variable, with any attributes after it: `config.dt`.
    pub path: String,
    /// Whether the variable is the module's, and not that of a function around the op.
    pub is_global: bool,
}

/// What a name holds in the process, as far as an op can use it.
#[derive(Clone, Debug, PartialEq)]
pub enum LiveValue {
    /// Python's `None`.
    None,
    /// `True` or `False`.
    Bool(bool),
    /// An integer. Any that is past 64 bits is an error where it is used.
    Int(i128),
    /// A float.
    Float(f64),
    /// A string.
    Text(String),
    /// A list.
    List(Vec<LiveValue>),
    /// A tuple or a range.
    Tuple(Vec<LiveValue>),
    /// The rows or elements of a NumPy array.
    Array(Vec<LiveValue>),
    /// A list with more items than an op has evaluation steps.
    TooLarge,
    /// A function, by the name of its module and its own. OpDSL's are named like `UnaryFn.exp`.
    Function(String, String),
}

/// Gives the present value of a name, if it has one that an op can use.
pub type Live<'a> = &'a dyn Fn(&LiveName) -> Option<LiveValue>;

impl<'a> Evaluator<'a> {
    /// The present value of the variable `name`, or of these attributes of it.
    pub fn present(&mut self, name: &'a str, attributes: &[&str], at: Span) -> Result<Option<Value<'a>>> {
        let Some(name) = self.live_name(name, attributes) else { return Ok(None) };
        if let Some(known) = self.present_values.get(&name) {
            return Ok(known.clone());
        }
        let value = match self.live.and_then(|live| live(&name)) {
            Some(LiveValue::Function(module, name)) => match name.split_once('.') {
                Some((table, member)) if module == "rlinalg.dsl" => {
                    table.parse().ok().map(|table| self.table_member(table, member, at)).transpose()?
                }
                _ => value::python_function(&module, &name),
            },
            Some(value) => Some(self.frozen(|this| this.adopt(value, at))?),
            None => None,
        };
        self.present_values.insert(name, value.clone());
        Ok(value)
    }

    /// The present value of a dotted name, such as `config.solver.dt`.
    pub fn present_member(&mut self, member: &'a ast::ExprAttribute, at: Span) -> Result<Option<Value<'a>>> {
        const LONGEST_PATH: usize = 16;
        let (mut attributes, mut owner) = (vec![member.attr.as_str()], &*member.value);
        while let ast::Expr::Attribute(inner) = owner
            && attributes.len() < LONGEST_PATH
        {
            attributes.insert(0, &inner.attr);
            owner = &inner.value;
        }
        match owner {
            ast::Expr::Name(name) if self.local(&name.id).is_none() => {
                self.present(&name.id, &attributes, at)
            }
            _ => Ok(None),
        }
    }

    /// What to ask the process for, unless its answer would be about another variable or a later value.
    fn live_name(&self, name: &'a str, attributes: &[&str]) -> Option<LiveName> {
        self.live?;
        let (here, op) = (self.environment.point, self.function.point);
        let binding = |point| self.scopes.find(name, point).map(|(time, _)| time);
        let is_global = self.scopes.is_global(name, here);
        let now = if is_global { Point { time: op.time, ..here } } else { op };
        // A variable of another notebook cell does not hide OpDSL's word.
        let is_word = binding(here).is_none() && value::predefined(name).is_some();
        (binding(here) == binding(now) && !is_word)
            .then(|| LiveName { path: [&[name], attributes].concat().join("."), is_global })
    }

    fn adopt(&mut self, value: LiveValue, span: Span) -> Result<Value<'a>> {
        let (kind, items) = match value {
            LiveValue::None => return Ok(Value::None),
            LiveValue::Bool(value) => return Ok(Value::Bool(value)),
            LiveValue::Int(value) => {
                return Ok(Value::integer(value.try_into().map_err(|_| self.overflow(span))?));
            }
            LiveValue::Float(value) => return Ok(Value::Number(Literal::Float(value))),
            LiveValue::Text(text) => return self.string(&text, span),
            LiveValue::List(items) => (ListKind::List, items),
            LiveValue::Tuple(items) => (ListKind::Tuple, items),
            LiveValue::Array(items) => (ListKind::Array, items),
            LiveValue::TooLarge => {
                let error = self.error(span, "this has too many items to be written into an op");
                return Err(error.hint("pass it as an input tensor").into());
            }
            LiveValue::Function(..) => return Err(self.unsupported(span, "list of functions").into()),
        };
        let item = |item| self.nested(span, |this| Ok(Located { value: this.adopt(item, span)?, span }));
        let items = items.into_iter().map(item).collect::<Result<Vec<_>>>()?;
        Ok(self.new_list(kind, items))
    }
}
