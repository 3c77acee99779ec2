//! Reads a run of ops on tensors into one graph.

use super::{
    Imported, Importer, Run,
    body::{self, Element},
    origin,
    region::{Region, type_of},
    run::{self, Role},
    scatter::Scatter,
    slices::Hull,
    views::View,
};
use crate::{
    mlir::{
        attributes,
        builder::{Op, Value, results},
        generic::Generic,
        inspect::{self, value_key},
        ir, types,
    },
    nest::{Access, BufferId, Loop, Nest, Node, Opcode, Poly, Stage, Storage, Store, predicate},
};
use itertools::{Itertools, izip};
use melior::ir::{TypeLike, ValueLike};
use rustc_hash::{FxHashMap, FxHashSet};

/// A result that something outside the run needs.
pub struct Output<'c> {
    pub value: Value<'c>,
    pub buffer: BufferId,
    /// The tensor that it updates, if it is not a new one.
    pub updates: Option<Value<'c>>,
}

/// The graph's operands are `inputs` and then `outputs`.
pub struct Outline<'c> {
    pub imported: Imported,
    pub inputs: Vec<Value<'c>>,
    pub outputs: Vec<Output<'c>>,
}

struct Reader<'c> {
    importer: Importer<'c>,
    escaping: FxHashSet<usize>,
    /// The keys of the run's own results.
    own: FxHashSet<usize>,
    /// By the key of a member's result: its buffer, and what has been written of that.
    written: FxHashMap<usize, (BufferId, Hull)>,
    /// Each concatenation so far, by its dimension and the keys of its parts.
    joined: FxHashMap<(usize, Vec<usize>), Value<'c>>,
    outputs: Vec<Output<'c>>,
}

pub fn import<'c>(run: &Run<'c>) -> Outline<'c> {
    let mut reader = Reader {
        importer: Importer::default(),
        escaping: run.escaping(),
        own: run.ops.iter().flat_map(|pair| results(pair.0)).map(value_key).collect(),
        written: FxHashMap::default(),
        joined: FxHashMap::default(),
        outputs: Vec::new(),
    };
    for &(op, role) in run.ops.iter().filter(|pair| pair.1 != Role::View) {
        match Generic::new(op) {
            Some(generic) => reader.generic(&generic),
            None if role == Role::Scalar => reader.scalar(op),
            None if ir::name(op) == "tensor.concat" => reader.concatenate(op),
            None if ir::name(op) == "tensor.insert_slice" => reader.insert_slice(op),
            None if let Some(scatter) = Scatter::new(op) => reader.scatter(op, &scatter),
            None => reader.pad(op),
        }
    }
    let Reader { mut importer, outputs, .. } = reader;
    for (position, output) in (importer.operands.len()..).zip(&outputs) {
        importer.imported.graph.buffers[output.buffer].storage = Storage::Operand(position);
    }
    importer.imported.graph.equate(importer.equal);
    Outline { imported: importer.imported, inputs: importer.operands, outputs }
}

impl<'c> Reader<'c> {
    fn result(&mut self, value: Value<'c>, shape: Vec<Poly>, updates: Option<Value<'c>>) -> BufferId {
        let shape = self.importer.known_sizes(value, shape);
        let element = body::machine_type(value.r#type()).expect("it is supported");
        let buffer = self.importer.imported.graph.add_temporary(element, shape);
        self.lies_in(value, buffer, updates);
        buffer
    }

    fn lies_in(&mut self, value: Value<'c>, buffer: BufferId, updates: Option<Value<'c>>) {
        let shape = self.importer.imported.graph.buffers[buffer].shape.clone();
        self.written.insert(value_key(value), (buffer, Hull::whole(&shape)));
        self.importer.define(value, View::whole(buffer, shape));
        if self.escaping.contains(&value_key(value)) {
            self.outputs.push(Output { value, buffer, updates });
        }
    }

    fn scalar(&mut self, op: Op<'c>) {
        let (mut nest, result) = (Nest::default(), results(op)[0]);
        let mut region = Region::new(&mut self.importer, &mut nest.body, Vec::new());
        region.add(op);
        let value = region.node(result);
        let graph = &mut self.importer.imported.graph;
        let buffer = graph.add_temporary(type_of(result), Vec::new());
        nest.stores.push(Store { access: Access::at_indices(buffer, Vec::new()), value });
        graph.stages.push(Stage::new(nest.pruned(), origin(op)));
        self.importer.define(result, View::whole(buffer, Vec::new()));
    }

    /// The result takes over the memory of the tensor that it updates, if nothing else reads that.
    fn insert_slice(&mut self, op: Op<'c>) {
        let (old, new) = (ir::operand(op, 1), results(op)[0]);
        let (buffer, written) =
            match self.written.remove(&value_key(old)).filter(|_| ir::uses(old).len() == 1) {
                Some((buffer, written)) => {
                    self.lies_in(new, buffer, None);
                    (buffer, Some(written))
                }
                None => {
                    let first = self.importer.view(old);
                    let buffer = self.result(new, first.shape.clone(), None);
                    let is_set = inspect::defined_by(old, "tensor.empty").is_none();
                    if is_set {
                        self.importer.copy(op, &first, buffer);
                    }
                    (buffer, is_set.then(|| Hull::whole(&first.shape)))
                }
            };
        let written = self.importer.insert_slice(op, buffer, written);
        self.written.insert(value_key(new), (buffer, written));
    }

    /// Whether a result should take the place of its initial value, as a loop's slices and carried values
    /// want. Arguments and constants are never written, so for them that would be a copy more.
    fn updates_in_place(&self, init: Value<'c>, result: Value<'c>) -> bool {
        let is_fresh = |name| inspect::defined_by(init, name).is_some();
        let is_scalar = types::shape(init.r#type()).is_none_or(|shape| shape.is_empty());
        self.escaping.contains(&value_key(result))
            && !(self.own.contains(&value_key(init)) || inspect::is_function_argument(init) || is_scalar)
            && !(is_fresh("tensor.empty") || is_fresh("arith.constant"))
    }

    fn generic(&mut self, generic: &Generic<'c>) {
        let maps = body::supported_maps(generic).expect("it is a member");
        let element = |(value, map): (Value<'c>, &Vec<Poly>)| match value.r#type().is_shaped() {
            true => {
                let view = self.importer.view(value);
                Element { node: view.at(map), shape: view.shape }
            }
            false => Element { node: self.importer.scalar(value), shape: Vec::new() },
        };
        let mut elements = generic.operands().zip(&maps).map(element).collect_vec();
        let mut stores = Vec::new();
        for ((position, &init), result) in
            (generic.inputs.len()..).zip(&generic.outputs).zip(results(generic.op))
        {
            let is_read = !ir::is_unused(ir::arguments(generic.body)[position]);
            let updates = (is_read && self.updates_in_place(init, result)).then_some(init);
            let buffer = self.result(result, elements[position].shape.clone(), updates);
            stores.push(Access::at_indices(buffer, maps[position].clone()));
            if updates.is_some() {
                elements[position].node = Node::Load(stores[stores.len() - 1].clone());
            }
        }
        let nest = self.importer.nest(generic, &maps, elements, stores).settled();
        self.importer.imported.graph.stages.push(Stage::new(nest, origin(generic.op)));
    }

    /// The first values are copied, unless the tensors are updated where they are.
    fn scatter(&mut self, op: Op<'c>, scatter: &Scatter<'c>) {
        let mut outputs = Vec::new();
        for (init, result) in scatter.inits().into_iter().zip(results(op)) {
            let (first, updates) =
                (self.importer.view(init), self.updates_in_place(init, result).then_some(init));
            let buffer = self.result(result, first.shape.clone(), updates);
            if updates.is_none() {
                self.importer.copy(scatter.named(), &first, buffer);
            }
            outputs.push(self.importer.view(result));
        }
        let nest = scatter.nest(&mut self.importer, &outputs);
        self.importer.imported.graph.stages.push(Stage::new(nest, origin(scatter.named())));
    }

    /// A read of the source with a constant border.
    fn pad(&mut self, op: Op<'c>) {
        let (value, [low, high]) = run::padding(op).expect("it is a member");
        let (source, ty) = (self.importer.view(ir::operand(op, 0)), type_of(value));
        let shape =
            izip!(&source.shape, &low, &high).map(|(size, &low, &high)| size + low + high).collect_vec();
        let buffer = self.result(results(op)[0], shape.clone(), None);
        let source = self.importer.in_memory(op, source, ty);
        let Node::Load(element) = &source.element else { unreachable!("it was stored") };

        let mut nest = Nest { loops: shape.iter().map(Loop::parallel).collect(), ..Nest::default() };
        let (body, mut tests, mut subscripts) = (&mut nest.body, Vec::new(), Vec::new());
        for (dim, size) in source.shape.iter().enumerate() {
            let [position, size, zero] =
                [Poly::of_loop(dim) - low[dim], size.clone(), 0.into()].map(|it| body.index(it));
            let test =
                (low[dim] + high[dim] > 0).then(|| body.apply(predicate::LESS_UNSIGNED, &[position, size]));
            subscripts
                .push(test.map_or(position, |test| body.apply(Opcode::Select, &[test, position, zero])));
            tests.extend(test);
        }
        let inside = Node::Load(body.subscripted(element, &source.shape, &subscripts, shape.len()));
        let [inside, outside] = [inside, self.importer.scalar(value)].map(|node| body.add(node, ty));
        let value = tests
            .into_iter()
            .fold(inside, |value, test| body.apply_by_parts(Opcode::Select, &[test], [value, outside]));
        nest.stores.push(Store { access: Access::at_indices(buffer, nest.positions()), value });
        self.importer.imported.graph.stages.push(Stage::new(nest.pruned(), origin(op)));
    }

    /// A copy of each source into its part. Inlining then has the source's producer write there.
    fn concatenate(&mut self, op: Op<'c>) {
        let dim =
            ir::attribute(op, "dim").and_then(attributes::integer).expect("it has a dimension") as usize;
        let mut parts = ir::operands(op);
        let keys = parts.iter().copied().map(value_key).collect_vec();
        // One that only adds a part to an earlier one can then grow around it, and copy nothing.
        if let Some(&earlier) = self.joined.get(&(dim, keys[..keys.len() - 1].to_vec())) {
            parts.splice(..keys.len() - 1, [earlier]);
        }
        self.joined.insert((dim, keys), results(op)[0]);
        let sources = parts.into_iter().map(|source| self.importer.view(source)).collect_vec();
        let mut shape = sources[0].shape.clone();
        shape[dim] = sources.iter().map(|source| &source.shape[dim]).sum();
        let (buffer, mut first) = (self.result(results(op)[0], shape.clone(), None), Poly::default());
        for source in sources {
            let others =
                source.shape.iter().zip(&shape).enumerate().filter(|&(axis, (a, b))| axis != dim && a != b);
            self.importer.equal.extend(others.map(|(_, (a, b))| (a.clone(), b.clone())));
            let mut target = Access::at_loops(buffer, shape.len());
            target.indices_mut()[dim] = Poly::of_loop(dim) + &first;
            first = first + &source.shape[dim];
            self.importer.write(op, source.loops(), source.element, target);
        }
    }
}
