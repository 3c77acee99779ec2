//! The text that MLIR parses, and the way back from it to the user's lines and columns.

use super::stubs::Edit;
use crate::{
    diagnostic::{Diagnostic, Error, Place, Result, Source},
    mlir::{self, ir},
};
use melior::{
    Context,
    ir::{Location, Module, ValueLike, operation::OperationLike},
};
use std::{ops::Range, sync::Arc};

/// The name that MLIR gives to text in memory.
const UNNAMED: &str = "-";

/// What the locations of parsed ops point into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Locations {
    InSource,
    InDraft,
}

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
    pub fn parse<'c>(mut self, context: &'c Context, locations: Locations) -> Result<Module<'c>> {
        drop(self.edits);
        self.text.push('\0');
        let map = Map { draft: Source::new(UNNAMED, self.text), source: self.source, pieces: self.pieces };
        let module =
            mlir::parse_in_place(context, map.draft.text.as_bytes()).map_err(|mut error: Error| {
                error.diagnostics.iter_mut().for_each(|diagnostic| map.move_diagnostic(diagnostic));
                error
            })?;
        if locations == Locations::InDraft {
            return Ok(module);
        }
        for op in ir::walk(ir::root(&module)) {
            ir::set_location(op, map.location(context, op.location()));
            for argument in ir::blocks(op).flat_map(ir::arguments) {
                ir::set_argument_location(argument, map.location(context, argument.location()));
            }
        }
        Ok(module)
    }
}

struct Map<'t> {
    draft: Arc<Source>,
    source: &'t Source,
    pieces: Vec<(usize, Range<usize>)>,
}

impl Map<'_> {
    fn position(&self, line: usize, column: usize) -> Option<(usize, usize)> {
        let offset = self.draft.offset(line, column)?;
        let (start, range) =
            &self.pieces[self.pieces.partition_point(|piece| piece.0 <= offset).checked_sub(1)?];
        Some(self.source.position(range.end.min(range.start + offset - start)))
    }

    fn location<'c>(&self, context: &'c Context, location: Location<'c>) -> Location<'c> {
        if !location.is_file_line_col_range() || ir::text(location.file_line_col_range_filename()) != UNNAMED
        {
            return location;
        }
        let (line, column) =
            (location.file_line_col_range_start_line(), location.file_line_col_range_start_column());
        let (line, column) = self.position(line, column).unwrap_or((line, column));
        Location::new(context, &self.source.name, line, column)
    }

    fn move_diagnostic(&self, diagnostic: &mut Diagnostic) {
        let file = self.source.name.clone();
        match &diagnostic.place {
            Place::Position { file: name, line, column } if name == UNNAMED => {
                let (line, column) = self.position(*line, *column).unwrap_or((*line, *column));
                diagnostic.place = Place::Position { file, line, column };
            }
            Place::File(name) if name == UNNAMED => diagnostic.place = Place::File(file),
            _ => {}
        }
        diagnostic.notes.iter_mut().for_each(|note| self.move_diagnostic(note));
    }
}
