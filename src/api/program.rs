//! What a kernel is compiled from.

use super::{Argument, ErrorKind, Options, Result, compiling, graph::Graph};
use crate::{
    array::{Array, DType, Element, Number},
    diagnostic::{self, Diagnostic},
    driver::{self, Geometry},
    generalize::{self, Input},
    library::Library,
    mlir,
    pages::Pages,
    runtime::{Executable, Signature},
};
use melior::{Context, ir::Module};
use std::sync::Arc;

/// It can be compiled many times: for other strides, or to plain loops.
pub(crate) enum Program {
    /// MLIR text or bytecode.
    Mlir {
        input: Input,
        library: Library,
        allows_unregistered_dialects: bool,
    },
    Graph(Graph),
}

/// Which function to compile, and for which arrays. The default is every public function, as declared.
#[derive(Clone, Default)]
pub(crate) struct Selection {
    pub entry: Option<String>,
    pub geometry: Vec<Option<Geometry>>,
    /// Whether `geometry` also stands for like arrays of other sizes.
    pub is_dynamic: bool,
    /// Whether no memref that is written shares memory with another argument or with itself, in any call.
    pub outputs_are_apart: bool,
}

impl Program {
    pub fn of(input: diagnostic::Result<Input>, library: &Library, options: &Options) -> Result<Self> {
        Ok(Self::Mlir {
            input: input.map_err(|error| ErrorKind::Compile.with(error))?,
            library: library.clone(),
            allows_unregistered_dialects: options.allows_unregistered_dialects,
        })
    }

    /// Its large constants. It can be compiled for as long as someone holds these. `None` if it is too late: a
    /// kernel has packed one, and has let go of the original.
    pub fn weights(&self) -> Option<Vec<Arc<Pages>>> {
        match self {
            Self::Mlir { input: Input::Text(text), .. } => text.weights.all(),
            _ => Some(Vec::new()),
        }
    }

    /// The signature of `entry`. Without one, that of `main`, or else of the only function.
    pub fn signature(&self, entry: Option<&str>) -> Result<Signature> {
        self.with_module(|_, module| {
            let named = driver::signatures(&module, entry.or(Some("main")));
            let only =
                || driver::signatures(&module, None).ok().filter(|all| all.len() == 1 && entry.is_none());
            Ok(named.or_else(|error| only().ok_or(error))?.swap_remove(0))
        })
    }

    /// The machine code, and whether it has variables that outlive a call.
    pub(super) fn compile(&self, selection: &Selection, options: &Options) -> Result<(Executable, bool)> {
        let weights = self.weights().expect("whoever compiles a program again holds its weights");
        let options = driver::CompileOptions { weights, ..selection.for_driver(options) };
        let (executable, stateful) = self.with_module(|context, module| {
            let stateful = has_variables(&module);
            Ok((driver::compile(context, module, &options)?, stateful))
        })?;
        if let Self::Mlir { input: Input::Text(text), .. } = self {
            text.weights.let_go(&executable.passing_constants());
        }
        Ok((executable, stateful))
    }

    pub fn explain(&self, selection: &Selection, options: &Options) -> Result<String> {
        self.with_module(|context, module| driver::explain(context, module, &selection.for_driver(options)))
    }

    /// Fails as compiling and calling would, as far as the sizes of `arguments` and the integers among them decide
    /// that. They suit the function that `selection` names, or there are none. No kernel is compiled, and nothing runs.
    pub fn rehearse(&self, selection: &Selection, arguments: &[Argument], options: &Options) -> Result<()> {
        // A graph's sizes were checked when it was built, and a program without its weights has been called.
        let (Self::Mlir { .. }, Some(_held)) = (self, self.weights()) else { return Ok(()) };
        let mut integers = vec![None; arguments.len()];
        let selection = match &selection.entry {
            Some(entry) if !arguments.is_empty() => &Selection::specialized(entry, arguments),
            _ => selection,
        };
        if arguments.iter().any(|argument| argument.view().is_none()) {
            let signature = self.signature(selection.entry.as_deref())?;
            for (position, argument) in arguments.iter().enumerate() {
                let &Argument::Number(number) = argument else { continue };
                if let Some(Number::Int(value)) = self.scalar(&signature, position, number)?.numbers().next()
                {
                    integers[position] = Some(value as i64);
                }
            }
        }
        let options = selection.for_driver(options);
        let failure =
            self.with_module(|context, module| driver::rehearse(context, module, &options, &integers))?;
        failure.map_or(Ok(()), |failure| Err(ErrorKind::Run.with(failure)))
    }

    /// A number as the argument at `position`. MLIR's signless integers take either sign, and an op's do not.
    pub fn scalar(&self, signature: &Signature, position: usize, number: Number) -> Result<Array> {
        let declared = signature.parameters.get(position).map(|parameter| &parameter.ty);
        let dtype = declared.map_or(Argument::Number(number).dtype(), |ty| ty.dtype());
        let scalar = match self {
            Self::Graph(graph) => {
                number.to_scalar(graph.parameters.get(position).map_or(dtype, |p| p.1.dtype))
            }
            Self::Mlir { .. } if dtype == bool::DTYPE && number == Number::Int(-1) => {
                Number::Bool(true).to_scalar(dtype)
            }
            Self::Mlir { .. } if declared.is_some_and(|ty| ty.unsigned.is_some()) => number.to_scalar(dtype),
            Self::Mlir { .. } => number
                .to_scalar(dtype)
                .or_else(|error| number.to_scalar(DType { unsigned: true, ..dtype }).or(Err(error))),
        };
        scalar.map_err(|error| {
            let message = format!("argument {position} of '@{}': {error}", signature.name);
            ErrorKind::Argument.with(Diagnostic::error(message))
        })
    }

    fn with_module<T: Send>(
        &self,
        work: impl for<'c> FnOnce(&'c Context, Module<'c>) -> diagnostic::Result<T> + Send,
    ) -> Result<T> {
        compiling::in_new_context(|context| {
            let module = match self {
                Self::Mlir { input, library, allows_unregistered_dialects } => {
                    let options = generalize::ReadOptions {
                        allow_unregistered_dialects: *allows_unregistered_dialects,
                        for_execution: true,
                        ..Default::default()
                    };
                    generalize::read_input(context, input, library, options)
                        .map_err(|error| ErrorKind::Compile.with(error))
                }
                // A graph's ops are sound, so a fault is in what they were given.
                Self::Graph(graph) => graph.build(context).map_err(|error| ErrorKind::Argument.with(error)),
            };
            work(context, module?).map_err(|error| ErrorKind::Compile.with(error))
        })
    }
}

impl Selection {
    /// The function `entry`, for the shapes and strides of `arguments` alone.
    pub fn specialized(entry: &str, arguments: &[Argument]) -> Self {
        let geometry = |argument: &Argument| {
            let view = argument.view().filter(|view| !view.shape().is_empty())?;
            Some(Geometry { shape: view.shape().to_vec(), strides: view.strides().to_vec() })
        };
        Self {
            entry: Some(entry.into()),
            geometry: arguments.iter().map(geometry).collect(),
            ..Self::default()
        }
    }

    fn for_driver(&self, options: &Options) -> driver::CompileOptions {
        driver::CompileOptions {
            entry: self.entry.clone(),
            specialize: self.geometry.clone(),
            keeps_dynamic_sizes: self.is_dynamic,
            outputs_are_apart: self.outputs_are_apart,
            ..options.for_driver()
        }
    }
}

fn has_variables(module: &Module) -> bool {
    let mut top = mlir::ir::blocks(mlir::ir::root(module)).flat_map(mlir::ir::ops);
    top.any(|op| match mlir::ir::name(op) {
        "ml_program.global" => mlir::ir::attribute(op, "is_mutable").is_some(),
        "tosa.variable" => true,
        name => name.ends_with(".global") && mlir::ir::attribute(op, "constant").is_none(),
    })
}
