//! Arguments as the command line spells them.

use crate::{
    api::{Argument, Array, DType, Kernel, Number},
    array::{describe, file},
    diagnostic::{Diagnostic, Place, Result},
    runtime::{Signature, ValueType},
};
use itertools::Itertools;
use std::{fmt::Display, path::PathBuf, str::FromStr};

#[derive(Clone, Debug)]
pub enum Input {
    Number(Number),
    Random {
        shape: Option<Shape>,
        dtype: Option<DType>,
    },
    /// A file, and the name of a tensor in it.
    File(PathBuf, Option<String>),
}

/// Sizes joined by `x`. The empty text is the shape of rank 0.
#[derive(Clone, Debug)]
pub struct Shape(pub Vec<usize>);

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sizes = text.split('x').filter(|_| !text.is_empty()).map(str::parse).try_collect();
        sizes.map(Self).map_err(|_| format!("'{text}' is not a shape such as 4x16"))
    }
}

impl FromStr for Input {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "random" {
            return Ok(Self::Random { shape: None, dtype: None });
        }
        if let Some(rest) = text.strip_prefix("random:") {
            let (sizes, dtype) = rest.split_at(rest.len() - rest.trim_start_matches(is_shape_char).len());
            let dtype = (!dtype.is_empty()).then(|| dtype.parse()).transpose()?;
            let sizes = if dtype.is_some() { sizes.strip_suffix('x').unwrap_or(sizes) } else { sizes };
            return Ok(Self::Random { shape: Some(sizes.parse()?), dtype });
        }
        Ok(match (text.parse(), text.split_once(".safetensors:")) {
            (Ok(number), _) => Self::Number(number),
            (_, Some((stem, name))) => Self::File(format!("{stem}.safetensors").into(), Some(name.into())),
            _ => Self::File(text.into(), None),
        })
    }
}

fn is_shape_char(c: char) -> bool {
    c == 'x' || c.is_ascii_digit()
}

/// Reads `NAME=VALUE`.
pub fn named<T: FromStr<Err: Display>>(text: &str) -> Result<(String, T), String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().parse().map_err(|error: T::Err| error.to_string())?))
}

/// A number has no type until the function is known.
pub enum Loaded {
    Array(Array),
    Number(Number),
}

impl Loaded {
    pub fn argument(&self) -> Argument<'_> {
        match self {
            Self::Array(array) => array.into(),
            Self::Number(number) => Argument::Number(*number),
        }
    }

    pub fn into_array(self, kernel: &Kernel, position: usize) -> Result<Array> {
        match self {
            Self::Array(array) => Ok(array),
            Self::Number(number) => Ok(kernel.scalar(position, number)?),
        }
    }
}

impl Input {
    /// `dtype` and `shape` serve where the input names none, and `position` is the seed.
    pub fn load(&self, dtype: DType, shape: Option<Vec<usize>>, position: usize) -> Result<Loaded> {
        let fault = |message: &dyn Display| Diagnostic::error(format!("argument {position}: {message}"));
        match self {
            Self::File(path, name) => file::read(path, name.as_deref()).map(Loaded::Array),
            Self::Number(number) => Ok(Loaded::Number(*number)),
            Self::Random { shape: own_shape, dtype: own_dtype } => {
                let shape = own_shape.clone().map(|shape| shape.0).or(shape);
                let shape = shape
                    .ok_or_else(|| fault(&"its shape is not known").hint("give one, as in random:128x64"))?;
                let array = Array::random(own_dtype.unwrap_or(dtype), &shape, position as u64);
                Ok(Loaded::Array(array.map_err(|error| fault(&error))?))
            }
        }
    }

    fn place(&self) -> Place {
        if let Self::File(path, _) = self { Place::File(path.display().to_string()) } else { Place::Nowhere }
    }
}

/// One input for each parameter.
pub fn for_function(inputs: &[Input], signature: &Signature) -> Result<Vec<Loaded>> {
    let types = signature.parameters.iter().map(|parameter| &parameter.ty).collect_vec();
    let name = &signature.name;
    if inputs.len() != types.len() {
        let message =
            format!("'@{name}' takes ({}), but got {} --input", types.iter().join(", "), inputs.len());
        let hint = "give one --input for each argument: a .npy file, a number, or random";
        return Err(Diagnostic::error(message).placed(signature.place.clone()).hint(hint).into());
    }
    let load = |(position, (input, ty)): (usize, (&Input, &ValueType))| {
        let shape = ty.shape.iter().map(|size| size.map(|size| size as usize)).collect();
        let found = match input.load(ty.dtype(), shape, position)? {
            Loaded::Array(array) if !ty.holds(&array.view()) => describe(array.dtype(), array.shape()),
            Loaded::Number(_) if !ty.shape.is_empty() => "a number".into(),
            loaded => return Ok(loaded),
        };
        let error = Diagnostic::error(format!("argument {position} of '@{name}' is {ty}, but got {found}"));
        Err(error
            .placed(input.place())
            .note(format!("'@{name}' is defined here"), signature.place.clone())
            .into())
    };
    inputs.iter().zip(types).enumerate().map(load).collect()
}
