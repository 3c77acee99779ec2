//! In a hexadecimal literal, newer versions of MLIR give each boolean a byte. Ours gives it a bit.

use super::{
    stubs::Edit,
    tokens::{Token, Tokens},
};
use crate::mlir::elements;
use itertools::Itertools;

/// The bytes of `count` booleans as our MLIR wants them, if there is one byte for each.
pub fn packed(bytes: &[u8], count: usize) -> Option<Vec<u8>> {
    let is_unpacked = count > 1 && bytes.len() == count && bytes.iter().all(|&byte| byte <= 1);
    is_unpacked.then(|| elements::packed_booleans(bytes))
}

/// The same for the `string` of a literal, which is followed by its type.
pub fn packed_literal(text: &str, string: Token) -> Option<Edit> {
    let mut rest = Tokens::new(text, string.range().end..text.len());
    (rest.eat(">") && rest.eat(":") && (rest.eat("tensor") || rest.eat("vector"))).then_some(())?;
    let sizes = text[rest.group("<")?].trim().strip_suffix("xi1")?.split('x');
    let sizes: Vec<usize> = sizes.map(str::parse).try_collect().ok()?;
    let count = sizes.into_iter().try_fold(1, usize::checked_mul)?;
    let digits = string.text.strip_prefix("\"0x")?.strip_suffix('"')?;
    let mut bytes = vec![0; digits.len() / 2];
    faster_hex::hex_decode(digits.as_bytes(), &mut bytes).ok()?;
    Some((string.range(), format!("\"0x{}\"", faster_hex::hex_string(&packed(&bytes, count)?))))
}
