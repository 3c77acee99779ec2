//! Strided slices of vectors, as shuffles of rows. MLIR's folder for a slice of an updated vector overlooks
//! updates that cover part of it.

use super::rows::{for_each_row, row};
use crate::{
    lower::{
        lowering::Lowering,
        number::{self, Number},
        rewrite,
    },
    mlir::{
        attributes,
        builder::{Op, results},
        ir,
    },
};
use itertools::Itertools;
use melior::ir::{Type, ValueLike, attribute::DenseI64ArrayAttribute};

/// Comes before the first pass that folds.
pub fn expand_slices(lowering: &Lowering) {
    for op in lowering.ops() {
        let operands = || number::operands(lowering.context, op);
        let result = match ir::name(op) {
            "vector.extract_strided_slice" => {
                extract(operands()[0], &number::shape(results(op)[0].r#type()), op)
            }
            "vector.insert_strided_slice" => insert(operands()[0], operands()[1], op),
            _ => None,
        };
        if let Some(result) = result {
            rewrite::replace(op, &[result]);
        }
    }
}

/// One for each dimension of `whole`. The verifier allows no stride but one.
fn offsets(op: Op, whole: Number) -> Option<Vec<i64>> {
    let stated =
        attributes::array(ir::attribute(op, "offsets")?)?.into_iter().filter_map(attributes::integer);
    Some(stated.pad_using(number::shape(whole.ty()).len(), |_| 0).collect())
}

/// Picks lanes of two rows of one type, which are numbered together.
fn shuffle<'c>([first, second]: [Number<'c>; 2], lanes: impl Iterator<Item = i64>) -> Number<'c> {
    let (b, lanes) = (first.b, lanes.collect_vec());
    let op = b.op("vector.shuffle", &[first.value, second.value]);
    let ty = Type::vector(&[lanes.len() as u64], first.element());
    first.with(op.attribute("mask", DenseI64ArrayAttribute::new(b.context, &lanes)).value(ty))
}

fn extract<'c>(whole: Number<'c>, shape: &[u64], op: Op<'c>) -> Option<Number<'c>> {
    let offsets = offsets(op, whole)?;
    let (&first, &length) = offsets.last().zip(shape.last())?;
    for_each_row(shape, |position| {
        let source = row(whole, &position.iter().zip(&offsets).map(|(at, offset)| at + offset).collect_vec());
        Some(shuffle([source; 2], first..first + length as i64))
    })
}

/// `part` may lack leading dimensions.
fn insert<'c>(part: Number<'c>, whole: Number<'c>, op: Op<'c>) -> Option<Number<'c>> {
    let (offsets, shape, sizes) = (offsets(op, whole)?, number::shape(whole.ty()), number::shape(part.ty()));
    let (first, width, length) = (*offsets.last()?, *shape.last()? as i64, *sizes.last()? as i64);
    let lacking = shape.len() - sizes.len();
    for_each_row(&shape, |position| {
        let within = position.iter().zip(&offsets).map(|(at, offset)| at - offset).collect_vec();
        let mut extents = within.iter().zip(std::iter::repeat_n(1, lacking).chain(sizes.iter().copied()));
        let old = row(whole, position);
        if !extents.all(|(at, size)| (0..size as i64).contains(at)) {
            return Some(old);
        }
        let new = shuffle([row(part, &within[lacking..]); 2], (0..width).map(|lane| lane.min(length - 1)));
        let source = |lane| if (first..first + length).contains(&lane) { width + lane - first } else { lane };
        Some(shuffle([old, new], (0..width).map(source)))
    })
}
