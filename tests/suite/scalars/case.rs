//! One op or a few, the values to try them on, and what they must give.

use super::numbers::{Type, Value};
use itertools::Itertools;
use std::rc::Rc;

/// The right result, or `None` where the op has no defined one.
type Reference = Rc<dyn Fn(&[Value]) -> Option<Value>>;

#[derive(Clone)]
pub struct Op {
    pub name: String,
    /// In MLIR's generic form.
    pub properties: String,
    pub operands: Vec<Type>,
    pub results: Vec<Type>,
    /// The result that is looked at.
    pub result: usize,
    pub reference: Reference,
    /// How many units in the last place it may be off by.
    pub ulps: u64,
}

#[derive(Clone)]
pub enum Term {
    Input(usize),
    Constant(Type, Value),
    Apply(Op, Vec<Term>),
}

#[derive(Clone)]
pub struct Case {
    pub inputs: Vec<Type>,
    /// The outermost op, and its operands.
    pub op: Op,
    pub operands: Vec<Term>,
    pub rows: Vec<Vec<Value>>,
}

impl Term {
    fn evaluate(&self, row: &[Value]) -> Option<Value> {
        match self {
            Self::Input(index) => Some(row[*index]),
            Self::Constant(_, value) => Some(*value),
            Self::Apply(op, operands) => op.evaluate(operands, row),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Input(index) => format!("%{index}"),
            Self::Constant(_, value) => format!("{value:?}"),
            Self::Apply(op, operands) => op.describe(operands),
        }
    }
}

impl Op {
    pub fn ty(&self) -> Type {
        self.results[self.result]
    }

    fn evaluate(&self, operands: &[Term], row: &[Value]) -> Option<Value> {
        let values: Option<Vec<_>> = operands.iter().map(|operand| operand.evaluate(row)).collect();
        Some(match (self.ty(), (self.reference)(&values?)?) {
            (ty, Value::Int(x)) => Value::Int(ty.wrap(x)),
            (Type::Float(float), Value::Float(x)) => Value::Float(float.nearest(x)?),
            (Type::Complex(part), Value::Complex(z)) => {
                Value::Complex(num_complex::c64(part.nearest(z.re)?, part.nearest(z.im)?))
            }
            (ty, value) => panic!("{value:?} is no {ty}"),
        })
    }

    fn describe(&self, operands: &[Term]) -> String {
        let operands = operands.iter().map(Term::describe).join(", ");
        format!("{}{{{}}}({operands}) -> {}", self.name, self.properties, self.ty())
    }

    /// Whether an undefined result is an error, which would end the whole call.
    fn can_fail(&self) -> bool {
        !self.name.starts_with("complex.")
            && !self.name.ends_with('f')
            && ["div", "rem", "ipowi"].iter().any(|word| self.name.contains(word))
    }
}

/// All choices of one value for each type, the plainest first.
fn combinations(types: &[Type]) -> Vec<Vec<Value>> {
    let values = |ty: &Type| match types.len() {
        1 => ty.samples(),
        2 => ty.edges(),
        _ => ty.edges().into_iter().take(11).collect(),
    };
    let numbered = types.iter().map(|ty| values(ty).into_iter().enumerate()).multi_cartesian_product();
    let sorted = numbered.sorted_by_key(|row| row.iter().map(|entry| entry.0).max());
    sorted.map(|row| row.into_iter().map(|entry| entry.1).collect()).collect()
}

impl Case {
    /// The op `name` on all combinations of edge values.
    pub fn new(
        name: &str,
        operands: &[Type],
        result: Type,
        reference: impl Fn(&[Value]) -> Option<Value> + 'static,
    ) -> Self {
        let op = Op {
            name: name.into(),
            properties: String::new(),
            operands: operands.into(),
            results: vec![result],
            result: 0,
            reference: Rc::new(reference),
            ulps: 0,
        };
        Self::of(op, (0..operands.len()).map(Term::Input).collect(), operands)
    }

    fn of(op: Op, operands: Vec<Term>, inputs: &[Type]) -> Self {
        let mut rows = combinations(inputs);
        rows.retain(|row| !op.can_fail() || op.evaluate(&operands, row).is_some());
        Self { inputs: inputs.into(), op, operands, rows }
    }

    pub fn properties(mut self, text: String) -> Self {
        self.op.properties = text;
        self
    }

    pub fn ulps(mut self, ulps: u64) -> Self {
        self.op.ulps = ulps;
        self
    }

    /// For an op that has several results.
    pub fn result(mut self, index: usize, results: [Type; 2]) -> Self {
        (self.op.result, self.op.results) = (index, results.into());
        self
    }

    /// Tries these rows first.
    pub fn also(mut self, rows: impl IntoIterator<Item = Vec<Value>>) -> Self {
        self.rows.splice(..0, rows);
        self
    }

    /// The case's op on other operands, which read `inputs`.
    pub fn on(&self, inputs: &[Type], operands: Vec<Term>) -> Self {
        Self::of(self.op.clone(), operands, inputs)
    }

    pub fn term(&self) -> Term {
        Term::Apply(self.op.clone(), self.operands.clone())
    }

    pub fn ops(&self) -> Vec<&Op> {
        let inner = self.operands.iter().filter_map(|term| match term {
            Term::Apply(op, _) => Some(op),
            _ => None,
        });
        inner.chain([&self.op]).collect()
    }

    /// Says what is wrong with a result. Without `is_strict`, an extremum may be either zero.
    pub fn judge(&self, row: &[Value], found: Value, is_strict: bool) -> Option<String> {
        let right = self.op.evaluate(&self.operands, row)?;
        let is_extremum = ["max", "min", "clamp"].iter().any(|word| self.op.name.contains(word));
        let is_same = |x: f64, y: f64| {
            x.to_bits() == y.to_bits() || x.is_nan() && y.is_nan() || x == y && is_extremum && !is_strict
        };
        let agrees = match (self.op.ty(), found, right) {
            (Type::Float(float), Value::Float(x), Value::Float(y)) => {
                let is_near = x.is_finite() && y.is_finite() && float.steps(x, y) <= self.op.ulps;
                is_same(x, y) || is_near
            }
            (Type::Complex(part), Value::Complex(x), Value::Complex(y)) => {
                // The error of each part is measured against the larger one.
                let size = y.re.abs().max(y.im.abs()).max(part.least_normal());
                let slack = size * part.epsilon() * self.op.ulps as f64;
                let is_near = |x: f64, y: f64| self.op.ulps > 0 && size.is_finite() && (x - y).abs() <= slack;
                [(x.re, y.re), (x.im, y.im)].iter().all(|&(x, y)| is_same(x, y) || is_near(x, y))
            }
            _ => found.int() == right.int(),
        };
        let types = self.inputs.iter().join(", ");
        (!agrees).then(|| {
            format!("{} of {row:?} : {types} is {found:?}, not {right:?}", self.op.describe(&self.operands))
        })
    }
}
