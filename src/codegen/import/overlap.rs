//! Whether different points of a nest write to different addresses.

use crate::nest::{IndexCondition, Nest, Poly};

/// Each loop must step over all that the loops with steps no larger can reach.
pub fn one_to_one(nest: &Nest, loops: &[usize], address: &Poly) -> Vec<IndexCondition> {
    let steps = loops.iter().map(|&axis| {
        let step = address.step(axis)?;
        Some((step.greatest(&(&step * -1)), &nest.loops[axis].extent - 1))
    });
    let Some(steps) = steps.collect::<Option<Vec<_>>>() else { return vec![false.into()] };
    let clears = |(index, (step, last)): (usize, &(Poly, Poly))| {
        let others = steps.iter().enumerate().filter(|other| other.0 != index);
        let reach: Poly =
            others.map(|(_, (other, last))| (step - other + 1).one_if_positive() * other * last).sum();
        step.is_above(reach).or(&last.is_at_most(0))
    };
    steps.iter().enumerate().map(clears).collect()
}
