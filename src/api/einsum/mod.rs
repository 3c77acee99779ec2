//! Sums of products in NumPy's notation, as a chain of ops in one function.

mod contraction;
mod order;
mod subscripts;

use super::{
    Argument, ErrorKind, Kernel, Options, Result,
    argument::{Arguments, Layouts},
    cache,
    graph::{Graph, Operand, Passing, Shaped, Step},
    op::common_type,
    program::{Program, Selection},
};
use crate::{
    array::{Array, DType, Element, Number},
    diagnostic,
    scalar::ElementType,
};
use itertools::Itertools;
use std::sync::Arc;
use subscripts::{Label, Labels, Subscripts};

/// Multiplies the operands and sums over the labels that the result lacks, as `numpy.einsum` does.
///
/// Operands are contracted in pairs, in the order that needs the fewest multiplications, by one compiled
/// function. The result has the widest of their types; `f16` and `bf16` are summed in `f32`.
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
    let mut operands: Arguments = operands.into_iter().collect();
    let kernel = cache::kernel((cache::Family::Einsum, subscripts, options, Layouts(&operands)), || {
        let graph = graph(subscripts, &operands).map_err(|error| ErrorKind::Argument.with(error))?;
        let selection = Selection::specialized(&graph.name, &operands);
        Kernel::compile(Arc::new(Program::Graph(graph)), selection, options)
    })?;
    Ok(kernel.run(&mut operands)?.pop().expect("the function has one result"))
}

/// An operand, or the result of a contraction.
#[derive(Clone)]
struct Term {
    value: usize,
    dtype: DType,
    /// `None` for an axis of size 1 that broadcasts.
    axes: Vec<Option<Label>>,
}

impl Term {
    fn labels(&self) -> Labels {
        subscripts::set(self.axes.iter().flatten())
    }
}

fn graph(text: &str, operands: &[Argument]) -> diagnostic::Result<Graph> {
    let subscripts = Subscripts::parse(text, &operands.iter().map(Argument::shape).collect_vec())?;
    let dtype = common_type(operands).expect("the subscripts name at least one operand");
    let is_half = matches!(dtype.element, ElementType::F16 | ElementType::BF16);
    let working = if is_half { f32::DTYPE } else { dtype };

    let term = |(value, (operand, axes)): (usize, (&Argument, &Vec<_>))| Term {
        value,
        dtype: operand.view().map_or(dtype, |view| view.dtype()),
        axes: axes.clone(),
    };
    let terms = operands.iter().zip(&subscripts.operands).enumerate().map(term).collect_vec();
    let shaped =
        |(term, operand): (&Term, &Argument)| Shaped { dtype: term.dtype, shape: operand.shape().into() };
    let parameters = terms.iter().zip(operands).map(|pair| (Passing::Tensor, shaped(pair))).collect();

    let mut chain = Chain { subscripts: &subscripts, steps: Vec::new() };
    let product = chain.contract_all(terms, working)?;
    if is_half {
        chain.contract(&[product], subscripts.result.clone(), dtype)?;
    }
    Ok(Graph { name: "einsum".into(), parameters, steps: chain.steps, results: vec![dtype], _origin: None })
}

struct Chain<'a> {
    subscripts: &'a Subscripts,
    steps: Vec<Step>,
}

impl Chain<'_> {
    fn contract_all(&mut self, mut terms: Vec<Term>, dtype: DType) -> diagnostic::Result<Term> {
        // A label that one operand alone has is summed first, so that it multiplies no other work.
        for position in (0..terms.len()).filter(|_| self.subscripts.operands.len() > 1) {
            let term = terms.remove(position);
            let kept = self.kept(std::slice::from_ref(&term), &terms);
            let shrinks = subscripts::set(&kept) != term.labels();
            terms.insert(position, if shrinks { self.contract(&[term], kept, dtype)? } else { term });
        }
        let labels = terms.iter().map(Term::labels).collect();
        let pairs = order::pairs(labels, subscripts::set(&self.subscripts.result), &self.subscripts.sizes);
        for &(first, second) in &pairs[..pairs.len().saturating_sub(1)] {
            let second = terms.remove(second);
            let pair = [terms.remove(first), second];
            terms.push(self.contract(&pair, self.kept(&pair, &terms), dtype)?);
        }
        self.contract(&terms, self.subscripts.result.clone(), dtype)
    }

    /// The labels of `terms` that the result or one of `others` still needs.
    fn kept(&self, terms: &[Term], others: &[Term]) -> Vec<Label> {
        let needed = others.iter().fold(subscripts::set(&self.subscripts.result), |set, t| set | t.labels());
        let labels = terms.iter().flat_map(|term| term.axes.iter().flatten().copied()).unique();
        labels.filter(|label| needed >> label & 1 == 1).collect()
    }

    fn contract(&mut self, terms: &[Term], labels: Vec<Label>, dtype: DType) -> diagnostic::Result<Term> {
        let op = contraction::define(terms, &labels, dtype)?;
        let shape = labels.iter().map(|&label| self.subscripts.sizes[label]).collect();
        let start = (op.loops.len() > labels.len()).then_some(Number::Int(0));
        let inputs = terms.iter().map(|term| Operand::Value(term.value));
        let operands = inputs.chain([Operand::New(Shaped { dtype, shape }, start)]).collect();
        let value = self.subscripts.operands.len() + self.steps.len();
        self.steps.push(Step { op, attributes: Vec::new(), operands });
        Ok(Term { value, dtype, axes: labels.into_iter().map(Some).collect() })
    }
}
