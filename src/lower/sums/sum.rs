//! Finds the sums in a generic's body, and makes their steps compute in `f64`.

use super::precision::{converted, is_half, precision};
use crate::{
    affine::Expr,
    lower::{
        int::{Flag, Int},
        shapes,
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        generic::Generic,
        inspect::{self, value_key},
        ir, types,
    },
    plan::runs::LONG_SUM,
    scalar::FloatType,
};
use itertools::Itertools;
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// An output to which each step adds terms, or from which it subtracts them, perhaps under a mask. Nothing
/// else reads the running value.
pub struct Sum<'c> {
    pub output: usize,
    /// The running value as the step starts.
    pub start: Value<'c>,
    /// What the running value then passes through.
    stations: Vec<Value<'c>>,
    /// The keys of both.
    carried: FxHashSet<usize>,
}

impl<'c> Sum<'c> {
    /// The sums of types that are narrower than `f64`.
    pub fn all(generic: &Generic<'c>) -> Vec<Self> {
        let is_narrow = |sum: &Self| precision(sum.start).is_some_and(|float| float != FloatType::F64);
        let repeats = |&output: &usize| !repeated_loops(generic, output).is_empty();
        let sums =
            (0..generic.outputs.len()).filter(repeats).filter_map(|output| Self::find(generic, output));
        sums.filter(is_narrow).collect()
    }

    fn find(generic: &Generic<'c>, output: usize) -> Option<Self> {
        let start = ir::arguments(generic.body)[generic.inputs.len() + output];
        let mut sum =
            Self { output, start, stations: Vec::new(), carried: [value_key(start)].into_iter().collect() };
        let (mut pending, mut is_yielded) = (ir::uses(start), false);
        while let Some((user, index)) = pending.pop() {
            let parent = inspect::parent(user)?;
            let station = match ir::name(user) {
                "linalg.yield" if parent == generic.op && index == output => {
                    is_yielded = true;
                    continue;
                }
                "scf.yield" if ir::name(parent) == "scf.if" => results(parent)[index],
                _ => results(user).into_iter().exactly_one().ok()?,
            };
            if sum.carried.insert(value_key(station)) {
                pending.extend(ir::uses(station));
                sum.stations.push(station);
            }
        }
        let adds: Vec<_> = sum.stations.iter().map(|&station| sum.adds_at(station)).collect::<Option<_>>()?;
        (is_yielded && adds.contains(&true)).then_some(sum)
    }

    fn carries(&self, value: Value) -> bool {
        self.carried.contains(&value_key(value))
    }

    /// Whether a station takes in a term. `None` if it does something that a sum does not.
    fn adds_at(&self, station: Value<'c>) -> Option<bool> {
        let op = ir::defining_op(station).filter(|_| precision(station).is_some())?;
        let carried = ir::operands(op).into_iter().map(|operand| self.carries(operand)).collect_vec();
        match (ir::name(op), &carried[..]) {
            ("arith.addf" | "complex.add", [true, false] | [false, true])
            | ("arith.subf" | "complex.sub", [true, false])
            | ("math.fma", [false, false, true]) => Some(true),
            ("arith.extf" | "arith.truncf", _) | ("arith.select", [false, true, true]) => Some(false),
            ("scf.if", _) => {
                let index = results(op).iter().position(|&result| result == station)?;
                let mut ends = ir::blocks(op).filter_map(|side| ir::ops(side).last());
                ends.all(|end| self.carries(ir::operands(end)[index])).then_some(false)
            }
            _ => None,
        }
    }

    pub fn needs_totals(&self, b: &Builder<'c>, generic: &Generic<'c>) -> Flag<'c> {
        if is_half(self.start) {
            return Flag::Known(true);
        }
        let extents = repeated_loops(generic, self.output).into_iter().map(|each| extent(b, generic, each));
        match extents.collect::<Option<Vec<_>>>() {
            Some(extents) => Int::product(b, &extents).at_most(b, LONG_SUM.into()).not(b),
            None => Flag::Known(true),
        }
    }

    /// Makes the step start from `total`, and compute in its type.
    pub fn carry(&self, b: &Builder<'c>, uses: Vec<(Op<'c>, usize)>, total: Value<'c>) {
        uses.into_iter().for_each(|(user, index)| ir::set_operand(user, index, total));
        let mut casts = Vec::new();
        for &station in &self.stations {
            let op = ir::defining_op(station).expect("it is a result");
            let b = &Builder::before(b.context, op);
            for (index, operand) in ir::operands(op).into_iter().enumerate() {
                let wide = match ir::name(op) {
                    _ if self.carries(operand) || precision(operand).is_none() => continue,
                    "math.fma" => converted(b, operand, FloatType::F64),
                    _ => wide_term(b, operand),
                };
                ir::set_operand(op, index, wide);
            }
            station.set_type(total.r#type());
            casts.extend(matches!(ir::name(op), "arith.extf" | "arith.truncf").then_some(op));
        }
        casts.into_iter().for_each(|cast| ir::replace(cast, &ir::operands(cast)));
    }
}

/// The loops along which an output may meet one of its elements again.
fn repeated_loops(generic: &Generic, output: usize) -> Vec<usize> {
    let map = &generic.maps[generic.inputs.len() + output];
    (0..generic.reductions.len()).filter(|&each| !map.contains(&Expr::Dim(each))).collect()
}

fn extent<'c>(b: &Builder<'c>, generic: &Generic<'c>, index: usize) -> Option<Int<'c>> {
    generic.operands().zip(&generic.maps).find_map(|(operand, map)| {
        let axis = map.iter().position(|each| *each == Expr::Dim(index))?;
        Some(shapes::dimension(b, operand, axis, types::shape(operand.r#type())?[axis]))
    })
}

/// A term in `f64`. A product of halves is not rounded first, also behind a mask or a sign.
fn wide_term<'c>(b: &Builder<'c>, term: Value<'c>) -> Value<'c> {
    let own = ir::defining_op(term).filter(|_| is_half(term));
    let Some((name, operands)) = own.map(|op| (ir::name(op), ir::operands(op))) else {
        return converted(b, term, FloatType::F64);
    };
    let operands = match name {
        "arith.mulf" | "complex.mul" => {
            operands.iter().map(|&each| converted(b, each, FloatType::F64)).collect()
        }
        "arith.negf" | "complex.neg" => vec![wide_term(b, operands[0])],
        // Only an arm that leads nowhere else is followed, so no op is visited twice.
        "arith.select" => {
            let arm = |arm: Value<'c>| match ir::uses(arm).len() {
                1 => wide_term(b, arm),
                _ => converted(b, arm, FloatType::F64),
            };
            vec![operands[0], arm(operands[1]), arm(operands[2])]
        }
        _ => return converted(b, term, FloatType::F64),
    };
    b.op(name, &operands).value(operands[operands.len() - 1].r#type())
}
