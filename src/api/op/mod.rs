//! One op, called on arrays with no MLIR.

mod attributes;
mod batch;
mod call;
mod gradient;
mod tracing;

pub use attributes::Attribute;

use super::{
    Argument, Error, ErrorKind, Kernel, Options, Result,
    argument::{Arguments, with_copies},
    recipe::{self, Sizing},
};
use crate::{
    array::{Array, DType, Dims, Number, View},
    diagnostic::{self, Diagnostic, Source},
    infer::{self, ArgumentType, ArrayType, Inferred, unknown_name},
    library::{self, Definition, Live},
    verify::{self, AttributeValue},
};
use call::{Call, Outputs, Start};
use itertools::Itertools;
use std::{collections::BTreeMap, sync::Arc};

/// An op from a [`Library`](super::Library), with the settings for its calls. It is cheap to clone.
///
/// A call means what it would in NumPy: types promote, unsigned arrays keep their values, true is 1, and a
/// number that does not fit the type that it meets is an error.
///
/// The first call with new types, shapes, strides or settings compiles a kernel for just those, unless
/// the op is [dynamic](Op::dynamic). The process keeps the 256 kernels that it used last.
///
/// ```
/// use ndarray::{Array, array};
///
/// let library = rlinalg::Library::standard();
/// let pool = library.op("pooling_nwc_max")?.attribute("strides", [2]);
/// let signal = array![[[-3.0f32], [-1.0], [-4.0], [-2.0]]];
/// let window = Array::<f32, _>::zeros(2);
/// let results = pool.call([signal.view().into(), window.view().into()])?;
/// assert_eq!(results[0].as_slice::<f32>()?, [-1.0, -2.0]);
/// # Ok::<(), rlinalg::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Op {
    pub(super) definition: Definition,
    derived: Option<Arc<Derived>>,
    settings: Settings,
}

/// An op that each call defines anew. Its own definition only says what it takes.
#[derive(Debug)]
enum Derived {
    Gradient(gradient::Gradient),
    Batch(batch::Batch),
}

#[derive(Clone, Debug, Default, Hash)]
struct Settings {
    attributes: BTreeMap<String, Attribute>,
    types: BTreeMap<String, DType>,
    shapes: BTreeMap<String, Vec<usize>>,
    starts: BTreeMap<String, Number>,
    options: Options,
    is_dynamic: bool,
}

impl Op {
    pub(super) fn new(definition: Definition) -> Self {
        Self { definition, derived: None, settings: Settings::default() }
    }

    /// The OpDSL op whose definition covers `line` (from 1) of the Python script `text`.
    pub fn defined_at(name: &str, text: &str, line: usize) -> Result<Self> {
        Self::defined_live(name, text, line, &|_| None)
    }

    /// As [`Op::defined_at`], for a script that is running. `live` gives the present values of the names that
    /// the op uses but does not define.
    pub fn defined_live(name: &str, text: &str, line: usize, live: Live) -> Result<Self> {
        let op = Source::from_bytes(name, text.as_bytes())
            .and_then(|source| library::define_live(&source, line, live));
        op.map(Self::new).map_err(|error| ErrorKind::Library.with(error))
    }

    /// Its name, without a dialect prefix.
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// Its doc string.
    pub fn doc(&self) -> Option<&str> {
        self.definition.doc.as_deref()
    }

    /// The name and the text of the file that defines it.
    pub fn source(&self) -> (&str, &str) {
        (&self.definition.source.name, &self.definition.source.text)
    }

    /// What its definition should be told, such as a declared shape that its subscripts contradict.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.definition.warnings()
    }

    /// The names of its inputs, in the order that a call takes them.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.definition.inputs().iter().map(|operand| &*operand.name)
    }

    /// The names of its outputs.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.definition.outputs().iter().map(|operand| &*operand.name)
    }

    /// The names of its attributes.
    pub fn attributes(&self) -> impl Iterator<Item = &str> {
        self.definition.attributes.iter().map(|attribute| &*attribute.name)
    }

    /// Sets an attribute: `[2, 2]`, one number for all elements, or a function such as `"cast_unsigned"`.
    #[must_use]
    pub fn attribute(mut self, name: &str, value: impl Into<Attribute>) -> Self {
        self.settings.attributes.insert(name.into(), value.into());
        self
    }

    /// Sets a type variable, or the type of the operand `name`. By default an output has the type to
    /// which NumPy would promote the values that flow into it.
    #[must_use]
    pub fn dtype(mut self, name: &str, dtype: DType) -> Self {
        self.settings.types.insert(name.into(), dtype);
        self
    }

    /// Sets the shape of an output. By default it is the largest for which every input is read in bounds.
    #[must_use]
    pub fn shape(mut self, output: &str, shape: &[usize]) -> Self {
        self.settings.shapes.insert(output.into(), shape.into());
        self
    }

    /// Sets the value that every element of a new output starts from, in place of its identity.
    #[must_use]
    pub fn init(mut self, output: &str, value: impl Into<Number>) -> Self {
        self.settings.starts.insert(output.into(), value.into());
        self
    }

    /// Sets how its kernels are generated.
    #[must_use]
    pub fn options(mut self, options: Options) -> Self {
        self.settings.options = options;
        self
    }

    /// Sets whether one kernel serves all sizes. Another is then compiled only for new types, ranks or
    /// settings, or when other axes have the stride 1, 0 or -1. Sizes that the op declares as numbers stay fixed.
    #[must_use]
    pub fn dynamic(mut self, is_dynamic: bool) -> Self {
        self.settings.is_dynamic = is_dynamic;
        self
    }

    /// Runs the op and gives its outputs. A reduction starts from its identity.
    pub fn call<'a>(&self, inputs: impl IntoIterator<Item = Argument<'a>>) -> Result<Vec<Array>> {
        recipe::run(&self.with_new_outputs(&[]), &mut inputs.into_iter().collect::<Arguments>())
    }

    /// Runs the op on `outputs`, so that a reduction adds to what they hold. An input that overlaps an
    /// output is read as it was before the call.
    pub fn call_into<'a>(
        &self,
        inputs: impl IntoIterator<Item = Argument<'a>>,
        outputs: impl IntoIterator<Item = View<'a>>,
    ) -> Result<()> {
        self.in_place(inputs, outputs, Start::Held, |call, arguments| recipe::run(call, arguments).map(drop))
    }

    /// The plan that [`Op::call`] would follow, as `rlinalg-opt explain` prints it.
    pub fn explain<'a>(&self, inputs: impl IntoIterator<Item = Argument<'a>>) -> Result<String> {
        recipe::explain(&self.with_new_outputs(&[]), &inputs.into_iter().collect::<Arguments>())
    }

    /// The plan that [`Op::call_into`] would follow. It writes nothing.
    pub fn explain_into<'a>(
        &self,
        inputs: impl IntoIterator<Item = Argument<'a>>,
        outputs: impl IntoIterator<Item = View<'a>>,
    ) -> Result<String> {
        self.in_place(inputs, outputs, Start::Held, |call, arguments| recipe::explain(call, arguments))
    }

    /// The kernel that [`Op::call`] would run on these inputs. It takes arrays of their types and shapes, or of
    /// any sizes if the op is [dynamic](Op::dynamic), and stays compiled for as long as it is held.
    pub fn compile<'a>(&self, inputs: impl IntoIterator<Item = Argument<'a>>) -> Result<Kernel> {
        self.kernel(&inputs.into_iter().collect::<Arguments>(), &[])
    }

    /// The types and shapes of what [`Op::call`] would give for inputs of these types. It compiles nothing,
    /// and fails if they do not suit the op.
    pub fn infer(&self, inputs: &[ArgumentType]) -> Result<Vec<ArrayType>> {
        Ok(self.inferred_for_new_outputs(inputs)?.operands.split_off(inputs.len()))
    }

    /// The type that the settings and the definition give an operand, if any.
    pub fn operand_dtype(&self, position: usize) -> Option<DType> {
        infer::declared(&self.definition, &self.settings.types, position)
    }

    /// As [`Op::compile`], with the first values of the outputs `initialized` after the inputs.
    pub(crate) fn kernel(&self, arguments: &[Argument], initialized: &[usize]) -> Result<Kernel> {
        let (kernel, sizing) = recipe::kernel(&self.with_new_outputs(initialized), arguments)?;
        let Some(form) = sizing.map(|sizing| sizing.form) else { return Ok(kernel) };
        let (op, initialized) = (self.clone(), initialized.to_vec());
        Ok(kernel.with_sizer(Arc::new(move |arguments| {
            let call = op.with_new_outputs(&initialized);
            let sizing = Sizing::of(&call, arguments)?;
            let other = (sizing.form != form).then(|| recipe::kernel(&call, arguments)).transpose()?;
            Ok((sizing, other.map(|found| found.0)))
        })))
    }

    fn with_new_outputs<'a>(&'a self, initialized: &'a [usize]) -> Call<'a> {
        Call { op: self, outputs: Outputs::New { initialized } }
    }

    /// Gives `work` the call on `outputs`, with a copy in place of each input that they would overwrite too early.
    fn in_place<'a, T>(
        &self,
        inputs: impl IntoIterator<Item = Argument<'a>>,
        outputs: impl IntoIterator<Item = View<'a>>,
        start: Start,
        work: impl FnOnce(&Call, &mut [Argument]) -> Result<T>,
    ) -> Result<T> {
        let mut arguments: Arguments = inputs.into_iter().collect();
        let count = arguments.len();
        arguments.extend(outputs.into_iter().map(Argument::Array));
        let (inputs, outputs) = arguments.split_at(count);
        self.check_outputs(outputs)?;
        let are_apart = outputs.iter().enumerate().all(|(position, output)| {
            !output.view().is_some_and(View::may_overlap_itself)
                && !output.overlaps(outputs[..position].iter())
        });
        let (mut aliased, mut shared) = (Dims::new(), Dims::new());
        for input in inputs.iter().positions(|input| input.overlaps(outputs.iter())) {
            let is_same = |&output: &usize| {
                arguments[input].is_same_array(&arguments[output])
                    && self.definition.can_overwrite(input, output)
            };
            let may_share = are_apart && start == Start::Held && self.derived.is_none();
            match (count..arguments.len()).find(is_same).filter(|_| may_share) {
                Some(output) => shared.push((input, output)),
                None => aliased.push(input),
            }
        }
        let call = Call { op: self, outputs: Outputs::InPlace { are_apart, start, shared: &shared } };
        with_copies(&mut arguments, &aliased, |arguments| work(&call, arguments))
    }

    pub(crate) fn check_output_names<'a>(
        &self,
        mut names: impl Iterator<Item = &'a String>,
    ) -> Result<(), Diagnostic> {
        let outputs = self.outputs().collect_vec();
        let unknown = names.find(|name| !outputs.contains(&name.as_str()));
        unknown.map_or(Ok(()), |name| Err(unknown_name(self.name(), "output", name, &outputs)))
    }

    fn check_outputs(&self, outputs: &[Argument]) -> Result<(), Error> {
        let fail = |message| Err(ErrorKind::Argument.with(Diagnostic::error(message)));
        if outputs.len() != self.definition.outputs().len() {
            return fail(count_message(self.name(), "has", "output", self.outputs(), outputs.len()));
        }
        let address = |output: &Argument| output.view().map(View::data);
        for (position, (name, output)) in self.outputs().zip(outputs).enumerate() {
            if !output.view().is_some_and(View::is_writable) {
                return fail(format!("output '{name}' of '{}' is read-only", self.name()));
            }
            if !output.shape().contains(&0)
                && outputs[..position].iter().any(|o| address(o) == address(output))
            {
                return fail(format!("output '{name}' of '{}' is also another of its outputs", self.name()));
            }
        }
        Ok(())
    }

    fn given_attributes(&self) -> Vec<(String, AttributeValue)> {
        self.settings.attributes.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect()
    }

    fn inferred_for_new_outputs(&self, inputs: &[ArgumentType]) -> Result<Inferred> {
        let given = self.with_new_outputs(&[]).given_operands(inputs);
        let given = given.map_err(|error| ErrorKind::Argument.with(error))?;
        let given = given.into_iter().map(Option::<&_>::cloned).collect_vec();
        self.inferred(&given).map_err(|error| ErrorKind::Argument.with(error))
    }

    fn inferred(&self, given: &[Option<ArgumentType>]) -> diagnostic::Result<Inferred> {
        let Settings { types, shapes, starts, .. } = &self.settings;
        self.check_output_names(shapes.keys().chain(starts.keys()))?;
        let (op, attributes) = (&self.definition, &self.given_attributes());
        let inferred = match self.derived.as_deref() {
            None => return infer::Call { op, given, attributes, types, shapes }.infer(),
            Some(Derived::Gradient(gradient)) => gradient.inferred(self, given)?,
            Some(Derived::Batch(batch)) => batch.inferred(self, given)?,
        };
        verify::bind(&inferred.definition, &inferred.operand_types(), attributes)?;
        Ok(inferred)
    }
}

fn count_message<'a>(
    op: &str,
    verb: &str,
    noun: &str,
    names: impl Iterator<Item = &'a str>,
    given: usize,
) -> String {
    let names = names.collect_vec();
    let plural = if names.len() == 1 { "" } else { "s" };
    format!("'{op}' {verb} {} {noun}{plural} ({}), but got {given}", names.len(), names.join(", "))
}
