//! Why a call may fail.

use std::collections::BTreeSet;

#[derive(Debug, Default)]
pub struct Faults {
    /// An integer is divided by zero, or the least one by -1.
    pub in_division: bool,
    /// The subscripts that are out of range.
    pub subscripts: BTreeSet<i64>,
    /// Rounding decides a subscript, or a border has no element to repeat. Any subscript may then be named.
    pub in_any_subscript: bool,
    /// Otherwise no result needs the values that fail, and they may be left out.
    pub must_fail: bool,
}

impl Faults {
    pub fn are_possible(&self) -> bool {
        self.in_division || self.in_any_subscript || !self.subscripts.is_empty()
    }

    /// Whether the message is that of one of them.
    pub fn explain(&self, message: &str) -> bool {
        let named = message
            .split_once(" is outside ")
            .and_then(|(before, _)| before.rsplit(' ').next()?.parse().ok());
        match named {
            Some(subscript) => self.in_any_subscript || self.subscripts.contains(&subscript),
            None => self.in_division && message.contains("divi"),
        }
    }
}
