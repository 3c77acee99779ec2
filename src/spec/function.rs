//! The functions that a body can call. What they do to each type is in [`meaning`](super::meaning).

use strum::IntoEnumIterator;

/// Displayed and parsed under its name in OpDSL, YAML and MLIR's function attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Function {
    Exp,
    Log,
    Abs,
    Ceil,
    Floor,
    Negf,
    Reciprocal,
    Round,
    Sqrt,
    Rsqrt,
    Square,
    Tanh,
    Erf,
    Add,
    Sub,
    Mul,
    Div,
    DivUnsigned,
    MaxSigned,
    MinSigned,
    MaxUnsigned,
    MinUnsigned,
    Powf,
    Select,
    CastSigned,
    CastUnsigned,
    /// `-x`, which unlike `negf` also takes integers and complex numbers.
    Neg,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The first four are MLIR's, and can be chosen by an attribute: `#linalg.unary_fn<exp>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum FunctionKind {
    Unary,
    Binary,
    /// `select`, whose first argument is an `i1`.
    Ternary,
    /// A cast to the type of its node.
    Type,
    Negation,
    /// Gives an `i1`.
    Comparison,
}

impl Function {
    /// The function of this name among MLIR's, in the spelling of any year.
    pub fn named(name: &str) -> Option<Self> {
        let function = match name {
            "max" => Self::MaxSigned,
            "min" => Self::MinSigned,
            "cast" => Self::CastSigned,
            _ => name.parse().ok()?,
        };
        (!matches!(function.kind(), FunctionKind::Negation | FunctionKind::Comparison)).then_some(function)
    }

    /// Whether it is a member of OpDSL's `ReduceFn`.
    pub fn is_reduction(self) -> bool {
        use Function::*;
        matches!(self, Add | Mul | MaxSigned | MinSigned | MaxUnsigned | MinUnsigned)
    }

    pub fn kind(self) -> FunctionKind {
        use Function::*;
        match self {
            Exp | Log | Abs | Ceil | Floor | Negf | Reciprocal | Round | Sqrt | Rsqrt | Square | Tanh
            | Erf => FunctionKind::Unary,
            Add | Sub | Mul | Div | DivUnsigned | MaxSigned | MinSigned | MaxUnsigned | MinUnsigned
            | Powf => FunctionKind::Binary,
            Select => FunctionKind::Ternary,
            CastSigned | CastUnsigned => FunctionKind::Type,
            Neg => FunctionKind::Negation,
            Eq | Ne | Lt | Le | Gt | Ge => FunctionKind::Comparison,
        }
    }
}

impl FunctionKind {
    pub fn arity(self) -> usize {
        match self {
            Self::Unary | Self::Type | Self::Negation => 1,
            Self::Binary | Self::Comparison => 2,
            Self::Ternary => 3,
        }
    }

    pub fn members(self) -> impl Iterator<Item = Function> {
        Function::iter().filter(move |function| function.kind() == self)
    }
}
