//! `lower` and `compile`.

use super::{crash, io, ops::Ops};
use crate::{
    diagnostic::Result,
    driver::{self, CompileOptions, Stage},
    generalize, mlir, progress,
    runtime::{
        aot::Product,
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
        input: Input,
        /// The stage to show
        #[arg(long, value_name = "STAGE", default_value = "vector")]
        emit: Stage,
        /// Where to write it, if not to standard output
        #[arg(short, long, value_name = "OUT", value_hint = FilePath)]
        output: Option<PathBuf>,
    },
    /// Compile ahead of time, to a library that needs neither MLIR nor Rust
    #[command(
        after_help = "Example:\n  rlinalg-opt compile matmul.mlir -o libk.so --header k.h --cpu x86-64-v3"
    )]
    Compile {
        #[command(flatten)]
        input: Input,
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
}

#[derive(clap::Args)]
pub struct Input {
    /// An .mlir file, as text or bytecode, or - for standard input
    #[arg(value_name = "IN", value_hint = FilePath)]
    path: PathBuf,
    #[command(flatten)]
    ops: Ops,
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
            Self::Lower { input, emit, output } => {
                let text = input.process(|context, module, options, cpu| {
                    driver::lower(context, module, options, cpu, emit)
                })?;
                io::write_output(output.as_deref(), text)
            }
            Self::Compile { input, output, header, prefix } => {
                let product = &product(&output, prefix);
                let library = input.process(|context, module, options, cpu| {
                    driver::compile_ahead(context, module, options, cpu, product)
                })?;
                let mut files = vec![(output, library.binary)];
                files.extend(header.map(|path| (path, library.header.into_bytes())));
                io::write_files(&files)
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

impl Input {
    fn process<T>(
        self,
        action: impl for<'c> FnOnce(&'c Context, Module<'c>, &CompileOptions, &Cpu) -> Result<T>,
    ) -> Result<T> {
        let (cpu, library) = (Cpu::named(&self.cpu)?, self.ops.load()?);
        let input = generalize::Input::open(&self.path)?;
        crash::blame(input.name());
        let context = mlir::context();
        let reading = generalize::ReadOptions { for_execution: true, ..Default::default() };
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
