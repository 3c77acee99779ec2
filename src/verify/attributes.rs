//! Checks the attributes of a use, before any indexing map is built from them.

use super::op_error;
use crate::{
    diagnostic::{Diagnostic, Error, Result, nearest},
    scalar::ElementType,
    spec::{
        Attribute, AttributeKind, Callee, DataAttribute, DataForm, Function, FunctionKind, OpSpec, Presence,
    },
};
use itertools::Itertools;

/// An attribute as a use gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AttributeValue {
    /// Numbers of whatever type is declared. A single one stands for all the elements of a dense attribute.
    Integers(Vec<i64>),
    /// As on a command line: `2,2`, `0.5` or `cast_unsigned`.
    Text(String),
    /// Numbers in MLIR.
    Data(TypedData),
    /// `#linalg.type_fn<cast_unsigned>` in MLIR.
    Function(Function),
    /// Anything else in MLIR.
    Other,
}

impl AttributeValue {
    /// Whether a call gave it, and not an op in MLIR.
    fn is_untyped(&self) -> bool {
        matches!(self, Self::Integers(_) | Self::Text(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypedData {
    pub form: DataForm,
    /// The type of each element of an array; the one type of the other forms.
    pub types: Vec<Option<ElementType>>,
    /// The elements, if they are integers and as many as declared.
    pub values: Vec<i64>,
}

impl std::hash::Hash for TypedData {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.values.hash(state);
    }
}

/// The value of each of an op's attributes, in the order of its definition.
#[derive(Clone, Debug)]
pub struct Attributes(Vec<Bound>);

#[derive(Clone, Debug)]
enum Bound {
    Numbers(Vec<i64>),
    Function(Function),
}

impl Attributes {
    pub fn bind(spec: &OpSpec, op: &str, given: &[(String, AttributeValue)]) -> Result<Self> {
        let mut faults = unknown_names(spec, op, given);
        let mut bound = Vec::new();
        for (position, attribute) in spec.attributes.iter().enumerate() {
            let name = &attribute.name;
            let value = given.iter().find(|(given, _)| given == name).map(|(_, value)| value);
            let outcome = match &attribute.kind {
                AttributeKind::Data(data) => {
                    numbers(data, elements_used(spec, position), value).map(Bound::Numbers).map_err(|fault| {
                        let error = op_error(op, format!("{fault} '{name}'"));
                        error.hint(format!(
                            "'{name}' is {}",
                            expected(data, elements_used(spec, position), value)
                        ))
                    })
                }
                AttributeKind::Function { kind, default } => match value {
                    None => Ok(Bound::Function(*default)),
                    Some(value) => function(*kind, value).map(Bound::Function).ok_or_else(|| {
                        let members = kind.members().join(", ");
                        op_error(op, format!("{} '{name}'", AttributeFault::Function))
                            .hint(format!("'{name}' is a #linalg.{kind}_fn: one of {members}"))
                    }),
                },
            };
            match outcome {
                Ok(value) => bound.push(value),
                Err(fault) => faults.push(fault),
            }
        }
        Error::check(faults).map(|()| Self(bound))
    }

    /// The value of a symbol that an attribute gives.
    pub fn symbol(&self, spec: &OpSpec, symbol: usize) -> Option<i64> {
        let source = spec.symbols[symbol].attribute?;
        let Bound::Numbers(values) = &self.0[source.attribute] else { return None };
        values.get(source.element).copied()
    }

    pub fn function(&self, callee: Callee) -> Function {
        match callee {
            Callee::Fixed(function) => function,
            Callee::Attribute(attribute) => match self.0[attribute] {
                Bound::Function(function) => function,
                Bound::Numbers(_) => unreachable!("a definition calls only function attributes"),
            },
        }
    }
}

/// The error for each attribute in `given` that is [meant as](misspelling_of) a declared one, which would take its
/// default unnoticed.
pub fn misspellings(op: &str, declared: &[Attribute], given: &[(String, AttributeValue)]) -> Vec<Diagnostic> {
    let refuse = |(name, value): &(String, AttributeValue)| {
        let meant = misspelling_of(name, value, declared, given)?;
        Some(no_attribute(op, name).hint(format!("did you mean '{meant}'?")))
    };
    given.iter().filter_map(refuse).collect()
}

/// An op in MLIR may carry any attribute, so valid IR must not be refused for a guess. A name counts as a misspelling
/// only if it is not declared, has no dialect's prefix, and is near the name of an absent attribute that could take
/// its value: numbers of that form, shape and element type, or a function of that kind.
fn misspelling_of<'a>(
    name: &str,
    value: &AttributeValue,
    declared: &'a [Attribute],
    given: &[(String, AttributeValue)],
) -> Option<&'a str> {
    if name.contains('.') || declared.iter().any(|attribute| attribute.name == name) {
        return None;
    }
    let is_absent = |attribute: &&Attribute| given.iter().all(|(given, _)| *given != attribute.name);
    let takes_value = |attribute: &&Attribute| match &attribute.kind {
        AttributeKind::Data(data) => numbers(data, 0, Some(value)).is_ok(),
        AttributeKind::Function { kind, .. } => function(*kind, value).is_some(),
    };
    nearest(name, declared.iter().filter(is_absent).filter(takes_value).map(|attribute| &*attribute.name))
}

/// A call has nowhere to keep an extra attribute, as an op in MLIR has.
fn unknown_names(spec: &OpSpec, op: &str, given: &[(String, AttributeValue)]) -> Vec<Diagnostic> {
    if !given.iter().any(|(_, value)| value.is_untyped()) {
        return misspellings(op, &spec.attributes, given);
    }
    let declared = || spec.attributes.iter().map(|attribute| attribute.name.as_str());
    let refuse = |(name, _): &(String, AttributeValue)| {
        let known = if spec.attributes.is_empty() { "none".into() } else { declared().join(", ") };
        let absent = declared().filter(|&name| given.iter().all(|(given, _)| given != name));
        no_attribute(op, name).hint(format!("its attributes: {known}")).suggest(name, absent)
    };
    given.iter().filter(|(name, _)| !declared().contains(&name.as_str())).map(refuse).collect()
}

fn no_attribute(op: &str, name: &str) -> Diagnostic {
    op_error(op, format!("has no attribute '{name}'"))
}

/// How many of an attribute's elements the subscripts reach.
pub fn elements_used(spec: &OpSpec, attribute: usize) -> usize {
    spec.symbols_of(attribute).map(|(_, element)| element + 1).max().unwrap_or(0)
}

/// Displayed as the words before the attribute's quoted name.
#[derive(Clone, Copy, Debug, strum::Display, strum::EnumIter)]
pub enum AttributeFault {
    #[strum(to_string = "missing indexing map required attribute")]
    Missing,
    #[strum(to_string = "incorrect type for indexing map required attribute")]
    Type,
    #[strum(to_string = "incorrect element type for indexing map required attribute")]
    ElementType,
    #[strum(to_string = "incorrect shape for indexing map required attribute")]
    Shape,
    #[strum(to_string = "incorrect type for attribute")]
    Function,
}

fn numbers(
    declared: &DataAttribute,
    used: usize,
    value: Option<&AttributeValue>,
) -> Result<Vec<i64>, AttributeFault> {
    let values = match (value, &declared.presence) {
        (None, Presence::Required) => return Err(AttributeFault::Missing),
        (None, Presence::Optional) => return Ok(Vec::new()),
        (None, Presence::Default(values)) => values.clone(),
        (Some(AttributeValue::Data(data)), _) => typed(declared, data)?,
        (Some(AttributeValue::Integers(values)), _) => untyped(declared, values)?,
        (Some(AttributeValue::Text(text)), _) => untyped(declared, &parse_numbers(text, declared.element)?)?,
        (Some(AttributeValue::Function(_) | AttributeValue::Other), _) => return Err(AttributeFault::Type),
    };
    if values.len() < used { Err(AttributeFault::Shape) } else { Ok(values) }
}

fn typed(declared: &DataAttribute, data: &TypedData) -> Result<Vec<i64>, AttributeFault> {
    if std::mem::discriminant(&declared.form) != std::mem::discriminant(&data.form) {
        Err(AttributeFault::Type)
    } else if data.types.iter().any(|&ty| ty != Some(declared.element)) {
        Err(if declared.form == DataForm::Scalar {
            AttributeFault::Type
        } else {
            AttributeFault::ElementType
        })
    } else if declared.form != data.form {
        Err(AttributeFault::Shape)
    } else {
        Ok(data.values.clone())
    }
}

fn untyped(declared: &DataAttribute, values: &[i64]) -> Result<Vec<i64>, AttributeFault> {
    let count = declared.form.count().unwrap_or(values.len());
    match values {
        _ if declared.element == ElementType::I32
            && values.iter().any(|&value| i32::try_from(value).is_err()) =>
        {
            Err(AttributeFault::ElementType)
        }
        [value] => Ok(vec![*value; count]),
        _ if values.len() == count => Ok(values.to_vec()),
        _ => Err(AttributeFault::Shape),
    }
}

/// Only integers reach a subscript, so of floats only the count matters.
fn parse_numbers(text: &str, element: ElementType) -> Result<Vec<i64>, AttributeFault> {
    let words = text.split([',', ' ', '[', ']']).filter(|word| !word.is_empty());
    let parse =
        |word: &str| if element.is_float() { word.parse::<f64>().ok().map(|_| 0) } else { word.parse().ok() };
    words.map(|word| parse(word).ok_or(AttributeFault::ElementType)).collect()
}

fn function(kind: FunctionKind, value: &AttributeValue) -> Option<Function> {
    let function = match value {
        AttributeValue::Function(function) => *function,
        AttributeValue::Text(name) => Function::named(name)?,
        _ => return None,
    };
    (function.kind() == kind && function.is_mlirs()).then_some(function)
}

/// What the attribute should look like, in the notation that the user wrote `value` in.
fn expected(declared: &DataAttribute, used: usize, value: Option<&AttributeValue>) -> String {
    let element = declared.element;
    let is_untyped = value.is_some_and(AttributeValue::is_untyped);
    match &declared.form {
        DataForm::Scalar => format!("one {element}"),
        DataForm::Dense(shape) if is_untyped => format!("{} of {element}", shape.iter().join("x")),
        DataForm::Dense(_) => format!("dense<...> : tensor<{declared}>"),
        DataForm::Array if used > 0 => format!("an array [...] of at least {used} {element}"),
        DataForm::Array => format!("an array [...] of {element}"),
    }
}
