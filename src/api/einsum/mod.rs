//! Sums of products in NumPy's notation, as a chain of ops in one function.

mod contraction;
mod order;
mod subscripts;

use super::{
    Argument, ErrorKind, Op, Options, Result,
    argument::Arguments,
    cache,
    graph::{Graph, Passing, Step, StepOperand},
    recipe::{self, Recipe},
};
use crate::{
    array::{Array, Casting, DType, Element, Number, View},
    diagnostic::{self, Diagnostic},
    infer::{ArgumentType, ArrayType},
    scalar::ElementType,
};
use itertools::Itertools;
use std::{fmt::Display, hash::Hash};
use subscripts::{Label, Labels, Subscripts};

/// Multiplies the operands and sums over the labels that the result lacks, as `numpy.einsum` does.
///
/// Operands are contracted in pairs, in the order that needs the fewest multiplications, by one compiled
/// function. The result has the type to which NumPy promotes theirs, and a number counts as an `i64`, an
/// `f64` or a complex one. `f16` and `bf16` are summed in `f32`. [`Einsum`] has more settings.
///
/// ```
/// use ndarray::array;
///
/// let (a, v) = (array![[1.0, 2.0], [3.0, 4.0]], array![1.0, 10.0]);
/// let operands = [a.view().into(), a.t().into(), v.view().into()];
/// let result = rlinalg::einsum("ij,jk,k->i", operands, &Default::default())?;
/// assert_eq!(result.as_slice::<f64>()?, [115.0, 261.0]);
/// # Ok::<(), rlinalg::Error>(())
/// ```
pub fn einsum<'a>(
    subscripts: &str,
    operands: impl IntoIterator<Item = Argument<'a>>,
    options: &Options,
) -> Result<Array> {
    Einsum::new(subscripts, options).call(operands)
}

/// An [`einsum`] with the settings that NumPy's has.
///
/// ```
/// use rlinalg::{Einsum, Element, Options};
///
/// let bytes = ndarray::array![200u8, 100];
/// let total = Einsum::new("i->", &Options::default()).dtype(i32::DTYPE).call([bytes.view().into()])?;
/// assert_eq!(total.as_slice::<i32>()?, [300]);
/// # Ok::<(), rlinalg::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Hash)]
pub struct Einsum<'a> {
    subscripts: &'a str,
    options: &'a Options,
    dtype: Option<DType>,
    casting: Casting,
    is_dynamic: bool,
}

/// The type and the shape of the array that is to take the result.
type Destination<'a> = Option<(DType, &'a [usize])>;

#[derive(Hash)]
struct Call<'a> {
    family: cache::Family,
    einsum: &'a Einsum<'a>,
    out: Destination<'a>,
}

impl Recipe for Call<'_> {
    fn for_any_size(&self) -> impl Hash {
        (&self.family, self.einsum, self.out.map(|(dtype, _)| dtype))
    }

    fn graph(&self, operands: &[Argument]) -> diagnostic::Result<Graph> {
        self.einsum.graph(&operands.iter().map(Argument::ty).collect_vec(), self.out)
    }

    fn options(&self) -> &Options {
        self.einsum.options
    }

    fn is_dynamic(&self) -> bool {
        self.einsum.is_dynamic
    }
}

impl<'s> Einsum<'s> {
    /// Subscripts such as `"ij,jk->ik"`. A label is a letter, or any character outside ASCII.
    pub fn new(subscripts: &'s str, options: &'s Options) -> Self {
        Self { subscripts, options, dtype: None, casting: Casting::default(), is_dynamic: false }
    }

    /// Sets the type to compute in, to which each operand is converted.
    #[must_use]
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype: Some(dtype), ..self }
    }

    /// Sets which conversions of the operands and of the result are allowed. By default, the safe ones are.
    #[must_use]
    pub fn casting(self, casting: Casting) -> Self {
        Self { casting, ..self }
    }

    /// Sets whether one kernel serves all sizes, as [`Op::dynamic`](super::Op::dynamic) does. Sizes that call for
    /// another order of contraction, or that broadcast, still get a kernel of their own.
    #[must_use]
    pub fn dynamic(self, is_dynamic: bool) -> Self {
        Self { is_dynamic, ..self }
    }

    /// Gives the result as a new array.
    pub fn call<'a>(&self, operands: impl IntoIterator<Item = Argument<'a>>) -> Result<Array> {
        self.run(&mut operands.into_iter().collect::<Arguments>(), None)
    }

    /// Overwrites `out` with the result. Its type takes part in promotion, and it may overlap an operand.
    pub fn call_into<'a>(
        &self,
        operands: impl IntoIterator<Item = Argument<'a>>,
        mut out: View,
    ) -> Result<()> {
        if !out.is_writable() {
            return Err(ErrorKind::Argument.with(self.fault("the output is read-only")));
        }
        let result =
            self.run(&mut operands.into_iter().collect::<Arguments>(), Some((out.dtype(), out.shape())))?;
        Ok(out.assign(&result.view())?)
    }

    /// The same sum as a chain of ops, each of which can be differentiated or batched like any other. With each
    /// come the numbers of its inputs, which count the operands and then the results of the earlier ops. The last
    /// op gives the result.
    ///
    /// The chain also suits other sizes, as long as the same axes broadcast. It converts an operand straight to
    /// the type that the sums are made in.
    pub fn steps(&self, operands: &[ArgumentType]) -> Result<Vec<(Op, Vec<usize>)>> {
        let step = |step: &Step| {
            let mut op = Op::new(contraction::for_any_types(&step.op)?);
            let mut inputs = Vec::new();
            for (operand, name) in step.operands.iter().zip(step.op.operands.iter().map(|it| &it.name)) {
                match operand {
                    StepOperand::Value(value) | StepOperand::Filled(value, _) => inputs.push(*value),
                    StepOperand::New(result, _) => op = op.dtype(name, result.dtype),
                }
            }
            Ok((op.options(self.options.clone()).dynamic(self.is_dynamic), inputs))
        };
        let steps = self.graph(operands, None).and_then(|graph| graph.steps.iter().map(step).collect());
        steps.map_err(|error| ErrorKind::Argument.with(error))
    }

    fn run(&self, operands: &mut [Argument], out: Destination) -> Result<Array> {
        let call = Call { family: cache::Family::Einsum, einsum: self, out };
        Ok(recipe::run(&call, operands)?.pop().expect("the function has one result"))
    }

    fn graph(&self, operands: &[ArgumentType], out: Destination) -> diagnostic::Result<Graph> {
        let shapes = operands.iter().map(ArgumentType::shape).collect_vec();
        let subscripts = Subscripts::parse(self.subscripts, &shapes).map_err(|fault| self.fault(fault))?;
        let shape = subscripts.result.iter().map(|&label| subscripts.sizes[label]).collect_vec();
        if let Some((_, given)) = out.filter(|(_, given)| *given != shape) {
            return Err(self
                .fault(format!("the result has the shape {shape:?}, but the output {given:?}"))
                .into());
        }
        let common = self.common_type(operands, out.map(|(dtype, _)| dtype))?;
        let returned = out.map_or(common, |(dtype, _)| dtype);
        let is_half = matches!(common.element, ElementType::F16 | ElementType::BF16);
        let working = if is_half { f32::DTYPE } else { common };

        let factor = |(value, (operand, axes)): (usize, (&ArgumentType, &Vec<_>))| Factor {
            value,
            dtype: operand.dtype(),
            common,
            axes: axes.clone(),
        };
        let factors = operands.iter().zip(&subscripts.operands).enumerate().map(factor).collect_vec();
        let shaped =
            |operand: &ArgumentType| ArrayType { dtype: operand.dtype(), shape: operand.shape().into() };
        let parameters =
            operands.iter().map(|operand| (Passing::Tensor, (&shaped(operand)).into())).collect();

        let mut chain = Chain { subscripts: &subscripts, steps: Vec::new() };
        let product = chain.contract_all(factors, working)?;
        if returned != working {
            chain.contract(&[Factor { common, ..product }], subscripts.result.clone(), returned)?;
        }
        Ok(Graph {
            name: "einsum".into(),
            parameters,
            steps: chain.steps,
            results: vec![returned],
            origin: None,
        })
    }

    /// The type of the whole sum, which no order of contraction may change.
    fn common_type(&self, operands: &[ArgumentType], out: Option<DType>) -> Result<DType, Diagnostic> {
        let dtypes = operands.iter().map(ArgumentType::dtype).chain(out);
        if let Some(dtype) = dtypes.clone().chain(self.dtype).find(|dtype| !dtype.is_valid()) {
            return Err(self.fault(format!("it cannot compute in the type {dtype:?}")));
        }
        let common = self.dtype.or(DType::promote_all(dtypes)).expect("the subscripts name an operand");
        let inward = operands.iter().enumerate().map(|(i, it)| (format!("operand {i}"), it.dtype(), common));
        let mut conversions = inward.chain(out.map(|out| ("the result".into(), common, out)));
        match conversions.find(|(_, from, to)| !self.casting.allows(*from, *to)) {
            Some((what, from, to)) => Err(self
                .fault(format!("{what} cannot be cast from {from} to {to} by the rule '{}'", self.casting))
                .hint("a looser rule for casting allows it: 'same_kind' or 'unsafe'")),
            None => Ok(common),
        }
    }

    fn fault(&self, message: impl Display) -> Diagnostic {
        Diagnostic::error(format!("einsum '{}': {message}", self.subscripts))
    }
}

/// An operand, or the result of a contraction.
#[derive(Clone)]
struct Factor {
    value: usize,
    dtype: DType,
    /// The type that its values are converted to before they are used.
    common: DType,
    /// `None` for an axis of size 1 that broadcasts.
    axes: Vec<Option<Label>>,
}

impl Factor {
    fn labels(&self) -> Labels {
        subscripts::set(self.axes.iter().flatten())
    }
}

struct Chain<'a> {
    subscripts: &'a Subscripts,
    steps: Vec<Step>,
}

impl Chain<'_> {
    fn contract_all(&mut self, mut factors: Vec<Factor>, dtype: DType) -> diagnostic::Result<Factor> {
        // A label that one operand alone has is summed first, so that it multiplies no other work.
        for position in (0..factors.len()).filter(|_| self.subscripts.operands.len() > 1) {
            let factor = factors.remove(position);
            let kept = self.kept(std::slice::from_ref(&factor), &factors);
            let shrinks = subscripts::set(&kept) != factor.labels();
            factors.insert(position, if shrinks { self.contract(&[factor], kept, dtype)? } else { factor });
        }
        let labels = factors.iter().map(Factor::labels).collect();
        let pairs = order::pairs(labels, subscripts::set(&self.subscripts.result), &self.subscripts.sizes);
        for &(first, second) in &pairs[..pairs.len().saturating_sub(1)] {
            let second = factors.remove(second);
            let pair = [factors.remove(first), second];
            factors.push(self.contract(&pair, self.kept(&pair, &factors), dtype)?);
        }
        self.contract(&factors, self.subscripts.result.clone(), dtype)
    }

    /// The labels of `factors` that the result or one of `others` still needs.
    fn kept(&self, factors: &[Factor], others: &[Factor]) -> Vec<Label> {
        let needed = others.iter().fold(subscripts::set(&self.subscripts.result), |set, t| set | t.labels());
        let labels = factors.iter().flat_map(|factor| factor.axes.iter().flatten().copied()).unique();
        labels.filter(|&label| subscripts::has(needed, label)).collect()
    }

    fn contract(
        &mut self,
        factors: &[Factor],
        labels: Vec<Label>,
        dtype: DType,
    ) -> diagnostic::Result<Factor> {
        let op = contraction::define(factors, &labels, dtype)?;
        let shape = labels.iter().map(|&label| self.subscripts.sizes[label]).collect();
        let start = (op.loops.len() > labels.len()).then_some(Number::Int(0));
        let inputs = factors.iter().map(|factor| StepOperand::Value(factor.value));
        let operands =
            inputs.chain([StepOperand::New((&ArrayType { dtype, shape }).into(), start)]).collect();
        let value = self.subscripts.operands.len() + self.steps.len();
        self.steps.push(Step { op, attributes: Vec::new(), operands });
        Ok(Factor { value, dtype, common: dtype, axes: labels.into_iter().map(Some).collect() })
    }
}
