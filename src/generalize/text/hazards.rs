//! Uses on which MLIR 22's parser crashes while it builds their body. They are refused from their text.

use super::{survey::Survey, syntax::Parts, tokens::Tokens};
use crate::{
    scalar::{ElementType, FloatType},
    spec::Function,
    verify::{check_call, check_cast},
};
use std::ops::Range;

/// What the text of an operand's type says, with aliases resolved.
pub struct WrittenType {
    pub is_shaped: bool,
    /// The element type, without spaces.
    pub element: String,
}

impl WrittenType {
    pub fn read<'t>(text: &'t str, survey: &Survey<'t>, range: Range<usize>) -> Self {
        let mut tokens = survey.resolve(text, Tokens::new(text, range));
        let is_shaped = tokens.eat("tensor") || tokens.eat("memref");
        if is_shaped && let Some(inside) = tokens.group("<") {
            let is_size =
                |letter: char| letter.is_ascii_digit() || letter.is_whitespace() || "x?*".contains(letter);
            let element = inside.end - text[inside.clone()].trim_start_matches(is_size).len();
            tokens = survey.resolve(text, Tokens::new(text, element..inside.end));
        }
        let mut element = tokens.next().map_or("", |token| token.text).to_owned();
        if let Some(inside) = tokens.group("<") {
            element = format!("{element}<{}>", survey.resolve(text, Tokens::new(text, inside)).peek().text);
        }
        Self { is_shaped, element }
    }

    /// The element type, or one that MLIR's builders treat alike.
    fn stand_in(&self) -> Result<ElementType, String> {
        let name = self.element.as_str();
        let is_float = |name: &str| name == "tf32" || name.strip_prefix('f').is_some_and(starts_with_digit);
        let signless = name.strip_prefix(['s', 'u']).unwrap_or(name);
        match signless.parse() {
            Ok(element) => Ok(element),
            Err(_) if is_float(name) => Ok(ElementType::F32),
            Err(_) if name.strip_prefix("complex<").is_some_and(is_float) => {
                Ok(ElementType::Complex(FloatType::F32))
            }
            Err(_) => Err(format!("cannot compute on {name}")),
        }
    }
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}

/// Says what is wrong with a use of MLIR's op `name`, if its parser would crash. `kind` is its `kind = ...`.
pub fn check(name: &str, parts: &Parts, types: &[WrittenType], kind: Option<Function>) -> Result<(), String> {
    let Some((output, inputs)) = types.split_last() else { return Err("has no operands".into()) };
    match name {
        "map" | "reduce" if !types.iter().all(|ty| ty.is_shaped) => {
            Err("expects each operand to be a tensor or a memref".into())
        }
        "reduce" if parts.inputs == Some(0) => Err("has no input".into()),
        "elementwise" => kind.map_or(Ok(()), |function| check_elementwise(function, inputs)),
        "batch_matmul" | "batch_reduce_matmul" => {
            let to = output.stand_in()?;
            for input in inputs {
                let from = input.stand_in()?;
                check_cast(from, to)?;
                if to == ElementType::Index
                    || from == ElementType::Index && !matches!(to, ElementType::Int(_))
                {
                    return Err(format!("cannot multiply {} into {}", input.element, output.element));
                }
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn check_elementwise(function: Function, inputs: &[WrittenType]) -> Result<(), String> {
    // MLIR itself reports a wrong count, and whatever is wrong with a `select`.
    if function == Function::Select || inputs.len() != function.kind().arity() {
        return Ok(());
    }
    let types = inputs.iter().map(WrittenType::stand_in).collect::<Result<Vec<_>, _>>()?;
    let refusal = || {
        format!(
            "cannot apply '{function}' to {}",
            itertools::join(inputs.iter().map(|it| &it.element), " and ")
        )
    };
    check_call(function, &types).ok().filter(|()| types[0] != ElementType::Index).ok_or_else(refusal)
}
