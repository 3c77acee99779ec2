//! Compiles ahead of time, to an object or a shared library that needs only the C library.

mod c;
mod data;

use super::{
    Program,
    host::Cpu,
    llvm::{Format, Optimized},
};
use crate::diagnostic::{Diagnostic, Result};
use melior::Context;
use std::{env, fs, io, path::Path, process::Command};

/// `src/native/standalone.rs`, as `build.rs` compiled it.
const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.o"));

/// What to make.
pub struct Product {
    /// `libNAME.so` for a shared library, or `NAME.o` for an object.
    pub file_name: String,
    /// What the names of the C functions start with.
    pub prefix: Option<String>,
}

pub struct Library {
    pub binary: Vec<u8>,
    pub header: String,
}

impl Product {
    pub fn is_shared(&self) -> bool {
        self.file_name.split('.').skip(1).any(|extension| extension == "so")
    }

    fn stem(&self) -> &str {
        let stem = self.file_name.split('.').next().unwrap_or_default();
        stem.strip_prefix("lib").filter(|rest| self.is_shared() && !rest.is_empty()).unwrap_or(stem)
    }
}

pub fn build(context: &Context, program: &Program<'_>, cpu: &Cpu, product: &Product) -> Result<Library> {
    let functions = c::functions(program, product.stem(), product.prefix.as_deref())?;
    let optimized = Optimized::new(context, &program.module, &cpu.names(), program.level)?;
    let entries = program.exports.iter().zip(&functions);
    let entries = entries.map(|((_, symbol), it)| (symbol.clone(), it.entry()));
    // No other object in a program can have this entry, and so none has these names.
    let globals = (0..program.data.len()).map(|index| format!("{}.data.{index}", functions[0].entry()));
    let globals: Vec<_> = globals.collect();
    let renamed = program.data.iter().map(|data| data.symbol.clone()).zip(globals.clone());
    optimized.export_only(&entries.chain(renamed).collect());
    let (header, wrappers) = (c::header(&functions, cpu), c::wrappers(&functions, &program.faults, cpu));
    let files = [
        ("kernels.h", header.as_bytes()),
        ("wrappers.c", wrappers.as_bytes()),
        ("kernels.o", &optimized.emit(Format::Object)?),
        ("runtime.o", RUNTIME),
    ];
    let compiler = env::var("CC").ok().filter(|name| !name.trim().is_empty()).unwrap_or("cc".into());
    let binary = tempfile::tempdir().and_then(|folder| {
        files.iter().try_for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes))?;
        data::write(folder.path(), &program.data, &globals)?;
        link(&compiler, folder.path(), product)
    });
    let binary = binary.map_err(|error| {
        Diagnostic::error(format!("cannot link '{}' with '{compiler}': {error}", product.file_name))
            .hint("compiling ahead of time needs a C compiler; set CC to choose one")
    })?;
    Ok(Library { binary, header })
}

/// `compiler` may have arguments of its own, as `CC` often does.
fn link(compiler: &str, folder: &Path, product: &Product) -> io::Result<Vec<u8>> {
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).current_dir(folder);
    command.args([
        "-std=c99",
        "-O1",
        "-fPIC",
        "wrappers.c",
        data::ASSEMBLY,
        "kernels.o",
        "runtime.o",
        "-o",
        "output",
    ]);
    if product.is_shared() {
        // The pool's threads would outlive an unloaded library.
        command.args(["-shared", "-pthread", "-lm", "-Wl,-z,nodelete"]);
        command.args(["-Xlinker", &format!("-soname={}", product.file_name)]);
    } else {
        command.args(["-r", "-nostdlib"]);
    }
    let output = command.output()?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("{}\n{complaint}", output.status).trim_end()));
    }
    fs::read(folder.join("output"))
}
