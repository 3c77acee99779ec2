//! Machine code in this process.

use super::{
    Allocator, Fault, Import, Object, Parameter, Program, Signature,
    data::{Addresses, Storage},
    engine::Engine,
    loader::Loader,
};
use crate::{
    array::{Array, Dims, View, describe},
    diagnostic::{Diagnostic, Error, Result},
    native::{
        call::{self, Entry, Failure, RawOperand},
        memory::Owned,
    },
    pages::Pages,
};
use melior::Context;
use smallvec::SmallVec;
use std::{path::PathBuf, ptr, sync::Arc};

/// A compiled module.
pub struct Executable {
    functions: Vec<CompiledFunction>,
}

pub struct CompiledFunction {
    signature: Signature,
    entry: Entry,
    code: Arc<Code>,
}

struct Code {
    _engine: Engine,
    _kernels: Option<Loader>,
    storage: Storage,
    faults: Vec<Fault>,
    /// Whether the code may write to C's standard output.
    prints: bool,
}

/// A program in the engine, which waits for its kernels.
pub struct Unlinked {
    engine: Engine,
    storage: Storage,
    addresses: Addresses,
    exports: Vec<(Signature, String)>,
    imports: Vec<Import>,
    faults: Vec<Fault>,
}

impl Unlinked {
    /// A constant whose bytes are one of `weights` shares those.
    pub fn new(context: &Context, program: Program<'_>, weights: &[Arc<Pages>]) -> Result<Self> {
        let Program { module, exports, imports, data, faults, level } = program;
        let (storage, addresses) = Storage::new(&data, weights)?;
        Ok(Self {
            engine: Engine::new(context, &module, level)?,
            storage,
            addresses,
            exports,
            imports,
            faults,
        })
    }

    /// `libraries` define the other functions that the program only declares.
    pub fn link(
        self,
        kernels: &[Object],
        libraries: &[PathBuf],
        allocator: Option<Allocator>,
    ) -> Result<Executable> {
        let Self { engine, storage, mut addresses, exports, imports, faults } = self;
        let kernels = (!kernels.is_empty()).then(|| Loader::new(kernels, &mut addresses)).transpose()?;
        engine.link(&imports, &addresses, libraries, allocator)?;
        let entries = exports.iter().map(|(_, symbol)| engine.entry(symbol)).collect::<Result<Vec<_>>>()?;
        // A kernel is named after its op, and prints nothing. The user's libraries may print under any name.
        let mut foreign = imports.iter().filter(|import| !import.name.starts_with("rlinalg_"));
        let prints = !libraries.is_empty()
            || foreign.any(|import| import.name.contains("print") || import.name.contains("put"));
        let code = Arc::new(Code { _engine: engine, _kernels: kernels, storage, faults, prints });
        let function = |((signature, _), entry)| CompiledFunction { signature, entry, code: code.clone() };
        Ok(Executable { functions: exports.into_iter().zip(entries).map(function).collect() })
    }
}

impl Executable {
    /// The functions that can be called, in the order of the source.
    pub fn functions(&self) -> &[CompiledFunction] {
        &self.functions
    }

    /// The constants that it needs only until calls have packed them.
    pub fn passing_constants(&self) -> Vec<Arc<Pages>> {
        self.functions.first().map_or(Vec::new(), |function| function.code.storage.passing())
    }

    pub fn function(&self, name: &str) -> Option<&CompiledFunction> {
        self.functions.iter().find(|function| function.signature.name == name)
    }
}

impl CompiledFunction {
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Checks the number, element types, shapes and strides of the arguments, then runs the function.
    pub fn call(&self, arguments: &mut [View<'_>]) -> Result<Vec<Array>> {
        self.check(arguments)?;
        let types = &self.signature.results;
        let mut shapes: SmallVec<[Dims<usize>; 2]> =
            types.iter().map(|ty| Dims::from_elem(0, ty.shape.len())).collect();
        let mut results = SmallVec::<[RawOperand; 2]>::new();
        for (ty, shape) in types.iter().zip(&mut shapes) {
            let (rank, element_bytes) = (shape.len(), ty.element.bytes());
            let shape = shape.as_mut_ptr().cast();
            results.push(RawOperand {
                data: ptr::null_mut(),
                shape,
                strides: ptr::null(),
                rank,
                element_bytes,
            });
        }
        let arguments: SmallVec<[RawOperand; 6]> = arguments.iter().map(operand).collect();
        // SAFETY: the arguments have just been checked against the signature.
        let outcome = self.code.storage.during(|| {
            unsafe { call::run(self.entry, &arguments, &mut results, stack_end) }.map_err(Box::new)
        });
        if self.code.prints {
            // SAFETY: null stands for every stream. What was printed must come before what Rust prints next.
            unsafe { libc::fflush(ptr::null_mut()) };
        }
        outcome.map_err(|failure| self.failure(*failure))?;
        // SAFETY: the call gave us one row-major block for each result, and filled in its shape.
        let adopt = |(ty, result, shape): (&super::ValueType, RawOperand, &Dims<usize>)| unsafe {
            Array::from_raw(ty.dtype(), result.data, shape, Owned::from_data(result.data))
        };
        Ok(itertools::izip!(types, results, &shapes).map(adopt).collect())
    }

    fn check(&self, arguments: &[View<'_>]) -> Result<()> {
        let Signature { name, place, parameters, .. } = &self.signature;
        let fault = |message| Err(Diagnostic::error(message).placed(place.clone()).into());
        if arguments.len() != parameters.len() {
            let (wanted, plural) = (parameters.len(), if parameters.len() == 1 { "" } else { "s" });
            return fault(format!("'@{name}' takes {wanted} argument{plural}, but got {}", arguments.len()));
        }
        for (index, (parameter, view)) in parameters.iter().zip(arguments).enumerate() {
            if let Some(given) = mismatch(parameter, view) {
                return fault(format!("argument {index} of '@{name}' is {}, but got {given}", parameter.ty));
            }
        }
        Ok(())
    }

    #[cold]
    fn failure(&self, failure: Failure) -> Error {
        let (fault, mut message) = (&self.code.faults[failure.fault], String::new());
        failure.describe(&fault.template, &mut message).expect("a string takes any text");
        let error = fault.error(&message);
        let is_placeless = failure.fault == call::OUT_OF_MEMORY;
        if is_placeless { error.placed(self.signature.place.clone()) } else { error }.into()
    }
}

/// What is wrong with `view` as an argument.
fn mismatch(parameter: &Parameter, view: &View<'_>) -> Option<String> {
    let Parameter { ty, written } = parameter;
    let given = || describe(view.dtype(), view.shape());
    if !ty.holds(view) {
        Some(given())
    } else if !ty.fits_strides(view) {
        Some(format!("{} with strides {:?}", given(), view.strides()))
    } else if *written && !view.is_writable() {
        Some("a read-only array, and the function writes to it".into())
    } else {
        None
    }
}

/// The command runs on a stack of `stacker`'s, which the C library does not know.
fn stack_end() -> usize {
    let room = stacker::remaining_stack();
    room.map_or(0, |room| (&raw const room).addr() - room)
}

fn operand(view: &View<'_>) -> RawOperand {
    RawOperand {
        data: view.data(),
        shape: view.shape().as_ptr().cast_mut().cast(),
        strides: view.strides().as_ptr().cast(),
        rank: view.shape().len(),
        element_bytes: view.dtype().bytes(),
    }
}
