//! The MLIR attributes that the YAML holds as strings: affine maps and constants.

use crate::{
    affine::Expr,
    diagnostic::Result,
    frontend::syntax::{Cursor, Word},
    limits,
    scalar::{ElementType, FloatType},
    spec::Literal,
};

pub struct Map {
    pub dims: usize,
    pub symbols: usize,
    pub results: Vec<Expr>,
}

/// `affine_map<(d0, d1)[s0] -> (d0 * s0 + d1)>`
pub fn map(mut cursor: Cursor) -> Result<Map> {
    ["affine_map", "<", "("].into_iter().try_for_each(|token| cursor.expect(token))?;
    let dims = cursor.list(")", Cursor::name)?;
    let symbols = if cursor.eat("[") { cursor.list("]", Cursor::name)? } else { Vec::new() };
    let names: Vec<_> = dims.iter().chain(&symbols).collect();
    for (position, name) in names.iter().enumerate() {
        if position > limits::RANK + limits::SYMBOLS {
            return Err(cursor
                .past_limit(limits::RANK + limits::SYMBOLS, "dimensions and symbols in a map")
                .into());
        }
        if names[..position].iter().any(|earlier| earlier.text == name.text) {
            return Err(cursor.error(name.span, format!("this map declares '{}' twice", name.text)).into());
        }
    }
    ["->", "("].into_iter().try_for_each(|token| cursor.expect(token))?;
    let mut resolve =
        |name: Word, cursor: &mut Cursor| match names.iter().position(|known| known.text == name.text) {
            Some(position) if position < dims.len() => Ok(Expr::Dim(position)),
            Some(position) => Ok(Expr::Symbol(position - dims.len())),
            None => Err(cursor
                .error(name.span, format!("this map uses '{}' without declaring it", name.text))
                .into()),
        };
    let results = cursor.list(")", |cursor| cursor.affine(&mut resolve))?;
    cursor.expect(">")?;
    if !cursor.is_done() {
        return Err(cursor.expected("the end of the map").into());
    }
    Ok(Map { dims: dims.len(), symbols: symbols.len(), results })
}

/// `42 : i64`, `5.0e-01 : f64`, or a float's bits: `0x7F800000 : f32`.
pub fn constant(text: &str) -> Option<(Literal, ElementType)> {
    let (number, ty) = match text.split_once(':') {
        Some((number, ty)) => (number.trim(), Some(ty.trim().parse().ok()?)),
        None => (text.trim(), None),
    };
    let literal = match (number, number.strip_prefix("0x")) {
        ("true" | "false", _) => return Some((Literal::Int((number == "true").into()), ElementType::I1)),
        (_, Some(digits)) => from_bits(u64::from_str_radix(digits, 16).ok()?, ty)?,
        _ if number.contains(['.', 'e', 'E']) || ty.is_some_and(ElementType::is_float) => {
            Literal::Float(number.parse().ok()?)
        }
        _ => Literal::Int(number.parse().ok()?),
    };
    Some((literal, ty.unwrap_or(literal.natural_type())))
}

fn from_bits(bits: u64, ty: Option<ElementType>) -> Option<Literal> {
    let Some(ElementType::Float(float)) = ty else { return Some(Literal::Int(bits.cast_signed())) };
    Some(Literal::Float(match float {
        FloatType::F16 => half::f16::from_bits(bits.try_into().ok()?).into(),
        FloatType::BF16 => half::bf16::from_bits(bits.try_into().ok()?).into(),
        FloatType::F32 => f32::from_bits(bits.try_into().ok()?).into(),
        FloatType::F64 => f64::from_bits(bits),
    }))
}
