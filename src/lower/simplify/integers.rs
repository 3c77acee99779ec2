//! The integer arithmetic with which programs compute sizes, at compile time.

use crate::{
    lower::int::Int,
    mlir::{
        affine,
        builder::{Op, Predicate, Value, results},
        inspect, ir, types,
    },
    scalar::ElementType,
};
use melior::ir::ValueLike;

/// The constant or the earlier value that a scalar op gives. `known` says the same of any earlier value.
///
/// A constant is its bits with the sign extended, so true is -1.
pub fn evaluate<'c>(op: Op<'c>, known: &impl Fn(Value<'c>) -> Int<'c>) -> Option<Int<'c>> {
    let (dialect, name) = ir::name(op).split_once('.').filter(|it| matches!(it.0, "arith" | "affine"))?;
    let (operands, [result]) = (ir::operands(op), <[_; 1]>::try_from(results(op)).ok()?);
    let inputs: Vec<_> = operands.iter().copied().map(known).collect();
    if let ("select", [Int::Const(condition), then, otherwise]) = (name, &inputs[..]) {
        return Some(if *condition != 0 { *then } else { *otherwise });
    }
    let bits = width(result)?;
    let number = match inputs.iter().map(|input| input.known()).collect::<Option<Vec<_>>>() {
        None => return identity(op, &inputs, known),
        Some(numbers) if dialect == "affine" => map(op, name, &numbers)?.into(),
        Some(numbers) => arithmetic(op, name, &numbers, width(*operands.first()?)?)?,
    };
    Some(Int::Const(number << (128 - bits) >> (128 - bits)))
}

fn width(value: Value) -> Option<u32> {
    match types::scalar_type(value.r#type())? {
        ElementType::Index => Some(64),
        ElementType::Int(bits @ 1..=64) => Some(bits),
        _ => None,
    }
}

/// Gives `None` where the op would fail at run time.
fn arithmetic(op: Op, name: &str, numbers: &[i64], bits: u32) -> Option<i128> {
    let [x, y] = [0, 1].map(|index| i128::from(numbers.get(index).copied().unwrap_or(0)));
    let [unsigned_x, unsigned_y] = [x, y].map(|number| number & ((1 << bits) - 1));
    Some(match name {
        "index_cast" | "extsi" | "trunci" => x,
        "index_castui" | "extui" => unsigned_x,
        "addi" => x + y,
        "subi" => x - y,
        "muli" => x * y,
        "andi" => x & y,
        "ori" => x | y,
        "xori" => x ^ y,
        "minsi" => x.min(y),
        "maxsi" => x.max(y),
        "minui" => unsigned_x.min(unsigned_y),
        "maxui" => unsigned_x.max(unsigned_y),
        "cmpi" => predicate(op)?.holds(x, y).into(),
        _ if y <= 0 => return None,
        "divsi" => x / y,
        "remsi" => x % y,
        "divui" => unsigned_x / y,
        "remui" => unsigned_x % y,
        "floordivsi" => x.div_euclid(y),
        "ceildivsi" => -(-x).div_euclid(y),
        "ceildivui" => (unsigned_x + y - 1) / y,
        _ => return None,
    })
}

fn predicate(op: Op) -> Option<Predicate> {
    Predicate::from_repr(inspect::integer(op, "predicate")? as usize)
}

fn map(op: Op, name: &str, numbers: &[i64]) -> Option<i64> {
    let map = affine::map(ir::attribute(op, "map").filter(|_| matches!(name, "apply" | "min" | "max"))?)?;
    let (dims, symbols) = numbers.split_at(map.dim_count());
    let values = affine::results(map).into_iter().map(|expr| expr.evaluate(dims, symbols).ok());
    let values = values.collect::<Option<Vec<_>>>()?.into_iter();
    if name == "min" { values.min() } else { values.max() }
}

/// What an op gives for any value of the operands that are not constant.
fn identity<'c>(op: Op<'c>, inputs: &[Int<'c>], known: &impl Fn(Value<'c>) -> Int<'c>) -> Option<Int<'c>> {
    match (ir::name(op), inputs) {
        ("arith.addi", [Int::Const(0), kept]) | ("arith.addi" | "arith.subi", [kept, Int::Const(0)]) => {
            Some(*kept)
        }
        ("arith.muli", [Int::Const(1), kept] | [kept, Int::Const(1)]) => Some(*kept),
        ("arith.cmpi", [x, y]) if x == y => Some(Int::Const(-i128::from(predicate(op)?.holds(0, 0)))),
        ("arith.select", [_, x, y])
        | ("arith.minsi" | "arith.maxsi" | "arith.minui" | "arith.maxui", [x, y])
            if x == y =>
        {
            Some(*x)
        }
        // Exporters take sizes to `i64` and back. Through any narrower type, bits would be lost.
        ("arith.index_cast", &[Int::Dynamic(between)]) if width(between) == Some(64) => {
            let source =
                ir::operand(ir::defining_op(between).filter(|&it| ir::name(it) == "arith.index_cast")?, 0);
            (source.r#type() == results(op)[0].r#type()).then(|| known(source))
        }
        _ => None,
    }
}
