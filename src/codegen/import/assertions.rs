//! A `cf.assert` in a body, as a stage of its own that notes whether it ever fails. What is left of the body has no
//! effects, so it can be merged with others, or be computed once.

use super::{Importer, origin};
use crate::{
    mlir::{builder::Op, generic::Generic, ir},
    nest::{Access, Buffer, Loop, Nest, Node, NodeId, Opcode, Reduction, Stage, Storage, Store},
    scalar::ElementType,
};
use melior::ir::{TypeLike, ValueLike};

pub struct Assertion<'c> {
    pub op: Op<'c>,
    pub holds: NodeId,
    /// The number of its fault.
    pub number: usize,
}

/// Whether the op is an assertion that can be tested before its generic runs. On memrefs, it would have to stop
/// the stores that come after it.
pub fn stands_apart(op: Op, generic: &Generic) -> bool {
    ir::name(op) == "cf.assert"
        && generic.outputs.iter().all(|output| output.r#type().is_ranked_tensor())
        && ir::arguments(generic.body).into_iter().skip(generic.inputs.len()).all(ir::is_unused)
}

impl<'c> Importer<'c> {
    /// `around` has the loops and the body that hold the assertion.
    pub(super) fn test(&mut self, around: &Nest, Assertion { op, holds, number }: Assertion<'c>) {
        const FLAG: ElementType = ElementType::I32;
        let (graph, mut body) = (&mut self.imported.graph, around.body.clone());
        let varies = body.dependences()[holds];
        let loops = around.loops.iter().enumerate().map(|(axis, Loop { extent, .. })| {
            Loop::reduction(if varies.contains(axis) { extent.clone() } else { extent.least(&1.into()) })
        });
        let choices = [holds, body.int(0, FLAG), body.int(1, FLAG)];
        let operands = [body.add(Node::Accumulator(0), FLAG), body.apply(Opcode::Select, &choices)];
        let any = Reduction { init: choices[1], next: body.apply(Opcode::OrI, &operands) };
        let flag = graph.add_buffer(Buffer::dense(FLAG, Vec::new(), Storage::Fault(number)));
        let stores = vec![Store { access: Access::at_indices(flag, Vec::new()), value: operands[0] }];
        let nest = Nest { loops: loops.collect(), body, reductions: vec![any], stores };
        graph.stages.push(Stage::new(nest.pruned().settled(), origin(op)));
    }
}
