//! A run of nests and the buffers that they share.

use super::{Access, Atom, Body, Bounds, BufferId, Nest, Node, Poly};
use crate::scalar::ElementType;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// The caller's memory, by position.
    Operand(usize),
    /// The fault of this number is reported unless it is zero.
    Fault(usize),
    /// Nobody outside the graph sees it, so it need not exist.
    Temporary,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    pub element: ElementType,
    pub shape: Vec<Poly>,
    /// In elements.
    pub strides: Vec<Poly>,
    pub storage: Storage,
    /// It holds the same in every call.
    pub is_constant: bool,
    /// On its elements, as far as they are known.
    pub bounds: Option<Bounds>,
}

impl Buffer {
    /// A buffer in row-major order.
    pub fn dense(element: ElementType, shape: Vec<Poly>, storage: Storage) -> Self {
        let strides = (0..shape.len()).map(|dim| shape[dim + 1..].iter().product()).collect();
        Self { element, shape, strides, storage, is_constant: false, bounds: None }
    }

    /// The same dense buffer, with one dimension moved inside all others.
    pub fn with_innermost(mut self, dim: usize) -> Self {
        self.strides[dim + 1..].iter_mut().for_each(|stride| *stride = &*stride * &self.shape[dim]);
        self.strides[dim] = 1.into();
        self
    }

    pub fn elements(&self) -> Poly {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> Poly {
        self.elements() * self.element.bytes() as i64
    }

    /// The offset of an element in bytes.
    pub fn address(&self, indices: &[Poly]) -> Poly {
        let offset: Poly = indices.iter().zip(&self.strides).map(|(index, stride)| index * stride).sum();
        offset * self.element.bytes() as i64
    }
}

/// Runs a stage only if the float in `probe` is NaN, or only if it is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Guard {
    pub probe: BufferId,
    pub ty: ElementType,
    pub on_nan: bool,
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub nest: Nest,
    /// The ops whose work it does, as the user would name them. It stores the result of the last.
    pub origins: Vec<String>,
    /// Which part of that work, if a rewrite has given it a form that the user did not write.
    pub part: Option<&'static str>,
    pub guard: Option<Guard>,
    /// The length of the sums that the nest computes, wholly or in part. Zero where their accuracy is of no concern.
    pub terms: Poly,
    /// Another kernel computes the same values, and a reader may compare the two. So it reduces its terms in order.
    pub is_repeated: bool,
}

impl Stage {
    pub fn new(nest: Nest, origin: String) -> Self {
        Self {
            nest,
            origins: vec![origin],
            part: None,
            guard: None,
            terms: Poly::default(),
            is_repeated: false,
        }
    }

    /// Another nest that does part of this stage's work.
    pub fn with(&self, nest: Nest) -> Self {
        Self {
            nest,
            origins: self.origins.clone(),
            part: self.part,
            guard: self.guard,
            terms: self.terms.clone(),
            is_repeated: self.is_repeated,
        }
    }

    /// Notes that it also does the work of these ops, which came before its own.
    pub fn add_origins(&mut self, earlier: Vec<String>) {
        let own = std::mem::take(&mut self.origins);
        self.origins = earlier.into_iter().filter(|origin| !own.contains(origin)).collect();
        self.origins.extend(own);
    }

    pub fn reads(&self) -> impl Iterator<Item = BufferId> {
        self.nest.body.loads().map(|(_, access)| access.buffer).chain(self.guard.map(|guard| guard.probe))
    }

    pub fn writes(&self) -> impl Iterator<Item = BufferId> {
        self.nest.stores.iter().map(|store| store.access.buffer)
    }
}

/// Stages in the order in which they run. Buffers do not overlap. Each element is written once, but by the
/// stages of a scatter and by those with a guard. Only a stage that writes an element may read what it held before.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub buffers: Vec<Buffer>,
    pub stages: Vec<Stage>,
    /// For each parameter, the value to plan for.
    pub typical: Vec<i64>,
}

impl Graph {
    pub fn add_buffer(&mut self, buffer: Buffer) -> BufferId {
        self.buffers.push(buffer);
        self.buffers.len() - 1
    }

    pub fn add_temporary(&mut self, element: ElementType, shape: Vec<Poly>) -> BufferId {
        self.add_buffer(Buffer::dense(element, shape, Storage::Temporary))
    }

    /// Adds a temporary with a dimension for each of these loops, and gives the element that they pick.
    pub fn add_temporary_along(&mut self, element: ElementType, nest: &Nest, axes: &[usize]) -> Access {
        let shape = axes.iter().map(|&axis| nest.loops[axis].extent.clone()).collect();
        Access::at_indices(
            self.add_temporary(element, shape),
            axes.iter().copied().map(Poly::of_loop).collect(),
        )
    }

    pub fn add_param(&mut self, typical: i64) -> Poly {
        self.typical.push(typical);
        Poly::param(self.typical.len() - 1)
    }

    /// Uses one name for each pair of equal sizes, so that loops and buffers of equal size are seen to be.
    pub fn equate(&mut self, pairs: Vec<(Poly, Poly)>) {
        let mut names: Vec<_> = (0..self.typical.len()).map(Poly::param).collect();
        for (a, b) in pairs {
            let sides = [a, b].map(|side| side.with_params(&names));
            let replaceable =
                [(&sides[0], &sides[1]), (&sides[1], &sides[0])].into_iter().filter_map(|(old, new)| {
                    let param = old.as_param()?;
                    (!new.params().contains(&param)).then_some((param, new))
                });
            if let Some((param, new)) = replaceable.max_by_key(|pair| pair.0) {
                let replace = |atom: &Atom| (*atom == Atom::Param(param)).then(|| new.clone());
                names.iter_mut().for_each(|name| *name = name.substitute(&replace));
            }
        }
        self.substitute(&names);
    }

    /// Replaces parameter `i` by `values[i]`.
    pub fn substitute(&mut self, values: &[Poly]) {
        let sizes =
            self.buffers.iter_mut().flat_map(|buffer| buffer.shape.iter_mut().chain(&mut buffer.strides));
        sizes.for_each(|size| *size = size.with_params(values));
        for stage in &mut self.stages {
            stage.nest = stage.nest.map_polys(|poly| poly.with_params(values));
            stage.terms = stage.terms.with_params(values);
        }
    }

    /// The extent of each window.
    fn windows(&self) -> impl Iterator<Item = &Poly> {
        self.stages
            .iter()
            .flat_map(|Stage { nest, .. }| nest.window_loops().map(|window| &nest.loops[window].extent))
    }

    pub fn has_windows(&self) -> bool {
        self.windows().next().is_some()
    }

    /// The parameters that are the extents of windows.
    pub fn window_sizes(&self) -> Vec<usize> {
        self.windows().filter_map(Poly::as_param).collect()
    }

    /// Most windows are three wide.
    pub fn expect_small_windows(&mut self) {
        self.window_sizes().into_iter().for_each(|size| self.typical[size] = 3);
    }

    /// Notes the length of each stage's sums before they are cut, unless they are known to be part of longer ones.
    pub fn count_terms(&mut self) {
        for stage in self.stages.iter_mut().filter(|stage| stage.terms == 0.into()) {
            stage.terms = stage.nest.terms();
        }
    }

    pub fn estimate(&self, poly: &Poly) -> i64 {
        poly.estimate(&self.typical)
    }

    pub fn is_temporary(&self, buffer: BufferId) -> bool {
        self.buffers[buffer].storage == Storage::Temporary
    }

    /// Whether the stage gives the same in every call.
    pub fn is_constant(&self, stage: &Stage) -> bool {
        stage.writes().all(|buffer| self.buffers[buffer].is_constant)
    }

    /// For each node of a body, whether its values are the same in every call. A node that can fail is not.
    pub fn constant_nodes(&self, body: &Body) -> Vec<bool> {
        let varies = body.gather(|node| match node {
            Node::Const(_) => false,
            Node::Load(access) => {
                !self.buffers[access.buffer].is_constant
                    || access.polys().iter().any(|it| !it.params().is_empty())
            }
            Node::Apply(op, _) => op.fault().is_some(),
            Node::Index(_) | Node::Accumulator(_) => true,
        });
        varies.into_iter().map(|varies| !varies).collect()
    }

    /// Whether each index of an access is a loop over the whole of its dimension, or picks the only element there.
    pub fn spans(&self, nest: &Nest, access: &Access) -> bool {
        access.indices().iter().zip(&self.buffers[access.buffer].shape).all(|(index, size)| {
            match index.as_loop() {
                Some(axis) => nest.loops[axis].extent == *size,
                None => *index == 0.into() && *size == 1.into(),
            }
        })
    }

    /// Whether the nest's only store writes each element of the buffer, with one loop for each dimension.
    pub fn covers(&self, nest: &Nest, buffer: BufferId) -> bool {
        let ([store], false) = (&nest.stores[..], nest.scatters()) else { return false };
        store.access.buffer == buffer && self.spans(nest, &store.access)
    }

    pub fn drop_stages_without_stores(&mut self) {
        self.stages.retain(|stage| !stage.nest.stores.is_empty());
    }

    /// Changes each access to a buffer in these stages.
    pub fn map_accesses_to(
        &mut self,
        buffer: BufferId,
        stages: &[usize],
        change: impl Fn(&Nest, &Access) -> Access,
    ) {
        for &stage in stages {
            let nest = &mut self.stages[stage].nest;
            *nest = nest.map_accesses(|access| {
                if access.buffer == buffer { change(nest, access) } else { access.clone() }
            });
        }
    }

    /// For each buffer, the stages that read or write it, in order.
    pub fn users(&self) -> Vec<Vec<usize>> {
        self.stages_by_buffer(|stage| stage.reads().chain(stage.writes()))
    }

    /// For each buffer, the stages for which `buffers` lists it, in order.
    pub fn stages_by_buffer<'a, I: Iterator<Item = BufferId>>(
        &'a self,
        buffers: impl Fn(&'a Stage) -> I,
    ) -> Vec<Vec<usize>> {
        let mut stages = vec![Vec::new(); self.buffers.len()];
        for (index, stage) in self.stages.iter().enumerate() {
            buffers(stage).for_each(|buffer| stages[buffer].push(index));
        }
        stages.iter_mut().for_each(Vec::dedup);
        stages
    }

    /// The nest with each access as an offset in bytes.
    pub fn flatten(&self, nest: &Nest) -> Nest {
        nest.map_accesses(|access| access.flattened(self.buffers[access.buffer].address(access.indices())))
    }
}
