//! An op as `rlinalg.torch` and `rlinalg.jax` see it: with its settings, and with nothing but arrays for inputs.

use crate::{
    call::Call,
    dlpack, dtype, einsum, fault,
    op::{self, PyOp},
    raise,
    torch::Torch,
};
use pyo3::{
    prelude::*,
    types::{PyCapsule, PyDict, PyTuple},
};
use rlinalg::{
    Argument, ArgumentType, ArrayType, DType, Einsum, Op, Role, View,
    affine::{Atom, Poly},
};
use smallvec::SmallVec;
use std::{
    borrow::Cow,
    hash::{Hash, Hasher},
};

/// 128 bits, which no two ops share by chance. A key is also part of the name of a custom op.
const KEY_DIGITS: usize = 32;

/// For each output, the shape that the caller asks for. It may also be empty.
type Shapes = Vec<Option<Vec<usize>>>;

#[pyclass(frozen, eq, hash, module = "rlinalg._native")]
#[derive(Clone)]
pub struct Traced {
    op: Op,
    /// The positions of the inputs whose arrays stand for Python numbers, which take the type that they meet.
    #[pyo3(get)]
    numbers: Vec<usize>,
    /// Tells it from all that compute something else, in any process.
    #[pyo3(get)]
    pub key: String,
}

#[pymethods]
impl Traced {
    #[new]
    fn of(op: &PyOp) -> Self {
        Self::new(op.op.clone(), Vec::new())
    }

    #[getter]
    fn name(&self) -> &str {
        self.op.name()
    }

    #[getter]
    fn inputs(&self) -> Vec<&str> {
        self.op.inputs().collect()
    }

    #[getter]
    fn outputs(&self) -> Vec<&str> {
        self.op.outputs().collect()
    }

    #[getter]
    fn attributes(&self) -> Vec<&str> {
        self.op.attributes().collect()
    }

    fn with_keywords(&self, keywords: &Bound<'_, PyDict>) -> PyResult<Self> {
        Ok(Self::new(Call::settings(&self.op, keywords)?, self.numbers.clone()))
    }

    fn with_numbers(&self, numbers: Vec<usize>) -> Self {
        Self::new(self.op.clone(), numbers)
    }

    fn batched(&self, is_batched: Vec<bool>) -> PyResult<Self> {
        let op = self.op.batched(&is_batched).map_err(raise)?;
        Ok(Self::new(
            op,
            self.numbers.iter().copied().filter(|&it| is_batched.get(it) == Some(&false)).collect(),
        ))
    }

    /// The gradient by the inputs at these positions, and the role of each of its own inputs.
    fn gradient(&self, wrt: Vec<usize>) -> PyResult<(Self, Vec<(&'static str, usize)>)> {
        let name = |&position| self.op.inputs().nth(position).ok_or_else(|| fault("there is no such input"));
        let op = self.op.gradient(&wrt.iter().map(name).collect::<PyResult<Vec<_>>>()?).map_err(raise)?;
        let roles = op.roles().unwrap_or_default().to_vec();
        let is_number = |role| matches!(role, Role::Input(input) if self.numbers.contains(&input));
        let numbers = (0..roles.len()).filter(|&position| is_number(roles[position])).collect();
        Ok((Self::new(op, numbers), roles.into_iter().map(op::role).collect()))
    }

    /// The name of each output's type, and its shape.
    fn infer(
        &self,
        py: Python<'_>,
        inputs: Vec<(Bound<'_, PyAny>, Vec<usize>)>,
        shapes: Shapes,
    ) -> PyResult<Vec<(String, Vec<usize>)>> {
        let outputs = self.with_shapes(&shapes).infer(&self.types(inputs)?).map_err(raise)?;
        outputs.into_iter().map(|output| Ok((dtype::name(py, output.dtype)?, output.shape))).collect()
    }

    /// The outputs' shapes in terms of `sizes`, which stand for those of `inputs` and then of `shapes`. `None` if a
    /// size has no formula.
    fn infer_symbolic<'py>(
        &self,
        inputs: Vec<(Bound<'py, PyAny>, Vec<usize>)>,
        shapes: Shapes,
        sizes: Vec<Bound<'py, PyAny>>,
        least: Bound<'py, PyAny>,
    ) -> PyResult<Option<Vec<Vec<Bound<'py, PyAny>>>>> {
        let outputs = self.with_shapes(&shapes).infer_formulas(&self.types(inputs)?).map_err(raise)?;
        let formulas: Option<Vec<Vec<Poly>>> =
            outputs.into_iter().map(|it| it.1.into_iter().collect()).collect();
        let symbols = Symbols { sizes, least };
        let shape = |shape: Vec<Poly>| shape.iter().map(|size| symbols.evaluate(size)).collect();
        formulas.map(|formulas| formulas.into_iter().map(shape).collect()).transpose()
    }

    /// The name of the type that each input must have, if only one will do.
    fn declared_types(&self, py: Python<'_>) -> Vec<Option<String>> {
        let declared = |position| dtype::name(py, self.op.operand_dtype(position)?).ok();
        (0..self.op.inputs().count()).map(declared).collect()
    }

    /// Runs the op from below PyTorch's autograd, and gives each output as a capsule of DLPack.
    fn run_on_tensors<'py>(
        &self,
        tensors: &Bound<'py, PyTuple>,
        shapes: Shapes,
        default_threads: usize,
    ) -> PyResult<Vec<Bound<'py, PyCapsule>>> {
        let py = tensors.py();
        let (mut views, mut owners) = (SmallVec::<[View; 4]>::new(), SmallVec::<[_; 4]>::new());
        for tensor in tensors {
            let torch =
                Torch::of(&tensor)?.ok_or_else(|| dlpack::cannot_borrow(&tensor, &"it is no tensor"))?;
            let (view, capsule) = torch.borrow_dispatched(&tensor)?;
            views.push(view);
            owners.push(capsule);
        }
        let op = self.with_shapes(&shapes).into_owned().default_threads(default_threads);
        let arguments = self.arguments(views).map_err(raise)?;
        let outputs = py.detach(|| op.call(arguments)).map_err(raise)?;
        outputs.into_iter().map(|array| dlpack::lend(py, array)).collect()
    }

    fn __repr__(&self) -> String {
        format!("{}_{:.8}", self.op.name(), self.key)
    }
}

impl Traced {
    fn new(op: Op, numbers: Vec<usize>) -> Self {
        let mut key = op.fingerprint();
        key.truncate(KEY_DIGITS);
        key.extend(numbers.iter().map(|position| format!("_{position}")));
        Self { op, numbers, key }
    }

    pub fn overwrite<'a>(
        &self,
        inputs: impl IntoIterator<Item = View<'a>>,
        outputs: impl IntoIterator<Item = View<'a>>,
    ) -> rlinalg::Result<()> {
        self.op.overwrite(self.arguments(inputs)?, outputs)
    }

    fn with_shapes(&self, shapes: &Shapes) -> Cow<'_, Op> {
        let asked = self.op.outputs().zip(shapes).filter_map(|(name, shape)| Some((name, shape.as_ref()?)));
        asked
            .fold(Cow::Borrowed(&self.op), |op, (name, shape)| Cow::Owned(op.into_owned().shape(name, shape)))
    }

    fn arguments<'a>(
        &self,
        inputs: impl IntoIterator<Item = View<'a>>,
    ) -> rlinalg::Result<SmallVec<[Argument<'a>; 4]>> {
        let argument = |(position, view): (usize, View<'a>)| {
            let is_number = self.numbers.contains(&position) && view.shape().is_empty();
            let number = if is_number { view.to_array()?.numbers().next() } else { None };
            Ok(number.map_or(Argument::Array(view), Argument::Number))
        };
        inputs.into_iter().enumerate().map(argument).collect()
    }

    fn types(&self, inputs: Vec<(Bound<'_, PyAny>, Vec<usize>)>) -> PyResult<Vec<ArgumentType>> {
        let ty = |(position, (dtype, shape)): (usize, (_, Vec<usize>))| {
            let dtype = element_type(&dtype)?;
            Ok(match self.numbers.contains(&position) && shape.is_empty() {
                true => ArgumentType::Number(dtype::of_number(dtype)),
                false => ArgumentType::Array(ArrayType { dtype, shape }),
            })
        };
        inputs.into_iter().enumerate().map(ty).collect()
    }
}

impl PartialEq for Traced {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Hash for Traced {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key.hash(state);
    }
}

fn element_type(name: &Bound<'_, PyAny>) -> PyResult<DType> {
    dtype::named(name).map_err(|_| fault(format_args!("arrays of dtype {name} are not supported")))
}

/// The ops of an einsum on operands of one type, each with the numbers of its inputs.
#[pyfunction]
pub fn einsum_steps(
    subscripts: &str,
    dtype: &Bound<'_, PyAny>,
    shapes: Vec<Vec<usize>>,
    threads: Option<i64>,
    strict_fp: bool,
    dynamic: bool,
) -> PyResult<Vec<(Traced, Vec<usize>)>> {
    let (dtype, options) = (element_type(dtype)?, crate::options(threads, strict_fp)?);
    let operands: Vec<_> =
        shapes.into_iter().map(|shape| ArgumentType::Array(ArrayType { dtype, shape })).collect();
    let steps = Einsum::new(subscripts, &options).dynamic(dynamic).steps(&operands).map_err(raise)?;
    Ok(steps.into_iter().map(|(op, inputs)| (Traced::new(op, Vec::new()), inputs)).collect())
}

/// The subscripts and the operands of an einsum that is not given as text.
#[pyfunction]
pub fn einsum_spelled<'py>(
    first: &Bound<'py, PyAny>,
    rest: &Bound<'py, PyTuple>,
) -> PyResult<(String, Bound<'py, PyTuple>)> {
    einsum::spell(first, rest)
}

/// A framework's symbolic integers, and its function for the lesser of two.
struct Symbols<'py> {
    sizes: Vec<Bound<'py, PyAny>>,
    least: Bound<'py, PyAny>,
}

impl<'py> Symbols<'py> {
    fn evaluate(&self, formula: &Poly) -> PyResult<Bound<'py, PyAny>> {
        let number = |value: i64| PyResult::Ok(value.into_pyobject(self.least.py())?.into_any());
        formula.terms().iter().try_fold(number(0)?, |sum, (factors, coefficient)| {
            sum.add(
                factors.iter().try_fold(number(*coefficient)?, |product, it| product.mul(self.atom(it)?))?,
            )
        })
    }

    fn atom(&self, atom: &Atom) -> PyResult<Bound<'py, PyAny>> {
        match atom {
            Atom::Param(position) => {
                self.sizes.get(*position).cloned().ok_or_else(|| fault("a size has no symbol"))
            }
            Atom::FloorDiv(dividend, divisor) => self.evaluate(dividend)?.floor_div(divisor),
            Atom::Min(a, b) => self.least.call1((self.evaluate(a)?, self.evaluate(b)?)),
            Atom::Loop(_) | Atom::Computed(_) | Atom::Data(..) | Atom::Quotient(..) => {
                unreachable!("only kernels have these")
            }
        }
    }
}
