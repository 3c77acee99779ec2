//! MLIR's locations as places, and back.

use super::ir;
use crate::diagnostic::{CALLED_FROM, Place};
use itertools::Itertools;
use melior::{Context, ir::Location};

/// Starts the name of the location that stands for a [`Place::Traced`]. The origin is the rest of it.
const TRACED: &str = "rlinalg.from ";
/// Locations share their parts, so one of few bytes can have any number. A description ends after this many.
const DESCRIBED_PARTS: usize = 100;

/// The first position in a file that `location` holds, with all else that it says as the origin.
pub fn place(location: Location) -> Place {
    if location.is_file_line_col_range() {
        return position(location);
    }
    let parts = parts(location);
    let first = parts.iter().find_map(|part| match part {
        Part::Location(it) if it.is_file_line_col_range() => Some(position(*it)),
        Part::Location(it) => Some(position(it.name_child_location()).traced(traced_origin(*it)?)),
        Part::Words(_) => None,
    });
    match first {
        Some(traced @ Place::Traced { .. }) => traced,
        None if parts.is_empty() => Place::Nowhere,
        first => first.unwrap_or_default().traced(parts.iter().map(Part::describe).join("")),
    }
}

/// The inverse of [`place`].
pub fn location<'c>(context: &'c Context, place: &Place) -> Location<'c> {
    match place {
        Place::Nowhere => Location::unknown(context),
        Place::File(file) => Location::new(context, file, 0, 0),
        Place::Position { file, line, column } => Location::new(context, file, *line, *column),
        Place::Text(source, span) => {
            let (line, column) = source.position(span.start);
            Location::new(context, &source.name, line, column)
        }
        Place::Traced { place, origin } => {
            Location::name(context, &format!("{TRACED}{origin}"), location(context, place))
        }
    }
}

/// All that the location of this place says, in words.
pub fn describe(place: &Place) -> String {
    match place {
        Place::Traced { origin, .. } => origin.clone(),
        // Python's frames have no columns.
        Place::Position { file, line, column: 0 } => printable(&format!("{file}:{line}")),
        place => printable(&place.to_string()),
    }
}

fn position(location: Location) -> Place {
    if !location.is_file_line_col_range() {
        return Place::Nowhere;
    }
    let file = ir::text(location.file_line_col_range_filename()).into_owned();
    match location.file_line_col_range_start_line() {
        0 => Place::File(file),
        line => Place::Position { file, line, column: location.file_line_col_range_start_column() },
    }
}

fn traced_origin(location: Location) -> Option<String> {
    location.is_name().then(|| ir::text(location.name_value()).strip_prefix(TRACED).map(String::from))?
}

enum Part<'c> {
    Words(String),
    /// One that is not taken apart: a position, or one of [`location`]'s.
    Location(Location<'c>),
}

impl Part<'_> {
    fn describe(&self) -> String {
        match self {
            Self::Words(words) => printable(words),
            Self::Location(location) => describe(&place(*location)),
        }
    }
}

/// In the order in which they are read. There are none in an unknown location.
fn parts(location: Location) -> Vec<Part> {
    let (mut parts, mut budget) = (Vec::new(), DESCRIBED_PARTS);
    if is_known(&location) && add_parts(location, &mut parts, &mut budget).is_none() {
        parts.push(Part::Words("...".into()));
    }
    parts
}

/// `None` once the budget is spent.
fn add_parts<'c>(location: Location<'c>, parts: &mut Vec<Part<'c>>, budget: &mut usize) -> Option<()> {
    *budget = budget.checked_sub(1)?;
    let (inner, before_first, between) = if location.is_call_site() {
        (vec![location.call_site_callee(), location.call_site_caller()], "", CALLED_FROM)
    } else if location.is_fused() {
        let count = location.fused_num_locations().min(DESCRIBED_PARTS);
        ((0..count).map(|index| location.fused_location(index)).collect(), "", " and ")
    } else if location.is_name() && traced_origin(location).is_none() {
        parts.push(Part::Words(ir::text(location.name_value()).into()));
        (vec![location.name_child_location()], " at ", "")
    } else {
        parts.push(Part::Location(location));
        return Some(());
    };
    inner.into_iter().filter(is_known).enumerate().try_for_each(|(index, inner)| {
        parts.push(Part::Words(if index == 0 { before_first } else { between }.into()));
        add_parts(inner, parts, budget)
    })
}

fn is_known(location: &Location) -> bool {
    location.is_file_line_col_range() || location.is_name() || location.is_call_site() || location.is_fused()
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
