//! Finds the files that a TableGen file includes, which the crate does not report.

use crate::{
    diagnostic::{Diagnostic, Place, Result, read_file},
    limits,
};
use indexmap::IndexMap;
use std::path::{Path, PathBuf};

/// `root` and every file that it may include, each once. One that is not found is TableGen's to report.
pub fn closure(root: &Path, dirs: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut files = IndexMap::from([(identity(root), root.to_owned())]);
    let mut next = 0;
    while let Some((_, path)) = files.get_index(next) {
        for name in included_names(path)? {
            let candidates = [PathBuf::from(&name)].into_iter().chain(dirs.iter().map(|dir| dir.join(&name)));
            if let Some(found) = candidates.into_iter().find(|path| path.is_file()) {
                files.entry(identity(&found)).or_insert(found);
            }
        }
        next += 1;
    }
    Ok(files.into_values().collect())
}

fn included_names(path: &Path) -> Result<Vec<String>> {
    let (file, bytes) = read_file(path, limits::TEXT_FILE_BYTES)?;
    let text = String::from_utf8_lossy(&bytes);
    if text.starts_with(['\u{feff}', '\u{fffd}']) {
        let error = Diagnostic::error("TableGen cannot read a file that starts with a byte order mark");
        let place = Place::Position { file, line: 1, column: 1 };
        return Err(error.placed(place).hint("save it as UTF-8 without a BOM").into());
    }
    let name = |(at, keyword): (usize, &str)| {
        let (name, _) = text[at + keyword.len()..].trim_start().strip_prefix('"')?.split_once('"')?;
        Some(name.to_owned())
    };
    Ok(text.match_indices("include").filter_map(name).collect())
}
