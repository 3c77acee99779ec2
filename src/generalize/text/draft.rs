//! The text that MLIR parses: pieces of the user's, and pieces of our own.

use super::{
    places::{Locations, Map},
    stubs::Edit,
};
use crate::diagnostic::{Result, Source};
use melior::{Context, ir::Module};
use std::{ops::Range, sync::Arc};

pub struct Draft<'t> {
    source: &'t Arc<Source>,
    /// In order. They apply to whatever is copied.
    edits: Vec<Edit>,
    text: String,
    /// Where each piece starts in `text`, and the part of the source that it copies. A piece that we wrote has an
    /// empty range.
    pieces: Vec<(usize, Range<usize>)>,
}

impl<'t> Draft<'t> {
    pub fn new(source: &'t Arc<Source>, edits: Vec<Edit>) -> Self {
        Self { source, edits, text: String::new(), pieces: Vec::new() }
    }

    pub fn copy(&mut self, mut range: Range<usize>) {
        let first = self.edits.partition_point(|edit| edit.0.start < range.start);
        let edits = std::mem::take(&mut self.edits);
        for (replaced, text) in edits[first..].iter().take_while(|edit| edit.0.end <= range.end) {
            self.copy_plainly(range.start..replaced.start);
            self.write(text, replaced.start);
            range.start = replaced.end;
        }
        self.copy_plainly(range);
        self.edits = edits;
    }

    fn copy_plainly(&mut self, range: Range<usize>) {
        self.pieces.push((self.text.len(), range.clone()));
        self.text.push_str(&self.source.text[range]);
    }

    /// Adds text of our own, which stands for the source's position `at`.
    pub fn write(&mut self, text: &str, at: usize) {
        self.pieces.push((self.text.len(), at..at));
        self.text.push_str(text);
    }

    /// Parses the draft. Diagnostics point into the source in any case.
    pub fn parse<'c>(self, context: &'c Context, locations: Locations) -> Result<Module<'c>> {
        drop(self.edits);
        Map::new(self.text, self.source, self.pieces).parse(context, locations)
    }
}
