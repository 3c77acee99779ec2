//! Index arithmetic against plain enumeration.

use itertools::Itertools;
use proptest::prelude::*;
use rlinalg::affine::{BinaryOp, Expr, Fault, Range};

fn expressions() -> impl Strategy<Value = Expr> {
    let leaf = prop_oneof![(0..3_usize).prop_map(Expr::Dim), (-6..7_i64).prop_map(Expr::Const)];
    leaf.prop_recursive(4, 16, 2, |inner| {
        let divisions = prop::sample::select(&[BinaryOp::Mod, BinaryOp::FloorDiv, BinaryOp::CeilDiv][..]);
        prop_oneof![
            (inner.clone(), inner.clone()).prop_map(|(a, b)| Expr::binary(BinaryOp::Add, a, b)),
            (inner.clone(), -4..5_i64).prop_map(|(a, c)| Expr::binary(BinaryOp::Mul, a, Expr::Const(c))),
            (divisions, inner, 1..7_i64).prop_map(|(op, a, c)| Expr::binary(op, a, Expr::Const(c))),
        ]
    })
}

fn values(expr: &Expr, sizes: [i64; 3]) -> Vec<i64> {
    let points = sizes.into_iter().map(|size| 0..size).multi_cartesian_product();
    points.map(|point| expr.evaluate(&point, &[]).unwrap()).collect()
}

proptest! {
    #[test]
    fn simplifying_keeps_every_value(expr in expressions()) {
        prop_assert_eq!(values(&expr.simplified(), [7; 3]), values(&expr, [7; 3]));
    }

    #[test]
    fn a_small_space_has_its_exact_range(expr in expressions(), sizes in [1..8_i64, 1..8_i64, 1..8_i64]) {
        let (min, max) = values(&expr, sizes).into_iter().minmax().into_option().unwrap();
        prop_assert_eq!(expr.range(&sizes), Ok(Range { min, max, exact: true }));
    }
}

#[test]
fn a_huge_space_has_its_exact_range_or_overflows() {
    let by = |op, expr, constant| Expr::binary(op, expr, Expr::Const(constant));
    let tile = by(BinaryOp::Mul, by(BinaryOp::FloorDiv, Expr::Dim(0), 4), 4);
    let rejoined = Expr::binary(BinaryOp::Add, tile, by(BinaryOp::Mod, Expr::Dim(0), 4));
    assert_eq!(rejoined.range(&[(1 << 40) + 2]), Ok(Range { min: 0, max: (1 << 40) + 1, exact: true }));
    let even = by(BinaryOp::Mod, by(BinaryOp::Mul, Expr::Dim(0), 2), 4);
    assert_eq!(even.range(&[1 << 40]), Ok(Range { min: 0, max: 2, exact: true }));
    assert_eq!(by(BinaryOp::Mul, Expr::Dim(0), 1 << 40).range(&[1 << 40]), Err(Fault::Overflow));
}
