//! Keeps each boolean that enters or leaves compiled code the byte 0 or 1.

use super::Result;
use crate::{
    array::{Twin, View},
    runtime::Parameter,
    scalar::ElementType,
};
use itertools::Itertools;

/// Runs `call` on `views`, with a copy in place of each that has other bytes and is not to be written.
pub(super) fn normalized<T>(
    views: &mut [View],
    parameters: &[Parameter],
    call: impl FnOnce(&mut [View]) -> T,
) -> Result<T> {
    if views.iter().all(|view| view.dtype().element != ElementType::I1) {
        return Ok(call(views));
    }
    let is_written = |position: usize| parameters.get(position).is_some_and(|parameter| parameter.written);
    let normalize_written = |views: &mut [View]| {
        let written = views.iter_mut().enumerate().filter(|(position, _)| is_written(*position));
        written.for_each(|(_, view)| view.normalize_booleans());
    };
    normalize_written(views);
    let twin = |(position, view): (usize, &View)| {
        (!is_written(position) && view.has_odd_booleans()).then(|| view.normalized_twin()).transpose()
    };
    let twins: Vec<_> = views.iter().enumerate().map(twin).try_collect()?;
    let passed = views.iter_mut().zip(&twins);
    let passed = passed.map(|(view, twin)| twin.as_ref().map_or_else(|| view.reborrow(), Twin::view));
    let outcome = call(&mut passed.collect_vec());
    // A program can copy memory that it never set, even if it then fails.
    normalize_written(views);
    Ok(outcome)
}
