//! Gets weights past MLIR's parser. It reads a resource without data in the place of each, and the op is given
//! the bytes afterwards.

use super::{
    booleans,
    survey::Survey,
    tokens::{Token, Tokens},
    weights::{ALIGNMENT_DIGITS, Gap},
};
use crate::{
    generalize::ReadOptions,
    mlir::{
        builder::Op,
        elements::{self, Encoding},
        ir, types,
    },
    pages,
};
use itertools::Itertools;
use melior::ir::{Attribute, AttributeLike, TypeLike};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The name of a stub ends in the number of its gap.
const STUB: &str = "rlinalg.weights.";
/// The names under which ops hold constants.
const ATTRIBUTES: [&str; 3] = ["value", "values", "initial_value"];

/// What MLIR reads in the place of a part of the text.
pub type Edit = (Range<usize>, String);

#[derive(Clone, Copy)]
enum Origin<'t> {
    /// `dense<"0x...">`
    Literal,
    /// `name: "0x..."`, among the resources at the end of the text.
    Resource { name: &'t str, alignment: usize },
}

pub struct Stubs<'t> {
    gaps: &'t [Gap],
    /// By the number of the gap.
    origins: FxHashMap<usize, Origin<'t>>,
    edits: Vec<Edit>,
    /// How many attributes of the text are stubs.
    uses: usize,
}

impl<'t> Stubs<'t> {
    /// MLIR reads all digits itself.
    pub fn none(gaps: &'t [Gap]) -> Self {
        Self { gaps, origins: FxHashMap::default(), edits: Vec::new(), uses: 0 }
    }

    /// A stub for each gap that is all of a constant, in the text that `survey` is of.
    pub fn new(text: &'t str, gaps: &'t [Gap], survey: &Survey<'t>) -> Self {
        let mut stubs = Self::none(gaps);
        let after = |token: Token| Tokens::new(text, token.range().end..text.len());
        let entries =
            survey.resource_sections.iter().flat_map(|&token| builtin_resources(text, after(token)));
        let entries = entries.map(|(key, data)| (key.text.trim_matches('"'), (key, data))).into_group_map();
        let mut resources = FxHashMap::default();
        for (&name, entries) in entries.iter().filter(|(name, _)| !name.contains('\\')) {
            let &[(key, data)] = &entries[..] else { continue };
            let (Some(gap), Some(alignment)) = (stubs.gap_in(data, ALIGNMENT_DIGITS), alignment(data)) else {
                continue;
            };
            stubs.origins.insert(gap, Origin::Resource { name, alignment });
            stubs.edits.push((key.range(), format!("{STUB}{gap}")));
            resources.insert(name, gap);
        }

        for &(keyword, is_in_alias) in &survey.constants {
            let mut rest = after(keyword);
            let Some(inside) = rest.eat("<").then(|| rest.peek()) else { continue };
            let gap = match keyword.text {
                "dense" => {
                    stubs.gap_in(inside, 0).inspect(|&gap| _ = stubs.origins.insert(gap, Origin::Literal))
                }
                _ => resources.get(inside.text.trim_matches('"')).copied(),
            };
            let Some(gap) = gap else {
                stubs.edits.extend(booleans::packed_literal(text, inside));
                continue;
            };
            // Nothing tells where an alias has been used.
            if is_in_alias {
                return Self::none(gaps);
            }
            stubs.edits.push((keyword.start..inside.range().end, format!("dense_resource<{STUB}{gap}")));
            stubs.uses += 1;
        }
        stubs
    }

    /// The gap that is all of `string`, but for this many digits at its start.
    fn gap_in(&self, string: Token, digits: usize) -> Option<usize> {
        let at = string.start + "\"0x".len() + digits;
        let gap = self.gaps.binary_search_by_key(&at, |gap| gap.at).ok()?;
        (string.text.starts_with("\"0x") && string.text.get(at - string.start..) == Some("\"")).then_some(gap)
    }

    /// Whether MLIR might have accepted the text where it refused the stubs.
    pub fn change_attribute_kinds(&self) -> bool {
        self.origins.values().any(|origin| matches!(origin, Origin::Literal))
    }

    /// In order. They put the stubs in `range` of the text, and fill the other gaps there.
    pub fn edits(&self, range: &Range<usize>) -> Vec<Edit> {
        let is_filled = |&(number, gap): &(usize, &Gap)| {
            range.start < gap.at && gap.at <= range.end && !self.origins.contains_key(&number)
        };
        let filled =
            self.gaps.iter().enumerate().filter(is_filled).map(|(_, gap)| (gap.at..gap.at, gap.text()));
        filled.chain(self.edits.iter().cloned()).sorted_by_key(|edit| edit.0.start).collect()
    }

    /// Gives the ops their weights. `None` if a stub is out of reach, or a literal does not fit its type.
    ///
    /// For execution, a literal may become a resource, which needs no copy.
    pub fn replace(&self, root: Op, options: ReadOptions) -> Option<()> {
        if self.uses == 0 {
            return Some(());
        }
        let found = ir::walk(root).into_iter().cartesian_product(ATTRIBUTES).filter_map(|(op, name)| {
            let stub = ir::attribute(op, name).filter(|&it| elements::is_resource(it))?;
            let text = stub.to_string();
            let number = text.strip_prefix("dense_resource<")?.strip_prefix(STUB)?;
            // MLIR adds a suffix to a name that its context has seen.
            Some((op, name, stub, number.split(['_', '>']).next()?.parse::<usize>().ok()?))
        });
        let found = Some(found.collect_vec()).filter(|found| found.len() == self.uses)?;
        let mut made = FxHashMap::default();
        for (op, name, stub, number) in found {
            let origin = *self.origins.get(&number)?;
            // A plan is all that can still be asked for then, and it needs no data.
            let Some(bytes) = self.gaps[number].bytes() else { continue };
            let (ty, key) = (stub.r#type(), stub.to_raw().ptr);
            let value = match (made.get(&key), origin) {
                (Some(&value), _) => value,
                (_, Origin::Resource { name, alignment }) => elements::resource(ty, name, bytes, alignment),
                _ if options.for_execution
                    && !options.keeps_literals
                    && !ir::name(op).starts_with("llvm.")
                    && is_flat(stub, bytes.len()) =>
                {
                    elements::resource(ty, &format!("weights{number}"), bytes, pages::ALIGNMENT)
                }
                _ => elements::dense(ty, packed(stub, &bytes).as_deref().unwrap_or(&bytes))?,
            };
            made.insert(key, value);
            ir::set_attribute(op, name, value);
        }
        Some(())
    }
}

fn packed(stub: Attribute, bytes: &[u8]) -> Option<Vec<u8>> {
    let elements =
        elements::Elements::of(stub).filter(|it| (it.encoding.bits, it.encoding.numbers) == (1, 1))?;
    booleans::packed(bytes, elements.count)
}

/// Whether a literal of this length has the bytes that a resource of the stub's type would have.
fn is_flat(stub: Attribute, length: usize) -> bool {
    let is_packed = Encoding::of(types::element(stub.r#type())).is_none_or(|encoding| encoding.bits == 1);
    stub.r#type().is_ranked_tensor()
        && !is_packed
        && elements::Elements::of(stub).is_some_and(|elements| elements.needed_bytes() == length)
}

/// The keys and values of `: { builtin: { key: "value", ... }, ... }`.
fn builtin_resources<'t>(text: &'t str, mut tokens: Tokens<'t>) -> Vec<(Token<'t>, Token<'t>)> {
    let parts = |tokens: &mut Tokens<'t>| {
        let group = tokens.eat(":").then(|| tokens.group("{")).flatten();
        let parts = group.into_iter().flat_map(|group| Tokens::new(text, group).split_at_commas());
        parts.map(|part| Tokens::new(text, part)).collect_vec()
    };
    let builtin =
        parts(&mut tokens).into_iter().filter_map(|mut it| it.eat("builtin").then(|| parts(&mut it)));
    builtin.flatten().filter_map(Itertools::collect_tuple).map(|(key, _colon, data)| (key, data)).collect()
}

/// What a resource asks for in its first four bytes, if pages have that much.
fn alignment(data: Token) -> Option<usize> {
    let digits = data.text.get("\"0x".len()..)?.get(..ALIGNMENT_DIGITS)?;
    let alignment = u32::from_str_radix(digits, 16).ok()?.swap_bytes() as usize;
    (alignment.is_power_of_two() && alignment <= pages::ALIGNMENT).then_some(alignment)
}
