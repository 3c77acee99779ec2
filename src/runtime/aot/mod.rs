//! Compiles ahead of time, to an object or a shared library that needs only the C library.

mod c;
mod data;
mod symbols;

use super::{
    Data, Object, Program,
    host::Cpu,
    llvm::{Backend, Format},
};
use crate::diagnostic::{Diagnostic, Result};
use itertools::Itertools;
use melior::Context;
use std::{env, ffi::OsString, fs, io, path::Path, process::Command};
use symbols::Renaming;

/// `src/native/standalone.rs`, as `build.rs` compiled it.
const RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/runtime.o"));

/// What to make.
pub struct Product {
    /// `libNAME.so` for a shared library, or `NAME.o` for an object.
    pub file_name: String,
    /// What the names of the C functions start with.
    pub prefix: Option<String>,
}

pub struct Compiled {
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

/// All of a library but its kernels.
pub struct Unlinked<'c> {
    header: String,
    wrappers: String,
    program: Vec<u8>,
    /// The symbol of its first entry. No other object in a program can have that.
    identity: String,
    data: Vec<Data<'c>>,
}

impl<'c> Unlinked<'c> {
    pub fn new(context: &Context, program: Program<'c>, cpu: &Cpu, product: &Product) -> Result<Self> {
        let functions = c::functions(&program, product.stem(), product.prefix.as_deref())?;
        let backend = Backend::new(&cpu.machine())?;
        let mut ir = program.optimized(context, &backend)?;
        let Program { exports, mut data, faults, .. } = program;
        let entries =
            exports.into_iter().zip(&functions).map(|((_, symbol), function)| (symbol, function.entry()));
        let identity = functions[0].entry();
        let globals = data.iter_mut().enumerate().map(|(index, data)| {
            let unique = format!("{identity}.data.{index}");
            (std::mem::replace(&mut data.symbol, unique.clone()), unique)
        });
        ir.export_only(&entries.chain(globals).collect());
        let (header, wrappers) = (c::header(&functions, cpu), c::wrappers(&functions, &faults, cpu));
        Ok(Self { header, wrappers, program: ir.emit(Format::Object)?, identity, data })
    }

    pub fn link(self, kernels: &[Object], product: &Product) -> Result<Compiled> {
        let binary = link(product, |folder| self.write_inputs(folder, kernels))?;
        Ok(Compiled { binary, header: self.header })
    }

    /// The objects are listed in a file, because there may be more than a command line holds.
    fn write_inputs(&self, folder: &Path, kernels: &[Object]) -> io::Result<Vec<OsString>> {
        let renaming = Renaming::new(kernels, &self.identity);
        let objects = [&self.program[..], RUNTIME].into_iter().chain(kernels.iter().map(|it| &it.bytes[..]));
        let objects = objects.enumerate().map(|(index, bytes)| (format!("{index}.o"), bytes)).collect_vec();
        objects.iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), renaming.apply(bytes)))?;
        fs::write(
            folder.join("objects"),
            objects.iter().map(|(name, _)| quoted(&folder.join(name))).join("\n"),
        )?;
        fs::write(folder.join("kernels.h"), &self.header)?;
        fs::write(folder.join("wrappers.c"), &self.wrappers)?;
        data::write(folder, &self.data)?;
        let mut objects = OsString::from("@");
        objects.push(folder.join("objects"));
        Ok(vec![folder.join("wrappers.c").into(), folder.join(data::ASSEMBLY).into(), objects])
    }
}

/// The runtime alone, under the names by which the code from `lower` calls it.
pub fn runtime(product: &Product) -> Result<Vec<u8>> {
    link(product, |folder| {
        let object = folder.join("runtime.o");
        fs::write(&object, RUNTIME).map(|()| vec![object.into()])
    })
}

/// `write_inputs` fills a folder, and gives the arguments that name its files.
fn link(product: &Product, write_inputs: impl FnOnce(&Path) -> io::Result<Vec<OsString>>) -> Result<Vec<u8>> {
    let compiler = env::var("CC").ok().filter(|name| !name.trim().is_empty()).unwrap_or("cc".into());
    let binary = tempfile::tempdir()
        .and_then(|folder| run_compiler(&compiler, write_inputs(folder.path())?, folder.path(), product));
    binary.map_err(|error| {
        Diagnostic::error(format!("cannot link '{}' with '{compiler}': {error}", product.file_name))
            .hint("compiling ahead of time needs a C compiler; set CC to choose one")
            .into()
    })
}

/// A path as the assembler reads it, and the compiler in a file of arguments.
fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""))
}

/// `compiler` may have arguments of its own, as `CC` often does. It runs in the current folder, where the
/// relative paths among those start.
fn run_compiler(
    compiler: &str,
    inputs: Vec<OsString>,
    folder: &Path,
    product: &Product,
) -> io::Result<Vec<u8>> {
    let mut words = compiler.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).args(["-std=c99", "-O1", "-fPIC"]).args(inputs).arg("-o").arg(folder.join("output"));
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
