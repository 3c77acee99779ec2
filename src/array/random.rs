//! Seeded test data.

use super::{Array, DType, Number, error::Result};
use crate::scalar::ElementType;
use rand::{Rng, SeedableRng, rngs::SmallRng};

impl Array {
    /// Uniform values that depend only on the arguments: floats in [-1, 1), and integers of up to 8 bits.
    /// No integer wider than a bit is 0, so that the array can be a divisor.
    pub fn random(dtype: DType, shape: &[usize], seed: u64) -> Result<Self> {
        let mut array = Self::zeros(dtype, shape)?;
        let mut rng = SmallRng::seed_from_u64(seed);
        for bytes in array.bytes_mut().chunks_exact_mut(dtype.bytes()) {
            let (bits, unit) = (rng.random::<u64>(), |bits: u64| f64::from(bits as i32) / 2f64.powi(31));
            let number = match dtype.element {
                ElementType::Float(_) | ElementType::Complex(_) => {
                    Number::Complex(unit(bits), unit(bits >> 32))
                }
                ElementType::I1 => Number::Int((bits & 1).into()),
                element => {
                    let magnitude = i128::from(bits >> 1) % ((1 << (element.bits().min(8) - 1)) - 1) + 1;
                    Number::Int(if bits & 1 == 1 && !dtype.unsigned { -magnitude } else { magnitude })
                }
            };
            number.store(dtype, bytes);
        }
        Ok(array)
    }
}
