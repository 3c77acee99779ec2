//! Keeps a model's weights out of its text.
//!
//! Exporters write weights as strings of hexadecimal digits, and those are nearly all of a file. The long ones
//! become bytes while the file is being read, so the digits are never in memory as a whole.

use crate::pages::Pages;
use faster_hex::{CheckCase, hex_check_with_case, hex_decode};
use rustc_hash::FxHashSet;
use std::{
    io::{self, BufRead, Read},
    sync::{Arc, Mutex, PoisonError, Weak},
};

/// How much of a string is read at a time. A shorter string stays in the text.
const PIECE: usize = 64 << 10;
/// A resource starts with its alignment, which stays in the text so that the data itself is aligned.
pub const ALIGNMENT_DIGITS: usize = 8;

/// Digits that were taken out of a text.
pub struct Gap {
    /// Where in the rest of the text they stood.
    pub at: usize,
    pub digits: usize,
    is_uppercase: bool,
    bytes: Weak<Pages>,
}

impl Gap {
    /// `None` once the bytes have been let go, and their last user is done with them.
    pub fn bytes(&self) -> Option<Arc<Pages>> {
        self.bytes.upgrade()
    }

    /// The digits as they were written.
    pub fn text(&self) -> String {
        let encode = if self.is_uppercase { faster_hex::hex_string_upper } else { faster_hex::hex_string };
        self.bytes().map_or(String::new(), |bytes| encode(&bytes))
    }
}

#[derive(Default)]
pub struct Weights {
    /// In the order of the text.
    pub gaps: Vec<Gap>,
    held: Mutex<Vec<Arc<Pages>>>,
}

impl Weights {
    /// Reads all of `input`, and gives the text that is left. This knows nothing of MLIR's syntax, so it loses
    /// nothing: a gap that turns out to be no constant can be filled again.
    pub fn take_from(mut input: impl BufRead) -> io::Result<(Vec<u8>, Self)> {
        let (mut text, mut gaps, mut held) = (Vec::new(), Vec::new(), Vec::new());
        let mut read =
            |text: &mut Vec<u8>, most: usize| (&mut input).take(most as u64).read_until(b'"', text);
        loop {
            let start = text.len();
            if read(&mut text, PIECE)? == 0 {
                return Ok((text, Self { gaps, held: held.into() }));
            }
            let (before, piece) = text.split_at(start);
            let Some(before) = before.strip_suffix(b"\"").filter(|_| piece.starts_with(b"0x")) else {
                continue;
            };
            if piece.len() < PIECE || piece.ends_with(b"\"") {
                continue;
            }
            let is_literal = before.trim_ascii_end().ends_with(b"<");
            let at = start + "0x".len() + if is_literal { 0 } else { ALIGNMENT_DIGITS };
            let mut decoder = Decoder::new()?;
            // A piece that is not all digits stays in the text, and ends the gap.
            loop {
                let digits = text[at..].strip_suffix(b"\"").unwrap_or(&text[at..]);
                let (count, is_last) = (digits.len(), digits.len() < text.len() - at);
                if !decoder.append(digits)? {
                    break;
                }
                text.drain(at..at + count);
                if is_last || read(&mut text, PIECE)? == 0 {
                    break;
                }
            }
            if decoder.length > 0 {
                let (digits, is_uppercase) = (2 * decoder.length, decoder.cases[0] == CheckCase::Upper);
                decoder.pages.resize(decoder.length)?;
                held.push(Arc::new(decoder.pages));
                gaps.push(Gap { at, digits, is_uppercase, bytes: Arc::downgrade(&held[held.len() - 1]) });
            }
        }
    }

    /// The bytes of all gaps, which last as long as the answer does. `None` if some are gone.
    pub fn all(&self) -> Option<Vec<Arc<Pages>>> {
        self.gaps.iter().map(Gap::bytes).collect()
    }

    /// Leaves it to their other owners how long these last.
    pub fn let_go(&self, these: &[Arc<Pages>]) {
        let these: FxHashSet<_> = these.iter().map(Arc::as_ptr).collect();
        self.held
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|bytes| !these.contains(&Arc::as_ptr(bytes)));
    }
}

struct Decoder {
    pages: Pages,
    length: usize,
    /// Those that all the letters so far have.
    cases: Vec<CheckCase>,
}

impl Decoder {
    fn new() -> io::Result<Self> {
        Ok(Self { pages: Pages::zeroed(PIECE)?, length: 0, cases: vec![CheckCase::Upper, CheckCase::Lower] })
    }

    /// Does nothing and says so, unless `digits` are whole bytes in the case of those before.
    fn append(&mut self, digits: &[u8]) -> io::Result<bool> {
        let cases: Vec<_> =
            self.cases.iter().copied().filter(|&case| hex_check_with_case(digits, case)).collect();
        if cases.is_empty() || !digits.len().is_multiple_of(2) {
            return Ok(false);
        }
        let end = self.length + digits.len() / 2;
        if end > self.pages.len() {
            self.pages.resize(2 * self.pages.len())?;
        }
        hex_decode(digits, &mut self.pages[self.length..end]).map_err(io::Error::other)?;
        (self.length, self.cases) = (end, cases);
        Ok(true)
    }
}
