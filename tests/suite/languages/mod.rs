//! Op libraries: the three languages, the standard ops and the conversions. `test/lit/languages` has the
//! tests of messages.

mod affine;
mod files;
mod formulas;
mod limits;
mod round_trip;
mod standard;
mod unrolling;

use rlinalg::{
    diagnostic::{Result, Source},
    dump::{self, Format},
    library::{Language, Library},
};

fn read(text: impl AsRef<[u8]>, language: Language) -> Result<Library> {
    let mut library = Library::standard();
    library.add_text(&Source::from_bytes("ops", text.as_ref())?, language).map(|()| library)
}

fn dump(text: impl AsRef<[u8]>, language: Language, format: Format) -> Result<String> {
    dump::library(&read(text, language)?.user_ops().collect::<Vec<_>>(), format)
}
