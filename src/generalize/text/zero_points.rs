//! TOSA's verifier reads each zero point from its constant, and traps if that is a resource.

use super::{
    stubs::Edit,
    tokens::{Token, Tokens},
    weights::ALIGNMENT_DIGITS,
};

/// Writes the resource of one number as a literal. `keyword<name>` refers to it, and `data` is its string.
pub fn as_literal(text: &str, keyword: Token, name: Token, data: Token) -> Option<Edit> {
    let mut rest = Tokens::new(text, name.range().end..text.len());
    (rest.eat(">") && rest.eat(":") && rest.eat("tensor")).then_some(())?;
    let element = text[rest.group("<")?].trim().strip_prefix("1x")?;
    let is_number = element.starts_with(['f', 'b', 'i', 'u', 's']) && element != "i1";
    let digits = data.text.strip_prefix("\"0x")?.get(ALIGNMENT_DIGITS..)?;
    is_number.then(|| (keyword.start..name.range().end, format!("dense<\"0x{digits}")))
}
