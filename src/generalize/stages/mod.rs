//! Builds an op that is more than one loop nest, as a series of ops on tensors.
//!
//! `graph` decides which values get a tensor of their own. Each is computed by one `linalg.generic`, and so
//! are the outputs that share their loops. A scatter is a nest of `scf.for`.

mod border;
mod evaluate;
mod graph;
mod groups;
mod memrefs;
mod scatter;
mod search;
mod stage;

use super::{
    build::Built,
    conditions,
    scalars::{Scalar, Scalars},
    sizes::{self, Size, Sizes},
};
use crate::{
    affine::{Expr, LoopSet},
    mlir::{
        builder::{Builder, Op, Value, results},
        generic::{self, Loops},
        load_dialects, types,
    },
    scalar::ElementType,
    spec::{NodeId, NodeKind},
    verify::{Binding, Frame},
};
use graph::TermGraph;
use itertools::Itertools;
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::FxHashMap;
use stage::{MappedOperand, Stage};

pub fn build<'c>(
    builder: &Builder<'c>,
    binding: &Binding,
    frame: &Frame,
    operands: &[Value<'c>],
    for_execution: bool,
) -> Built<'c> {
    load_dialects(builder.context, &["scf"]);
    if operands.iter().any(|operand| operand.r#type().is_mem_ref()) {
        let built =
            build(builder, binding, frame, &memrefs::as_tensors(builder, binding, operands), for_execution);
        for (&tensor, &memref) in built.results.iter().zip(&operands[binding.spec.inputs().len()..]) {
            builder.materialize(tensor, memref);
        }
        return Built { results: Vec::new(), ..built };
    }
    let (graph, sizes) = (&TermGraph::new(binding), Sizes::new(builder, binding, operands));
    let name = for_execution.then_some(&frame.space.op);
    let mut stages = Stages {
        builder: *builder,
        binding,
        graph,
        operands: operands.into(),
        sizes,
        name,
        kept: FxHashMap::default(),
    };
    if for_execution && frame.space.conditions().is_ok_and(|open| !open.is_empty()) {
        stages.carry_conditions(frame);
    }
    for term in graph.terms.iter().positions(|term| term.is_kept) {
        let tensor = stages.compute(term);
        stages.kept.insert(term, tensor);
    }
    stages.outputs()
}

struct Stages<'a, 'c> {
    builder: Builder<'c>,
    binding: &'a Binding<'a>,
    graph: &'a TermGraph,
    /// All are tensors or scalars. An output is as the stores so far have left it.
    operands: Vec<Value<'c>>,
    sizes: Sizes<'a, 'c>,
    /// The op's name, if messages at run time will need it.
    name: Option<&'a String>,
    /// The tensor of each term that is kept. It has the term's loops as its dimensions.
    kept: FxHashMap<NodeId, Value<'c>>,
}

impl<'c> Stages<'_, 'c> {
    /// No one stage sees all the operands, so a generic that does nothing says which of their sizes are equal.
    fn carry_conditions(&self, frame: &Frame) {
        let inputs = frame.operands.iter().map(|&operand| self.operands[operand]).collect_vec();
        let output = sizes::empty(&self.builder, &[Size::Static(0)], ElementType::I8);
        let elements =
            inputs.iter().chain([&output]).map(|tensor| types::element(tensor.r#type())).collect_vec();
        let (body, inside, arguments) = self.builder.region(&elements);
        inside.op("linalg.yield", &arguments[inputs.len()..]).build(&[]);
        let maps = frame.space.operands.iter().map(|operand| operand.indices.clone()).collect_vec();
        let kinds = (1..=frame.space.loops.len()).map(|count| count < frame.space.loops.len()).collect_vec();
        let carrier = generic::build(
            &self.builder,
            &inputs,
            &[output],
            Loops::new(self.builder.context, &maps, &kinds),
            body,
        );
        conditions::annotate(self.builder.context, carrier, &frame.space);
        conditions::mark_sizes_only(self.builder.context, carrier);
    }

    /// A tensor of a term's values.
    fn compute(&self, id: NodeId) -> Value<'c> {
        let term = &self.graph.terms[id];
        if let Some(&known) = self.kept.get(&id) {
            return known;
        }
        let NodeKind::Reduce(callee, bound, part) = &term.kind else {
            let stage = Stage::new(term.loops, &[], vec![self.temporary(term.loops, term.ty)]);
            return self.generic(stage, &[id], |_, values, _| values.into()).results[0];
        };
        let function = self.binding.function(*callee);
        if function.extremum().is_some() {
            return self.search(function, term.loops, bound, *part);
        }
        if let Some(tensor) = self.by_groups(function, bound, *part, term.loops) {
            return tensor;
        }
        let start =
            self.fill(self.temporary(term.loops, term.ty), |scalars| scalars.identity(function, term.ty));
        let stage = Stage::new(term.loops, bound, vec![start]);
        self.generic(stage, &[*part], |body, values, sums| {
            vec![body.scalars.call(function, &[sums[0], values[0]])]
        })
        .results[0]
    }

    fn outputs(mut self) -> Built<'c> {
        let mut writers = Vec::new();
        for group in self.graph.groups() {
            let built = match &self.graph.stores[group[0]] {
                store if store.is_scatter => self.scatter(store),
                _ => self.store(&group),
            };
            writers.extend(built.writers);
            for (store, result) in group.into_iter().zip(built.results) {
                self.operands[self.binding.accesses[self.graph.stores[store].access].operand] = result;
            }
        }
        Built { writers, results: self.operands.split_off(self.binding.spec.inputs().len()) }
    }

    fn store(&self, group: &[usize]) -> Built<'c> {
        let stores = group.iter().map(|&output| &self.graph.stores[output]).collect_vec();
        let outputs =
            stores.iter().map(|store| self.accessed(store.access).expect("its subscripts are affine"));
        let stage = Stage {
            loops: stores[0].loops.iter().collect(),
            reduced: stores[0].reduced,
            outputs: outputs.collect(),
            pins: Vec::new(),
        };
        self.generic(stage, &stores.iter().map(|store| store.value).collect_vec(), |body, values, old| {
            values.iter().zip(old).map(|(&value, old)| body.scalars.widen(value, old.ty)).collect()
        })
    }

    /// A new tensor with these loops as its dimensions.
    fn temporary(&self, loops: LoopSet, element: ElementType) -> MappedOperand<'c> {
        let shape = loops.iter().map(|dim| self.sizes.of_loop(dim)).collect_vec();
        MappedOperand::over(loops, sizes::empty(&self.builder, &shape, element), element)
    }

    fn fill(
        &self,
        operand: MappedOperand<'c>,
        value: impl FnOnce(&Scalars<'c>) -> Scalar<'c>,
    ) -> MappedOperand<'c> {
        MappedOperand { value: self.filled(operand.value, value), ..operand }
    }

    fn filled(&self, tensor: Value<'c>, value: impl FnOnce(&Scalars<'c>) -> Scalar<'c>) -> Value<'c> {
        let (body, inside, _) = self.builder.region(&[types::element(tensor.r#type())]);
        inside.op("linalg.yield", &[value(&Scalars(inside)).value]).build(&[]);
        let rank = types::rank(tensor.r#type());
        let loops =
            Loops::new(self.builder.context, &[(0..rank).map(Expr::Dim).collect()], &vec![false; rank]);
        let fill = generic::build(&self.builder, &[], &[tensor], loops, body);
        self.set_names(
            fill,
            [stage::TEMPORARY.into()].into_iter().chain((0..rank).map(|dim| format!("d{dim}"))),
        );
        results(fill)[0]
    }

    fn operand_name(&self, access: usize) -> String {
        format!("'{}'", self.binding.spec.operands[self.binding.accesses[access].operand].name)
    }

    /// Tells the messages about `op` the name of the user's op, and then these.
    fn set_names(&self, op: Op<'c>, names: impl IntoIterator<Item = String>) {
        if let Some(name) = self.name {
            conditions::set_names(
                self.builder.context,
                op,
                [name].into_iter().chain(&names.into_iter().collect_vec()),
            );
        }
    }
}
