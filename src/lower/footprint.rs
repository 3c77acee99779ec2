//! How many bytes a value takes in memory.

use super::number;
use crate::{mlir::types, scalar::ElementType};
use melior::ir::{Type, TypeLike};

/// The size of the struct that describes a memref of this rank.
pub fn descriptor_bytes(rank: usize) -> usize {
    (3 + 2 * rank) * size_of::<i64>()
}

/// At least the distance between two elements of this type.
pub fn element_bytes(ty: Type) -> u64 {
    let shape: Vec<_> = types::shape(ty).into_iter().flatten().map(|size| size.unwrap_or(1) as u64).collect();
    match (types::scalar_type(ty), shape.split_last()) {
        (Some(scalar), _) => scalar.bytes() as u64,
        // LLVM pads the last dimension of a vector to a power of two.
        (None, Some((last, outer))) if ty.is_vector() => {
            let row = last.saturating_mul(element_bytes(types::lane(ty)));
            outer
                .iter()
                .fold(row.checked_next_power_of_two().unwrap_or(u64::MAX), |n, &size| n.saturating_mul(size))
        }
        _ if ty.is_complex() => 2 * element_bytes(types::part(ty)),
        _ if ty.is_float() || ty.is_integer() => ElementType::Int(number::bits(ty)).bytes() as u64,
        _ => descriptor_bytes(shape.len()) as u64,
    }
}

/// Whether an array of this type is known to take at most `limit` bytes.
pub fn fits_in(ty: Type, limit: u64) -> bool {
    let mut sizes = types::shape(ty).into_iter().flatten();
    let bytes = sizes.try_fold(element_bytes(types::element(ty)), |n, size| n.checked_mul(size? as u64));
    bytes.is_some_and(|bytes| bytes <= limit)
}
