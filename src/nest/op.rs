//! The scalar operations of a body.

use super::predicate::{FloatPredicate, IntPredicate};
use crate::{
    scalar::ElementType,
    spec::{Function, Identity},
};

/// An element-wise operation. Most are MLIR's, and carry its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Opcode {
    AddF,
    SubF,
    MulF,
    DivF,
    RemF,
    NegF,
    MaximumF,
    MinimumF,
    MaxNumF,
    MinNumF,
    AddI,
    SubI,
    MulI,
    DivSI,
    DivUI,
    RemSI,
    RemUI,
    CeilDivSI,
    CeilDivUI,
    FloorDivSI,
    MaxSI,
    MinSI,
    MaxUI,
    MinUI,
    AndI,
    OrI,
    XOrI,
    ShLI,
    ShRSI,
    ShRUI,
    CmpF(FloatPredicate),
    CmpI(IntPredicate),
    Select,
    ExtF,
    TruncF,
    ExtSI,
    ExtUI,
    TruncI,
    SIToFP,
    UIToFP,
    FPToSI,
    FPToUI,
    Bitcast,
    #[strum(disabled)]
    Math(Math),
    /// `b > a ? b : a`: one instruction on x86, which keeps a NaN in `a` and drops one in `b`.
    #[strum(disabled)]
    RaiseTo,
    /// `b < a ? b : a`.
    #[strum(disabled)]
    LowerTo,
    /// Its operand, which is known to be at most zero, or NaN. The rewrite of `exp` reads and removes it.
    #[strum(disabled)]
    NotPositive,
    /// `MulF` as a multiply-add of -0. Zen's multiplication stalls if it meets a subnormal or underflows.
    #[strum(disabled)]
    MulTiny,
    /// Takes the arguments of a function, a condition and an approximation. Gives the approximation, but calls
    /// the C library for the rare lanes where the condition holds.
    #[strum(disabled)]
    Amend(Math),
    /// Reads two `i32` as pairs of `i16`, and adds the two products.
    #[strum(disabled)]
    DotPairs,
    /// Reads two `i32` as four bytes each, the first without sign, and adds the four products to a third.
    #[strum(disabled)]
    DotQuads,
    /// Reads an `i16` as a pair of `i8`, and extends it to a pair of `i16`.
    #[strum(disabled)]
    WidenPair {
        signed: bool,
    },
    /// The complex number with these two parts.
    #[strum(disabled)]
    Complex,
    /// The real part of a complex number, or with 1 the imaginary one.
    #[strum(disabled)]
    Part(usize),
    /// The first of two conditions. If both hold anywhere, the kernel reports the fault of this number.
    #[strum(disabled)]
    Fault(usize),
    /// Of a subscript, a size and a condition. It gives the subscript if that is below the size, without sign. Else it
    /// gives one that is, and if the condition holds the kernel reports the fault of this number, with the subscript.
    #[strum(disabled)]
    Checked(usize),
}

/// The ops of MLIR's `math` dialect that work on vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Math {
    AbsF,
    AbsI,
    Acos,
    Acosh,
    Asin,
    Asinh,
    Atan,
    Atan2,
    Atanh,
    Cbrt,
    Ceil,
    CopySign,
    Cos,
    Cosh,
    Ctlz,
    CtPop,
    Cttz,
    Erf,
    Erfc,
    Exp,
    Exp2,
    ExpM1,
    Floor,
    Fma,
    Log,
    Log10,
    Log1p,
    Log2,
    PowF,
    Round,
    RoundEven,
    Rsqrt,
    Sin,
    Sinh,
    Sqrt,
    Tan,
    Tanh,
    Trunc,
}

impl Math {
    /// Whether it takes no longer than everyday arithmetic.
    pub fn is_instruction(self) -> bool {
        use Math::*;
        matches!(
            self,
            AbsF | AbsI | Ceil | CopySign | Ctlz | CtPop | Cttz | Floor | Fma | Round | RoundEven | Trunc
        )
    }
}

impl Opcode {
    pub const FMA: Self = Self::Math(Math::Fma);

    /// A comparison comes back without its predicate.
    pub fn from_mlir(name: &str) -> Option<Self> {
        match name.split_once('.')? {
            ("arith", name) => name.parse().ok(),
            ("math", name) => name.parse().ok().map(Self::Math),
            _ => None,
        }
    }

    pub fn mlir_name(self) -> String {
        match self {
            Self::Math(function) => format!("math.{}", <&str>::from(function)),
            _ => format!("arith.{}", <&str>::from(self)),
        }
    }

    /// The `predicate` attribute of a comparison.
    pub fn mlir_predicate(self) -> Option<i64> {
        match self {
            Self::CmpF(predicate) => Some(predicate as i64),
            Self::CmpI(predicate) => Some(predicate as i64),
            _ => None,
        }
    }

    /// The number of the fault that it can report.
    pub fn fault(self) -> Option<usize> {
        if let Self::Fault(number) | Self::Checked(number) = self { Some(number) } else { None }
    }

    /// The same op, where faults are counted from the one of this number.
    pub fn with_faults_from(self, first: usize) -> Self {
        match self {
            Self::Fault(number) => Self::Fault(number - first),
            Self::Checked(number) => Self::Checked(number - first),
            other => other,
        }
    }

    /// Whether it computes floats many times as slowly as an addition does.
    pub fn is_slow(self) -> bool {
        match self {
            Self::Math(function) => !function.is_instruction(),
            _ => matches!(self, Self::DivF | Self::RemF),
        }
    }

    pub fn multiplies(self) -> bool {
        use Opcode::*;
        matches!(self, MulF | MulTiny | MulI | DotPairs | DotQuads | Self::FMA)
    }

    pub fn is_cast(self) -> bool {
        use Opcode::*;
        matches!(self, ExtF | TruncF | ExtSI | ExtUI | TruncI | SIToFP | UIToFP | FPToSI | FPToUI | Bitcast)
    }

    /// The bits of the value that changes nothing, if the order of a reduction by this op may change.
    /// That of a float product may not: a partial product could overflow, and meet a zero.
    pub fn identity(self, ty: ElementType) -> Option<u64> {
        let is_wide = matches!(ty, ElementType::F32 | ElementType::F64);
        let function = match self {
            Self::AddF | Self::AddI | Self::XOrI => Function::Add,
            Self::MulI => Function::Mul,
            Self::MaximumF | Self::RaiseTo | Self::MaxSI => Function::MaxSigned,
            Self::MinimumF | Self::LowerTo | Self::MinSI => Function::MinSigned,
            Self::MaxUI | Self::OrI => Function::MaxUnsigned,
            Self::MinUI | Self::AndI => Function::MinUnsigned,
            Self::MaxNumF | Self::MinNumF => return is_wide.then(|| float_bits(f64::NAN, ty)),
            _ => return None,
        };
        match function.identity(ty)? {
            Identity::Int(value) => Some(value as u64 & u64::MAX >> (64 - ty.bits())),
            Identity::Float(value) => is_wide.then(|| float_bits(value, ty)),
        }
    }
}

/// `value` as an `f32` or an `f64`.
pub fn float_bits(value: f64, ty: ElementType) -> u64 {
    if ty == ElementType::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}
