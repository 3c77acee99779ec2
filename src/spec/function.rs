//! The functions that a body can call. What they do to each type is in [`meaning`](super::meaning).

use strum::IntoEnumIterator;

/// Displayed and parsed under its name in OpDSL, YAML and MLIR's function attributes.
/// Those up to `CastUnsigned` are MLIR's.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Hash, strum::Display, strum::EnumString, strum::EnumIter,
)]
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
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Asinh,
    Acosh,
    Atanh,
    Log1p,
    Expm1,
    Log2,
    Log10,
    Exp2,
    Erfc,
    Sigmoid,
    Sign,
    Trunc,
    Popcount,
    Real,
    Imag,
    Conj,
    /// `~x`
    Invert,
    Atan2,
    /// `log(exp(x) + exp(y))`. A reduction by it is `logsumexp`.
    Logaddexp,
    /// `x ** y`, which unlike `powf` also takes integers and complex numbers.
    Pow,
    FloorDiv,
    /// Has the sign of the divisor, as in Python.
    Mod,
    ModUnsigned,
    BitwiseAnd,
    BitwiseOr,
    BitwiseXor,
    LeftShift,
    RightShift,
    RightShiftUnsigned,
    Argmin,
    Argmax,
    ArgminUnsigned,
    ArgmaxUnsigned,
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
    /// A reduction that gives the position of one of its terms, as an `i64`. It cannot be called.
    Search,
}

impl Function {
    /// The function of this name among MLIR's, in the spelling of any year.
    pub fn named(name: &str) -> Option<Self> {
        Self::spelled(name).filter(|function| function.is_mlirs())
    }

    /// The function of this name, in any of its spellings.
    pub fn spelled(name: &str) -> Option<Self> {
        Some(match name {
            "max" => Self::MaxSigned,
            "min" => Self::MinSigned,
            "cast" => Self::CastSigned,
            "logsumexp" => Self::Logaddexp,
            "and_" => Self::BitwiseAnd,
            "or_" => Self::BitwiseOr,
            "xor" => Self::BitwiseXor,
            _ => name.parse().ok()?,
        })
    }

    /// Whether it is a member of one of Linalg's enums, so that an attribute or YAML can name it.
    pub fn is_mlirs(self) -> bool {
        self <= Self::CastUnsigned
    }

    /// Whether it has an identity, and the order of the terms that it folds does not matter.
    pub fn is_reduction(self) -> bool {
        use Function::*;
        matches!(self, Add | Mul | MaxSigned | MinSigned | MaxUnsigned | MinUnsigned)
            || matches!(self, Logaddexp | BitwiseAnd | BitwiseOr | BitwiseXor)
    }

    /// Its name as a member of OpDSL's `ReduceFn`.
    pub fn reduction_name(self) -> String {
        if self == Self::Logaddexp { "logsumexp".into() } else { self.to_string() }
    }

    /// For a search, the function whose result it finds the position of.
    pub fn extremum(self) -> Option<Self> {
        match self {
            Self::Argmin => Some(Self::MinSigned),
            Self::Argmax => Some(Self::MaxSigned),
            Self::ArgminUnsigned => Some(Self::MinUnsigned),
            Self::ArgmaxUnsigned => Some(Self::MaxUnsigned),
            _ => None,
        }
    }

    pub fn is_cast(self) -> bool {
        self.kind() == FunctionKind::Type
    }

    /// The arguments that meet in one type: all but the condition of a `select`.
    pub fn alike<T>(self, arguments: &[T]) -> &[T] {
        &arguments[self.conditions()..]
    }

    /// How many arguments come before those that are [alike](Self::alike).
    pub fn conditions(self) -> usize {
        (self == Self::Select).into()
    }

    /// The maximum or minimum that a `select` between `branches` spells out, if it goes by this comparison of `sides`.
    pub fn selected_extremum<T: PartialEq>(self, sides: [T; 2], branches: [T; 2]) -> Option<Self> {
        let is_greater = match self {
            Self::Gt | Self::Ge => true,
            Self::Lt | Self::Le => false,
            _ => return None,
        };
        let (in_order, swapped) = (sides == branches, sides.iter().rev().eq(&branches));
        (in_order || swapped).then_some(if is_greater == in_order {
            Self::MaxSigned
        } else {
            Self::MinSigned
        })
    }

    pub fn divides(self) -> bool {
        matches!(self, Self::Div | Self::DivUnsigned | Self::FloorDiv | Self::Mod | Self::ModUnsigned)
    }

    /// Whether it gives a real number for a complex one.
    pub fn gives_real(self) -> bool {
        matches!(self, Self::Abs | Self::Real | Self::Imag)
    }

    /// Whether its result is seldom a whole number, even for whole arguments.
    pub fn is_transcendental(self) -> bool {
        use Function::*;
        matches!(self, Exp | Log | Sqrt | Rsqrt | Tanh | Erf | Atan2 | Logaddexp)
            || (Sin..=Sigmoid).contains(&self)
    }

    pub fn kind(self) -> FunctionKind {
        use Function::*;
        match self {
            Exp | Log | Abs | Ceil | Floor | Negf | Reciprocal | Round | Sqrt | Rsqrt | Square | Tanh
            | Erf | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Asinh | Acosh | Atanh | Log1p
            | Expm1 | Log2 | Log10 | Exp2 | Erfc | Sigmoid | Sign | Trunc | Popcount | Real | Imag | Conj
            | Invert => FunctionKind::Unary,
            Add | Sub | Mul | Div | DivUnsigned | MaxSigned | MinSigned | MaxUnsigned | MinUnsigned
            | Powf | Atan2 | Logaddexp | Pow | FloorDiv | Mod | ModUnsigned | BitwiseAnd | BitwiseOr
            | BitwiseXor | LeftShift | RightShift | RightShiftUnsigned => FunctionKind::Binary,
            Argmin | Argmax | ArgminUnsigned | ArgmaxUnsigned => FunctionKind::Search,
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
            Self::Unary | Self::Type | Self::Negation | Self::Search => 1,
            Self::Binary | Self::Comparison => 2,
            Self::Ternary => 3,
        }
    }

    /// The functions that an attribute of this kind can choose.
    pub fn members(self) -> impl Iterator<Item = Function> {
        Function::iter().filter(move |function| function.kind() == self && function.is_mlirs())
    }
}
