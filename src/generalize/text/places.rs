//! The way back from a draft to the user's lines and columns.
//!
//! An op that ends in `loc(...)` has that location in the place of its position in the text. To learn both, we
//! parse the draft a second time with those left blank, and set the two outcomes side by side.

use super::tokens::Tokens;
use crate::{
    diagnostic::{Diagnostic, Place, Result, Source},
    mlir::{
        self,
        builder::{Op, Value},
        ir,
    },
};
use melior::{
    Context,
    ir::{Location, Module, ValueLike},
};
use rustc_hash::FxHashMap;
use std::{ops::Range, sync::Arc};

/// The name that MLIR gives to text in memory.
const UNNAMED: &str = "-";

/// What the locations of parsed ops are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Locations {
    /// Their own, or else positions in the draft.
    InDraft,
    /// Their own, or else positions in the source.
    InSource,
    /// Positions in the source, with their own as [origins](Place::origin).
    Traced,
}

pub struct Map<'t> {
    /// It ends in a NUL.
    draft: Arc<Source>,
    source: &'t Source,
    /// Where each piece starts in the draft, and the part of the source that it copies.
    pieces: Vec<(usize, Range<usize>)>,
}

impl<'t> Map<'t> {
    pub fn new(draft: String, source: &'t Source, pieces: Vec<(usize, Range<usize>)>) -> Self {
        Self { draft: Source::new(UNNAMED, draft + "\0"), source, pieces }
    }

    pub fn parse<'c>(&self, context: &'c Context, locations: Locations) -> Result<Module<'c>> {
        let blanked = (locations == Locations::Traced).then(|| without_locations(&self.draft.text)).flatten();
        let written = blanked.map(|text| places_in(&text));
        let module = mlir::parse_in_place(context, self.draft.text.as_bytes()).map_err(|mut error| {
            let twins =
                written.as_ref().and_then(|it| it.as_ref().err()).map_or(&[][..], |it| &it.diagnostics);
            self.move_diagnostics(&mut error.diagnostics, twins);
            error
        })?;
        if locations != Locations::InDraft {
            let all = located(&module);
            let written = written.and_then(Result::ok).filter(|places| places.len() == all.len());
            for (index, it) in all.into_iter().enumerate() {
                let own = mlir::place(it.location());
                if let Some(place) = self.in_source(&own, written.as_ref().map(|places| &places[index])) {
                    it.set_location(mlir::location(context, &place));
                }
            }
        }
        Ok(module)
    }

    /// The place of what MLIR puts at `own`, and which is `written` there in the draft. `None` if it stays.
    fn in_source(&self, own: &Place, written: Option<&Place>) -> Option<Place> {
        let file = self.source.name.clone();
        let moved = match written.unwrap_or(own) {
            &Place::Position { file: ref name, line, column } if name == UNNAMED => {
                let (line, column) = self.position(line, column).unwrap_or((line, column));
                Place::Position { file, line, column }
            }
            Place::File(name) if name == UNNAMED => Place::File(file),
            _ => return None,
        };
        Some(if written.is_some_and(|it| it != own) { moved.traced(mlir::describe(own)) } else { moved })
    }

    fn position(&self, line: usize, column: usize) -> Option<(usize, usize)> {
        let offset = self.draft.offset(line, column)?;
        let (start, range) =
            &self.pieces[self.pieces.partition_point(|piece| piece.0 <= offset).checked_sub(1)?];
        Some(self.source.position(range.end.min(range.start + offset - start)))
    }

    /// `twins` are what MLIR says of the draft without its locations.
    fn move_diagnostics(&self, diagnostics: &mut [Diagnostic], twins: &[Diagnostic]) {
        for (index, diagnostic) in diagnostics.iter_mut().enumerate() {
            let twin = twins.get(index).filter(|twin| twin.message == diagnostic.message);
            if let Some(place) = self.in_source(&diagnostic.place, twin.map(|twin| &twin.place)) {
                diagnostic.place = place;
            }
            self.move_diagnostics(&mut diagnostic.notes, twin.map_or(&[], |twin| &twin.notes));
        }
    }
}

/// Gives each fault that points at the name of an op in `module` the origin of that op.
pub fn add_origins(faults: &mut [Diagnostic], module: &Module) {
    let places = ir::walk(ir::root(module)).into_iter().map(|op| mlir::place(ir::location(op)));
    let origins: FxHashMap<_, _> =
        places.filter_map(|place| Some((place.untraced().to_string(), place.origin()?.to_owned()))).collect();
    for fault in faults {
        if let Some(origin) = origins.get(&fault.place.to_string()) {
            fault.place = fault.place.clone().traced(origin);
        }
    }
}

/// `text` with spaces for the location of each op and argument. `None` if it has none.
fn without_locations(text: &str) -> Option<Vec<u8>> {
    let (mut blanked, mut tokens, mut previous) = (None, Tokens::new(text, 0..text.len()), "");
    while let Some(token) = tokens.next() {
        // After these it is an attribute, or an alias of one.
        let is_trailing = token.text == "loc" && !["=", ",", ":", "(", "[", "<"].contains(&previous);
        if is_trailing && tokens.group("(").is_some() {
            let bytes = &mut blanked.get_or_insert_with(|| text.as_bytes().to_vec())[token.start..tokens.at];
            bytes.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        previous = token.text;
    }
    blanked
}

/// The place of all that is [`located`] in a draft. Its constants end with the context that they are read into.
fn places_in(draft: &[u8]) -> Result<Vec<Place>> {
    let context = mlir::context();
    context.set_allow_unregistered_dialects(true);
    mlir::load_dialects(&context, &["linalg"]);
    let module = mlir::parse_in_place(&context, draft)?;
    Ok(located(&module).into_iter().map(|it| mlir::place(it.location())).collect())
}

#[derive(Clone, Copy)]
enum Located<'c> {
    Op(Op<'c>),
    Argument(Value<'c>),
}

fn located<'c>(module: &Module<'c>) -> Vec<Located<'c>> {
    let with_arguments =
        |op| ir::blocks(op).flat_map(ir::arguments).map(Located::Argument).chain([Located::Op(op)]);
    ir::walk(ir::root(module)).into_iter().flat_map(with_arguments).collect()
}

impl<'c> Located<'c> {
    fn location(self) -> Location<'c> {
        match self {
            Self::Op(op) => ir::location(op),
            Self::Argument(argument) => argument.location(),
        }
    }

    fn set_location(self, location: Location<'c>) {
        match self {
            Self::Op(op) => ir::set_location(op, location),
            Self::Argument(argument) => ir::set_argument_location(argument, location),
        }
    }
}
