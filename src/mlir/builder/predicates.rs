//! The comparisons of `arith`, numbered as it numbers them.

/// Those of `arith.cmpi`. Each is read from the name that MLIR gives it.
#[derive(Clone, Copy, strum::FromRepr, strum::EnumString)]
pub enum Predicate {
    #[strum(serialize = "eq")]
    Equal,
    #[strum(serialize = "ne")]
    NotEqual,
    #[strum(serialize = "slt")]
    Below,
    #[strum(serialize = "sle")]
    AtMost,
    #[strum(serialize = "sgt")]
    Above,
    #[strum(serialize = "sge")]
    AtLeast,
    #[strum(serialize = "ult")]
    UnsignedBelow,
    #[strum(serialize = "ule")]
    UnsignedAtMost,
    #[strum(serialize = "ugt")]
    UnsignedAbove,
    #[strum(serialize = "uge")]
    UnsignedAtLeast,
}

impl Predicate {
    /// Compares two integers whose signs have been extended.
    pub fn holds(self, x: i128, y: i128) -> bool {
        let (signed, unsigned) = (x.cmp(&y), x.cast_unsigned().cmp(&y.cast_unsigned()));
        match self {
            Self::Equal => signed.is_eq(),
            Self::NotEqual => signed.is_ne(),
            Self::Below => signed.is_lt(),
            Self::AtMost => signed.is_le(),
            Self::Above => signed.is_gt(),
            Self::AtLeast => signed.is_ge(),
            Self::UnsignedBelow => unsigned.is_lt(),
            Self::UnsignedAtMost => unsigned.is_le(),
            Self::UnsignedAbove => unsigned.is_gt(),
            Self::UnsignedAtLeast => unsigned.is_ge(),
        }
    }
}

/// Some of those of `arith.cmpf`. Each is false for a NaN, unless its name says otherwise.
#[derive(Clone, Copy)]
pub enum FloatPredicate {
    Equal = 1,
    Above = 2,
    AtLeast = 3,
    Below = 4,
    NotEqual = 6,
    AboveOrNan = 9,
    BelowOrNan = 11,
    EitherIsNan = 14,
}
