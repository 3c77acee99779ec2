//! The standard library, embedded from `ops/`. To keep start-up short, an op is parsed only when it is
//! asked for, together with the text of its file before the first op.

use super::{Definition, define_at};
use crate::diagnostic::Source;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::sync::{LazyLock, OnceLock};

macro_rules! embed {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../../", $path)))),*] };
}

const FILES: [(&str, &str); 5] = embed!(
    "ops/contractions.py",
    "ops/convolutions.py",
    "ops/depthwise.py",
    "ops/pooling.py",
    "ops/elementwise.py"
);

/// What comes before the name of each op in those files.
const MARKER: &str = "@linalg_structured_op\ndef ";

struct Entry {
    path: &'static str,
    text: &'static str,
    /// The position of its marker in `text`.
    start: usize,
    definition: OnceLock<Definition>,
}

static ENTRIES: LazyLock<IndexMap<&str, Entry, FxBuildHasher>> = LazyLock::new(|| {
    let entries = FILES.into_iter().flat_map(|(path, text)| {
        memchr::memmem::find_iter(text.as_bytes(), MARKER).map(move |start| {
            let name = text[start + MARKER.len()..].split('(').next().unwrap_or_default();
            (name, Entry { path, text, start, definition: OnceLock::new() })
        })
    });
    entries.collect()
});

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    ENTRIES.keys().copied()
}

pub fn contains(name: &str) -> bool {
    ENTRIES.contains_key(name)
}

pub fn get(name: &str) -> Option<&'static Definition> {
    ENTRIES.get(name).map(|entry| entry.definition.get_or_init(|| entry.read()))
}

impl Entry {
    fn read(&self) -> Definition {
        let (before, rest) = self.text.split_at(self.start);
        let header = before.split(MARKER).next().unwrap_or_default();
        let own = rest.split(MARKER).nth(1).unwrap_or_default();
        // Blank lines stand for the ops in between, so that notes point at the right line.
        let blank = "\n".repeat(before[header.len()..].lines().count());
        let source = Source::new(format!("<standard>/{}", self.path), [header, &blank, MARKER, own].concat());
        define_at(&source, before.lines().count() + 1)
            .unwrap_or_else(|error| panic!("a standard op is unsound: {error}"))
    }
}
