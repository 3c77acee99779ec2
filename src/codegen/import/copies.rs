//! Stages that only copy a view into a buffer.

use super::{Importer, origin, views::View};
use crate::{
    mlir::builder::Op,
    nest::{Access, BufferId, Loop, Nest, Node, Poly, Stage},
    scalar::ElementType,
};

impl Importer<'_> {
    /// The view, or a copy of it if it is a constant that lies nowhere.
    pub(super) fn in_memory(&mut self, op: Op, view: View, element: ElementType) -> View {
        if matches!(view.element, Node::Load(_)) { view } else { self.stored(op, view, element) }
    }

    /// Copies a view whose indices have grown long, so that the next view starts from plain ones.
    pub(super) fn stored_if_intricate(&mut self, op: Op, view: View) -> View {
        match &view.element {
            Node::Load(access) if access.indices().iter().any(Poly::is_intricate) => {
                let element = self.imported.graph.buffers[access.buffer].element;
                self.stored(op, view, element)
            }
            _ => view,
        }
    }

    fn stored(&mut self, op: Op, view: View, element: ElementType) -> View {
        let buffer = self.imported.graph.add_temporary(element, view.shape.clone());
        self.copy(op, &view, buffer);
        View::whole(buffer, view.shape)
    }

    /// Sets a whole buffer.
    pub(super) fn copy(&mut self, op: Op, view: &View, buffer: BufferId) {
        self.write(op, view.loops(), view.element.clone(), Access::at_loops(buffer, view.shape.len()));
    }

    /// Sets the part of a buffer that `target` goes through.
    pub(super) fn write(&mut self, op: Op, loops: Vec<Loop>, element: Node, target: Access) {
        let graph = &mut self.imported.graph;
        let nest = Nest::storing(loops, element, graph.buffers[target.buffer].element, target);
        graph.stages.push(Stage::new(nest, origin(op)));
    }
}
