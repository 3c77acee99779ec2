//! The attributes of a call.

use super::unknown_name;
use crate::{
    api::graph::Setting,
    array::{Element, Number},
    diagnostic::Diagnostic,
    spec::{self, AttributeKind, Callee, DataAttribute, DataForm, Function, OpSpec, Presence},
};
use itertools::Itertools;
use std::collections::BTreeMap;

/// The value of an op's attribute. Numbers, arrays and slices of them, and strings convert to it.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Attribute {
    /// One number for all elements.
    Number(Number),
    /// The elements in row-major order.
    List(Vec<Number>),
    /// The name of a function, such as `max_signed`.
    Function(String),
}

impl<T: Element> From<T> for Attribute {
    fn from(number: T) -> Self {
        Self::Number(number.into())
    }
}

impl<T: Element> From<&[T]> for Attribute {
    fn from(numbers: &[T]) -> Self {
        Self::List(numbers.iter().map(|&number| number.into()).collect())
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Attribute {
    fn from(numbers: [T; N]) -> Self {
        numbers[..].into()
    }
}

impl From<&str> for Attribute {
    fn from(function: &str) -> Self {
        Self::Function(function.into())
    }
}

/// For each attribute of the op, the value that was given.
pub fn bind(op: &OpSpec, given: &BTreeMap<String, Attribute>) -> Result<Vec<Option<Setting>>, Diagnostic> {
    let known = op.attributes.iter().map(|attribute| &*attribute.name).collect_vec();
    if let Some(name) = given.keys().find(|name| !known.contains(&name.as_str())) {
        return Err(unknown_name(&op.name, "attribute", name, &known));
    }
    let bind = |(position, declared): (usize, &spec::Attribute)| {
        let name = &declared.name;
        let wrong = |wanted| Diagnostic::error(format!("attribute '{name}' of '{}' takes {wanted}", op.name));
        match (&declared.kind, given.get(name)) {
            (AttributeKind::Data(DataAttribute { presence: Presence::Required, .. }), None) => {
                Err(Diagnostic::error(format!(
                    "'{}' op missing indexing map required attribute '{name}'",
                    op.name
                )))
            }
            (_, None) => Ok(None),
            (AttributeKind::Data(data), Some(value)) => {
                let used = op
                    .symbols
                    .iter()
                    .filter_map(|symbol| symbol.attribute)
                    .filter(|at| at.attribute == position);
                let least = used.map(|at| at.element + 1).max().unwrap_or(0);
                numbers(data, value, least).map(|numbers| Some(Setting::Numbers(numbers))).map_err(wrong)
            }
            (AttributeKind::Function { kind, .. }, Some(value)) => kind
                .members()
                .find(|member| *value == Attribute::Function(member.to_string()))
                .map(|function| Some(Setting::Function(function)))
                .ok_or_else(|| wrong(format!("one of: {}", kind.members().join(", ")))),
        }
    };
    op.attributes.iter().enumerate().map(bind).collect()
}

/// The elements, or a description of what was wanted. An array attribute has at `least` so many.
fn numbers(data: &DataAttribute, value: &Attribute, least: usize) -> Result<Vec<Number>, String> {
    let count = match (&data.form, value) {
        (DataForm::Scalar, _) => 1,
        (DataForm::Dense(shape), _) => shape.iter().product(),
        (DataForm::Array, Attribute::List(numbers)) => numbers.len().max(least),
        (DataForm::Array, _) => least.max(1),
    };
    let wanted = format!("{count} value{} of type {}", if count == 1 { "" } else { "s" }, data.element);
    let numbers = match value {
        Attribute::Number(number) => vec![*number; count],
        Attribute::List(numbers) if numbers.len() == count => numbers.clone(),
        Attribute::List(numbers) => return Err(format!("{wanted}, but got {}", numbers.len())),
        Attribute::Function(text) => return Err(format!("{wanted}, but got '{text}'")),
    };
    let limit = 1 << (data.element.bits() - 1);
    let misfit = numbers.iter().find(|number| match number {
        Number::Int(value) => !data.element.is_float() && !(-limit..limit).contains(value),
        Number::Float(_) => !data.element.is_float(),
        Number::Complex(..) => true,
    });
    match misfit {
        Some(number) => Err(format!("{wanted}, but got {}", number.show(f64::DTYPE))),
        None => Ok(numbers),
    }
}

/// The value of a symbol that an attribute supplies.
pub fn symbol(op: &OpSpec, settings: &[Option<Setting>], symbol: usize) -> Option<i64> {
    let at = op.symbols[symbol].attribute?;
    match (&settings[at.attribute], &op.attributes[at.attribute].kind) {
        (Some(Setting::Numbers(numbers)), _) => match numbers.get(at.element)? {
            Number::Int(value) => Some(*value as i64),
            _ => None,
        },
        (_, AttributeKind::Data(DataAttribute { presence: Presence::Default(values), .. })) => {
            values.get(at.element).copied()
        }
        _ => None,
    }
}

/// The function that is called.
pub fn function(op: &OpSpec, settings: &[Option<Setting>], callee: Callee) -> Function {
    match callee {
        Callee::Fixed(function) => function,
        Callee::Attribute(position) => match (&settings[position], &op.attributes[position].kind) {
            (Some(Setting::Function(function)), _)
            | (_, AttributeKind::Function { default: function, .. }) => *function,
            _ => unreachable!("a checked op calls only function attributes"),
        },
    }
}
