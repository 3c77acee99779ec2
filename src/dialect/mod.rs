//! ODS and C++ for an out-of-tree dialect, and the CMake package that builds them.

pub mod attrs;
mod cpp_dialect;
pub mod ops;
mod support;
mod tablegen;
mod text;

use askama::Template;
use std::path::PathBuf;

/// What a generator makes.
pub struct Generated {
    /// Each file's path in the output folder, and its text.
    pub files: Vec<(String, String)>,
    /// The TableGen files that were read.
    pub inputs: Vec<PathBuf>,
}

impl Generated {
    fn with_support(files: &[support::File]) -> Self {
        let files = files.iter().map(|file| (file.path.to_owned(), file.text.to_owned())).collect();
        Self { files, inputs: Vec::new() }
    }

    fn add(&mut self, path: impl Into<String>, template: impl Template) {
        self.files.push((path.into(), format!("{template}\n")));
    }
}

/// The files of `find_package(RLinalg)`, laid out as in the repository.
pub fn cmake_package() -> Generated {
    Generated::with_support(support::CMAKE_PACKAGE)
}
