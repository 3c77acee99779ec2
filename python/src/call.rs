//! The arguments of a call to an op, with its settings as keywords.

use crate::{
    arrays::{self, Held},
    dtype, fault, options, raise,
};
use pyo3::{
    prelude::*,
    types::{PyDict, PyList, PyString, PyTuple},
};
use rlinalg::{Argument, Attribute, Number, Op};
use smallvec::SmallVec;
use std::borrow::Cow;

pub struct Call<'a, 'py> {
    /// With the keywords applied.
    pub op: Cow<'a, Op>,
    pub inputs: SmallVec<[Held<'py>; 3]>,
    pub out: Option<Bound<'py, PyAny>>,
}

impl<'a, 'py> Call<'a, 'py> {
    /// A keyword names an input that has no argument yet, or else an attribute, or else a setting.
    #[inline]
    pub fn new(
        op: &'a Op,
        inputs: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Self> {
        let mut call = Self { op: Cow::Borrowed(op), inputs: Held::all(inputs)?, out: None };
        if let Some(keywords) = keywords {
            if inputs.len() < op.inputs().count() {
                call.take_inputs(keywords)?;
            }
            call.take_settings(op, inputs.len(), keywords)?;
        }
        Ok(call)
    }

    /// The op with these settings and attributes.
    pub fn settings(op: &'a Op, keywords: &Bound<'py, PyDict>) -> PyResult<Op> {
        let mut call = Self { op: Cow::Borrowed(op), inputs: SmallVec::new(), out: None };
        call.take_settings(op, op.inputs().count(), keywords)?;
        match call.out {
            Some(_) => Err(fault("a wrapped op gives new arrays, and takes no out=")),
            None => Ok(call.op.into_owned()),
        }
    }

    fn take_inputs(&mut self, keywords: &Bound<'py, PyDict>) -> PyResult<()> {
        let rest = self.op.inputs().skip(self.inputs.len()).map(|name| Ok((name, keywords.get_item(name)?)));
        let rest = rest.collect::<PyResult<Vec<_>>>()?;
        // With none by name, the op says how many it takes.
        if rest.iter().all(|(_, value)| value.is_none()) {
            return Ok(());
        }
        for (name, value) in rest {
            let missing = || fault(format_args!("'{}' got nothing for its input '{name}'", self.op.name()));
            self.inputs.push(Held::new(value.ok_or_else(missing)?)?);
        }
        Ok(())
    }

    fn take_settings(&mut self, bare: &Op, positional: usize, keywords: &Bound<'py, PyDict>) -> PyResult<()> {
        let (mut op, mut threads, mut strict_fp) = (bare.clone(), None, false);
        for (name, value) in keywords.iter().filter(|(_, value)| !value.is_none()) {
            let name = name.cast::<PyString>()?.to_str()?;
            let wrong = |wanted| fault(format_args!("{name}= takes {wanted}, not {value:?}"));
            match if bare.attributes().any(|attribute| attribute == name) { "" } else { name } {
                _ if bare.inputs().skip(positional).any(|input| input == name) => {}
                "out" => self.out = Some(value.clone()),
                "dynamic" => op = op.dynamic(value.is_truthy()?),
                "threads" => threads = Some(value.extract().map_err(|_| wrong("an integer"))?),
                "strict_fp" => strict_fp = value.is_truthy()?,
                "dtype" => {
                    for (output, value) in by_output(bare, &value)? {
                        op = op.dtype(&output, dtype::named(&value).map_err(|_| wrong("a numeric type"))?);
                    }
                }
                "init" => {
                    for (output, value) in by_output(bare, &value)? {
                        op = op.init(&output, number(&value)?.ok_or_else(|| wrong("a number"))?);
                    }
                }
                "shape" => {
                    for (output, value) in by_output(bare, &value)? {
                        let shape = value.extract().or_else(|_| value.extract().map(|size| vec![size]));
                        op = op.shape(&output, &shape.map_err(|_: PyErr| wrong("a tuple of sizes"))?);
                    }
                }
                _ if bare.inputs().any(|input| input == name) => {
                    return Err(fault(format_args!("'{}' got its input '{name}' twice", bare.name())));
                }
                _ if bare.outputs().any(|output| output == name) => {
                    return Err(fault(format_args!(
                        "'{name}' is an output of '{}'; pass it as out=",
                        bare.name()
                    )));
                }
                _ => {
                    op = op.attribute(
                        name,
                        attribute(&value).map_err(|_| wrong("numbers or a function's name"))?,
                    )
                }
            }
        }
        self.op = Cow::Owned(op.options(options(threads, strict_fp)?));
        Ok(())
    }
}

/// A dictionary names what it sets. Any other value is for the first output.
fn by_output<'py>(op: &Op, value: &Bound<'py, PyAny>) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
    match value.cast::<PyDict>() {
        Ok(values) => values.iter().map(|(name, value)| Ok((name.extract()?, value))).collect(),
        Err(_) => Ok(op.outputs().take(1).map(|name| (name.into(), value.clone())).collect()),
    }
}

/// One of Python's numbers or NumPy's.
fn number(value: &Bound<'_, PyAny>) -> PyResult<Option<Number>> {
    Ok(match Held::new(value.clone())?.argument() {
        Argument::Number(number) => Some(number),
        Argument::Array(view) if view.shape().is_empty() => view.to_array().map_err(raise)?.numbers().next(),
        Argument::Array(_) => None,
    })
}

fn attribute(value: &Bound<'_, PyAny>) -> PyResult<Attribute> {
    if let Some(number) = arrays::plain_number(value)? {
        return Ok(Attribute::from_iter([number]));
    }
    if let Ok(function) = value.cast::<PyString>() {
        return Ok(function.to_str()?.into());
    }
    if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        let items = value.try_iter()?.map(|item| arrays::plain_number(&item?));
        if let Some(numbers) = items.collect::<PyResult<Option<Vec<Number>>>>()? {
            return Ok(Attribute::from_iter(numbers));
        }
    }
    match Held::new(value.clone())?.argument() {
        Argument::Number(number) => Ok(Attribute::from_iter([number])),
        Argument::Array(view) => Ok(view.to_array().map_err(raise)?.numbers().collect()),
    }
}
