//! Errors for the habits of NumPy and Python that an op cannot follow, which say what to write instead.

use super::{
    evaluator::Evaluator,
    value::{Located, Value},
    words::Table,
};
use crate::{
    diagnostic::{Diagnostic, Span},
    spec::Function,
};
use strum::IntoEnumIterator;

pub const REDUCE: &str =
    "Python cannot step through a dimension; to sum over one, write ReduceFn.add[D.k](X[D.i, D.k])";

/// What to write for a function of NumPy or `math`.
fn counterpart(name: &str) -> Option<String> {
    let reduction = |member| format!("to reduce over a dimension, write ReduceFn.{member}[D.k](X[D.i, D.k])");
    let function = match name {
        "sum" | "fsum" => return Some(reduction("add")),
        "prod" => return Some(reduction("mul")),
        "any" => return Some(reduction("bitwise_or")),
        "all" => return Some(reduction("bitwise_and")),
        "max" | "min" | "argmax" | "argmin" | "logsumexp" => return Some(reduction(name)),
        "mean" => return Some(reduction("add") + " / S.K"),
        "dot" | "matmul" | "einsum" => {
            return Some("write the sum out: ReduceFn.add[D.k](A[D.i, D.k] * B[D.k, D.j])".into());
        }
        "clip" => return Some("write min(max(x, low), high)".into()),
        "astype" => return Some("write cast(U, x), with the type first".into()),
        "shape" | "size" => {
            return Some("a size is the symbol that its axis is declared with, such as S.N".into());
        }
        "pad" | "roll" => {
            return Some("give the input a border, as in TensorDef(T, S.N, pad=\"wrap\")".into());
        }
        "where" => Function::Select,
        "maximum" => Function::MaxSigned,
        "minimum" => Function::MinSigned,
        "absolute" | "fabs" => Function::Abs,
        "power" => Function::Pow,
        "conjugate" => Function::Conj,
        "expit" => Function::Sigmoid,
        "bitwise_count" | "bit_count" => Function::Popcount,
        _ => Function::spelled(&name.replace("arc", "a"))?,
    };
    Some(format!("write {}.{function}", Table::iter().find(|table| table.holds(function))?))
}

pub fn for_undefined(name: &str) -> Option<String> {
    match name {
        "np" | "numpy" | "math" => {
            let import = if name == "np" { "numpy as np" } else { name };
            Some(format!(
                "add 'import {import}' to the file, for numbers such as math.pi and math.sqrt(2); functions of values are in UnaryFn, as in UnaryFn.sqrt(x)"
            ))
        }
        "pi" | "inf" | "nan" => Some(format!("add 'import math' to the file, and write math.{name}")),
        _ => counterpart(name),
    }
}

impl Evaluator<'_> {
    pub fn imported_call(&self, name: &str, at: Span) -> Diagnostic {
        let error = self.unsupported(at, "call of imported Python");
        match counterpart(name) {
            Some(hint) if hint.contains("UnaryFn") => {
                error.hint(format!("{hint}, which takes plain numbers too"))
            }
            Some(hint) => error.hint(hint),
            None => error.hint(
                "write its formula out, or in a plain 'def' of this file; an op cannot call another op",
            ),
        }
    }

    pub fn method_of_value(&self, name: &str, at: Span) -> Diagnostic {
        self.unsupported(at, "attribute").hint_if_any(counterpart(name))
    }

    /// Python's `sum`, `max` or `min` of one value.
    pub fn builtin_over_dimension(&self, function: Function, given: &Located) -> Diagnostic {
        let (builtin, member) = match function {
            Function::Add => ("sum", "add"),
            Function::MaxSigned => ("max", "max"),
            _ => ("min", "min"),
        };
        let term = match given.value {
            Value::Tensor(operand) => format!("{}[D.k]", self.draft.spec.operands[operand].name),
            _ => "...".into(),
        };
        let message = format!("Python's '{builtin}' takes a list, but is given {}", given.value.describe());
        self.error(given.span, message)
            .hint(format!("to reduce over a dimension, write ReduceFn.{member}[D.k]({term})"))
    }

    pub fn op_inside_op(&self, name: &str, at: Span) -> Diagnostic {
        self.error(at, format!("'{name}' is an op or another decorated function, which an op cannot call"))
            .hint(
                "move the formula into a plain 'def' that returns a value, and call that from both ops; \
             or run one op after the other",
            )
    }
}
