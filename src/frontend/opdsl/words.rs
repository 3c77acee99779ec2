//! The words of OpDSL, and those of Python that an op can use.

use crate::spec::{Function, FunctionKind};

/// A name whose attributes are the language's words.
#[derive(
    Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::EnumIter, strum::VariantNames,
)]
pub enum Table {
    D,
    S,
    #[strum(to_string = "TV")]
    Tv,
    UnaryFn,
    BinaryFn,
    TernaryFn,
    TypeFn,
    ReduceFn,
    PrimFn,
    ArithFn,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
pub enum Builtin {
    #[strum(to_string = "linalg_structured_op")]
    Decorator,
    TensorDef,
    ScalarDef,
    IndexAttrDef,
    AttributeDef,
    UnaryFnAttrDef,
    BinaryFnAttrDef,
    TernaryFnAttrDef,
    TypeFnAttrDef,
    DimDef,
    SymbolDef,
    TypeVar,
    #[strum(to_string = "domain")]
    Domain,
    #[strum(to_string = "implements")]
    Implements,
    #[strum(to_string = "defines")]
    Defines,
    #[strum(to_string = "const")]
    Const,
    #[strum(to_string = "index")]
    Index,
    #[strum(to_string = "float")]
    Float,
}

/// A function of Python's own.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum PythonBuiltin {
    Abs,
    Max,
    Min,
    Sum,
    Complex,
    Bool,
    Int,
    Len,
    List,
    Tuple,
    Range,
    Reversed,
    Enumerate,
    Zip,
    #[strum(to_string = "itertools.product")]
    Product,
}

#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ListMethod {
    Append,
    Extend,
}

impl Table {
    /// The one that today's OpDSL has functions of this kind in.
    pub fn of(kind: FunctionKind) -> Self {
        match kind {
            FunctionKind::Unary | FunctionKind::Negation => Self::UnaryFn,
            FunctionKind::Binary | FunctionKind::Comparison => Self::BinaryFn,
            FunctionKind::Ternary => Self::TernaryFn,
            FunctionKind::Type => Self::TypeFn,
            FunctionKind::Search => Self::ReduceFn,
        }
    }

    pub fn member_name(self, function: Function) -> String {
        if self == Self::ReduceFn { function.reduction_name() } else { function.to_string() }
    }

    /// Whether `function` is one of its members.
    pub fn holds(self, function: Function) -> bool {
        match (self, function.kind()) {
            (Self::ReduceFn, kind) => function.is_reduction() || kind == FunctionKind::Search,
            (Self::UnaryFn | Self::PrimFn | Self::ArithFn, FunctionKind::Unary)
            | (Self::BinaryFn | Self::PrimFn | Self::ArithFn, FunctionKind::Binary)
            | (Self::TernaryFn, FunctionKind::Ternary)
            | (Self::TypeFn, FunctionKind::Type) => true,
            _ => false,
        }
    }
}
