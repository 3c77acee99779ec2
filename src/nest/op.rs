//! The scalar operations of a body.

use crate::scalar::ElementType;

/// Predicates are numbered as in MLIR's `arith` dialect.
pub mod predicate {
    use super::Op;

    pub const EQUAL: Op = Op::CmpI(0);
    pub const LESS_SIGNED: Op = Op::CmpI(2);
    pub const FLOAT_EQUAL: Op = Op::CmpF(1);
    pub const FLOAT_GREATER: Op = Op::CmpF(2);
    pub const FLOAT_LESS: Op = Op::CmpF(4);
    pub const UNORDERED: Op = Op::CmpF(14);
}

/// An element-wise operation. Most are MLIR's, and carry its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Op {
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
    CmpF(i64),
    CmpI(i64),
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
    /// Reads two `i32` as pairs of `i16`, and adds the two products.
    #[strum(disabled)]
    DotPairs,
    /// Reads an `i16` as a pair of `i8`, and extends it to a pair of `i16`.
    #[strum(disabled)]
    WidenPair {
        signed: bool,
    },
    /// Its operand, a condition. If that holds anywhere, the kernel reports the fault of this number.
    #[strum(disabled)]
    Fault(usize),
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

impl Op {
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

    pub fn is_cast(self) -> bool {
        use Op::*;
        matches!(self, ExtF | TruncF | ExtSI | ExtUI | TruncI | SIToFP | UIToFP | FPToSI | FPToUI | Bitcast)
    }

    pub fn is_integer_division(self) -> bool {
        use Op::*;
        matches!(self, DivSI | DivUI | RemSI | RemUI | CeilDivSI | CeilDivUI | FloorDivSI)
    }

    /// The bits of the value that changes nothing, if the order of a reduction by this op may change.
    /// That of a float product may not: a partial product could overflow, and meet a zero.
    pub fn identity(self, ty: ElementType) -> Option<u64> {
        let all = u64::MAX >> (64 - ty.bits());
        let float = |value| matches!(ty, ElementType::F32 | ElementType::F64).then(|| float_bits(value, ty));
        match self {
            Self::AddF => float(-0.0),
            Self::MaximumF | Self::RaiseTo => float(f64::NEG_INFINITY),
            Self::MinimumF | Self::LowerTo => float(f64::INFINITY),
            Self::MaxNumF | Self::MinNumF => float(f64::NAN),
            Self::AddI | Self::OrI | Self::XOrI | Self::MaxUI => Some(0),
            Self::MulI => Some(1),
            Self::AndI | Self::MinUI => Some(all),
            Self::MaxSI => Some(all ^ (all >> 1)),
            Self::MinSI => Some(all >> 1),
            _ => None,
        }
    }
}

/// `value` as an `f32` or an `f64`.
pub fn float_bits(value: f64, ty: ElementType) -> u64 {
    if ty == ElementType::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}
