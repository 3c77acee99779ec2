//! A store at subscripts from data, as loops that update one element after another.

use super::{
    Stages,
    evaluate::{StageBody, at_indices},
    graph::Store,
    search::{self, NOWHERE},
};
use crate::{
    generalize::{
        build::Built,
        scalars::{Scalar, Scalars},
        sizes,
    },
    mlir::{
        builder::{Value, results},
        ir,
    },
    scalar::ElementType,
    spec::{Axis, Function, NodeId},
};
use itertools::Itertools;
use melior::ir::{Type, ValueLike};

struct Scatter<'a, 'c> {
    stages: &'a Stages<'a, 'c>,
    store: &'a Store,
    /// The terms that are computed before the loops, with their tensors.
    tensors: Vec<(NodeId, Value<'c>)>,
}

impl<'c> Stages<'_, 'c> {
    pub(super) fn scatter(&self, store: &Store) -> Built<'c> {
        let tensors =
            self.graph.scattered(store).into_iter().map(|term| (term, self.compute(term))).collect();
        let operand = self.binding.accesses[store.access].operand;
        let (mut carried, mut loops) = (vec![self.operands[operand]], store.loops.iter().collect_vec());
        if let Some((_, searched)) = &store.search {
            // The first of equal terms is the first in the order in which the search lists its loops.
            loops
                .iter_mut()
                .filter(|dim| searched.contains(dim))
                .zip(searched)
                .for_each(|(slot, &dim)| *slot = dim);
            let (ty, rank) = (self.graph.terms[store.value].ty, self.binding.spec.rank(operand));
            let shape =
                (0..rank).map(|dimension| self.sizes.of_axis(Axis { operand, dimension })).collect_vec();
            carried = vec![
                self.filled(carried[0], |scalars| scalars.integer(NOWHERE, ElementType::I64)),
                self.filled(sizes::empty(&self.builder, &shape, ty), |scalars| scalars.integer(0, ty)),
            ];
        }
        let scatter = Scatter { stages: self, store, tensors };
        carry(self, &loops, &carried, |body, carried| scatter.update(body, carried))
    }
}

/// A nest of these loops that carries tensors. `update` takes them before an iteration, and gives them after it.
pub fn carry<'c>(
    stages: &Stages<'_, 'c>,
    loops: &[usize],
    carried: &[Value<'c>],
    update: impl FnOnce(&mut StageBody<'c>, &[Value<'c>]) -> Vec<Value<'c>>,
) -> Built<'c> {
    let builder = stages.builder;
    let [zero, one] = [0, 1].map(|it| builder.int(it, Type::index(builder.context)));
    let range = |&dim: &usize| [zero, stages.sizes.of_loop(dim).scalar(&Scalars(builder)).value, one];
    let results =
        builder.loops(&loops.iter().map(range).collect_vec(), carried, |inside, indices, carried| {
            let counters = loops.iter().zip(indices).map(|(&dim, &index)| (dim, Some(Scalar::index(index))));
            update(&mut StageBody::new(*inside, counters.collect()), carried)
        });
    let outermost = ir::defining_op(results[0]).filter(|_| !loops.is_empty());
    Built { writers: Vec::from_iter(outermost), results }
}

impl<'c> Scatter<'_, 'c> {
    /// One iteration.
    fn update(&self, body: &mut StageBody<'c>, carried: &[Value<'c>]) -> Vec<Value<'c>> {
        let Self { stages, store, .. } = *self;
        let (graph, access, scalars) = (stages.graph, &stages.binding.accesses[store.access], body.scalars);
        for &(id, tensor) in &self.tensors {
            let value = stages.element(body, tensor, graph.terms[id].loops, graph.terms[id].ty);
            body.values.insert(id, value);
        }
        let indices = body.subscripts(&access.indices, &store.computed);
        let old = |tensor, ty| stages.extract(&scalars, tensor, ty, &indices, Some(store.access));
        let is_element = |term: NodeId| graph.terms[term].kind.access() == Some(store.access);
        let terms = graph.needed(&[store.value], |term| is_element(term) || body.values.contains_key(&term));
        body.values.extend(
            terms.iter().filter(|&&it| is_element(it)).map(|&it| (it, old(carried[0], access.element))),
        );
        stages.evaluate(body, &terms);
        let value = body.values[&store.value];
        let stored = match &store.search {
            None => vec![scalars.widen(value, access.element)],
            Some((function, searched)) => {
                let old = [old(carried[0], ElementType::I64), old(carried[1], value.ty)];
                let is_first =
                    scalars.call(Function::Eq, &[old[0], scalars.integer(NOWHERE, ElementType::I64)]);
                let is_better = search::is_better(&scalars, *function, value, old[1]);
                let wins = scalars.call(Function::BitwiseOr, &[is_first, is_better]);
                let new = [stages.position(body, searched), value];
                new.into_iter()
                    .zip(old)
                    .map(|(new, old)| scalars.call(Function::Select, &[wins, new, old]))
                    .collect()
            }
        };
        let insert = |(element, &tensor): (Scalar<'c>, &Value<'c>)| {
            let op =
                at_indices(&scalars, "tensor.insert", &[element.value, tensor], &indices, tensor.r#type());
            stages.set_names(op, [stages.operand_name(store.access)]);
            results(op)[0]
        };
        stored.into_iter().zip(carried).map(insert).collect()
    }
}
