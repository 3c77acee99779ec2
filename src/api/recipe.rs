//! From a call of an op or an einsum to its kernel, which is either for these sizes or for all.

use super::{
    Argument, ErrorKind, Kernel, Options, Result,
    argument::{Arguments, Layouts},
    cache,
    graph::Graph,
    program::{Program, Selection},
};
use crate::{
    array::{Array, Dims, Number},
    diagnostic,
    digest::Digest,
    library::Definition,
    runtime::Layout,
};
use std::{hash::Hash, sync::Arc};

/// All that a call's kernel depends on, besides the arguments. Equal hashes mean equal kernels.
pub(super) trait Recipe: Hash {
    /// As its hash, without the settings that only give sizes.
    fn for_any_size(&self) -> impl Hash;

    /// Fails if the arguments do not suit it.
    fn graph(&self, arguments: &[Argument]) -> diagnostic::Result<Graph>;

    fn options(&self) -> &Options;

    /// Whether one kernel is to serve all sizes.
    fn is_dynamic(&self) -> bool;

    /// See [`Selection::outputs_are_apart`].
    fn outputs_are_apart(&self) -> bool {
        false
    }
}

/// What a dynamic call has worked out from the sizes of its arguments, which it has checked.
pub(super) struct Sizing {
    kernel: Digest,
    /// See [`Graph::form`].
    pub form: Digest,
    /// The dynamic sizes of the new tensors, which the kernel takes after the arguments.
    sizes: Dims<usize>,
    /// The user's op, whose address is in the cache's key.
    _origin: Option<Definition>,
}

impl Sizing {
    pub fn of(recipe: &impl Recipe, arguments: &[Argument]) -> Result<Arc<Self>> {
        cache::sizing((recipe, Layouts(arguments)), || {
            let mut graph = checked_graph(recipe, arguments)?;
            let sizes = graph.make_dynamic();
            let class =
                |argument: &Argument| argument.view().map(|it| Layout::class_of(it.shape(), it.strides()));
            let classes: Vec<_> = arguments.iter().map(|it| (it.dtype(), class(it))).collect();
            let form = Digest::of(graph.form());
            let kernel = Digest::of((recipe.for_any_size(), classes, graph.outline(), form));
            Ok(Self { kernel, form, sizes, _origin: graph.origin })
        })
    }

    pub fn arguments<'a>(&self) -> impl Iterator<Item = Argument<'a>> {
        self.sizes.iter().map(|&size| Argument::Number(Number::Int(size as i128)))
    }
}

pub(super) fn run(recipe: &impl Recipe, arguments: &mut [Argument]) -> Result<Vec<Array>> {
    match kernel(recipe, arguments)? {
        (kernel, None) => kernel.run(arguments),
        (kernel, Some(sizing)) => {
            let all = arguments.iter_mut().map(Argument::reborrow).chain(sizing.arguments());
            kernel.run(&mut all.collect::<Arguments>())
        }
    }
}

/// The kernel, and the sizes to pass to a dynamic one.
pub(super) fn kernel(recipe: &impl Recipe, arguments: &[Argument]) -> Result<(Kernel, Option<Arc<Sizing>>)> {
    let compile = || {
        let (program, selection) = program(recipe, arguments)?;
        Kernel::compile(Arc::new(program), selection, recipe.options())
    };
    if !recipe.is_dynamic() {
        return Ok((cache::kernel((recipe, Layouts(arguments)), compile)?, None));
    }
    let sizing = Sizing::of(recipe, arguments)?;
    Ok((cache::kernel((cache::Family::Dynamic, sizing.kernel), compile)?, Some(sizing)))
}

pub(super) fn explain(recipe: &impl Recipe, arguments: &[Argument]) -> Result<String> {
    let (program, selection) = program(recipe, arguments)?;
    program.explain(&selection, recipe.options())
}

fn program(recipe: &impl Recipe, arguments: &[Argument]) -> Result<(Program, Selection)> {
    let mut graph = checked_graph(recipe, arguments)?;
    if recipe.is_dynamic() {
        graph.make_dynamic();
    }
    let selection = Selection {
        is_dynamic: recipe.is_dynamic(),
        outputs_are_apart: recipe.outputs_are_apart(),
        ..Selection::specialized(&graph.name, arguments)
    };
    Ok((Program::Graph(graph), selection))
}

fn checked_graph(recipe: &impl Recipe, arguments: &[Argument]) -> Result<Graph> {
    recipe.graph(arguments).map_err(|error| ErrorKind::Argument.with(error))
}
