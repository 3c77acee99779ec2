//! Checks the attributes of a use, before any indexing map is built from them.

use super::op_error;
use crate::{
    diagnostic::{Diagnostic, Error, Result, nearest},
    scalar::ElementType,
    spec::{AttributeKind, Callee, DataAttribute, DataForm, Function, FunctionKind, OpSpec, Presence},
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

/// The error for an attribute `name` that looks meant as one of `absent`, which would take its default unnoticed.
pub fn near_miss<'a>(op: &str, name: &str, absent: impl IntoIterator<Item = &'a str>) -> Option<Diagnostic> {
    let meant = nearest(name, absent)?;
    Some(op_error(op, format!("has no attribute '{name}'")).hint(format!("did you mean '{meant}'?")))
}

/// An op in MLIR may carry extra attributes. A call has nowhere to keep them.
fn unknown_names(spec: &OpSpec, op: &str, given: &[(String, AttributeValue)]) -> Vec<Diagnostic> {
    let declared = || spec.attributes.iter().map(|attribute| attribute.name.as_str());
    let unknown = given.iter().filter(|(name, _)| !declared().contains(&name.as_str()));
    let absent: Vec<_> = declared().filter(|&name| given.iter().all(|(given, _)| given != name)).collect();
    let refuse = |(name, value): &(String, AttributeValue)| {
        near_miss(op, name, absent.iter().copied()).or_else(|| {
            let known = if spec.attributes.is_empty() { "none".into() } else { declared().join(", ") };
            let error =
                op_error(op, format!("has no attribute '{name}'")).hint(format!("its attributes: {known}"));
            matches!(value, AttributeValue::Integers(_) | AttributeValue::Text(_)).then_some(error)
        })
    };
    unknown.filter_map(refuse).collect()
}

/// How many of an attribute's elements the subscripts reach.
pub fn elements_used(spec: &OpSpec, attribute: usize) -> usize {
    let sources = spec.symbols.iter().filter_map(|symbol| symbol.attribute);
    sources.filter(|source| source.attribute == attribute).map(|source| source.element + 1).max().unwrap_or(0)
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
    let count = match &declared.form {
        DataForm::Scalar => 1,
        DataForm::Dense(shape) => shape.iter().product(),
        DataForm::Array => values.len(),
    };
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
    let is_untyped = matches!(value, Some(AttributeValue::Integers(_) | AttributeValue::Text(_)));
    match &declared.form {
        DataForm::Scalar => format!("one {element}"),
        DataForm::Dense(shape) if is_untyped => format!("{} of {element}", shape.iter().join("x")),
        DataForm::Dense(_) => format!("dense<...> : tensor<{declared}>"),
        DataForm::Array if used > 0 => format!("an array [...] of at least {used} {element}"),
        DataForm::Array => format!("an array [...] of {element}"),
    }
}
