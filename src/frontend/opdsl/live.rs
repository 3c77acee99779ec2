//! The present values of names, when an op is defined in a running Python process.

use super::{
    advice,
    evaluator::Evaluator,
    predefined,
    process::{LiveName, LiveValue},
    scopes::Point,
    value::{Entry, ListKind, Located, Value},
};
use crate::{
    diagnostic::{Diagnostic, Result, Span},
    spec::Literal,
};
use ruff_python_ast as ast;

impl<'a> Evaluator<'a> {
    /// The present value of the variable `name`, or of these attributes of it.
    pub fn present(&mut self, name: &'a str, attributes: &[&str], at: Span) -> Result<Option<Value<'a>>> {
        let Some(name) = self.live_name(name, attributes) else { return Ok(None) };
        if let Some(known) = self.present_values.get(&name) {
            return Ok(known.clone());
        }
        let answer = self.live.and_then(|live| live(&name));
        let value = answer.map_or(Ok(None), |answer| self.frozen(|this| this.adopt(answer, at)))?;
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

    /// For a variable that the source text does not explain: why its present value is of no use, if it has one.
    pub fn unusable(&self, name: &'a str, at: Span) -> Option<Diagnostic> {
        let (what, hint) = match self.live?(&self.live_name(name, &[])?)? {
            LiveValue::Function(module, _) if module == "rlinalg" => {
                return Some(self.op_inside_op(name, at));
            }
            LiveValue::Function(..) => (
                "a function whose definition the op cannot follow".into(),
                advice::for_undefined(name)
                    .unwrap_or("define it in the op's own file or notebook cell".into()),
            ),
            LiveValue::Other(kind) => (
                format!("an object of type '{kind}', which an op cannot use"),
                "an op can use numbers, strings and lists of them; put what it needs in a variable first"
                    .into(),
            ),
            _ => (
                "a list with an item that an op cannot use".into(),
                "an op can use numbers, strings and lists of them".into(),
            ),
        };
        Some(self.error(at, format!("'{name}' holds {what}")).hint(hint))
    }

    /// Whether the variable holds a module, as after an `import` in another notebook cell.
    pub fn holds_module(&self, name: &'a str) -> bool {
        let value = self.live.zip(self.live_name(name, &[])).and_then(|(live, name)| live(&name));
        matches!(value, Some(LiveValue::Other(kind)) if kind == "module")
    }

    fn known_function(&mut self, module: &str, name: &str, at: Span) -> Result<Option<Value<'a>>> {
        match (module, name.split_once('.')) {
            ("rlinalg.dsl", Some((table, member))) => {
                table.parse().ok().map(|table| self.table_member(table, member, at)).transpose()
            }
            ("rlinalg.dsl", None) => Ok(predefined::word(name)),
            _ => Ok(predefined::python_function(module, name)),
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
        let is_word = binding(here).is_none() && predefined::word(name).is_some();
        (binding(here) == binding(now) && !is_word)
            .then(|| LiveName { path: [&[name], attributes].concat().join("."), is_global })
    }

    /// `None` if some part of it is not of a kind that an op knows.
    fn adopt(&mut self, value: LiveValue, span: Span) -> Result<Option<Value<'a>>> {
        Ok(Some(match value {
            LiveValue::None => Value::None,
            LiveValue::Bool(value) => Value::Bool(value),
            LiveValue::Int(value) => Value::integer(value.try_into().map_err(|_| self.overflow(span))?),
            LiveValue::Float(value) => Value::Number(Literal::Float(value)),
            LiveValue::Complex(real, imaginary) => Value::Number(Literal::Complex(real, imaginary)),
            LiveValue::Text(text) => self.string(&text, span)?,
            LiveValue::List(items) => return self.adopt_list(ListKind::List, items, span),
            LiveValue::Tuple(items) => return self.adopt_list(ListKind::Tuple, items, span),
            LiveValue::Array(items) => return self.adopt_list(ListKind::Array, items, span),
            LiveValue::Dictionary(entries) => self.adopt_dictionary(entries, span)?,
            LiveValue::TooLarge => {
                let error = self.error(span, "this has too many items to be written into an op");
                return Err(error.hint("pass it as an input tensor").into());
            }
            LiveValue::Function(module, name) => return self.known_function(&module, &name, span),
            // The source text may yet say what it is.
            LiveValue::Other(_) => return Ok(None),
        }))
    }

    /// An entry that an op cannot use is a fault only if the op asks for it.
    fn adopt_dictionary(&mut self, entries: Vec<(LiveValue, LiveValue)>, span: Span) -> Result<Value<'a>> {
        let mut adopted = Vec::new();
        for (key, value) in entries {
            let key = self.nested(span, |this| this.adopt(key, span))?.filter(Value::is_known);
            let value = self.nested(span, |this| this.adopt(value, span)).ok().flatten();
            adopted.extend(key.map(|key| Entry { key: Located { value: key, span }, value }));
        }
        Ok(Value::Dictionary(adopted.into()))
    }

    fn adopt_list(&mut self, kind: ListKind, items: Vec<LiveValue>, span: Span) -> Result<Option<Value<'a>>> {
        let item =
            |item| self.nested(span, |this| Ok(this.adopt(item, span)?.map(|value| Located { value, span })));
        let items = items.into_iter().map(item).collect::<Result<Option<Vec<_>>>>()?;
        Ok(items.map(|items| self.new_list(kind, items)))
    }
}
