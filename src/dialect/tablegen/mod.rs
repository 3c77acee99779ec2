//! Reads a TableGen file with LLVM's parser, and turns its faults into our diagnostics.

mod includes;
mod trial;

use super::support;
use crate::diagnostic::{Diagnostic, Place, Result, Source, file_error};
use std::{
    fmt, fs,
    path::{Path, PathBuf},
};
use tblgen::{Record, RecordKeeper, TableGenParser, TypedInit, error::WithLocation, init::DagInit};
use tempfile::TempDir;

/// A parsed file, with all that it includes.
pub struct Records {
    keeper: RecordKeeper<'static>,
    /// The file itself, then the user's and MLIR's files that it includes.
    pub files: Vec<PathBuf>,
    /// Holds `RLinalg/AttrBase.td`.
    _builtin: TempDir,
}

impl Records {
    /// Includes are found beside the file, in `include_dirs`, among our own files, and in the MLIR that we
    /// were built against.
    pub fn read(path: &Path, include_dirs: &[PathBuf]) -> Result<Self> {
        if path == Path::new("-") || (path.exists() && !path.is_file()) {
            return Err(file_error("read", path, "TableGen needs a regular file").into());
        }
        let builtin =
            builtin_includes().map_err(|error| file_error("write", &std::env::temp_dir(), error))?;
        let mut dirs = vec![path.parent().unwrap_or(path).to_owned()];
        dirs.extend_from_slice(include_dirs);
        dirs.push(builtin.path().to_owned());
        dirs.extend(option_env!("MLIR_SYS_220_PREFIX").map(|prefix| Path::new(prefix).join("include")));

        let mut files = includes::closure(path, &dirs)?;
        files.retain(|file| !file.starts_with(builtin.path()));
        let parse = || {
            let parser = TableGenParser::new().add_source_file(&path.to_string_lossy());
            dirs.iter()
                .fold(parser, |parser, dir| parser.add_include_directory(&dir.to_string_lossy()))
                .parse()
        };
        let failure =
            |message: &str| Diagnostic::error(message).placed(Place::File(path.display().to_string()));
        let outcome = trial::run(|| parse().is_ok()).map_err(|error| file_error("parse", path, error))?;
        if let Some(error) = first_error(&outcome.stderr) {
            return Err(error.into());
        }
        if !outcome.succeeded {
            let hint =
                "look for a file that includes itself, a class that instantiates itself, or deep nesting";
            return Err(failure("TableGen ran out of stack, memory or time on this file").hint(hint).into());
        }
        let keeper = parse().map_err(|_| failure("the file changed while it was read"))?;
        Ok(Self { keeper, files, _builtin: builtin })
    }

    /// The defs of a class, in the order in which they were written.
    pub fn defs(&self, class: &str) -> Vec<Def<'_>> {
        let records = self.keeper.all_derived_definitions_if_defined(class);
        let mut defs: Vec<_> = records.map(|record| Def { record, records: self }).collect();
        defs.sort_by_key(|def| def.record.id());
        defs
    }

    /// An error about the file as a whole.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).placed(Place::File(self.files[0].display().to_string()))
    }
}

fn builtin_includes() -> std::io::Result<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("RLinalg"))?;
    fs::write(folder.path().join(support::ATTR_BASE.path), support::ATTR_BASE.text)?;
    Ok(folder)
}

/// The first `file:line:column: error: message` that LLVM printed. Later ones follow from it.
fn first_error(printed: &str) -> Option<Diagnostic> {
    let (location, message) = printed.lines().find_map(|line| line.split_once("error: "))?;
    let place = position(location).map_or(Place::Nowhere, |(file, line, column)| place(file, line, column));
    let hint = match &place {
        _ if message.starts_with("could not find include file") => {
            Some("name its folder with -I; MLIR's files are in `llvm-config --includedir`".to_owned())
        }
        _ if message.contains("'typeBuilder' unknown") => Some(
            "only an `RLinalg_AttrDef` has that field: include \"RLinalg/AttrBase.td\", and derive from it \
             in place of `AttrDef`"
                .to_owned(),
        ),
        // It may be invisible, as a no-break space is.
        Place::Text(source, span) if message == "unexpected character" => source.text[span.start..]
            .chars()
            .next()
            .map(|c| format!("the character is U+{:04X}", u32::from(c))),
        _ => None,
    };
    Some(Diagnostic::error(message).placed(place).hint_if_any(hint))
}

fn position(location: &str) -> Option<(&str, usize, usize)> {
    let (rest, column) = location.strip_suffix(": ")?.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    Some((file, line.parse().ok()?, column.parse().ok()?))
}

fn place(file: &str, line: usize, column: usize) -> Place {
    let excerpt = Source::read(Path::new(file)).ok().and_then(|source| {
        let start = source.offset(line, column)?;
        let length = source.text.get(start..)?.find(|c| !super::text::is_word(c)).unwrap_or(0);
        Some(Place::Text(source, (start..start + length).into()))
    });
    excerpt.unwrap_or(Place::Position { file: file.to_owned(), line, column })
}

/// A record whose fields are read without the crate's accessors that end the process on an unset one.
#[derive(Clone, Copy)]
pub struct Def<'a> {
    record: Record<'a>,
    records: &'a Records,
}

/// An argument of a dag.
pub enum Argument<'a> {
    Text(String),
    Def(Def<'a>),
    Other,
}

impl<'a> Def<'a> {
    pub fn name(self) -> &'a str {
        self.record.name().unwrap_or_default()
    }

    pub fn is(self, class: &str) -> bool {
        self.record.subclass_of(class)
    }

    fn field(self, name: &str) -> Option<TypedInit<'a>> {
        let is_set = self.record.has_field(name) && !self.record.is_value_unset(name);
        is_set.then(|| self.record.value(name).ok())?.map(|value| value.init)
    }

    /// `None` if the field is absent, unset or blank.
    pub fn text(self, field: &str) -> Option<String> {
        text(self.field(field)?).filter(|text| !text.trim().is_empty())
    }

    pub fn flag(self, field: &str) -> bool {
        self.field(field).is_some_and(|value| bool::try_from(value).unwrap_or(false))
    }

    pub fn def(self, field: &str) -> Option<Self> {
        self.wrap(self.field(field)?)
    }

    pub fn defs(self, field: &str) -> Vec<Self> {
        self.items(field).filter_map(|item| self.wrap(item)).collect()
    }

    pub fn texts(self, field: &str) -> Vec<String> {
        self.items(field).filter_map(text).collect()
    }

    fn items(self, field: &str) -> impl Iterator<Item = TypedInit<'a>> {
        self.field(field).and_then(|value| value.as_list().ok()).into_iter().flat_map(|list| list.iter())
    }

    /// The arguments of a dag, each with its name.
    pub fn arguments(self, field: &str) -> Vec<(Option<&'a str>, Argument<'a>)> {
        let argument = |dag: DagInit<'a>, index| {
            let value = dag.get(index);
            let value =
                value.and_then(text).map(Argument::Text).or_else(|| self.wrap(value?).map(Argument::Def));
            (dag.name(index).filter(|name| !name.is_empty()), value.unwrap_or(Argument::Other))
        };
        let dag = self.field(field).and_then(|value| value.as_dag().ok());
        dag.map(|dag| (0..dag.num_args()).map(|index| argument(dag, index)).collect()).unwrap_or_default()
    }

    /// Whether it is written in the file itself, not in an included one.
    pub fn is_in_main_file(self) -> bool {
        let prefix = format!("{}:", self.records.files[0].display());
        self.printed_location().lines().any(|line| line.starts_with(&prefix))
    }

    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        let place = first_error(&self.printed_location()).map(|error| error.place);
        Diagnostic::error(message).placed(place.unwrap_or_default())
    }

    /// The crate gives a location only as part of a printed error.
    fn printed_location(self) -> String {
        fmt::Error.with_location(self.record).add_source_info(self.records.keeper.source_info()).to_string()
    }

    fn wrap(self, value: TypedInit<'a>) -> Option<Self> {
        Some(Self { record: value.try_into().ok()?, ..self })
    }
}

fn text(value: TypedInit) -> Option<String> {
    let (TypedInit::String(text) | TypedInit::Code(text)) = value else { return None };
    Some(String::from_utf8_lossy(text.as_bytes()).replace("\r\n", "\n"))
}
