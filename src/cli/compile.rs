//! `lower`, `compile` and `runtime`.

use super::{
    io,
    mlir_opt::{self, Printing, Reading},
};
use crate::{
    diagnostic::{Diagnostic, Result},
    driver::{self, CompileOptions, Stage},
    generalize::{self, ReadOptions},
    mlir::{self, PrintOptions},
    progress,
    runtime::{
        aot::{self, Product},
        host::{self, Cpu},
    },
};
use clap::ValueHint::FilePath;
use melior::{Context, ir::Module};
use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a program at one stage of its way to machine code
    #[command(after_help = "Example:\n  rlinalg-opt lower matmul.mlir --emit asm --cpu x86-64-v4")]
    Lower {
        #[command(flatten)]
        flags: Flags,
        /// The stage to show
        #[arg(long, value_name = "STAGE", default_value = "vector")]
        emit: Stage,
        /// Where to write it, if not to standard output
        #[arg(short, long, value_name = "OUT", value_hint = FilePath)]
        output: Option<PathBuf>,
        #[command(flatten)]
        printing: Printing,
    },
    /// Compile ahead of time, to a library that needs neither MLIR nor Rust
    #[command(
        after_help = "Example:\n  rlinalg-opt compile matmul.mlir -o libk.so --header k.h --cpu x86-64-v3"
    )]
    Compile {
        #[command(flatten)]
        flags: Flags,
        /// The shared library (.so) or the object (.o) to write
        #[arg(short, long, value_name = "OUT", value_hint = FilePath, value_parser = library_path)]
        output: PathBuf,
        /// The C header to write
        #[arg(long, value_name = "FILE", value_hint = FilePath)]
        header: Option<PathBuf>,
        /// What the names of the C functions start with
        #[arg(long, value_name = "TEXT")]
        prefix: Option<String>,
    },
    /// Write the library that the code from `lower` calls, for mlir-runner or a linker
    #[command(after_help = "Example:\n  rlinalg-opt runtime -o librlinalg_runtime.so")]
    Runtime {
        /// The shared library (.so) or the object (.o) to write
        #[arg(short, long, value_name = "OUT", value_hint = FilePath, value_parser = library_path)]
        output: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Flags {
    /// An .mlir file, as text or bytecode [default: standard input]
    #[arg(value_name = "IN", value_hint = FilePath)]
    path: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// The one function to compile [default: all public functions]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The CPU to generate code for, such as x86-64-v3 or znver4
    #[arg(long, value_name = "NAME", default_value = "native")]
    cpu: String,
    /// The most threads that a kernel may use [default: the cores available]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Round as plain loops do, bit for bit
    #[arg(long)]
    strict_fp: bool,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Lower { flags, emit, output, printing } => {
                let printing = printing.options();
                if !emit.is_mlir() && printing != PrintOptions::default() {
                    let error = Diagnostic::error("the options for printing MLIR do not apply to this stage");
                    return Err(error.hint("use them with --emit vector or --emit llvm-dialect").into());
                }
                // A literal that has become a resource would not be elided as one.
                let keeps_literals = printing.most_elements.is_some();
                let bytes = flags.process(keeps_literals, |context, module, options, cpu| {
                    driver::lower(context, module, options, cpu, emit, printing)
                })?;
                io::write_output(output.as_deref(), bytes)
            }
            Self::Compile { flags, output, header, prefix } => {
                let product = &product(&output, prefix);
                let library = flags.process(false, |context, module, options, cpu| {
                    driver::compile_ahead(context, module, options, cpu, product)
                })?;
                let mut files = vec![(output, library.binary)];
                files.extend(header.map(|path| (path, library.header.into_bytes())));
                io::write_files(&files)
            }
            Self::Runtime { output } => {
                io::write_output(Some(&output), aot::runtime(&product(&output, None))?)
            }
        }
    }
}

fn product(path: &Path, prefix: Option<String>) -> Product {
    Product { file_name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), prefix }
}

fn library_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_library = text.ends_with(".o") || product(text.as_ref(), None).is_shared();
    is_library.then(|| text.into()).ok_or("it must end in .so or .o")
}

impl Flags {
    fn process<T>(
        self,
        keeps_literals: bool,
        action: impl for<'c> FnOnce(&'c Context, Module<'c>, &CompileOptions, &Cpu) -> Result<T>,
    ) -> Result<T> {
        let (cpu, library) = (Cpu::named(&self.cpu)?, self.reading.library()?);
        let input = mlir_opt::open(self.path.as_deref())?;
        let context = mlir::context();
        let reading = ReadOptions { for_execution: true, keeps_literals, ..self.reading.options() };
        let module = generalize::read_input(&context, &input, &library, reading)?;
        let threads = self.threads.map_or_else(host::cores, usize::from);
        let options = CompileOptions {
            threads,
            strict_fp: self.strict_fp,
            entry: self.entry,
            ..CompileOptions::default()
        };
        let (outcome, _) = progress::shown(|| action(&context, module, &options, &cpu));
        outcome.map_err(|error| input.with_excerpts(error))
    }
}
