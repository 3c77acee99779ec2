//! The size check against brute force, with static sizes and with the conditions that dynamic sizes leave.

use proptest::prelude::*;
use rlinalg::{
    affine::{BinaryOp, Expr},
    verify::{Accessed, Condition, Space, Term},
};

fn index() -> impl Strategy<Value = Expr> {
    let leaf = prop_oneof![3 => (0..2_usize).prop_map(Expr::Dim), 1 => (-3..9_i64).prop_map(Expr::Const)];
    leaf.prop_recursive(3, 8, 2, |inner| {
        let divisions = prop::sample::select(vec![BinaryOp::Mod, BinaryOp::FloorDiv, BinaryOp::CeilDiv]);
        prop_oneof![
            (inner.clone(), inner.clone()).prop_map(|(lhs, rhs)| Expr::binary(BinaryOp::Add, lhs, rhs)),
            (inner.clone(), -3..4_i64).prop_map(|(lhs, rhs)| Expr::binary(
                BinaryOp::Mul,
                lhs,
                Expr::Const(rhs)
            )),
            (divisions, inner, 1..5_i64).prop_map(|(op, lhs, rhs)| Expr::binary(op, lhs, Expr::Const(rhs))),
        ]
    })
}

/// An operand of rank 2 that spans the loops, and one of rank 1 that is read at `index`.
fn space(index: &Expr, sizes: [Option<i64>; 3]) -> Space {
    let spanning =
        Accessed { name: "'O'".into(), sizes: sizes[..2].into(), indices: vec![Expr::Dim(0), Expr::Dim(1)] };
    let read = Accessed { name: "'I'".into(), sizes: sizes[2..].into(), indices: vec![index.clone()] };
    Space {
        op: "op".into(),
        loops: vec!["i".into(), "j".into()],
        operands: vec![spanning, read],
        ..Space::default()
    }
}

fn value(term: &Term, sizes: [i64; 3]) -> i64 {
    match term {
        Term::Const(value) => *value as i64,
        Term::Size(axis) => sizes[2 * axis.operand + axis.dim],
        Term::Binary(op, lhs, rhs) => op.apply(value(lhs, sizes), value(rhs, sizes)).unwrap(),
        Term::IfEqual(terms) => {
            value(&terms[if value(&terms[0], sizes) == value(&terms[1], sizes) { 2 } else { 3 }], sizes)
        }
    }
}

fn holds(condition: &Condition, sizes: [i64; 3]) -> bool {
    condition.unless_empty.iter().any(|&axis| value(&Term::Size(axis), sizes) == 0)
        || condition.ordered.iter().all(|(left, right)| value(left, sizes) <= value(right, sizes))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn an_index_passes_only_if_it_stays_inside(
        index in index().prop_filter("a bare loop must match exactly", |index| index.as_dim().is_none()),
        sizes in (1..7_i64, 1..7_i64, 0..20_i64),
        is_static: [bool; 3],
    ) {
        let sizes: [i64; 3] = sizes.into();
        let mut points = itertools::iproduct!(0..sizes[0], 0..sizes[1]);
        let is_inside = points.all(|(i, j)| (0..sizes[2]).contains(&index.evaluate(&[i, j], &[]).unwrap()));
        prop_assert_eq!(space(&index, sizes.map(Some)).conditions().is_ok(), is_inside);

        let known = [0, 1, 2].map(|axis| is_static[axis].then_some(sizes[axis]));
        let passes = space(&index, known).conditions().is_ok_and(|open| open.iter().all(|it| holds(it, sizes)));
        let mentions = index.walk().filter(|part| part.as_dim().is_some()).count();
        let has_mod = index.walk().any(|part| matches!(part, Expr::Binary(BinaryOp::Mod, ..)));
        let is_exact = mentions == index.dims().len() && !has_mod;
        prop_assert!(passes == is_inside || !passes && !is_exact);
    }
}
