//! The value that a function leaves any other unchanged by, and that a reduction can so start from.

use super::Function;
use crate::scalar::ElementType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Identity {
    /// Signed, so all ones are -1.
    Int(i128),
    Float(f64),
}

impl Function {
    /// That of a float sum is -0, since adding 0 would turn a -0 into 0.
    pub fn identity(self, ty: ElementType) -> Option<Identity> {
        let is_integer = matches!(ty, ElementType::Int(_) | ElementType::Index);
        let half = 1i128 << (ty.bits().min(64) - 1);
        Some(match (self, is_integer) {
            (Self::Add, false) => Identity::Float(-0.0),
            (Self::Mul, false) => Identity::Float(1.0),
            (Self::MaxSigned | Self::MaxUnsigned | Self::Logaddexp, false) => {
                Identity::Float(f64::NEG_INFINITY)
            }
            (Self::MinSigned | Self::MinUnsigned, false) => Identity::Float(f64::INFINITY),
            (Self::Add | Self::MaxUnsigned | Self::BitwiseOr | Self::BitwiseXor, true) => Identity::Int(0),
            (Self::Mul, true) => Identity::Int(if ty == ElementType::I1 { -1 } else { 1 }),
            (Self::MaxSigned, true) => Identity::Int(-half),
            (Self::MinSigned, true) => Identity::Int(half - 1),
            (Self::MinUnsigned | Self::BitwiseAnd, true) => Identity::Int(-1),
            _ => return None,
        })
    }
}
