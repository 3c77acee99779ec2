//! `cache`.

use super::io;
use crate::{
    diagnostic::{Diagnostic, Place, Result},
    runtime::cache::{self, Cache, Entry, FOLDER_VARIABLE},
};
use indicatif::BinaryBytes;
use std::io::ErrorKind;

#[derive(clap::Args)]
pub struct Command {
    /// Remove all kernels from it first
    #[arg(long)]
    clear: bool,
}

impl Command {
    pub fn run(self) -> Result<()> {
        let Some(folder) = cache::folder() else {
            return io::print(format!(
                "The cache is off. Set {FOLDER_VARIABLE} to a folder to turn it on.\n"
            ));
        };
        let entries = Cache::open(&folder).and_then(|cache| {
            self.clear.then(|| cache.clear()).transpose()?;
            cache.entries()
        });
        let entries = match entries {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            entries => entries.map_err(|error| {
                Diagnostic::error(format!("cannot use this folder for the cache: {error}"))
                    .placed(Place::File(folder.display().to_string()))
                    .hint(format!(
                        "set {FOLDER_VARIABLE} to a folder that is yours, and that only you can write to"
                    ))
            })?,
        };
        let kernels = entries.iter().filter(|entry| entry.is_finished()).count();
        let [size, bound] = [entries.iter().map(Entry::bytes).sum(), cache::bound()].map(BinaryBytes);
        io::print(format!(
            "folder:  {}\nkernels: {kernels}\nsize:    {size} of at most {bound}\n",
            folder.display()
        ))
    }
}
