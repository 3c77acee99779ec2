//! Where the machine's integer division traps, and what a program does there instead. Kernels and plain loops
//! both guard their divisions by this table.

use super::Opcode;

pub const DIVISION_BY_ZERO: &str = "integer division by zero";

/// Operands on which a division traps.
pub struct Trap {
    pub divisor: i64,
    /// Whether the dividend must also be the minimum of its type.
    pub needs_minimum: bool,
    /// The error that ends the call. Without one, the right result is that of dividing by 1.
    pub error: Option<&'static str>,
}

const BY_ZERO: Trap = Trap { divisor: 0, needs_minimum: false, error: Some(DIVISION_BY_ZERO) };
const OVERFLOW: Trap =
    Trap { divisor: -1, needs_minimum: true, error: Some("integer division of the minimum by -1 overflows") };
/// Every remainder by -1 is 0, but the instruction traps on the quotient of the minimum.
const REMAINDER_BY_MINUS_ONE: Trap = Trap { divisor: -1, needs_minimum: false, error: None };

impl Opcode {
    pub fn traps(self) -> &'static [Trap] {
        match self {
            Self::DivSI | Self::CeilDivSI | Self::FloorDivSI => &[BY_ZERO, OVERFLOW],
            Self::RemSI => &[BY_ZERO, REMAINDER_BY_MINUS_ONE],
            Self::DivUI | Self::CeilDivUI | Self::RemUI => &[BY_ZERO],
            _ => &[],
        }
    }

    pub fn is_integer_division(self) -> bool {
        !self.traps().is_empty()
    }
}
