//! Scalar ops, applied to scalars and vectors alike, and the movement of lanes.

use super::Scope;
use crate::{
    mlir::{builder::Value, types},
    nest::{Opcode, Poly, float_bits, predicate},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::ir::{
    Attribute, Type, ValueLike,
    attribute::{DenseElementsAttribute, DenseI64ArrayAttribute, StringAttribute},
};

/// How many lanes a value has, if it is a vector.
pub fn lanes_of(value: Value) -> Option<i64> {
    types::shape(value.r#type())?[0]
}

impl<'c> Scope<'c> {
    pub fn shaped(&self, element: ElementType, lanes: Option<i64>) -> Type<'c> {
        lanes.map_or(self.ty(element), |lanes| Type::vector(&[lanes as u64], self.ty(element)))
    }

    pub fn constant(&self, bits: u64, ty: ElementType) -> Value<'c> {
        match ty {
            ElementType::F32 => self.builder.float(f32::from_bits(bits as u32).into(), self.ty(ty)),
            ElementType::F64 => self.builder.float(f64::from_bits(bits), self.ty(ty)),
            _ => {
                let spare = 64 - ty.bits();
                self.builder.int((bits << spare) as i64 >> spare, self.ty(ty))
            }
        }
    }

    /// The vector 0, 1, 2, ...
    pub fn iota(&self, ty: ElementType, lanes: i64) -> Value<'c> {
        let elements = (0..lanes).map(|lane| Attribute::from(self.integer_attribute(lane, ty))).collect_vec();
        let ty = self.shaped(ty, Some(lanes));
        let value = DenseElementsAttribute::new(ty, &elements).expect("a vector type takes elements");
        self.builder.op("arith.constant", &[]).attribute("value", value).value(ty)
    }

    /// Makes a scalar a vector, and leaves a vector as it is.
    pub fn splat(&self, value: Value<'c>, lanes: i64) -> Value<'c> {
        match lanes_of(value) {
            Some(_) => value,
            None => self
                .builder
                .op("vector.broadcast", &[value])
                .value(Type::vector(&[lanes as u64], value.r#type())),
        }
    }

    /// The same floats, of which LLVM does not know how they were made.
    pub fn fenced(&self, value: Value<'c>) -> Value<'c> {
        self.intrinsic("llvm.arithmetic.fence", &[value])
    }

    /// Calls one whose result has the type of its first operand.
    fn intrinsic(&self, name: &str, operands: &[Value<'c>]) -> Value<'c> {
        (self.builder.op("llvm.call_intrinsic", operands).segments(&[operands.len(), 0]))
            .attribute("intrin", StringAttribute::new(self.builder.context, name))
            .attribute("op_bundle_sizes", self.attribute("array<i32>"))
            .value(operands[0].r#type())
    }

    pub fn assemble(&self, elements: &[Value<'c>]) -> Value<'c> {
        let ty = Type::vector(&[elements.len() as u64], elements[0].r#type());
        self.builder.op("vector.from_elements", elements).value(ty)
    }

    pub fn lane(&self, vector: Value<'c>, lane: i64, ty: ElementType) -> Value<'c> {
        let position = DenseI64ArrayAttribute::new(self.builder.context, &[lane]);
        self.builder.op("vector.extract", &[vector]).attribute("static_position", position).value(self.ty(ty))
    }

    /// Picks lanes of two vectors of one type, which are numbered together.
    pub fn shuffle(
        &self,
        [a, b]: [Value<'c>; 2],
        ty: ElementType,
        lanes: impl Iterator<Item = i64>,
    ) -> Value<'c> {
        let mask = lanes.collect_vec();
        self.builder
            .op("vector.shuffle", &[a, b])
            .attribute("mask", DenseI64ArrayAttribute::new(self.builder.context, &mask))
            .value(self.shaped(ty, Some(mask.len() as i64)))
    }

    /// Transposes each square of `rows.len()` lanes, by rounds of the interleave that x86 and Arm both have.
    pub fn transpose(&self, mut rows: Vec<Value<'c>>, ty: ElementType) -> Vec<Value<'c>> {
        let (side, lanes) = (rows.len() as i64, lanes_of(rows[0]).expect("rows are vectors"));
        for _ in 0..side.ilog2() {
            let (first, second) = rows.split_at(rows.len() / 2);
            let halves = first.iter().zip(second).cartesian_product([0, side / 2]).map(|((&a, &b), half)| {
                let source = |lane: i64| lane - lane % side + half + lane % side / 2 + lane % 2 * lanes;
                self.shuffle([a, b], ty, (0..lanes).map(source))
            });
            rows = halves.collect();
        }
        rows
    }

    /// Whether a condition holds in any lane.
    pub fn any(&self, condition: Value<'c>) -> Value<'c> {
        if lanes_of(condition).is_none() {
            return condition;
        }
        self.builder.op("llvm.intr.vector.reduce.or", &[condition]).value(self.ty(ElementType::I1))
    }

    /// The condition, with the hint that it seldom holds.
    pub fn rarely(&self, condition: Value<'c>) -> Value<'c> {
        self.binary("llvm.intr.expect", condition, self.constant(0, ElementType::I1))
    }

    /// Stores the first `count` lanes of each vector at its pointer, as one piece for each bit of the count.
    pub fn store_prefixes(&mut self, stores: &[[Value<'c>; 2]], ty: ElementType, count: &Poly) {
        let lanes = lanes_of(stores[0][0]).expect("it is a vector");
        let is_whole = self.holds(&count.is_at_least(lanes));
        self.branch(is_whole, &mut |scope, is_whole| {
            if is_whole {
                stores.iter().for_each(|&[vector, pointer]| scope.store(vector, pointer));
                return Vec::new();
            }
            let mut rests = stores.iter().map(|store| store[0]).collect_vec();
            for half in (0..lanes.ilog2()).rev().map(|level| 1 << level) {
                let left = count.modulo(2 * half);
                let (fits, done) = (scope.holds(&left.is_at_least(half)), (count - left) * ty.bytes() as i64);
                rests = scope.branch(fits, &mut |scope, fits| {
                    let piece = |(&rest, store): (_, &[_; 2])| {
                        let low = scope.shuffle([rest; 2], ty, 0..half);
                        if !fits {
                            return low;
                        }
                        let place = scope.offset(store[1], &done);
                        scope.store(low, place);
                        scope.shuffle([rest; 2], ty, half..2 * half)
                    };
                    rests.iter().zip(stores).map(piece).collect()
                });
            }
            Vec::new()
        });
    }

    fn reinterpret(&self, value: Value<'c>, element: ElementType, lanes: i64) -> Value<'c> {
        self.builder.op("vector.bitcast", &[value]).value(self.shaped(element, Some(lanes)))
    }

    /// `ty` is the element type of the result. If one operand is a vector, all become one.
    pub fn apply(&self, op: Opcode, operands: &[Value<'c>], ty: ElementType, strict_fp: bool) -> Value<'c> {
        let lanes = operands.iter().find_map(|&operand| lanes_of(operand));
        let operands =
            operands.iter().map(|&value| lanes.map_or(value, |lanes| self.splat(value, lanes))).collect_vec();
        let plain = |name: &str| self.builder.op(name, &operands);
        let new = match op {
            Opcode::RaiseTo | Opcode::LowerTo => {
                let beyond =
                    if op == Opcode::RaiseTo { predicate::FLOAT_GREATER } else { predicate::FLOAT_LESS };
                let replaces = self.apply(beyond, &[operands[1], operands[0]], ElementType::I1, strict_fp);
                return self.apply(Opcode::Select, &[replaces, operands[1], operands[0]], ty, strict_fp);
            }
            Opcode::MulTiny => {
                // Without the fence, LLVM would make it a multiplication again.
                let zero = self.fenced(self.constant(float_bits(-0.0, ty), ty));
                return self.apply(Opcode::FMA, &[operands[0], operands[1], zero], ty, strict_fp);
            }
            Opcode::Amend(function) => return self.clone().amend(function, &[operands], ty)[0],
            Opcode::DotPairs | Opcode::WidenPair { .. } => return self.on_pairs(op, &operands, lanes),
            Opcode::DotQuads => return self.dot_quads(&operands, lanes),
            _ if let Some(predicate) = op.mlir_predicate() => plain(&op.mlir_name())
                .attribute("predicate", self.integer_attribute(predicate, ElementType::I64)),
            Opcode::MaximumF | Opcode::MinimumF if !strict_fp => {
                plain(&op.mlir_name()).attribute("fastmath", self.attribute("#arith.fastmath<nsz>"))
            }
            Opcode::FMA if lanes.is_some() => plain("vector.fma"),
            _ => plain(&op.mlir_name()),
        };
        new.value(self.shaped(ty, lanes))
    }

    /// LLVM selects the instruction for no plain form. Its vectors have at least four words.
    fn dot_quads(&self, operands: &[Value<'c>], lanes: Option<i64>) -> Value<'c> {
        const WORD: ElementType = ElementType::I32;
        let (count, words) = (lanes.unwrap_or(1), lanes.unwrap_or(1).max(4));
        let padded = |index: usize| {
            self.shuffle([self.splat(operands[index], count); 2], WORD, (0..words).map(|word| word % count))
        };
        let [unsigned, signed] =
            [0, 1].map(|index| self.reinterpret(padded(index), ElementType::I8, 4 * words));
        let sums = self
            .intrinsic(&format!("llvm.x86.avx512.vpdpbusd.{}", 32 * words), &[padded(2), unsigned, signed]);
        if lanes.is_some() { self.shuffle([sums; 2], WORD, 0..count) } else { self.lane(sums, 0, WORD) }
    }

    /// LLVM selects the widening multiply-add for this form.
    fn on_pairs(&self, op: Opcode, operands: &[Value<'c>], lanes: Option<i64>) -> Value<'c> {
        use ElementType as Type;
        let count = lanes.unwrap_or(1);
        let extended = |pairs, half, extension, wide| {
            self.apply(extension, &[self.reinterpret(self.splat(pairs, count), half, 2 * count)], wide, false)
        };
        let result = if let Opcode::WidenPair { signed } = op {
            let extension = if signed { Opcode::ExtSI } else { Opcode::ExtUI };
            self.reinterpret(extended(operands[0], Type::I8, extension, Type::I16), Type::I32, count)
        } else {
            let factors = operands.iter().map(|&pairs| extended(pairs, Type::I16, Opcode::ExtSI, Type::I32));
            let products = self.apply(Opcode::MulI, &factors.collect_vec(), Type::I32, false);
            let halves = [0, 1]
                .map(|half| self.shuffle([products; 2], Type::I32, (0..count).map(|lane| 2 * lane + half)));
            self.apply(Opcode::AddI, &halves, Type::I32, false)
        };
        if lanes.is_some() { result } else { self.lane(result, 0, Type::I32) }
    }
}
