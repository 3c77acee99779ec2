//! Keeps the sums of plain loops in `f64`, where their own type would lose too much: every sum of `f16` or
//! `bf16`, and a long one of `f32`.
//!
//! The op gets one more output, which holds the totals. Each step also stores its total, rounded, in the
//! op's own output, so that whatever overlaps that output sees the partial sums that it would have seen.

use super::{
    arrays,
    int::{Flag, Int},
    module::{self, Lowering},
    shapes,
};
use crate::{
    affine::Expr,
    codegen,
    mlir::{
        builder::{Builder, Op, Value, results},
        generic::{self, Generic, Loops},
        inspect::{self, value_key},
        ir, types,
    },
    plan::runs::LONG_SUM,
    scalar::{ElementType, FloatType},
};
use itertools::Itertools;
use melior::ir::{BlockLike, ValueLike};
use rustc_hash::FxHashSet;

/// Acts on the generics that no kernel has replaced. They are on memrefs.
pub fn widen(lowering: &Lowering<'_>) {
    for generic in lowering.ops().into_iter().rev().filter_map(Generic::new) {
        let b = &Builder::before(lowering.context, generic.op);
        let needs = Sum::all(&generic).into_iter().map(|sum| sum.needs_totals(b, &generic));
        match needs.fold(Flag::Known(false), |any, needs| any.or(b, needs)) {
            Flag::Known(false) => {}
            Flag::Known(true) => add_totals(b, &generic),
            Flag::Dynamic(is_long) => {
                keep_a_copy_unless(b, is_long, generic.op);
                add_totals(&Builder::before(lowering.context, generic.op), &generic);
            }
        }
    }
}

/// Moves `op` into a branch, whose other side runs a copy of it.
fn keep_a_copy_unless<'c>(b: &Builder<'c>, condition: Value<'c>, op: Op<'c>) {
    let [then, otherwise] = [(); 2].map(|()| {
        let (region, inside, _) = b.region(&[]);
        inside.op("scf.yield", &[]).build(&[]);
        region
    });
    let branch = b.op("scf.if", &[condition]).region(then).region(otherwise).build(&[]);
    let copy = BlockLike::insert_operation_before(&module::block_of(op), op, (*op).clone());
    for (side, op) in ir::blocks(branch).zip([op, copy]) {
        inspect::move_before(op, ir::ops(side).next().expect("it has its yield"));
    }
}

/// An output to which each step adds terms, or from which it subtracts them, perhaps under a mask. Nothing
/// else reads the running value.
struct Sum<'c> {
    output: usize,
    /// The running value as the step starts.
    start: Value<'c>,
    /// What the running value then passes through.
    stations: Vec<Value<'c>>,
    /// The keys of both.
    carried: FxHashSet<usize>,
}

impl<'c> Sum<'c> {
    /// The sums of types that are narrower than `f64`.
    fn all(generic: &Generic<'c>) -> Vec<Self> {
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

    fn needs_totals(&self, b: &Builder<'c>, generic: &Generic<'c>) -> Flag<'c> {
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
    fn carry(&self, b: &Builder<'c>, uses: Vec<(Op<'c>, usize)>, total: Value<'c>) {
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

/// `b` inserts before the generic, which is replaced.
fn add_totals<'c>(b: &Builder<'c>, generic: &Generic<'c>) {
    let (mut outputs, mut maps) = (generic.outputs.clone(), generic.maps.clone());
    let end = ir::ops(generic.body).last().expect("a body ends in a yield");
    let (mut rounded, mut wide) = (Vec::new(), Vec::new());
    let (at_end, is_sole_writer) = (Builder::before(b.context, end), is_sole_writer(generic));
    for sum in Sum::all(generic) {
        let totals = wide_copy(b, generic.op, generic.outputs[sum.output]);
        outputs.push(totals);
        maps.push(generic.maps[generic.inputs.len() + sum.output].clone());
        let (uses, first) = (ir::uses(sum.start), ir::ops(generic.body).next().unwrap_or(end));
        let mut total = BlockLike::add_argument(&generic.body, types::element(totals.r#type()), b.location);
        if !is_sole_writer {
            total = unless_overwritten(&Builder::before(b.context, first), total, sum.start);
        }
        sum.carry(b, uses, total);
        wide.push(ir::operands(end)[sum.output]);
        rounded.push((sum.output, rounded_like(&at_end, wide[wide.len() - 1], sum.start)));
    }
    let mut yielded = [ir::operands(end), wide].concat();
    rounded.into_iter().for_each(|(output, value)| yielded[output] = value);
    at_end.op("linalg.yield", &yielded).build(&[]);
    ir::erase(end);

    let loops = Loops::new(b.context, &maps, &generic.reductions);
    let widened = generic::build(b, &generic.inputs, &outputs, loops, ir::take_region(generic.op));
    inherit_rarity(widened, generic.op);
    for &totals in &outputs[generic.outputs.len()..] {
        b.op("memref.dealloc", &[totals]).build(&[]);
    }
    ir::erase(generic.op);
}

/// A new memref with the elements of `output`, in `f64`.
fn wide_copy<'c>(b: &Builder<'c>, op: Op<'c>, output: Value<'c>) -> Value<'c> {
    let shape = types::shape(output.r#type()).expect("an output has a rank");
    let sizes = (0..shape.len()).map(|axis| shapes::dimension(b, output, axis, shape[axis])).collect_vec();
    let element = with_precision(types::element_type(output.r#type()).expect("it is a sum"), FloatType::F64);
    let copy = arrays::create_of(b, output, &sizes, b.element_type(element));
    let all = arrays::identity(shape.len());
    arrays::compute(b, all.len(), &[(output, &all)], (copy, &all), |b, x| converted(b, x[0], FloatType::F64));
    ir::uses(copy).into_iter().for_each(|(user, _)| inherit_rarity(user, op));
    copy
}

/// What seldom runs is no reason to optimize the module harder.
fn inherit_rarity<'c>(new: Op<'c>, old: Op<'c>) {
    if let Some(mark) = ir::attribute(old, codegen::FALLBACK) {
        ir::set_attribute(new, codegen::FALLBACK, mark);
    }
}

/// Whether each element of an output is sure to be written through one index of that output alone.
fn is_sole_writer(generic: &Generic) -> bool {
    let only_reads =
        ["arith.", "math.", "complex.", "index.", "scf.", "linalg.", "memref.load", "memref.dim"];
    let mut ops = ir::ops(generic.body).flat_map(ir::walk).map(ir::name);
    matches!(generic.outputs[..], [output] if inspect::has_identity_layout(output.r#type()))
        && ops.all(|name| name != "linalg.generic" && only_reads.iter().any(|start| name.starts_with(start)))
}

/// The total, if the output still holds its rounding, and otherwise what was stored there since.
fn unless_overwritten<'c>(b: &Builder<'c>, total: Value<'c>, stored: Value<'c>) -> Value<'c> {
    const ORDERED_AND_EQUAL: i64 = 1;
    let sides = [rounded_like(b, total, stored), stored];
    let is_equal = match types::scalar_type(stored.r#type()) {
        Some(ElementType::Complex(_)) => b.op("complex.eq", &sides),
        _ => b.op("arith.cmpf", &sides).attribute("predicate", b.word_attribute(ORDERED_AND_EQUAL)),
    };
    let is_equal = is_equal.value(b.element_type(ElementType::I1));
    b.op("arith.select", &[is_equal, total, converted(b, stored, FloatType::F64)]).value(total.r#type())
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

/// The type of a float, or of the parts of a complex number.
fn precision(value: Value) -> Option<FloatType> {
    match types::scalar_type(value.r#type())? {
        ElementType::Float(float) | ElementType::Complex(float) => Some(float),
        _ => None,
    }
}

fn is_half(value: Value) -> bool {
    precision(value).is_some_and(|float| float.bits() == 16)
}

fn with_precision(element: ElementType, float: FloatType) -> ElementType {
    if matches!(element, ElementType::Complex(_)) {
        ElementType::Complex(float)
    } else {
        ElementType::Float(float)
    }
}

/// Through `f32`, from which a processor can round to a half.
fn rounded_like<'c>(b: &Builder<'c>, total: Value<'c>, like: Value<'c>) -> Value<'c> {
    converted(b, converted(b, total, FloatType::F32), precision(like).expect("it is a sum"))
}

fn converted<'c>(b: &Builder<'c>, value: Value<'c>, to: FloatType) -> Value<'c> {
    match types::scalar_type(value.r#type()) {
        Some(ElementType::Complex(from)) if from != to => {
            let part =
                |name| converted(b, b.op(name, &[value]).value(b.element_type(ElementType::Float(from))), to);
            b.op("complex.create", &["complex.re", "complex.im"].map(part))
                .value(b.element_type(ElementType::Complex(to)))
        }
        Some(ElementType::Float(from)) if from != to => {
            let name = if from.bits() < to.bits() { "arith.extf" } else { "arith.truncf" };
            b.op(name, &[value]).value(b.element_type(ElementType::Float(to)))
        }
        _ => value,
    }
}
