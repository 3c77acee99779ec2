//! Computes the nodes of a body at the points of one tile. Whatever two points share is computed once:
//! that alone gives the outer product of a contraction and the reuse between neighbouring windows.

use super::{Scope, faults::Faults, loops::Range, vector::lanes_of};
use crate::{
    mlir::{builder::Value, inspect::value_key},
    nest::{BufferId, Node, NodeId, Opcode, Poly, float_bits, predicate},
    plan::{PlanOptions, Tile, Tiled},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::ir::ValueLike;
use rustc_hash::FxHashMap;

/// For each loop, an offset into the tile.
pub type Point = Vec<i64>;

pub fn moved(point: &Point, index: usize, offset: i64) -> Point {
    let mut point = point.clone();
    point[index] = offset;
    point
}

/// What all the code of one kernel shares.
#[derive(Clone)]
pub struct Environment<'a, 'c> {
    pub options: &'a PlanOptions,
    /// For each buffer. Packs come last.
    pub pointers: Vec<Value<'c>>,
    /// For each pack that is filled, the first iteration that it holds.
    pub packs: FxHashMap<BufferId, Vec<Poly>>,
    /// A factor of one that LLVM cannot see through.
    pub one: Option<(ElementType, Value<'c>)>,
    pub faults: Faults<'c>,
    /// Stands in for the element of a buffer that has none.
    pub nowhere: Value<'c>,
}

/// The lanes of a vector that lie inside the loop.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Active {
    All,
    First(i64),
    /// At run time this may be none, or more than all.
    Dynamic(Poly),
}

impl Active {
    /// How many of `lanes` are active, if that is known.
    pub fn count(&self, lanes: i64) -> Option<i64> {
        match *self {
            Self::All => Some(lanes),
            Self::First(count) => Some(count),
            Self::Dynamic(_) => None,
        }
    }
}

/// A buffer, an address, what is loaded there, and the step from lane to lane.
type LoadKey = (BufferId, Poly, ElementType, Active, Option<Option<Poly>>);

pub struct Evaluator<'a, 'c> {
    pub scope: &'a mut Scope<'c>,
    pub environment: &'a Environment<'a, 'c>,
    pub tiled: &'a Tiled,
    pub tile: &'a Tile,
    pub ranges: &'a [Range],
    /// The values of `Node::Accumulator` at the point that is being computed.
    pub accumulators: Vec<Value<'c>>,
    pub(super) loaded: FxHashMap<LoadKey, Value<'c>>,
    /// By the key of a value and the lane, if it has lanes.
    pub(super) subscripts: FxHashMap<(usize, Option<i64>), Poly>,
    /// The pointers to the starts of rows.
    pub(super) rows: FxHashMap<(BufferId, Poly), Value<'c>>,
    nodes: FxHashMap<(NodeId, Point), Value<'c>>,
    applied: FxHashMap<(Opcode, ElementType, Vec<usize>), Value<'c>>,
    swapped: FxHashMap<usize, Value<'c>>,
    /// Spreads the additions that go to the multipliers evenly among the others.
    moved_adds: f64,
}

impl<'a, 'c> Evaluator<'a, 'c> {
    pub fn new(
        scope: &'a mut Scope<'c>,
        environment: &'a Environment<'a, 'c>,
        tiled: &'a Tiled,
        ranges: &'a [Range],
    ) -> Self {
        Self {
            scope,
            environment,
            tiled,
            tile: &tiled.tile,
            ranges,
            accumulators: Vec::new(),
            loaded: FxHashMap::default(),
            subscripts: FxHashMap::default(),
            rows: FxHashMap::default(),
            nodes: FxHashMap::default(),
            applied: FxHashMap::default(),
            swapped: FxHashMap::default(),
            moved_adds: 0.01,
        }
    }

    pub fn positions(&self, point: &Point) -> Vec<Poly> {
        let position = |(axis, (range, &offset)): (usize, (&Range, &i64))| {
            let may_be_past = offset > 0 && self.tiled.tile.stand_ins.contains(axis);
            &range.begin + if may_be_past { (&range.length - 1).least(&offset.into()) } else { offset.into() }
        };
        self.ranges.iter().zip(point).enumerate().map(position).collect()
    }

    pub fn active(&self, point: &Point) -> Active {
        let Some(vector) = self.tile.vector else { return Active::All };
        let left = &self.ranges[vector].length - point[vector];
        match left.constant() {
            Some(left) if left >= self.tile.lanes => Active::All,
            Some(left) => Active::First(left),
            None if point[vector] + self.tile.lanes < self.ranges[vector].size => Active::All,
            None => Active::Dynamic(left),
        }
    }

    /// Whether only the running code knows how many lanes the tile's last vector has.
    pub fn is_masked(&self) -> bool {
        self.tile.vector.is_some_and(|vector| self.ranges[vector].length.constant().is_none())
    }

    /// `None` if all lanes are active.
    pub fn mask(&mut self, active: &Active) -> Option<Value<'c>> {
        let count = match active {
            Active::All => return None,
            Active::First(count) => self.scope.index(&(*count).into()),
            Active::Dynamic(count) => self.scope.index(count),
        };
        let operands = [
            self.scope.iota(ElementType::I32, self.tile.lanes),
            self.apply(Opcode::TruncI, &[count], ElementType::I32),
        ];
        Some(self.apply(predicate::LESS_SIGNED, &operands, ElementType::I1))
    }

    /// The value as a vector, if the tile has one.
    pub fn widened(&self, value: Value<'c>) -> Value<'c> {
        if self.tile.vector.is_some() { self.scope.splat(value, self.tile.lanes) } else { value }
    }

    /// Takes lanes from the order of memory to that of the tile, and back.
    pub fn reordered(&mut self, value: Value<'c>, ty: ElementType) -> Value<'c> {
        let Some(lanes) = lanes_of(value).filter(|_| self.tile.swaps_quarters) else { return value };
        let quarter = lanes / 4;
        let sources = [0, 2, 1, 3].into_iter().flat_map(|part| part * quarter..(part + 1) * quarter);
        *self.swapped.entry(value_key(value)).or_insert_with(|| self.scope.shuffle([value; 2], ty, sources))
    }

    /// The same for all points at which the node has one value.
    fn key(&self, id: NodeId, point: &Point) -> (NodeId, Point) {
        let loops = self.tiled.dependences[id];
        (
            id,
            point
                .iter()
                .enumerate()
                .map(|(axis, &offset)| if loops.contains(axis) { offset } else { 0 })
                .collect(),
        )
    }

    /// Gives a node a value that was computed elsewhere.
    pub fn assume(&mut self, id: NodeId, point: &Point, value: Value<'c>) {
        self.nodes.insert(self.key(id, point), value);
    }

    /// If the node is an amendment, computes it at all these points with one branch. Its operands are computed.
    pub fn amend_together<'p>(&mut self, id: NodeId, points: impl Iterator<Item = &'p Point>) {
        let body = &self.tiled.nest.body;
        let Some((Opcode::Amend(function), operands)) = body.applied(id) else { return };
        let is_new = |point: &&Point| !self.nodes.contains_key(&self.key(id, point));
        let points = points.filter(is_new).unique_by(|point| self.key(id, point)).collect_vec();
        let instances = points.iter().map(|point| operands.iter().map(|&id| self.value(id, point)).collect());
        let instances = instances.collect_vec();
        for (point, value) in points.into_iter().zip(self.scope.amend(function, &instances, body.ty(id))) {
            self.nodes.insert(self.key(id, point), value);
        }
    }

    pub fn value(&mut self, id: NodeId, point: &Point) -> Value<'c> {
        let (body, key) = (&self.tiled.nest.body, self.key(id, point));
        if let Some(&value) = self.nodes.get(&key) {
            return value;
        }
        let ty = body.ty(id);
        let value = match body.node(id) {
            Node::Const(bits) => self.scope.constant(*bits, ty),
            Node::Accumulator(index) => self.accumulators[*index],
            Node::Load(access) => self.load(access, ty, point),
            Node::Index(index) => {
                let value = self.index(index, ty, point);
                self.reordered(value, ty)
            }
            Node::Apply(op, operands) => {
                let values = operands.iter().map(|&operand| self.value(operand, point)).collect_vec();
                let is_short =
                    |amount| body.integer(amount).is_some_and(|it| (0..ty.bits().into()).contains(&it));
                match op {
                    Opcode::Fault(number) => self.report(*number, [values[0], values[1]], point),
                    Opcode::Checked(number) => self.checked(*number, &values, ty, point),
                    // Shifted too far, a value would be poison to LLVM, and so would pass any check of a subscript.
                    Opcode::ShLI | Opcode::ShRSI | Opcode::ShRUI if !is_short(operands[1]) => {
                        let shifted = self.apply(*op, &values, ty);
                        self.scope.builder.op("llvm.freeze", &[shifted]).value(shifted.r#type())
                    }
                    Opcode::MaximumF | Opcode::MinimumF => self.combine(*op, &values, ty),
                    _ => self.apply(*op, &values, ty),
                }
            }
        };
        self.nodes.insert(key, value);
        value
    }

    pub fn apply(&mut self, op: Opcode, operands: &[Value<'c>], ty: ElementType) -> Value<'c> {
        let key = (op, ty, operands.iter().copied().map(value_key).collect());
        if let Some(&value) = self.applied.get(&key) {
            return value;
        }
        let strict_fp = self.environment.options.strict_fp;
        let value = match self.factor_for(op, operands, ty) {
            Some(one) if op == Opcode::AddF => {
                self.scope.apply(Opcode::FMA, &[operands[1], one, operands[0]], ty, strict_fp)
            }
            Some(one) => {
                let negated = self.scope.apply(Opcode::NegF, &operands[1..], ty, strict_fp);
                self.scope.apply(Opcode::FMA, &[operands[0], one, negated], ty, strict_fp)
            }
            None => self.scope.apply(op, operands, ty, strict_fp),
        };
        self.applied.insert(key, value);
        value
    }

    /// Joins values from left to right. On x86 an extremum keeps a NaN in the first; one test finds it in two others.
    pub fn combine(&mut self, op: Opcode, values: &[Value<'c>], ty: ElementType) -> Value<'c> {
        let (&first, rest) = values.split_first().expect("there is a value");
        let careless = match op {
            Opcode::MaximumF if rest.len() > 1 && self.environment.options.target.is_x86() => Opcode::RaiseTo,
            Opcode::MinimumF if rest.len() > 1 && self.environment.options.target.is_x86() => Opcode::LowerTo,
            _ => return rest.iter().fold(first, |joined, &value| self.apply(op, &[joined, value], ty)),
        };
        let joined = self.combine(careless, values, ty);
        let tests = rest
            .chunks(2)
            .map(|pair| self.apply(predicate::UNORDERED, &[pair[0], pair[pair.len() - 1]], ElementType::I1));
        let tests = tests.collect_vec();
        let operands = [
            self.combine(Opcode::OrI, &tests, ElementType::I1),
            self.scope.constant(float_bits(f64::NAN, ty), ty),
            joined,
        ];
        self.apply(Opcode::Select, &operands, ty)
    }

    /// The factor of one, if it is this addition's turn to go to a multiplier.
    fn factor_for(&mut self, op: Opcode, operands: &[Value<'c>], ty: ElementType) -> Option<Value<'c>> {
        let is_vector = operands.iter().any(|&operand| lanes_of(operand) == Some(self.tile.lanes));
        let (_, one) = self
            .environment
            .one
            .filter(|one| one.0 == ty && is_vector && matches!(op, Opcode::AddF | Opcode::SubF))?;
        self.moved_adds += self.tile.adds_on_multipliers;
        (self.moved_adds >= 1.0).then(|| {
            self.moved_adds -= 1.0;
            one
        })
    }

    fn index(&mut self, index: &Poly, ty: ElementType, point: &Point) -> Value<'c> {
        let mut positions = self.positions(point);
        let mut scalar = |poly: &Poly| {
            let value = self.scope.index(poly);
            if ty.bits() < 64 { self.scope.apply(Opcode::TruncI, &[value], ty, true) } else { value }
        };
        let Some(vector) = self.tile.vector.filter(|_| self.tile.is_vector(index.loops())) else {
            return scalar(&index.at(&positions));
        };
        if let Some(step) = index.step(vector) {
            let (first, step) = (scalar(&index.at(&positions)), scalar(&step));
            let steps = self.apply(Opcode::MulI, &[self.scope.iota(ty, self.tile.lanes), step], ty);
            return self.apply(Opcode::AddI, &[first, steps], ty);
        }
        let lane = |_| {
            let value = scalar(&index.at(&positions));
            positions[vector] = &positions[vector] + 1;
            value
        };
        let lanes = (0..self.tile.lanes).map(lane).collect_vec();
        self.scope.assemble(&lanes)
    }
}
