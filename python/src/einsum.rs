//! `einsum`, with the arguments of NumPy's.

use crate::{
    arrays::{self, Held},
    dtype, fault, options, raise,
};
use pyo3::{
    prelude::*,
    types::{PyBytes, PyString, PyTuple},
};
use rlinalg::Einsum;

/// Multiplies the operands and sums over the labels that the result lacks, as `numpy.einsum` does.
#[pyfunction]
#[pyo3(signature = (
    first, /, *rest, out = None, dtype = None, order = None, casting = None, optimize = None, threads = None,
    strict_fp = false, dynamic = false
))]
#[expect(clippy::too_many_arguments, reason = "each is a keyword in Python")]
pub fn einsum<'py>(
    first: &Bound<'py, PyAny>,
    rest: &Bound<'py, PyTuple>,
    out: Option<Bound<'py, PyAny>>,
    dtype: Option<&Bound<'py, PyAny>>,
    order: Option<&str>,
    casting: Option<&str>,
    optimize: Option<&Bound<'py, PyAny>>,
    threads: Option<i64>,
    strict_fp: bool,
    dynamic: bool,
) -> PyResult<Bound<'py, PyAny>> {
    // The order of contraction is always searched for, and the result's type does not depend on it.
    _ = optimize;
    let (py, options) = (first.py(), options(threads, strict_fp)?);
    let spelled;
    let (subscripts, held) = match first.cast::<PyString>() {
        Ok(text) => (text.to_str()?, Held::all(rest)?),
        Err(_) => {
            spelled = spell(first, rest)?;
            (&*spelled.0, Held::all(&spelled.1)?)
        }
    };
    let mut einsum = Einsum::new(subscripts, &options).dynamic(dynamic);
    if let Some(value) = dtype {
        let wrong = |_| fault(format_args!("dtype= takes a numeric type, not {value:?}"));
        einsum = einsum.dtype(dtype::named(value).map_err(wrong)?);
    }
    if let Some(rule) = casting {
        let wrong =
            |_| fault(format_args!("casting= takes no, equiv, safe, same_kind or unsafe, not '{rule}'"));
        einsum = einsum.casting(rule.parse().map_err(wrong)?);
    }
    let is_column_major = match order {
        None | Some("C" | "A" | "K" | "c" | "a" | "k") => false,
        Some("F" | "f") => true,
        Some(order) => return Err(fault(format_args!("order= takes C, F, A or K, not '{order}'"))),
    };
    let operands = Held::arguments(&held);
    if let Some(out) = out {
        let output = Held::new(out.clone())?;
        let view = output.output()?;
        arrays::after_writing([&output], py.detach(|| einsum.call_into(operands, view)))?;
        return Ok(out);
    }
    let array = py.detach(|| einsum.call(operands)).map_err(raise)?;
    let needs_copy = is_column_major && array.shape().len() > 1;
    let result = arrays::result(py, array)?;
    if needs_copy { result.call_method1("copy", ("F",)) } else { Ok(result) }
}

/// The subscripts and the operands of a call with bytes, or like `einsum(a, [0, 1], b, [1, 2], [0, 2])`.
pub fn spell<'py>(
    first: &Bound<'py, PyAny>,
    rest: &Bound<'py, PyTuple>,
) -> PyResult<(String, Bound<'py, PyTuple>)> {
    if let Ok(bytes) = first.cast::<PyBytes>() {
        return Ok((String::from_utf8_lossy(bytes.as_bytes()).into(), rest.clone()));
    }
    let all: Vec<_> = std::iter::once(first.clone()).chain(rest).collect();
    let (pairs, result) = all.as_chunks::<2>();
    if pairs.is_empty() {
        return Err(fault("einsum takes subscripts and then operands, or each operand and then its labels"));
    }
    let mut text = pairs.iter().map(|[_, labels]| sublist(labels)).collect::<PyResult<Vec<_>>>()?.join(",");
    if let [labels] = result {
        text += &format!("->{}", sublist(labels)?);
    }
    Ok((text, PyTuple::new(first.py(), pairs.iter().map(|[operand, _]| operand))?))
}

fn sublist(labels: &Bound<'_, PyAny>) -> PyResult<String> {
    let label = |item: PyResult<Bound<'_, PyAny>>| match item.ok()? {
        item if item.is(item.py().Ellipsis()) => Some("...".to_owned()),
        item => letter(item.extract().ok()?).map(String::from),
    };
    let text = labels.try_iter().ok().and_then(|items| items.map(label).collect());
    text.ok_or_else(|| fault(format_args!("einsum's labels are integers from 0 and '...', not {labels:?}")))
}

/// The letters ascend as the numbers do, since that order is an implicit result's.
fn letter(number: u32) -> Option<char> {
    const FAR_LETTERS: u32 = 0x2_0000;
    char::from_u32(match number {
        0..26 => u32::from(b'A') + number,
        26..52 => u32::from(b'a') + number - 26,
        _ => FAR_LETTERS.checked_add(number)?,
    })
}
