//! Bounds on the values that a body computes.

use super::{Body, Buffer, Math, Node, Opcode};
use crate::scalar::ElementType;
use itertools::iproduct;

/// Integers beyond this have no bounds here, so that an `f64` holds each bound exactly.
const LARGEST_INTEGER: f64 = (1_u64 << 52) as f64;

/// Finite bounds, both included, on a float that is not NaN or on an integer with its sign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: f64,
    pub max: f64,
}

impl Bounds {
    /// `None` if one of the values is NaN or infinite, or if there are none.
    fn around(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let exactly = |value: f64| value.is_finite().then_some(Self { min: value, max: value });
        values.into_iter().map(exactly).reduce(|all, next| Some(all?.union(next?)))?
    }

    /// Of floats that are given by their bits.
    pub fn of_f32(bits: impl Iterator<Item = u32>) -> Option<Self> {
        // Integers in the order of the floats, with NaN at both ends, which vectors compare quickly.
        let ordered = |bits: i32| bits ^ (bits >> 31 & i32::MAX);
        let keys = bits.map(|bits| ordered(bits as i32));
        let (min, max) = keys.fold((i32::MAX, i32::MIN), |(min, max), key| (min.min(key), max.max(key)));
        Self::around([min, max].map(|key| f32::from_bits(ordered(key) as u32).into()))
    }

    /// Of all integers of a type.
    pub fn of_type(ty: ElementType) -> Option<Self> {
        let ElementType::Int(bits @ ..=32) = ty else { return None };
        let half = f64::from(1_u32 << (bits - 1));
        Some(Self { min: -half, max: half - 1.0 })
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn magnitude(self) -> f64 {
        self.max.max(-self.min)
    }

    /// Whether an integer of this type holds each of the values.
    pub fn fits(self, ty: ElementType) -> bool {
        let all = Self::of_type(ty).unwrap_or(Self { min: -LARGEST_INTEGER, max: LARGEST_INTEGER });
        self.union(all) == all
    }

    fn ends(self) -> [f64; 2] {
        [self.min, self.max]
    }
}

impl Body {
    /// For each node, its bounds if it has any.
    pub fn bounds(&self, buffers: &[Buffer]) -> Vec<Option<Bounds>> {
        let mut all: Vec<Option<Bounds>> = Vec::new();
        for id in self.ids() {
            let exact = match self.node(id) {
                Node::Const(_) => Bounds::around(self.constant(id).or(self.integer(id).map(|it| it as f64))),
                Node::Load(access) => buffers[access.buffer].bounds,
                Node::Apply(Opcode::Select, operands) => {
                    all[operands[1]].zip(all[operands[2]]).map(|(a, b)| a.union(b))
                }
                Node::Apply(op, operands) => (operands.iter().map(|&id| all[id]).collect::<Option<Vec<_>>>())
                    .and_then(|bounds| applied(*op, &bounds, self.ty(operands[0]))),
                Node::Index(_) | Node::Accumulator(_) => None,
            };
            all.push(match self.ty(id) {
                ElementType::F32 => {
                    exact.and_then(|it| Bounds::around(it.ends().map(|end| (end as f32).into())))
                }
                ElementType::F64 => exact,
                ty @ ElementType::Int(_) => exact.filter(|bounds| bounds.fits(ty)).or(Bounds::of_type(ty)),
                _ => None,
            });
        }
        all
    }
}

/// Before the result is rounded, or wraps. `source` is the type of the first operand.
fn applied(op: Opcode, operands: &[Bounds], source: ElementType) -> Option<Bounds> {
    use Opcode::*;
    let first = operands[0];
    let unary = |function: fn(f64) -> f64| Bounds::around(first.ends().map(function));
    let binary = |function: fn(f64, f64) -> f64| {
        Bounds::around(iproduct!(first.ends(), operands[1].ends()).map(|(a, b)| function(a, b)))
    };
    match op {
        AddF | AddI => binary(|a, b| a + b),
        SubF | SubI => binary(|a, b| a - b),
        MulF | MulI => binary(|a, b| a * b),
        DivF if operands[1].min > 0.0 || operands[1].max < 0.0 => binary(|a, b| a / b),
        MaxSI => binary(f64::max),
        MinSI => binary(f64::min),
        NegF => unary(|a| -a),
        Math(self::Math::Sqrt) => unary(f64::sqrt),
        Math(self::Math::Rsqrt) => unary(|a| 1.0 / a.sqrt()),
        ExtF | TruncF | ExtSI | TruncI | SIToFP => Some(first),
        ExtUI | UIToFP if first.min >= 0.0 => Some(first),
        ExtUI | UIToFP => Bounds::of_type(source).map(|all| Bounds { min: 0.0, max: all.max - all.min }),
        _ => None,
    }
}
