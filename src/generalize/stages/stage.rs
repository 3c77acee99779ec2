//! One `linalg.generic` over some of an op's loops.

use super::{Stages, evaluate::StageBody, groups::Pin};
use crate::{
    affine::{Expr, LoopSet},
    generalize::{build::Built, cut::Cut, scalars::Scalar},
    mlir::{
        builder::{Value, results},
        generic::{self, Loops},
    },
    scalar::ElementType,
    spec::NodeId,
};
use itertools::Itertools;

/// What messages call a tensor that is no operand of the op.
pub const TEMPORARY: &str = "a temporary";

#[derive(Clone)]
pub struct MappedOperand<'c> {
    pub value: Value<'c>,
    pub element: ElementType,
    /// Over the op's loops.
    pub indices: Vec<Expr>,
    /// The op's access that it is, if any.
    pub access: Option<usize>,
}

impl<'c> MappedOperand<'c> {
    /// A temporary, whose dimensions are these loops.
    pub fn over(loops: LoopSet, value: Value<'c>, element: ElementType) -> Self {
        Self { value, element, indices: loops.iter().map(Expr::Dim).collect(), access: None }
    }
}

pub struct Stage<'c> {
    /// The op's loops that it runs, outermost first.
    pub loops: Vec<usize>,
    pub reduced: LoopSet,
    pub outputs: Vec<MappedOperand<'c>>,
    /// The loops that its terms have and that it does not run.
    pub pins: Vec<Pin>,
}

impl<'c> Stage<'c> {
    pub fn new(kept: LoopSet, reduced: &[usize], outputs: Vec<MappedOperand<'c>>) -> Self {
        let loops = kept.iter().chain(reduced.iter().copied()).collect();
        Self { loops, reduced: reduced.iter().copied().collect(), outputs, pins: Vec::new() }
    }
}

impl<'c> Stages<'_, 'c> {
    /// An access as an operand of a generic, unless the body has to extract its elements.
    pub(super) fn accessed(&self, position: usize) -> Option<MappedOperand<'c>> {
        let access = &self.binding.accesses[position];
        let (indices, cut) = (access.map()?, Cut::new(&self.builder, access, &self.operands));
        let value = cut.map_or(self.operands[access.operand], |cut| cut.extract(&self.builder));
        Some(MappedOperand { value, element: access.element, indices, access: Some(position) })
    }

    /// Computes `roots`, and stores what `finish` makes of them and of the outputs' elements.
    pub(super) fn generic(
        &self,
        stage: Stage<'c>,
        roots: &[NodeId],
        finish: impl FnOnce(&mut StageBody<'c>, &[Scalar<'c>], &[Scalar<'c>]) -> Vec<Scalar<'c>>,
    ) -> Built<'c> {
        let needed = |roots: &[NodeId]| self.graph.needed(roots, |term| self.kept.contains_key(&term));
        let terms = needed(&roots.iter().copied().chain(stage.pins.iter().map(|pin| pin.1)).collect_vec());
        let (mut operands, leaves) = self.inputs(&stage, &terms);
        let (inputs, outputs) =
            (operands.len(), stage.outputs.iter().map(|output| output.value).collect_vec());
        operands.extend(stage.outputs);
        // MLIR's verifier evaluates indices at "the last iteration" even when there is none, and objects.
        if stage.loops.iter().any(|&dim| self.binding.size(self.binding.trips[dim]) == Some(0)) {
            return Built { writers: Vec::new(), results: outputs };
        }

        let types = operands.iter().map(|operand| self.builder.element_type(operand.element)).collect_vec();
        let (region, inside, arguments) = self.builder.region(&types);
        let elements = arguments
            .into_iter()
            .zip(&operands)
            .map(|(value, it)| Scalar { value, ty: it.element })
            .collect_vec();
        let mut body = StageBody::of_generic(inside, &stage.loops);
        body.values.extend(leaves.into_iter().zip(elements.iter().copied()));
        for &term in &terms {
            let access = self.graph.terms[term].kind.access();
            let output = operands[inputs..].iter().position(|it| it.access == access && access.is_some());
            body.values.extend(output.map(|output| (term, elements[inputs + output])));
        }
        for &(dim, key) in &stage.pins {
            self.evaluate(&mut body, &needed(&[key]));
            body.pin(dim, self.nearest(&body.scalars, dim, body.values[&key]));
        }
        self.evaluate(&mut body, &terms);
        let values = roots.iter().map(|root| body.values[root]).collect_vec();
        let stored = finish(&mut body, &values, &elements[inputs..]);
        inside.op("linalg.yield", &stored.iter().map(|it| it.value).collect_vec()).build(&[]);

        let renumber =
            |leaf: &Expr| stage.loops.iter().position(|&dim| Some(dim) == leaf.as_dim()).map(Expr::Dim);
        let maps =
            operands.iter().map(|it| it.indices.iter().map(|index| index.substitute(&renumber)).collect());
        let kinds = stage.loops.iter().map(|&dim| stage.reduced.contains(dim)).collect_vec();
        let loops = Loops::new(self.builder.context, &maps.collect_vec(), &kinds);
        let inputs = operands[..inputs].iter().map(|input| input.value).collect_vec();
        let generic = generic::build(&self.builder, &inputs, &outputs, loops, region);
        let names =
            operands.iter().map(|it| it.access.map_or(TEMPORARY.into(), |access| self.operand_name(access)));
        self.set_names(
            generic,
            names.chain(stage.loops.iter().map(|&dim| self.binding.spec.loops[dim].name.clone())),
        );
        Built { writers: vec![generic], results: results(generic) }
    }

    /// The inputs, and the terms that the first of them stand for. The others only give a loop its size.
    fn inputs(&self, stage: &Stage<'c>, terms: &[NodeId]) -> (Vec<MappedOperand<'c>>, Vec<NodeId>) {
        let input = |&id: &NodeId| {
            let term = Some(&self.graph.terms[id])
                .filter(|it| stage.pins.iter().all(|pin| !it.loops.contains(pin.0)))?;
            let read = || {
                term.kind.access().filter(|&it| stage.outputs.iter().all(|output| output.access != Some(it)))
            };
            let kept = self.kept.get(&id).map(|&tensor| MappedOperand::over(term.loops, tensor, term.ty));
            Some((kept.or_else(|| self.accessed(read()?))?, id))
        };
        let (mut inputs, leaves): (Vec<_>, Vec<_>) = terms.iter().filter_map(input).unzip();
        let indices = inputs.iter().chain(&stage.outputs).flat_map(|operand| &operand.indices);
        let sized: LoopSet = indices.filter_map(Expr::as_dim).collect();
        let unsized_loops = stage.loops.iter().filter(|&&dim| !sized.contains(dim));
        inputs.extend(unsized_loops.map(|&dim| self.temporary(LoopSet::of(dim), ElementType::I8)));
        (inputs, leaves)
    }
}
