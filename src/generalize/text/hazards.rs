//! Uses on which MLIR 22's parser crashes while it builds their body, or fails without a location. They are
//! refused from their text.

use super::{survey::Survey, tokens::Tokens};
use crate::{
    scalar::{ElementType, FloatType},
    spec::Function,
    verify::{check_call, check_cast},
};
use std::ops::Range;

/// Besides those that a spec describes, the ops whose custom form goes to MLIR only if we could read it too.
pub const FRAGILE: [&str; 6] = [
    "linalg.broadcast",
    "linalg.contract",
    "linalg.elementwise",
    "linalg.map",
    "linalg.reduce",
    "linalg.transpose",
];

/// What the text of an operand's type says, with aliases resolved.
pub struct WrittenType {
    is_shaped: bool,
    is_unranked: bool,
    /// The element type, without spaces.
    pub element: String,
}

impl WrittenType {
    pub fn read<'t>(text: &'t str, survey: &Survey<'t>, range: Range<usize>) -> Self {
        let mut tokens = survey.resolve(text, Tokens::new(text, range));
        let is_shaped = tokens.eat("tensor") || tokens.eat("memref");
        let mut is_unranked = false;
        if is_shaped && let Some(inside) = tokens.group("<") {
            is_unranked = text[inside.clone()].starts_with('*');
            let is_size =
                |letter: char| letter.is_ascii_digit() || letter.is_whitespace() || "x?*".contains(letter);
            let element = inside.end - text[inside.clone()].trim_start_matches(is_size).len();
            tokens = survey.resolve(text, Tokens::new(text, element..inside.end));
        }
        let mut element = tokens.next().map_or("", |token| token.text).to_owned();
        if let Some(inside) = tokens.group("<") {
            element = format!("{element}<{}>", survey.resolve(text, Tokens::new(text, inside)).peek().text);
        }
        Self { is_shaped, is_unranked, element }
    }

    fn has_sign(&self) -> bool {
        self.element.starts_with("si") || self.element.starts_with("ui")
    }

    /// The element type, or one that MLIR's builders treat alike.
    fn stand_in(&self) -> Result<ElementType, String> {
        let name = self.element.as_str();
        let is_float = |name: &str| name == "tf32" || name.starts_with('f');
        match name.parse() {
            Ok(element) => Ok(element),
            Err(_) if is_float(name) => Ok(ElementType::F32),
            Err(_) if name.strip_prefix("complex<").is_some_and(is_float) => {
                Ok(ElementType::Complex(FloatType::F32))
            }
            Err(_) if self.has_sign() => Err(format!("cannot compute on {name}; integers must be signless")),
            Err(_) => Err(format!("cannot compute on {name}")),
        }
    }
}

/// Says what is wrong with a use of MLIR's op `name`. `kind` is its `kind = ...`, and `computes` says whether
/// its body is known to hold arithmetic.
pub fn check(
    name: &str,
    types: &[WrittenType],
    kind: Option<Function>,
    computes: bool,
) -> Result<(), String> {
    let Some((output, inputs)) = types.split_last() else { return Err("has no operands".into()) };
    let has_real_input = || inputs.iter().any(|input| !input.element.starts_with("complex"));
    match name {
        _ if types.iter().any(|ty| ty.is_unranked) => Err("cannot take an operand that has no rank".into()),
        "map" | "reduce" if !types.iter().all(|ty| ty.is_shaped) => {
            Err("expects each operand to be a tensor or a memref".into())
        }
        "reduce" if inputs.is_empty() => Err("has no input".into()),
        "elementwise" => kind.map_or(Ok(()), |function| check_elementwise(function, inputs, output)),
        "matmul" | "batch_matmul" | "batch_reduce_matmul" | "contract" => {
            inputs.iter().try_for_each(|input| check_factor(input, output))
        }
        _ if (computes || name == "copy" || name == "fill")
            && output.element.starts_with("complex")
            && has_real_input() =>
        {
            output.stand_in().map(drop)
        }
        _ if computes => [&types[0], output]
            .into_iter()
            .filter(|ty| ty.has_sign())
            .try_for_each(|ty| ty.stand_in().map(drop)),
        _ => Ok(()),
    }
}

fn check_factor(input: &WrittenType, output: &WrittenType) -> Result<(), String> {
    let (from, to) = (input.stand_in()?, output.stand_in()?);
    check_cast(from, to)?;
    match (from, to) {
        (ElementType::Index, ElementType::Int(_)) => Ok(()),
        (ElementType::Index, _)
        | (_, ElementType::Index)
        | (ElementType::BF16, ElementType::F16)
        | (ElementType::F16, ElementType::BF16) => Err(format!(
            "cannot multiply {from} into {to} with indexing maps of its own; use a linalg.generic"
        )),
        _ => Ok(()),
    }
}

fn check_elementwise(function: Function, inputs: &[WrittenType], output: &WrittenType) -> Result<(), String> {
    // MLIR itself reports a wrong count.
    if inputs.len() != function.kind().arity() {
        return Ok(());
    }
    let names: Vec<_> = inputs.iter().map(|input| input.element.as_str()).collect();
    let last = names[names.len() - 1];
    let applies = if function == Function::Select {
        names[..2] == ["i1", last]
    } else {
        let types = inputs.iter().map(WrittenType::stand_in).collect::<Result<Vec<_>, _>>()?;
        names[0] == last && types[0] != ElementType::Index && check_call(function, &types).is_ok()
    };
    if !applies {
        Err(format!("cannot apply '{function}' to {}", names.join(" and ")))
    } else if output.element != last {
        Err(format!("cannot store {last} in an output of {}", output.element))
    } else {
        Ok(())
    }
}
