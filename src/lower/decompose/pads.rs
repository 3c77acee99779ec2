//! Brings each `tensor.pad` into one form: it only adds elements, and all have one value from outside it.

use crate::{
    lower::{
        arrays, flow,
        int::{self, Flag, Int},
        shapes,
        slice::Slice,
    },
    mlir::{
        builder::{Builder, Op, Value, results},
        edit, inspect, ir,
    },
};
use itertools::izip;
use melior::ir::{Type, ValueLike};

/// How many elements to add before and after each dimension. A negative amount removes elements.
pub struct Padding<'c> {
    pub low: Vec<Int<'c>>,
    pub high: Vec<Int<'c>>,
}

impl<'c> Padding<'c> {
    pub fn of(pad: Op<'c>) -> Self {
        let mut operands = ir::operands(pad).into_iter().skip(1);
        let [low, high] = ["static_low", "static_high"].map(|side| int::read_list(pad, side, &mut operands));
        Self { low, high }
    }

    pub fn padded(&self, b: &Builder<'c>, sizes: &[Int<'c>]) -> Vec<Int<'c>> {
        izip!(sizes, &self.low, &self.high)
            .map(|(size, &low, &high)| size.plus(b, low.plus(b, high)))
            .collect()
    }

    /// Builds the pad, whose result has the sizes `padded`.
    pub fn apply(
        &self,
        b: &Builder<'c>,
        source: Value<'c>,
        value: Value<'c>,
        padded: &[Int<'c>],
    ) -> Value<'c> {
        let [low, high] = [&self.low, &self.high].map(|side| int::split_list(b, side));
        let (region, inside, _) = b.region(&vec![Type::index(b.context); padded.len()]);
        inside.op("tensor.yield", &[value]).build(&[]);
        (b.op("tensor.pad", &[&[source], &low.1[..], &high.1].concat()))
            .attribute("static_low", low.0)
            .attribute("static_high", high.0)
            .segments(&[1, low.1.len(), high.1.len()])
            .region(region)
            .value(arrays::resized(source, padded))
    }

    /// Makes every amount natural, and gives the part of the source that is left to pad.
    fn crop(&mut self, b: &Builder<'c>, sizes: &[Int<'c>], padded: &[Int<'c>]) -> Slice<'c> {
        let mut kept = Slice::corner(sizes);
        for (axis, (low, high)) in self.low.iter_mut().zip(&mut self.high).enumerate() {
            if [*low, *high].iter().all(|amount| amount.known().is_some_and(|amount| amount >= 0)) {
                continue;
            }
            let first = Int::ZERO.minus(b, *low).clamp(b, Int::ZERO, sizes[axis]);
            let count = sizes[axis].plus(b, *high).clamp(b, first, sizes[axis]).minus(b, first);
            *low = low.clamp(b, Int::ZERO, padded[axis]);
            *high = padded[axis].minus(b, low.plus(b, count));
            (kept.offsets[axis], kept.sizes[axis]) = (first, count);
        }
        kept
    }
}

/// What the region of a pad gives.
pub fn value<'c>(pad: Op<'c>) -> Value<'c> {
    ir::operand(edit::terminator(ir::body(pad)), 0)
}

pub fn as_plain_pad<'c>(b: &Builder<'c>, pad: Op<'c>) -> Value<'c> {
    let (source, value, mut padding) = (ir::operand(pad, 0), value(pad), Padding::of(pad));
    let sizes = shapes::measure(b, source);
    let padded = padding.padded(b, &sizes);
    if let Some(constant) =
        inspect::defined_by(value, "arith.constant").filter(|_| flow::is_inside(value, pad))
    {
        inspect::move_before(constant, pad);
    }
    let result = if flow::is_inside(value, pad) {
        by_element(b, pad, &padding, &sizes, &padded)
    } else {
        let kept = padding.crop(b, &sizes, &padded);
        let cropped = if kept == Slice::corner(&sizes) { source } else { kept.extract(b, source) };
        padding.apply(b, cropped, value, &padded)
    };
    arrays::cast(b, result, results(pad)[0].r#type())
}

/// The region runs only for the added elements. For the others it may read outside a tensor.
fn by_element<'c>(
    b: &Builder<'c>,
    pad: Op<'c>,
    padding: &Padding<'c>,
    sizes: &[Int<'c>],
    padded: &[Int<'c>],
) -> Value<'c> {
    let source = ir::operand(pad, 0);
    arrays::tabulate(b, arrays::create_like(b, source, padded), |b, indices| {
        let shifted = indices.iter().zip(&padding.low).map(|(&index, &low)| Int::of(index).minus(b, low));
        let shifted: Vec<_> = shifted.map(|index| index.index(b)).collect();
        let tests = shifted.iter().zip(sizes).map(|(&index, &size)| Int::of(index).is_index_of(b, size));
        let is_source = tests.fold(Flag::Known(true), |all, test| all.and(b, test)).value(b);
        let of_source = |b: &Builder<'c>| vec![arrays::element(b, source, &shifted)];
        b.branch(is_source, of_source, |b| edit::inline(b, ir::body(pad), indices))[0]
    })
}
