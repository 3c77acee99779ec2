//! What the names that a file does not define stand for.

use super::{
    math::MathFunction,
    value::Value,
    words::{Builtin, PythonBuiltin, Table},
};
use crate::{
    scalar::ElementType,
    spec::{Callee, Function, Interface, Literal, Type},
};
use strum::VariantNames;

pub fn word<'a>(name: &str) -> Option<Value<'a>> {
    let fixed = |element| Value::Type(Type::Fixed(element));
    Some(match name {
        "T" | "U" | "V" | "I32" | "I64" | "F32" | "F64" => Value::Type(Type::named(name)),
        "I8" => fixed(ElementType::I8),
        "I16" => fixed(ElementType::I16),
        "F16" => fixed(ElementType::F16),
        "BF16" => fixed(ElementType::BF16),
        "ContractionOpInterface" => Value::Interface(Interface::Contraction),
        "ConvolutionOpInterface" => Value::Interface(Interface::Convolution),
        "FillOpInterface" => Value::Interface(Interface::Fill),
        "Canonicalizer" => Value::Canonicalizer,
        "cast" | "cast_signed" | "cast_unsigned" => Value::Function(Callee::Fixed(Function::named(name)?)),
        _ => name.parse().map(Value::Table).or_else(|_| name.parse().map(Value::Builtin)).ok()?,
    })
}

/// The predefined names that are long enough to misspell.
pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    let others = &["ContractionOpInterface", "ConvolutionOpInterface", "FillOpInterface", "Canonicalizer"];
    [Table::VARIANTS, Builtin::VARIANTS, others].into_iter().flatten().copied()
}

/// The member `name` of an imported module. Every root that OpDSL is imported from means the same.
pub fn imported<'a>(module: &str, name: &'a str) -> Value<'a> {
    use std::f64::consts;
    let constant = match (module, name) {
        ("math" | "numpy", "pi") => consts::PI,
        ("math", "tau") => consts::TAU,
        ("math" | "numpy", "e") => consts::E,
        ("math" | "numpy", "inf") => f64::INFINITY,
        ("math" | "numpy", "nan") => f64::NAN,
        _ => {
            return python_function(module, name).or_else(|| word(name)).unwrap_or(Value::Import(name));
        }
    };
    Value::Number(Literal::Float(constant))
}

/// The function `name` of NumPy or of one of Python's own modules, if an op can call it.
pub fn python_function<'a>(module: &str, name: &str) -> Option<Value<'a>> {
    match module {
        "builtins" => name.parse().ok().map(Value::Python),
        "itertools" if name == "product" => Some(Value::Python(PythonBuiltin::Product)),
        _ => MathFunction::named(module, name).map(Value::Math),
    }
}
