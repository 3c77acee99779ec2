//! A test case as plain data. It shares only the names of types and functions with the compiler.

use super::formula::Formula;
use rlinalg::{scalar::ElementType, spec::Function, target::Target};

pub struct Case {
    pub program: Program,
    pub threads: usize,
    pub strict_fp: bool,
    /// `None` is the host.
    pub target: Option<Target>,
    pub data_seed: u64,
}

/// A position in [`Program::arrays`].
pub type Id = usize;

#[derive(Default)]
pub struct Program {
    pub on_memrefs: bool,
    pub arrays: Vec<Array>,
    /// The caller's memory. Several arguments may lie in one buffer.
    pub buffers: Vec<Buffer>,
    pub arguments: Vec<(Id, Placement)>,
    pub steps: Vec<Step>,
    /// Empty on memrefs.
    pub results: Vec<Id>,
}

#[derive(Clone)]
pub struct Array {
    pub ty: ElementType,
    pub shape: Vec<usize>,
    /// Which sizes the type leaves out.
    pub dynamic: Vec<bool>,
    pub is_scalar: bool,
}

pub struct Buffer {
    pub ty: ElementType,
    pub length: usize,
    pub contents: Contents,
    /// Whether its end, and not its start, touches an inaccessible page.
    pub guard_end: bool,
}

#[derive(Clone, Copy)]
pub enum Contents {
    /// Whole numbers between these two, on which float arithmetic is exact.
    Whole(i64, i64),
    /// Small whole numbers, with a few NaNs, infinities and negative zeros, or extreme integers.
    Special,
    /// Any integer, or a float with all its digits in use.
    Wide,
    /// Integers that any integer can be divided by.
    Divisors,
    /// Subscripts from 0 to this one, and a few that are outside those.
    Strays(i64),
}

#[derive(Clone, PartialEq)]
pub struct Placement {
    pub buffer: usize,
    /// Of the element whose indices are all 0.
    pub offset: isize,
    pub strides: Vec<isize>,
    /// Whether a memref's type holds the strides.
    pub static_strides: bool,
}

pub enum Step {
    /// A new array, with undefined elements.
    Allocate(Id, Vec<Size>),
    /// On memrefs, a result is the very array that it is written into.
    Fill {
        value: f64,
        into: Id,
        result: Id,
    },
    Apply {
        op: Op,
        operands: Vec<Id>,
        results: Vec<Id>,
    },
    Formula {
        formula: Formula,
        operands: Vec<Id>,
        results: Vec<Id>,
    },
    /// Adds `low` elements before each axis, and as many after it as the result has room for.
    Pad {
        source: Id,
        low: Vec<usize>,
        value: f64,
        result: Id,
    },
    Slice {
        source: Id,
        offsets: Vec<usize>,
        steps: Vec<usize>,
        result: Id,
    },
    Concat {
        sources: [Id; 2],
        axis: usize,
        result: Id,
    },
    /// Merges `axis` with the next, or splits it in two.
    Reshape {
        source: Id,
        axis: usize,
        sizes: Vec<Size>,
        result: Id,
    },
}

/// Where the program learns a dynamic size.
#[derive(Clone, Copy)]
pub enum Size {
    Axis(Id, usize),
    Argument(Id),
}

pub struct Op {
    pub loops: Vec<Loop>,
    /// The loops, outermost first.
    pub order: Vec<usize>,
    /// The inputs, then the outputs.
    pub operands: Vec<Operand>,
    /// One for each output.
    pub assignments: Vec<Assignment>,
    /// Whether coefficients past 1 come from an attribute, as strides and dilations do.
    pub steps_attribute: bool,
}

#[derive(Clone, Copy)]
pub struct Loop {
    pub size: usize,
    pub reduced: bool,
}

pub struct Operand {
    pub ty: ElementType,
    pub role: Role,
    /// A stencil has several.
    pub accesses: Vec<Vec<Index>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Scalar,
    /// Lends only its shape, as a pooling window does.
    Shape,
    Output,
}

/// A sum of loop counters times coefficients, plus an offset, then perhaps divided.
#[derive(Clone, Default, PartialEq)]
pub struct Index {
    pub terms: Vec<(usize, i64)>,
    pub offset: i64,
    pub division: Option<(Division, i64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Division {
    Floor,
    Ceil,
    Remainder,
}

pub struct Assignment {
    /// Combines the output's element with `value`. Without it, `value` is stored.
    pub fold: Option<Function>,
    pub value: Expr,
}

#[derive(Clone)]
pub struct Expr {
    pub ty: ElementType,
    pub kind: ExprKind,
}

#[derive(Clone)]
pub enum ExprKind {
    Read { operand: usize, access: usize },
    Const(f64),
    Counter(usize),
    Call(Function, Vec<Expr>),
}

impl Array {
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }
}

impl Index {
    pub fn of(counter: usize) -> Self {
        Self { terms: vec![(counter, 1)], ..Self::default() }
    }

    /// The loop, if the index is nothing but its counter.
    pub fn as_loop(&self) -> Option<usize> {
        self.terms.first().map(|&(counter, _)| counter).filter(|&counter| *self == Self::of(counter))
    }
}

impl Operand {
    /// The loop whose trip count is the size of this axis.
    pub fn loop_of(&self, axis: usize) -> Option<usize> {
        let first = &self.accesses[0][axis];
        first.as_loop().filter(|_| self.accesses.iter().all(|access| access[axis] == *first))
    }
}

impl Op {
    pub fn first_output(&self) -> usize {
        self.operands.len() - self.assignments.len()
    }

    /// The distinct coefficients that the attribute holds.
    pub fn steps(&self) -> Vec<i64> {
        let indices = self.operands.iter().flat_map(|operand| operand.accesses.iter().flatten());
        let coefficients = indices.flat_map(|index| &index.terms).map(|(_, coefficient)| coefficient.abs());
        itertools::Itertools::unique(coefficients.filter(|&step| self.steps_attribute && step > 1)).collect()
    }
}

impl Expr {
    pub fn calls(&self, is_wanted: &impl Fn(Function) -> bool) -> bool {
        let ExprKind::Call(function, arguments) = &self.kind else { return false };
        is_wanted(*function) || arguments.iter().any(|argument| argument.calls(is_wanted))
    }
}

impl Program {
    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.steps.iter().filter_map(|step| if let Step::Apply { op, .. } = step { Some(op) } else { None })
    }

    pub fn formula(&self) -> Option<&Formula> {
        self.steps
            .iter()
            .find_map(|step| if let Step::Formula { formula, .. } = step { Some(formula) } else { None })
    }

    pub fn placement(&self, id: Id) -> Option<&Placement> {
        self.arguments.iter().find(|(argument, _)| *argument == id).map(|(_, placement)| placement)
    }

    pub fn writes_buffer(&self, buffer: usize) -> bool {
        let is_in_buffer = |&id: &Id| self.placement(id).is_some_and(|placement| placement.buffer == buffer);
        self.steps.iter().any(|step| match step {
            Step::Fill { result, .. } => is_in_buffer(result),
            Step::Apply { results, .. } | Step::Formula { results, .. } => results.iter().any(is_in_buffer),
            _ => false,
        })
    }
}

pub fn row_major(shape: &[usize]) -> Vec<isize> {
    (1..=shape.len()).map(|axis| shape[axis..].iter().product::<usize>() as isize).collect()
}
