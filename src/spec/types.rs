//! The types of an op's values, before a use binds its variables.

use super::{Callee, FunctionKind};
use crate::scalar::ElementType;
use std::fmt;

/// An element type. A variable binds one type in each use.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Variable(String),
    Fixed(ElementType),
    /// A type that follows from a variable's. No operand has one. [`Type::derive`] makes it.
    Derived(Derivation, Box<Type>),
}

/// Displayed as the member of a type that OpDSL spells it with: `T.real`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Derivation {
    /// The parts of a complex type.
    Real,
    /// The complex type whose parts are a float type.
    Complex,
    /// The real type that holds a loop's counter: `index` for an integer type.
    Wide,
}

impl Derivation {
    /// A type that it says nothing about stays as it is.
    pub fn apply(self, ty: ElementType) -> ElementType {
        match (self, ty) {
            (Self::Real | Self::Wide, ElementType::Complex(part)) => ElementType::Float(part),
            (Self::Complex, ElementType::Float(part)) => ElementType::Complex(part),
            (Self::Wide, ElementType::Int(..=64)) => ElementType::Index,
            _ => ty,
        }
    }
}

impl Type {
    pub const INDEX: Self = Self::Fixed(ElementType::Index);
    /// What a comparison gives.
    pub const TRUTH: Self = Self::Fixed(ElementType::I1);

    /// The fixed types that upstream names in capitals. Any other, such as `I8`, is a variable there.
    const CAPITALIZED: [(&str, ElementType); 4] = [
        ("I32", ElementType::I32),
        ("I64", ElementType::I64),
        ("F32", ElementType::F32),
        ("F64", ElementType::F64),
    ];

    /// The type of this name in OpDSL's `TV` or YAML's `type_var`. MLIR's names, such as `i8`, are fixed.
    pub fn named(name: &str) -> Self {
        let capitalized = Self::CAPITALIZED.iter().find(|(known, _)| *known == name).map(|(_, fixed)| *fixed);
        capitalized.or_else(|| name.parse().ok()).map_or_else(|| Self::Variable(name.into()), Self::Fixed)
    }

    pub fn derive(&self, derivation: Derivation) -> Self {
        match (self, derivation) {
            (Self::Fixed(element), _) => Self::Fixed(derivation.apply(*element)),
            (Self::Derived(Derivation::Wide, _), Derivation::Wide | Derivation::Real) => self.clone(),
            (Self::Variable(_) | Self::Derived(Derivation::Wide, _), _) => {
                Self::Derived(derivation, Box::new(self.clone()))
            }
            (Self::Derived(_, inner), _) => inner.derive(derivation),
        }
    }

    /// The variable or the fixed type that it is, or is derived from.
    pub fn base(&self) -> &Self {
        if let Self::Derived(_, inner) = self { inner.base() } else { self }
    }

    /// What it is if its [base](Self::base) is `element`.
    pub fn resolve(&self, element: ElementType) -> ElementType {
        match self {
            Self::Variable(_) => element,
            Self::Fixed(fixed) => *fixed,
            Self::Derived(derivation, inner) => derivation.apply(inner.resolve(element)),
        }
    }

    /// The one that a call on values of both types has, as far as the definition shows.
    pub fn meet<'t>(&'t self, other: &'t Self) -> &'t Self {
        let breadth = |ty: &Self| match ty {
            Self::Derived(Derivation::Complex, _) | Self::Fixed(ElementType::Complex(_)) => 3,
            Self::Derived(Derivation::Wide, _) | Self::Fixed(ElementType::Index) => 2,
            Self::Derived(Derivation::Real, _) => 0,
            _ => 1,
        };
        if breadth(other) > breadth(self) { other } else { self }
    }

    /// That of a call which is no cast, or of a reduction, whose arguments [meet](Self::meet) in this type.
    pub fn result_of(&self, callee: Callee) -> Self {
        let Callee::Fixed(function) = callee else { return self.clone() };
        match function.kind() {
            FunctionKind::Comparison => Self::TRUTH,
            FunctionKind::Search => Self::Fixed(ElementType::I64),
            _ if function.gives_real() => self.derive(Derivation::Real),
            _ => self.clone(),
        }
    }

    /// The inverse of [`Type::named`].
    pub fn name(&self) -> String {
        let capitalized = Self::CAPITALIZED.iter().find(|(_, fixed)| *self == Self::Fixed(*fixed));
        capitalized.map_or_else(|| self.to_string(), |(name, _)| name.to_string())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => f.write_str(name),
            Self::Fixed(element) => element.fmt(f),
            Self::Derived(derivation, inner) => write!(f, "{inner}.{derivation}"),
        }
    }
}
