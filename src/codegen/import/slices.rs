//! `tensor.insert_slice`, as a stage that writes a part of a buffer.

use super::{Importer, views};
use crate::{
    mlir::{
        builder::{Op, Value, results},
        inspect, ir,
    },
    nest::{Access, BufferId, Loop, Poly},
};
use itertools::izip;

/// Whether the op updates a slice of a tensor that has no memory yet, or that would be copied in any case. Any
/// other, such as what a loop carries, is left for bufferization to update where it is.
pub fn is_update<'c>(op: Op<'c>, is_pending: &impl Fn(Value<'c>) -> bool) -> bool {
    let is_new = |tensor: Value<'c>| {
        is_pending(tensor)
            || inspect::is_function_argument(tensor)
            || ["tensor.empty", "arith.constant"]
                .iter()
                .any(|name| inspect::defined_by(tensor, name).is_some())
    };
    ir::name(op) == "tensor.insert_slice"
        && views::can_be_read(results(op)[0])
        && inspect::i64_array(op, "static_strides").into_iter().all(|step| step > 0)
        && is_new(ir::operand(op, 1))
}

/// For each dimension, the first index that has been written and the one after the last.
pub struct Hull(Vec<[Poly; 2]>);

impl Hull {
    pub fn whole(shape: &[Poly]) -> Self {
        Self(shape.iter().map(|size| [0.into(), size.clone()]).collect())
    }

    /// False unless the two are known to have no element in common.
    fn is_apart_from(&self, other: &Self) -> bool {
        let ends_before = |[_, end]: &[Poly; 2], [first, _]: &[Poly; 2]| (first - end).is_natural();
        self.0.iter().zip(&other.0).any(|(a, b)| ends_before(a, b) || ends_before(b, a))
    }

    /// `None` where a size at run time decides it.
    fn joined(&self, other: &Self) -> Option<Self> {
        let join = |([a, b], [c, d]): (&[Poly; 2], &[Poly; 2])| {
            (a - c).constant().and((b - d).constant()).map(|_| [a.least(c), b.greatest(d)])
        };
        self.0.iter().zip(&other.0).map(join).collect::<Option<_>>().map(Self)
    }
}

impl<'c> Importer<'c> {
    /// Writes the op's slice into a buffer of which `written` has been set. Returns what is set then.
    pub(super) fn insert_slice(&mut self, op: Op<'c>, buffer: BufferId, written: Option<Hull>) -> Hull {
        let source = self.view(ir::operand(op, 0));
        let [offsets, _, steps] = self.slice(op, 2);
        let indices =
            izip!(0.., &offsets, &steps).map(|(dim, first, step)| Poly::of_loop(dim) * step + first);
        let ends = izip!(&offsets, &source.shape, &steps)
            .map(|(first, size, step)| [first.clone(), (size - 1) * step + first + 1]);
        let slice = Hull(ends.collect());

        let mut loops = source.loops();
        // To the planner, what writes an element again is a scatter.
        if written.as_ref().is_some_and(|written| !written.is_apart_from(&slice)) {
            loops.push(Loop { collides: true, ..Loop::parallel(1) });
        }
        self.write(op, loops, source.element, Access::at_indices(buffer, indices.collect()));
        match written {
            Some(written) => written
                .joined(&slice)
                .unwrap_or_else(|| Hull::whole(&self.imported.graph.buffers[buffer].shape)),
            None => slice,
        }
    }
}
