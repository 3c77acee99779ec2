//! `gen-ops`, `gen-attrs` and `cmake-package`.

use super::{io, ops::Ops};
use crate::{
    diagnostic::{Result, file_error},
    dialect::{self, Generated, ops::Target},
};
use clap::ValueHint;
use itertools::Itertools;
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Generate ODS and C++ that make a library's ops named ops of your dialect
    GenOps {
        /// The op libraries (.py, .yaml or .tc)
        #[arg(value_name = "LIB", required = true, value_hint = ValueHint::FilePath)]
        libraries: Vec<PathBuf>,
        /// The dialect's name, which prefixes its ops
        #[arg(long, value_name = "NAME")]
        dialect: String,
        /// The TableGen file that defines the dialect [default: generate the dialect too]
        #[arg(long, value_name = "FILE.td", value_hint = ValueHint::FilePath)]
        dialect_td: Option<PathBuf>,
        #[command(flatten)]
        options: DialectFlags,
    },
    /// Generate C++ for the AttrDef records of a TableGen file
    GenAttrs {
        /// The TableGen file
        #[arg(value_name = "FILE.td", value_hint = ValueHint::FilePath)]
        file: PathBuf,
        /// The dialect whose attributes to generate, if the file has those of several
        #[arg(long, value_name = "NAME")]
        dialect: Option<String>,
        #[command(flatten)]
        options: DialectFlags,
    },
    /// Write the package for find_package(RLinalg); add DIR to CMAKE_PREFIX_PATH
    CmakePackage {
        /// The folder to write to
        #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
        out_dir: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct DialectFlags {
    /// A folder in which to look for included TableGen files; may be repeated
    #[arg(short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    include_dirs: Vec<PathBuf>,
    /// The folder to write to; a file that would not change is left alone
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    out_dir: PathBuf,
    /// Write a Makefile rule by which FILE depends on every file that was read
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    depfile: Option<PathBuf>,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::GenOps { libraries, dialect, dialect_td, options } => {
                let library = Ops { paths: libraries.clone() }.load()?;
                let specs = library.user_ops().map(|op| &**op).collect_vec();
                let target = Target {
                    name: &dialect,
                    file: dialect_td.as_deref(),
                    include_dirs: &options.include_dirs,
                };
                let mut generated = dialect::ops::generate(&specs, &target)?;
                generated.inputs.extend(libraries);
                write(generated, &options.out_dir, options.depfile.as_deref())
            }
            Self::GenAttrs { file, dialect, options } => {
                let generated = dialect::attrs::generate(&file, &options.include_dirs, dialect.as_deref())?;
                write(generated, &options.out_dir, options.depfile.as_deref())
            }
            Self::CmakePackage { out_dir } => write(dialect::cmake_package(), &out_dir, None),
        }
    }
}

/// An unchanged file keeps its time, so that nothing is compiled again because of it. The depfile is
/// always written, so that a build can take it as the sign that the command ran.
fn write(generated: Generated, folder: &Path, depfile: Option<&Path>) -> Result<()> {
    let mut files = generated.files.into_iter().map(|(path, text)| (folder.join(path), text)).collect_vec();
    files.retain(|(path, text)| !fs::read(path).is_ok_and(|old| old == text.as_bytes()));
    let targets = files.iter().map(|(path, _)| path.as_path()).chain(depfile);
    if let Some((path, _)) =
        targets.cartesian_product(&generated.inputs).find(|(path, input)| same_file(path, input))
    {
        return Err(file_error("write", path, "it is also an input").into());
    }
    if let Some(path) = depfile {
        let inputs = generated.inputs.iter().map(|input| make_word(input)).join(" \\\n  ");
        files.push((path.to_owned(), format!("{}: {inputs}\n", make_word(path))));
    }
    for parent in files.iter().filter_map(|(path, _)| path.parent()) {
        fs::create_dir_all(parent).map_err(|error| file_error("create", parent, error))?;
    }
    io::write_files(&files)
}

fn same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

/// An absolute path, as Make and Ninja read it.
fn make_word(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}
