//! Windows: reduction loops that share an index with a parallel loop, as `k` does in `x[i + k]`.

use super::{Access, Nest, Poly};
use itertools::Itertools;

impl Nest {
    /// Whether an index holds both a parallel loop and one that reduces.
    pub fn slides(&self, index: &Poly) -> bool {
        !index.loops().iter().map(|axis| self.loops[axis].reduces).all_equal()
    }

    /// Whether one of its indices [slides](Self::slides).
    pub fn has_window(&self, access: &Access) -> bool {
        access.indices().iter().any(|index| self.slides(index))
    }

    /// The reduction loops in the indices that slide.
    pub fn window_loops(&self) -> impl Iterator<Item = usize> {
        self.reduction_loops().filter(|&window| {
            let mut indices = self.body.loads().flat_map(|load| load.1.indices());
            indices.any(|index| index.varies(window) && self.slides(index))
        })
    }
}
