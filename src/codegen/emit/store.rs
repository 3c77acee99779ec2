//! Stores of vectors, in each pattern. None touches memory but that of its active lanes.

use super::{
    Scope,
    evaluate::{Active, Evaluator, Point},
};
use crate::{mlir::builder::Value, nest::Access, plan::Pattern, scalar::ElementType};
use itertools::Itertools;
use rustc_hash::FxHashMap;

impl<'c> Evaluator<'_, 'c> {
    /// Makes the nest's first stores. `values` has, for each of them, one for each point.
    pub(super) fn store_all(&mut self, points: &[Point], values: &[Vec<Value<'c>>]) {
        let nest = &self.tiled.nest;
        let mut stores = nest.stores.iter().zip(values).enumerate();
        while let Some((number, (store, own))) = stores.next() {
            let ty = nest.body.ty(store.value);
            let counts = points
                .iter()
                .map(|point| self.active(point).count(self.tile.lanes))
                .collect::<Option<Vec<_>>>();
            let pair = counts
                .filter(|_| self.interleaves(number))
                .and_then(|counts| Some((counts, stores.next()?.1.1)));
            let Some((counts, second)) = pair else {
                self.store(&store.access, ty, points, own);
                continue;
            };
            for (place, point) in points.iter().enumerate() {
                let parts = [own[place], second[place]].map(|part| {
                    let part = self.reordered(part, ty);
                    self.widened(part)
                });
                self.store_interleaved(&store.access, ty, point, &parts, counts[place]);
            }
        }
    }

    /// Whether this store and the next fill each other's gaps.
    pub(super) fn interleaves(&self, first: usize) -> bool {
        let (nest, store) = (&self.tiled.nest, &self.tiled.nest.stores[first]);
        let step = self.tile.vector.and_then(|vector| store.access.byte_offset().step(vector)?.constant());
        nest.stores_pair(first) && step == Some(2 * nest.body.ty(store.value).bytes() as i64)
    }

    /// Stores one value for each point of the tile.
    fn store(&mut self, access: &Access, ty: ElementType, points: &[Point], values: &[Value<'c>]) {
        let in_order = values.iter().map(|&value| {
            let value = self.reordered(value, ty);
            self.widened(value)
        });
        let values: FxHashMap<_, _> = points.iter().zip(in_order).collect();
        let pattern = self.pattern(access, ty, false);
        if matches!(pattern, Pattern::Uniform | Pattern::Contiguous) {
            return self.store_contiguous(access, ty, points.iter().map(|point| (point, values[point])));
        }
        // A stand-in lane must be overwritten by the real one, so masked tiles and their lanes go backwards.
        for point in
            if self.is_masked() { points.iter().rev().collect_vec() } else { points.iter().collect() }
        {
            match pattern {
                Pattern::Transposed(along) | Pattern::Interleaved(along) => {
                    let members = self.run_of(point, along, ty);
                    if members[0] != *point {
                        continue;
                    }
                    let vectors = members.iter().map(|member| values[member]).collect_vec();
                    let is_whole = pattern == Pattern::Interleaved(along)
                        && members.len() as i64 == self.tile.sizes[along];
                    match self.active(point).count(self.tile.lanes) {
                        Some(count) if is_whole => self.store_interleaved(access, ty, point, &vectors, count),
                        _ => self.store_transposed(access, ty, point, vectors),
                    }
                }
                _ => {
                    for lane in (0..self.tile.lanes).rev() {
                        self.store_lane(access, point, lane, |scope| scope.lane(values[point], lane, ty));
                    }
                }
            }
        }
    }

    /// Without quick masked stores, the vectors that end the rows of a tile share their branches.
    fn store_contiguous<'p>(
        &mut self,
        access: &Access,
        ty: ElementType,
        values: impl Iterator<Item = (&'p Point, Value<'c>)>,
    ) {
        let (mut prefixes, mut prefix_lanes) = (Vec::new(), None);
        for (point, value) in values {
            let address = self.address(access, point);
            let pointer = self.pointer(access, &address);
            match self.moved_lanes(access, point) {
                // LLVM would make a choice between a new element and the old one a masked store, which is slower.
                Active::All if access.is_indirect() && matches!(ty, ElementType::F32 | ElementType::F64) => {
                    self.scope.store(self.scope.fenced(value), pointer)
                }
                Active::All => self.scope.store(value, pointer),
                Active::First(count) => {
                    self.scope.store(self.scope.shuffle([value; 2], ty, 0..count), pointer)
                }
                Active::Dynamic(count) if !self.environment.options.target.has_masked_stores(ty.bytes()) => {
                    prefixes.push([value, pointer]);
                    prefix_lanes = Some(count);
                }
                dynamic => {
                    let operands = [value, pointer, self.mask(&dynamic).expect("some lanes may be inactive")];
                    let alignment = self.scope.integer_attribute(1, ElementType::I32);
                    let store = self.scope.builder.op("llvm.intr.masked.store", &operands);
                    store.attribute("alignment", alignment).build(&[]);
                }
            }
        }
        if let Some(count) = prefix_lanes {
            self.scope.store_prefixes(&prefixes, ty, &count);
        }
    }

    /// Stores the first lane of each vector, then the second of each, and so on up to `count`.
    fn store_interleaved(
        &mut self,
        access: &Access,
        ty: ElementType,
        first: &Point,
        vectors: &[Value<'c>],
        count: i64,
    ) {
        let (lanes, ways) = (self.tile.lanes, vectors.len() as i64);
        let halves = match *vectors {
            [a, b] => [a, b],
            _ => [[vectors[0], vectors[1]], [vectors[2], vectors[vectors.len() - 1]]]
                .map(|pair| self.scope.shuffle(pair, ty, 0..2 * lanes)),
        };
        for start in (0..count * ways).step_by(lanes as usize) {
            let places = (start..count * ways).take(lanes as usize);
            let part =
                self.scope.shuffle(halves, ty, places.map(|place| place % ways * lanes + place / ways));
            let address = self.address(access, first) + start * ty.bytes() as i64;
            let pointer = self.pointer(access, &address);
            self.scope.store(part, pointer);
        }
    }

    fn store_transposed(
        &mut self,
        access: &Access,
        ty: ElementType,
        first: &Point,
        mut vectors: Vec<Value<'c>>,
    ) {
        let (run, count) = (self.tile.run(ty.bytes() as i64), vectors.len() as i64);
        vectors.resize(run as usize, vectors[0]);
        let rows = self.scope.transpose(vectors, ty);
        for lane in (0..self.tile.lanes).rev() {
            let (row, start) = (rows[(lane % run) as usize], lane - lane % run);
            self.store_lane(access, first, lane, |scope| scope.shuffle([row; 2], ty, start..start + count));
        }
    }

    /// With subscripts from data, no real lane overwrites a stand-in. So an inactive lane then stores nothing.
    fn store_lane(
        &mut self,
        access: &Access,
        point: &Point,
        lane: i64,
        value: impl Fn(&Scope<'c>) -> Value<'c>,
    ) {
        let Some(pointer) = self.lane_pointer(access, point, lane) else { return };
        let is_active = match self.active(point) {
            Active::Dynamic(count) if access.is_indirect() => Some(self.scope.holds(&count.is_above(lane))),
            _ => None,
        };
        self.scope.when(is_active, &mut |scope| scope.store(value(scope), pointer));
    }
}
