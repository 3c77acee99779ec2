//! A tile whose lanes may store to the same place. All that does not read the output is computed on vectors.

use super::{
    Scope,
    evaluate::{Active, Point, moved},
    loops::Range,
    tile::TileEmitter,
    vector::lanes_of,
};
use crate::{
    nest::{Nest, Node, NodeId},
    plan::Tile,
};
use itertools::Itertools;

impl<'c> TileEmitter<'_, 'c> {
    pub(super) fn lane_after_lane(
        &self,
        scope: &mut Scope<'c>,
        ranges: &[Range],
        points: &[Point],
        vector: usize,
    ) {
        let (nest, scalar) = (&self.tiled.nest, Tile::scalar(ranges.len()));
        let mut whole = self.evaluator(scope, ranges);
        let shared = points.iter().cartesian_product(before_any_store(nest));
        let shared = shared.map(|(point, id)| (point, id, whole.value(id, point))).collect_vec();
        let active = whole.active(&points[0]);
        for lane in 0..active.count(self.tiled.tile.lanes).unwrap_or(self.tiled.tile.lanes) {
            let is_active = if let Active::Dynamic(count) = &active {
                Some(scope.holds(&count.is_above(lane)))
            } else {
                None
            };
            scope.when(is_active, &mut |scope| {
                let mut single = self.evaluator(scope, ranges);
                single.tile = &scalar;
                for &(point, id, value) in &shared {
                    let own =
                        lanes_of(value).map_or(value, |_| single.scope.lane(value, lane, nest.body.ty(id)));
                    single.assume(id, &moved(point, vector, lane), own);
                }
                for point in points.iter().map(|point| [moved(point, vector, lane)]) {
                    let values = nest
                        .stores
                        .iter()
                        .map(|store| vec![single.value(store.value, &point[0])])
                        .collect_vec();
                    single.store_all(&point, &values);
                }
            });
        }
    }
}

/// The largest expressions that no store can change.
fn before_any_store(nest: &Nest) -> Vec<NodeId> {
    let is_output = |buffer| nest.stores.iter().any(|store| store.access.buffer == buffer);
    let changes = nest.body.gather(|node| matches!(node, Node::Load(access) if is_output(access.buffer)));
    let used = nest
        .body
        .ids()
        .filter(|&id| changes[id])
        .flat_map(|id| nest.body.node(id).operands().iter().copied());
    used.chain(nest.stored_nodes()).filter(|&id| !changes[id]).unique().collect()
}
