//! From the flags to a compiled function with its arguments.

use super::{
    check,
    input::{self, Input, Loaded},
    output::{self, Output},
};
use crate::{
    api::{
        Argument, Array, DType, Element, ErrorKind, Kernel, Library, Op, Options,
        program::{Program, Selection},
    },
    cli::{
        io,
        mlir_opt::{self, Reading},
    },
    diagnostic::Result,
    plan::Roster,
    progress::{self, Counts},
    target::Isa,
};
use itertools::Itertools;
use std::{
    num::NonZero,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

/// What to compile, and how.
#[derive(clap::Args)]
pub struct Subject {
    /// An .mlir file, as text or bytecode [default: standard input]
    #[arg(value_name = "IN", conflicts_with = "one_op")]
    file: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// The function to run [default: main, or the only one]
    #[arg(long, value_name = "NAME", conflicts_with = "op")]
    entry: Option<String>,
    /// The next argument: a .npy file, FILE.safetensors[:NAME], a number, or random[:128x64[xf16]]
    #[arg(long, value_name = "X", allow_hyphen_values = true)]
    input: Vec<Input>,
    /// Compile one kernel for all dynamic sizes, not just for those of the inputs
    #[arg(long)]
    dynamic: bool,
    /// The most threads to use [default: the cores available]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,
    /// Round as plain loops do, bit for bit
    #[arg(long)]
    strict_fp: bool,
    /// Libraries that define the functions which the module only declares
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    shared_libs: Vec<PathBuf>,
    /// Skip the planner and use MLIR's scalar loops
    #[arg(long, hide_short_help = true)]
    plain_loops: bool,
    /// Plan for another instruction set (sse, avx2, avx512 or neon); the code still runs here
    #[arg(long, value_name = "ISA", hide_short_help = true)]
    plan_for: Option<Isa>,
    #[command(flatten)]
    one_op: OneOp,
}

#[derive(clap::Args)]
#[group(id = "one_op", requires = "op")]
#[command(next_help_heading = "One op, with no .mlir")]
struct OneOp {
    /// The op to run, with one --input for each of its inputs
    #[arg(long, value_name = "NAME")]
    op: Option<String>,
    /// An attribute, as in strides=2,2 or cast=cast_unsigned
    #[arg(long, value_name = "NAME=VALUE", value_parser = input::named::<String>)]
    attr: Vec<(String, String)>,
    /// The type of a type variable or an operand, as in U=i32
    #[arg(long = "type", value_name = "NAME=TYPE", value_parser = input::named::<DType>)]
    types: Vec<(String, DType)>,
    /// The shape of an output that the inputs do not decide, as in O=4x16
    #[arg(long, value_name = "NAME=SHAPE", value_parser = input::named::<input::Shape>)]
    shape: Vec<(String, input::Shape)>,
    /// The values that an output starts from, as in O=bias.npy or O=-inf
    #[arg(long, value_name = "NAME=X", value_parser = input::named::<Input>)]
    init: Vec<(String, Input)>,
}

/// What to do with the results.
#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
pub struct Execution {
    /// A .npy or .safetensors file for the next result; written memref arguments follow the results
    #[arg(long, short, value_name = "FILE")]
    pub output: Vec<PathBuf>,
    /// Also run plain loops, and fail if they disagree
    #[arg(long)]
    check: bool,
}

/// A compiled function with its arguments.
pub struct Job {
    pub kernel: Kernel,
    pub options: Options,
    pub arguments: Vec<Array>,
    pub compile_time: Duration,
    pub kernels: Counts,
}

impl Subject {
    pub fn compile(&self) -> Result<Job> {
        self.compile_timed(None)
    }

    /// With a roster, the code can be profiled.
    pub fn compile_timed(&self, roster: Option<Roster>) -> Result<Job> {
        let (library, mut options) = (Library(self.reading.library()?), self.options());
        options.roster = roster;
        let (job, kernels) = progress::shown(|| {
            if self.one_op.op.is_some() {
                return self.one_op.compile(&library, options, self.dynamic, &self.input);
            }
            let program = self.program(&library)?;
            let (selection, inputs) = self.bind(&program)?;
            Job::new(inputs, options.clone(), |_| Kernel::compile(Arc::new(program), selection, &options))
        });
        Ok(Job { kernels, ..job? })
    }

    /// Prints the plan, and fails as `run` would if that is known without running.
    pub fn explain(&self) -> Result<()> {
        if self.one_op.op.is_some() {
            return io::print(self.compile()?.kernel.explain()?);
        }
        let (program, options) = (self.program(&Library(self.reading.library()?))?, self.options());
        let (selection, inputs) = match self.input.is_empty() {
            true => (Selection { entry: self.entry.clone(), ..Selection::default() }, Vec::new()),
            false => self.bind(&program)?,
        };
        let arguments = inputs.iter().map(Loaded::argument).collect_vec();
        // Without an entry, all functions are explained, but only the one that `run` would choose has to work.
        let entry = selection.entry.clone().or_else(|| Some(program.signature(None).ok()?.name));
        let chosen = Selection { entry, ..selection.clone() };
        let (outcomes, _) = progress::shown(|| {
            (program.explain(&selection, &options), program.rehearse(&chosen, &arguments, &options))
        });
        let (plan, rehearsal) = (outcomes.0?, outcomes.1);
        // The plan of a call that is sure to fail stops at the failure. One that only lacks weights or a library is whole.
        if rehearsal.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Compile) {
            io::print(plan)?;
        }
        Ok(rehearsal?)
    }

    fn program(&self, library: &Library) -> Result<Program> {
        Ok(Program::of(mlir_opt::open(self.file.as_deref()), &library.0, &self.options())?)
    }

    /// The function, with the inputs' sizes for its dynamic ones, and the inputs.
    fn bind(&self, program: &Program) -> Result<(Selection, Vec<Loaded>)> {
        let signature = program.signature(self.entry.as_deref())?;
        let inputs = input::for_function(&self.input, &signature)?;
        let mut selection =
            Selection::specialized(&signature.name, &inputs.iter().map(Loaded::argument).collect_vec());
        for (geometry, parameter) in selection.geometry.iter_mut().zip(&signature.parameters) {
            geometry.take_if(|_| self.dynamic || !parameter.ty.shape.contains(&None));
        }
        Ok((selection, inputs))
    }

    fn options(&self) -> Options {
        let threads = self.threads.map_or(0, |threads| threads.get().into());
        let options = Options::default().threads(threads).strict_fp(self.strict_fp);
        let options = options.allow_unregistered_dialect(self.reading.allow_unregistered_dialect);
        let mut options = self.shared_libs.iter().fold(options, Options::shared_lib);
        (options.plain_loops, options.isa) = (self.plain_loops, self.plan_for);
        options
    }
}

impl OneOp {
    fn compile(
        &self,
        library: &Library,
        options: Options,
        is_dynamic: bool,
        inputs: &[Input],
    ) -> Result<Job> {
        let op = self.configured(library)?.options(options.clone()).dynamic(is_dynamic);
        let initial = self.initial_arrays(&op)?;
        let first_output = op.inputs().count();
        let outputs = initial.iter().map(|&(output, input)| (first_output + output, input));
        let load = |(operand, input): (usize, &Input)| {
            input.load(op.operand_dtype(operand).unwrap_or(f32::DTYPE), None, operand)
        };
        let loaded: Vec<_> = inputs.iter().enumerate().chain(outputs).map(load).try_collect()?;

        let initialized = &initial.iter().map(|&(output, _)| output).collect_vec();
        Job::new(loaded, options, |arguments| op.kernel(arguments, initialized))
    }

    fn configured(&self, library: &Library) -> Result<Op> {
        let op = library.op(self.op.as_deref().unwrap_or_default())?;
        let op = self.attr.iter().fold(op, |op, (name, value)| op.attribute(name, value.as_str()));
        let op = self.types.iter().fold(op, |op, (name, dtype)| op.dtype(name, *dtype));
        let op = self.init.iter().fold(op, |op, (name, input)| match input {
            Input::Number(number) => op.init(name, *number),
            _ => op,
        });
        Ok(self.shape.iter().fold(op, |op, (name, shape)| op.shape(name, &shape.0)))
    }

    /// The outputs that `--init` gives an array, in order.
    fn initial_arrays(&self, op: &Op) -> Result<Vec<(usize, &Input)>> {
        op.check_output_names(self.init.iter().map(|(name, _)| name))?;
        let given = |(position, output): (usize, &str)| {
            let (_, input) = self.init.iter().rfind(|(name, _)| name == output)?;
            (!matches!(input, Input::Number(_))).then_some((position, input))
        };
        Ok(op.outputs().enumerate().filter_map(given).collect())
    }
}

impl Job {
    fn new(
        inputs: Vec<Loaded>,
        options: Options,
        compile: impl FnOnce(&[Argument]) -> crate::api::Result<Kernel>,
    ) -> Result<Self> {
        let start = Instant::now();
        let kernel = compile(&inputs.iter().map(Loaded::argument).collect_vec())?;
        let compile_time = start.elapsed();
        let arrays =
            inputs.into_iter().enumerate().map(|(position, input)| input.into_array(&kernel, position));
        Ok(Self {
            arguments: arrays.try_collect()?,
            kernel,
            options,
            compile_time,
            kernels: Counts::default(),
        })
    }

    /// One call, which `--check` compares with plain loops.
    pub fn run_checked(&self, execution: &Execution) -> Result<Vec<Output>> {
        output::check_count(self.kernel.signature(), &execution.output)?;
        let _for_plain_loops = execution.check.then(|| self.kernel.weights());
        let outputs = output::of_call(&self.kernel, &self.arguments)?;
        if execution.check {
            io::report(&check::against_plain_loops(&self.kernel, &self.options, &self.arguments, &outputs)?);
        }
        Ok(outputs)
    }
}
