//! Conversions of `f16` and `bf16`.
//!
//! The C ABI passes them in the low bits of a floating-point register, so an `f32` stands in for each.

pub extern "C" fn f16_to_f32(half: f32) -> f32 {
    let (sign, magnitude) = ((half.to_bits() & 0x8000) << 16, half.to_bits() & 0x7fff);
    let wide = match magnitude {
        ..0x400 => (magnitude as f32 / (1 << 24) as f32).to_bits(),
        0x7c00.. => magnitude << 13 | 0x7f80_0000,
        _ => (magnitude << 13) + ((127 - 15) << 23),
    };
    f32::from_bits(sign | wide)
}

pub extern "C" fn f32_to_f16(value: f32) -> f32 {
    f64_to_f16(value.into())
}

pub extern "C" fn f32_to_bf16(value: f32) -> f32 {
    f64_to_bf16(value.into())
}

pub extern "C" fn f64_to_f16(value: f64) -> f32 {
    f32::from_bits(narrow(value, 10))
}

pub extern "C" fn f64_to_bf16(value: f64) -> f32 {
    f32::from_bits(narrow(value, 7))
}

/// The nearest 16-bit float with this many bits of fraction; ties go to even.
fn narrow(value: f64, fraction_bits: u32) -> u32 {
    let bits = value.to_bits();
    let sign = (bits >> 48) as u32 & 0x8000;
    let infinity = 0x7fff >> fraction_bits << fraction_bits;
    if value.is_nan() {
        return sign | infinity | 1 << (fraction_bits - 1);
    }
    let bias = (1 << (14 - fraction_bits)) - 1;
    let exponent = (bits >> 52 & 0x7ff) as i32 - 1023 + bias;
    // A subnormal result loses one more bit for each step below the least exponent.
    let dropped = (52 - fraction_bits + (1 - exponent).max(0) as u32).min(63);
    let significand = bits & ((1 << 52) - 1) | 1 << 52;
    let rounded = (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped;
    // The leading bit of `rounded`, and any carry out of it, adds to the exponent.
    let magnitude = (((exponent.max(1) - 1) as u32) << fraction_bits) + rounded as u32;
    sign | magnitude.min(infinity)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ::half::{bf16, f16};

    #[test]
    fn conversions_agree_with_the_half_crate() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (f16_to_f32(f32::from_bits(bits.into())), f16::from_bits(bits).to_f32());
            assert!(ours.to_bits() == theirs.to_bits() || ours.is_nan() && theirs.is_nan(), "{bits:#x}");
            // Ties for both formats, and their neighbours.
            for low in [0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001] {
                let value = f32::from_bits(u32::from(bits) << 16 | low);
                let narrowed = [f32_to_f16(value), f32_to_bf16(value)].map(|half| half.to_bits() as u16);
                if value.is_nan() {
                    assert!(f16::from_bits(narrowed[0]).is_nan() && bf16::from_bits(narrowed[1]).is_nan());
                } else {
                    assert_eq!(narrowed, [f16::from_f32(value).to_bits(), bf16::from_f32(value).to_bits()]);
                }
            }
        }
    }

    #[test]
    fn a_double_is_rounded_once() {
        let just_past_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(f64_to_f16(just_past_a_tie).to_bits(), 0x3c01);
    }
}
