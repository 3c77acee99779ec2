//! Compiled modules, and calls to their functions.

use super::{
    Argument, ErrorKind, Library, Options, Result,
    argument::{Arguments, Layouts, with_copies},
    booleans, cache,
    program::{Program, Selection},
    recipe::Sizing,
};
use crate::{
    array::{Array, Dims, Number, View},
    diagnostic::{self, Diagnostic},
    generalize::Input,
    pages::Pages,
    runtime::{CompiledFunction, Executable, Kind, Parameter, Signature},
};
use itertools::Itertools;
use smallvec::SmallVec;
use std::{
    borrow::Cow,
    fmt,
    panic::RefUnwindSafe,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

/// An MLIR module as machine code. Cloning it is cheap.
///
/// ```
/// use rlinalg::{Library, Module, Options};
///
/// let text = "
///   func.func @main(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<f32> {
///     %zero = arith.constant dense<0.0> : tensor<f32>
///     %r = linalg.dot ins(%a, %b : tensor<?xf32>, tensor<?xf32>) outs(%zero : tensor<f32>) -> tensor<f32>
///     return %r : tensor<f32>
///   }";
/// let dot = Module::compile(text, &Library::standard(), &Options::default())?.kernel("main")?;
/// let a = ndarray::array![[1.0f32, 2.0], [3.0, 4.0]];
/// let results = dot.call([a.row(0).into(), a.column(1).into()])?;
/// assert_eq!(results[0].as_slice::<f32>()?, [10.0]);
/// # Ok::<(), rlinalg::Error>(())
/// ```
///
/// # Trust
///
/// A module is a program. Sizes, indices and divisions are checked as it runs, but these parts of it are
/// trusted as `unsafe` code is, and can reach any memory:
///
/// - ops of the `llvm` dialect, and others that work on addresses;
/// - the functions that it only declares, from the C library or an [`Options::shared_lib`];
/// - what it promises MLIR: flags such as `nsw` and `nnan`, `memref.assume_alignment`, the casts and
///   `dealloc`s that `docs/programs.md` lists, and that it reads and returns no element that it never set.
///
/// Compile a module that has any of them only if you would link it. Ops from a [`Library`], and
/// [`einsum`](super::einsum()), need no trust.
#[derive(Clone)]
pub struct Module(Arc<Compiled>);

struct Compiled {
    program: Arc<Program>,
    selection: Selection,
    options: Options,
    executable: Executable,
    /// Held during each call, if it has global variables. A specialized copy would not share those.
    variables: Option<Mutex<()>>,
}

impl Module {
    /// Compiles each public function of MLIR text or bytecode, which may use the ops of `library`. Parts of
    /// it are [trusted](Module#trust).
    pub fn compile(mlir: impl AsRef<[u8]>, library: &Library, options: &Options) -> Result<Self> {
        let program = Program::of(Input::new("<string>", mlir.as_ref()), &library.0, options)?;
        Self::new(program.into(), Selection::default(), options)
    }

    /// As [`Module::compile`], for a file.
    pub fn load(path: impl AsRef<Path>, library: &Library, options: &Options) -> Result<Self> {
        let program = Program::of(Input::open(path.as_ref()), &library.0, options)?;
        Self::new(program.into(), Selection::default(), options)
    }

    fn new(program: Arc<Program>, selection: Selection, options: &Options) -> Result<Self> {
        let (executable, stateful) = program.compile(&selection, options)?;
        let variables = stateful.then(Mutex::default);
        Ok(Self(Arc::new(Compiled { program, selection, options: options.clone(), executable, variables })))
    }

    /// The function of this name.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.kernels().find(|kernel| kernel.name() == name).ok_or_else(|| {
            let names = self.0.executable.functions().iter().map(|function| &*function.signature().name);
            let error = Diagnostic::error(format!("the module has no function '{name}'"));
            ErrorKind::Argument.with(error.suggest(name, names))
        })
    }

    /// The functions that can be called, in the order of the source.
    pub fn kernels(&self) -> impl Iterator<Item = Kernel> {
        (0..self.0.executable.functions().len()).map(|index| Kernel {
            module: self.0.clone(),
            index,
            sizer: None,
        })
    }
}

/// A compiled function. It is `Send + Sync`, keeps its module alive, and is cheap to clone.
#[derive(Clone)]
pub struct Kernel {
    module: Arc<Compiled>,
    index: usize,
    sizer: Option<Sizer>,
}

/// Works out the sizes that the function of a dynamic op takes after its inputs. Where the op has another form for
/// those, it gives that one's kernel too.
type Sizer = Arc<dyn Fn(&[Argument]) -> Result<(Arc<Sizing>, Option<Kernel>)> + Send + Sync + RefUnwindSafe>;

impl Kernel {
    /// Compiles the one function that `selection` names.
    pub(crate) fn compile(program: Arc<Program>, selection: Selection, options: &Options) -> Result<Self> {
        let entry = selection.entry.clone().unwrap_or_default();
        Module::new(program, selection, options)?.kernel(&entry)
    }

    pub(super) fn with_sizer(self, sizer: Sizer) -> Self {
        Self { sizer: Some(sizer), ..self }
    }

    /// The function's name, without its `@`.
    pub fn name(&self) -> &str {
        &self.signature().name
    }

    /// The plan of each structured op, as `rlinalg-opt explain` prints it. It fails if every call would.
    pub fn explain(&self) -> Result<String> {
        self.module.program.rehearse(&self.selection(), &[], &self.module.options)?;
        self.plan()
    }

    fn plan(&self) -> Result<String> {
        self.module.program.explain(&self.selection(), &self.module.options)
    }

    /// The plan that [`Kernel::call`] would follow for these arguments, which depends on their strides. It
    /// runs nothing, but fails as the call would for their sizes.
    pub fn explain_call<'a>(&self, arguments: impl IntoIterator<Item = Argument<'a>>) -> Result<String> {
        let (kernel, arguments) = &mut self.with_sizes(arguments)?;
        if !self.suits(arguments) {
            return Err(self.run(arguments).expect_err("the runtime refuses what does not suit"));
        }
        self.module.program.rehearse(&self.selection(), arguments, &self.module.options)?;
        self.with_tensors_apart(arguments, |arguments| kernel.version_for(arguments)?.plan())
    }

    /// Runs the function and gives its results; a scalar comes back as an array of rank 0.
    ///
    /// Arrays may have any strides. The first call with strides that the function does not declare
    /// compiles a version for them, unless an earlier call has left only packed weights, in which case
    /// such arrays are copied. A memref that the function writes needs a writable view; no other
    /// argument is ever written. Calls to a module with global variables take turns.
    ///
    /// This runs the parts of the module that are [trusted](Module#trust).
    pub fn call<'a>(&self, arguments: impl IntoIterator<Item = Argument<'a>>) -> Result<Vec<Array>> {
        let (kernel, arguments) = &mut self.with_sizes(arguments)?;
        if !self.suits(arguments) {
            return self.run(arguments);
        }
        self.with_tensors_apart(arguments, |arguments| kernel.version_for(arguments)?.run_anywhere(arguments))
    }

    /// Whether a call may write to the argument at `position`.
    pub fn writes(&self, position: usize) -> bool {
        self.signature().parameters.get(position).is_some_and(|parameter| parameter.written)
    }

    pub(crate) fn signature(&self) -> &Signature {
        self.function().signature()
    }

    /// See [`Program::weights`].
    pub(crate) fn weights(&self) -> Option<Vec<Arc<Pages>>> {
        self.module.program.weights()
    }

    /// The same function under other options. The caller has held its weights since before its first call.
    pub(crate) fn recompile(&self, options: &Options) -> Result<Self> {
        let kernel = Self::compile(self.module.program.clone(), self.selection(), options)?;
        Ok(Self { sizer: self.sizer.clone(), ..kernel })
    }

    fn function(&self) -> &CompiledFunction {
        &self.module.executable.functions()[self.index]
    }

    fn selection(&self) -> Selection {
        Selection { entry: Some(self.name().into()), ..self.module.selection.clone() }
    }

    /// The kernel for these sizes, and all that it takes.
    fn with_sizes<'a>(
        &self,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<(Cow<'_, Self>, Arguments<'a>)> {
        let mut arguments: Arguments = arguments.into_iter().collect();
        let Some(sizer) = &self.sizer else { return Ok((Cow::Borrowed(self), arguments)) };
        let (sizing, other) = sizer(&arguments)?;
        arguments.extend(sizing.arguments());
        Ok((other.map_or(Cow::Borrowed(self), Cow::Owned), arguments))
    }

    /// A tensor is a value, so a write to a memref must not show in it. One that would is copied for `work`.
    fn with_tensors_apart<T>(
        &self,
        arguments: &mut [Argument],
        work: impl FnOnce(&mut [Argument]) -> Result<T>,
    ) -> Result<T> {
        let parameters = &self.signature().parameters;
        let written = || parameters.iter().zip(&*arguments).filter(|(p, _)| p.written).map(|(_, a)| a);
        let is_aliased = |i: usize| parameters[i].ty.kind == Kind::Tensor && arguments[i].overlaps(written());
        let aliased: Dims<_> = (0..arguments.len()).filter(|&i| is_aliased(i)).collect();
        with_copies(arguments, &aliased, work)
    }

    /// The machine code for the strides of these arguments.
    fn version_for(&self, arguments: &[Argument]) -> Result<Cow<'_, Self>> {
        if self.module.variables.is_some() || self.misplaced(arguments).is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        self.specialized(arguments).map(Cow::Owned)
    }

    /// The positions of the arrays whose strides this code cannot take.
    fn misplaced(&self, arguments: &[Argument]) -> Dims<usize> {
        let pairs = self.signature().parameters.iter().zip(arguments);
        pairs
            .positions(|(p, argument)| argument.view().is_some_and(|view| !p.ty.fits_strides(view)))
            .collect()
    }

    /// This code itself if the program can no longer be compiled, because it has only packed weights left.
    fn specialized(&self, arguments: &[Argument]) -> Result<Self> {
        let Compiled { program, options, .. } = &*self.module;
        let key =
            (cache::Family::Function(Arc::as_ptr(program).cast()), self.name(), options, Layouts(arguments));
        cache::kernel(key, || match self.weights() {
            Some(_held) => {
                Self::compile(program.clone(), Selection::specialized(self.name(), arguments), options)
            }
            None => Ok(self.clone()),
        })
    }

    /// Passes misplaced arrays as row-major copies, and copies back what was written.
    fn run_anywhere(&self, arguments: &mut [Argument]) -> Result<Vec<Array>> {
        let positions = &self.misplaced(arguments);
        if positions.is_empty() {
            return self.run(arguments);
        }
        let written = positions.iter().filter(|&&i| self.signature().parameters[i].written);
        let (results, copies) = with_copies(arguments, positions, |arguments| {
            let results = self.run(arguments)?;
            let copies = written.filter_map(|&i| Some(arguments[i].view()?.to_array().map(|copy| (i, copy))));
            Ok((results, copies.collect::<Result<Vec<_>, _>>()?))
        })?;
        for (i, copy) in copies {
            if let Argument::Array(view) = &mut arguments[i] {
                view.assign(&copy.view())?;
            }
        }
        Ok(results)
    }

    /// Calls this very machine code.
    pub(super) fn run(&self, arguments: &mut [Argument]) -> Result<Vec<Array>> {
        let mut scalars = SmallVec::<[Array; 2]>::new();
        for (position, argument) in arguments.iter().enumerate() {
            if let Argument::Number(number) = argument {
                scalars.push(self.scalar(position, *number)?);
            }
        }
        let mut scalars = scalars.iter().map(Array::view);
        let views = arguments.iter_mut().filter_map(|argument| match argument {
            Argument::Array(view) => Some(view.reborrow()),
            Argument::Number(_) => scalars.next(),
        });
        let parameters = &self.signature().parameters;
        let outcome =
            booleans::normalized(&mut views.collect::<SmallVec<[View; 4]>>(), parameters, |views| {
                self.enter(views)
            })?;
        let kind = || if self.suits(arguments) { ErrorKind::Run } else { ErrorKind::Argument };
        let mut results = outcome.map_err(|error| kind().with(error))?;
        if let Program::Graph(graph) = &*self.module.program {
            graph.restore_signs(&mut results);
        }
        Ok(results)
    }

    /// Calls that share variables take turns. `fork` waits too, or its child would wait for ever.
    fn enter(&self, views: &mut [View]) -> diagnostic::Result<Vec<Array>> {
        let Some(variables) = &self.module.variables else { return self.function().call(views) };
        cache::without_fork(|| {
            let _turn = variables.lock().unwrap_or_else(PoisonError::into_inner);
            self.function().call(views)
        })
    }

    /// A number as the argument at `position`.
    pub(crate) fn scalar(&self, position: usize, number: Number) -> Result<Array> {
        self.module.program.scalar(self.signature(), position, number)
    }

    /// Whether the arguments fit in all but their strides. If not, the runtime says why.
    fn suits(&self, arguments: &[Argument]) -> bool {
        let parameters = &self.signature().parameters;
        let suits = |(Parameter { ty, written }, argument): (&Parameter, &Argument)| match argument {
            Argument::Array(view) => ty.holds(view) && (view.is_writable() || !written),
            Argument::Number(_) => ty.shape.is_empty() && !written,
        };
        parameters.len() == arguments.len() && parameters.iter().zip(arguments).all(suits)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.kernels()).finish()
    }
}

/// The function's type: `main(tensor<4xf32>, f32) -> (tensor<4xf32>)`.
impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Signature { name, parameters, results, .. } = self.signature();
        let parameters = itertools::join(parameters.iter().map(|parameter| &parameter.ty), ", ");
        write!(f, "{name}({parameters}) -> ({})", itertools::join(results, ", "))
    }
}
