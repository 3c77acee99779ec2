//! Renames symbols in objects, so that those of different libraries are merged only if they are the same code.

use super::RUNTIME;
use crate::{digest::Digest, native, runtime::Object};
use object::{
    NativeEndian,
    elf::{FileHeader64, SHT_SYMTAB, Sym64},
    pod,
    read::elf::{FileHeader, SectionHeader},
};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The function of the runtime through which the wrappers call.
pub const CALL: &str = "rlinalg_call";

/// The name of one of the runtime's functions, with the runtime's hash. So libraries share a runtime only
/// if they have the same one.
pub fn versioned(name: &str) -> String {
    static VERSION: LazyLock<Digest> = LazyLock::new(|| Digest::of(RUNTIME));
    format!("{name}_{:.16}", *VERSION)
}

/// The one that only the code from `lower` calls.
const EXIT: &str = "rlinalg_exit";

macro_rules! names {
    ($($name:literal => $function:path,)*) => { [$($name),*] };
}

/// The new name of each symbol that gets one.
pub struct Renaming(FxHashMap<String, String>);

impl Renaming {
    /// A kernel works only with its own version's runtime and callers. So it gets the name of its `library`,
    /// which no other in a program has.
    pub fn new(kernels: &[Object], library: &str) -> Self {
        let functions = native::with_symbols!(names).into_iter().chain([CALL, EXIT]);
        let functions = functions.map(|name| (name.to_owned(), versioned(name)));
        let kernels = kernels.iter().flat_map(|object| &object.symbols);
        Self(functions.chain(kernels.map(|name| (name.clone(), format!("{name}.{library}")))).collect())
    }

    /// A copy of an ELF object, in which what it defines and what it refers to have their new names.
    pub fn apply(&self, object: &[u8]) -> Vec<u8> {
        self.try_apply(object).expect("LLVM's objects are well formed")
    }

    /// The table of names grows, so it moves to the end of the file. Nothing else changes its place.
    fn try_apply(&self, object: &[u8]) -> object::Result<Vec<u8>> {
        let (header, endian) = (FileHeader64::parse(object)?, NativeEndian);
        let sections = header.sections(endian, object)?;
        let table = sections.symbols(endian, object, SHT_SYMTAB)?;
        let names_header = sections.section(table.string_section())?;

        let mut names = names_header.data(endian, object)?.to_vec();
        let mut symbols: Vec<Sym64<_>> = table.symbols().to_vec();
        for symbol in &mut symbols {
            if let Some(new) = self.0.get(&*String::from_utf8_lossy(table.symbol_name(endian, symbol)?)) {
                symbol.st_name.set(endian, names.len() as u32);
                names.extend(new.bytes().chain([0]));
            }
        }
        let mut moved = *names_header;
        moved.sh_offset.set(endian, object.len() as u64);
        moved.sh_size.set(endian, names.len() as u64);

        let mut copy = [object, &names].concat();
        let mut replace = |old: &[u8], new: &[u8]| {
            let start = old.as_ptr().addr() - object.as_ptr().addr();
            copy[start..][..new.len()].copy_from_slice(new);
        };
        replace(pod::bytes_of_slice(table.symbols()), pod::bytes_of_slice(&symbols));
        replace(pod::bytes_of(names_header), pod::bytes_of(&moved));
        Ok(copy)
    }
}
